"""Terminals (thesis §4.5.2): carry objects from two terminals to a root, from which neither's state can be seen."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from pi_app.records import START
from trainer_host.envs.options import Option

ROOT, GREEN, BLUE = range(3)
FULL_REWARD, EMPTY_REWARD = 2.0, -2.0


def _options() -> list[Option]:
    """Four that go to each place. Nothing in their initiation sets says which terminal to choose."""

    def going(name: str, place: int, after: list[str]) -> Option:
        return Option(name, lambda _: (place, True), after, lambda seen: (seen == 0) != (place == ROOT))

    options = []
    for number in range(1, 5):
        came_from = "green" if number <= 2 else "blue"
        options.append(going(f"root {number}", ROOT, [f"{came_from} {other}" for other in range(1, 5)]))
        for colour, place in ("green", GREEN), ("blue", BLUE):
            options.append(going(f"{colour} {number}", place, [START, f"root {number}"]))
    return options


class TerminalsEnv(gymnasium.Env[np.int64, np.int64]):
    """An action names a place to go to. A wall parts the terminals, so only the root leads to either.

    The observation is 0 at the root, 1 or 2 at the green terminal (full or empty), and 3 or 4 at the blue.
    """

    option_sets = {12: _options()}
    # A choice at a terminal pays off two choices later, and anything beyond that is noise.
    option_tuning = {
        "return_steps": 2,
        "discount": 0.6,
        "recent_episodes": 30,
        "updates_per_step": 1,
        "critic_rate": 0.7,
        "actor_rate": 0.01,
    }

    def __init__(self) -> None:
        self.observation_space = spaces.Discrete(5)
        self.action_space = spaces.Discrete(3)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.int64, dict[str, Any]]:
        super().reset(seed=seed)
        self._objects = {terminal: self._refill() for terminal in (GREEN, BLUE)}
        self._emptyings_left = int(self.np_random.integers(2, 4))
        self._seen = 0
        return np.int64(self._seen), {}

    def step(self, action: int | np.int64) -> tuple[np.int64, float, bool, bool, dict[str, Any]]:
        place, reward = int(action), 0.0
        if place == ROOT:
            self._seen = 0
        elif self._seen == 0 and self._objects[place]:
            self._objects[place] -= 1
            self._seen, reward = 2 * place - 1, FULL_REWARD
        elif self._seen == 0:
            self._objects[GREEN + BLUE - place] = self._refill()
            self._emptyings_left -= 1
            self._seen, reward = 2 * place, EMPTY_REWARD
        return np.int64(self._seen), reward, not self._emptyings_left, False, {}

    def _refill(self) -> int:
        return int(self.np_random.integers(2, 5))
