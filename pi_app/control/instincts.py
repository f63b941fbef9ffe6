"""Rewards that the chair gives itself, from its readings and its sticks alone."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from pi_app.control.room import FULL_STICK
from pi_app.records import Record, Reward, Setup, Step
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.sight import Floats

PROXIMITY_M = 1.0  # Nothing further off costs a wanderer anything.
SECTORS, SEEN_M = 8, 6.0
STICK_WEIGHT = 0.15
EPSILON = 0.45  # A state this far from every cluster founds a new one.
MOST_CLUSTERS = 512  # After that it joins the nearest, which bounds the memory and the time.
STATE_SIZE = SECTORS + 2


class Culture(Record):
    """What `discovery` hands down: the centre of each cluster, and the steps that have fallen in it."""

    clusters: Annotated[
        tuple[
            tuple[
                Annotated[tuple[float, ...], Meta(min_length=STATE_SIZE, max_length=STATE_SIZE)],
                Annotated[int, Meta(ge=1, le=1 << 53)],
            ],
            ...,
        ],
        Meta(max_length=MOST_CLUSTERS),
    ] = ()


class Clusters:
    """ε-means over sensorimotor states."""

    def __init__(self, culture: Culture | None = None) -> None:
        known = culture.clusters if culture else ()
        self._centres = np.array([centre for centre, _ in known]).reshape(-1, STATE_SIZE)
        self._counts = [count for _, count in known]

    def culture(self) -> Culture:
        counts = self._counts.copy()  # First, since the loop may be adding a centre.
        return Culture(tuple(zip(map(tuple, self._centres.tolist()), counts, strict=False)))

    def add(self, state: Floats) -> float:
        """What it adds to N H: the N states so far, times the entropy H = -Σ p log p of their clusters."""
        distances = np.linalg.norm(self._centres - state, axis=1)
        if distances.min(initial=math.inf) > EPSILON and len(self._counts) < MOST_CLUSTERS:
            self._centres, index = np.vstack([self._centres, state]), len(self._counts)
            self._counts.append(1)
        else:
            self._counts[index := int(distances.argmin())] += 1
        return _growth(sum(self._counts)) - _growth(self._counts[index])


def _growth(count: int) -> float:
    """Of n log n, from count - 1 to count."""
    return math.log(count) + (count - 1) * math.log1p(1 / max(count - 1, 1))


class Instinct:
    """For one episode. Only `discovery` is given clusters that outlast it."""

    def __init__(self, reward: Reward, setup: Setup, handed_down: Clusters) -> None:
        self._geometry = CameraGeometry(setup.camera)
        self._clusters = {"curiosity": Clusters(), "discovery": handed_down}.get(reward)

    def earn(self, step: Step) -> float:
        if not (step.sighted and step.duration_s):
            return 0.0
        ranges_m = np.hypot(*self._geometry.obstacles(np.array(step.readings)))
        shares, x, y = np.array([sent[:3] for sent in step.sent]).T / [[step.duration_s], [FULL_STICK], [FULL_STICK]]
        if self._clusters is None:
            return _wander(shares, x, y, proximity=max(0.0, 1 - ranges_m.min() / PROXIMITY_M))
        view = np.minimum(ranges_m.reshape(SECTORS, -1).min(axis=1) / SEEN_M, 1)
        return self._clusters.add(np.append(view, [STICK_WEIGHT * (shares @ x), STICK_WEIGHT * (shares @ y)]))


def _wander(shares: Floats, x: Floats, y: Floats, proximity: float) -> float:
    """Floreano and Nolfi's A (1 - √ΔB)(1 - i): move, go straight, and keep clear. Each is from 0 to 1."""
    left, right = np.clip([y + x, y - x], -1, 1)
    speed, difference = (abs(left) + abs(right)) / 2, abs(left - right) / 2
    return float(shares @ (speed * (1 - np.sqrt(difference))) * (1 - proximity))
