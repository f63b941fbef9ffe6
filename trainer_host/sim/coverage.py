"""How a roaming chair did in the simulator: its pace, and the floor that it has driven over."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from trainer_host.sim.world import World
from trainer_host.store.story import Result

CELL_M = 0.08
SWATH_M = 0.64  # the benchmark chair's width
LATELY_S = 300.0

Path = Sequence[tuple[float, float]]


class Pace(NamedTuple):
    speed_m_s: float
    interventions_per_min: float


def pace(results: Sequence[Result]) -> Pace:
    """Over the episodes that make up the last five minutes of driving."""
    count = 1 + np.cumsum([result.driven_s for result in reversed(results)]).searchsorted(LATELY_S)
    lately = results[-int(count) :]
    driven_s = sum(result.driven_s for result in lately) or 1
    metres, interventions = sum(r.metres or 0 for r in lately), sum(r.interventions or 0 for r in lately)
    return Pace(metres / driven_s, 60 * interventions / driven_s)


def passes(world: World, paths: Iterable[Path]) -> NDArray[np.int32]:
    """For each cell of the floor, rows along y: in how many episodes the chair covered it."""
    counts = np.zeros([round(side_m / CELL_M) for side_m in reversed(world.size)], np.int32)
    for path in filter(None, paths):
        swept = np.zeros(counts.shape, np.uint8)
        cv2.polylines(
            swept, [(np.array([*path, path[-1]]) // CELL_M).astype(np.int32)], False, 1, round(SWATH_M / CELL_M) - 1
        )
        counts += swept
    return counts


def covered_m2(world: World, paths: Iterable[Path]) -> float:
    return float(np.count_nonzero(passes(world, paths))) * CELL_M**2
