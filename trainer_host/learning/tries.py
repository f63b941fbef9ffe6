"""How often each action has been tried in each region of the observations."""

import math

import numpy as np
from numpy.typing import NDArray

from trainer_host.learning.interface import Float32s
from trainer_host.learning.settings import Settings

COUNTERS = 1 << 21  # Cells whose hashes meet share theirs.
# What no try at all counts as, when choosing and when valuing the next observation. An untried action's value is
# arbitrary, so only a large bonus is sure to get it tried, but one that large would swamp the critics' targets.
UNTRIED = np.array([[1e-4], [0.1]], np.float32)
UNTRIED_BOUNDED = np.array([[1], [4]], np.float32)

Integers = NDArray[np.integer]


class Tries:
    """Counts on a grid over the critics' scaled inputs."""

    def __init__(self, settings: Settings, observation_shape: tuple[int, ...], actions: int) -> None:
        self._centre = np.array(settings.critic.input_centre)
        self._scale = np.array(settings.critic.input_scale) / settings.cell
        self._hash = np.random.default_rng(0).integers(COUNTERS, size=math.prod(observation_shape))
        self._untried = UNTRIED_BOUNDED if settings.bounded_novelty else UNTRIED
        self._counts = np.zeros((COUNTERS // actions, actions), np.float32)

    def cells(self, observations: Float32s) -> Integers:
        grid = np.floor((observations.reshape(-1, len(self._hash)) - self._centre) * self._scale)
        return np.asarray(grid.astype(np.int64) @ self._hash % len(self._counts))

    def add(self, cells: Integers, actions: Integers, change: int) -> None:
        np.add.at(self._counts, (cells, actions), change)

    def rarity(self, cells: Integers, actions: Integers) -> Float32s:
        return np.reciprocal(self._counts[cells, actions])

    def novelty(self, cells: Integers) -> Float32s:
        """For every action, at both ends of each transition. It shrinks with the tries as the error of a mean does."""
        return np.asarray(1 / np.sqrt(self._counts.take(cells, axis=0) + self._untried))
