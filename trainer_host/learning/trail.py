"""An episode under way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainer_host.learning.interface import Episode, Float32s


class Trail:
    """Grows a step at a time, and shows itself as an Episode without copying."""

    def __init__(self, number: int, observation: Float32s, advice: Float32s, mask: NDArray[np.bool_]) -> None:
        self._number = number
        self.steps = 0
        self._states: list[NDArray[Any]] = [np.array([first]) for first in (observation, advice, mask)]
        self._moves: list[NDArray[Any]] = [np.zeros(1, dtype) for dtype in (np.int32, np.float32, np.float32)]
        self.total_reward = 0.0

    def latest(self) -> tuple[Float32s, Float32s, NDArray[np.bool_]]:
        observations, advice, masks = self._states
        return observations[self.steps], advice[self.steps], masks[self.steps]

    def add(self, action: int, reward: float, terminated: bool, *state: NDArray[Any]) -> None:
        """`state` is the observation, advice and mask that followed."""
        if self.steps + 1 == len(self._moves[0]):
            self._states = [np.concatenate([column, column]) for column in self._states]
            self._moves = [np.concatenate([column, column]) for column in self._moves]
        for column, value in zip(self._moves, (action, reward, not terminated), strict=True):
            column[self.steps] = value
        self.steps += 1
        for column, row in zip(self._states, state, strict=True):
            column[self.steps] = row
        self.total_reward += reward

    def episode(self, finished: bool, actor_version: int | None) -> Episode:
        observations, advice, masks = (column[: self.steps + 1] for column in self._states)
        actions, rewards, discounts = (column[: self.steps] for column in self._moves)
        usable = np.ones(self.steps, bool)
        return Episode(
            self._number,
            observations,
            advice,
            masks,
            actions,
            rewards,
            discounts,
            usable,
            finished,
            actor_version,
        )
