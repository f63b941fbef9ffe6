"""Range sensors among boxes, for the thesis's point robots."""

import math

import numpy as np
from numpy.typing import NDArray

from trainer_host.sim.world import Pose

FIELD_OF_VIEW_RAD = math.radians(120)


def fan(sensors: int) -> NDArray[np.float64]:
    """Their bearings, from left to right."""
    return np.linspace(FIELD_OF_VIEW_RAD / 2, -FIELD_OF_VIEW_RAD / 2, sensors)


def ranges(pose: Pose, bearings: NDArray[np.float64], boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far each ray goes before it enters a box."""
    x, y, heading = pose
    directions = np.stack([np.cos(heading + bearings), np.sin(heading + bearings)], axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = (boxes.reshape(-1, 2, 2) - (x, y)) / directions[:, None, None]
    enters, leaves = crossings.min(axis=2).max(axis=2), crossings.max(axis=2).min(axis=2)
    nearest: NDArray[np.float64] = enters.min(axis=1, where=(enters >= 0) & (enters <= leaves), initial=np.inf)
    return nearest
