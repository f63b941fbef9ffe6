"""TreeMaze (thesis §4.5.4): the first three steps each show one bit of the way to the right leaf of eight."""

import itertools
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from pi_app.records import START
from trainer_host.envs.options import Option

FORWARD, LEFT, RIGHT = range(3)
DEPTH, CELLS = 3, 5
SHAPE = (3, DEPTH + 1, CELLS)  # of an observation: no bit, 0 or 1; the junctions crossed; the cell in the corridor
STEP_REWARD, GOAL_REWARD = -0.1, 10.0
LEAVES = ["".join(bits) for bits in itertools.product("01", repeat=DEPTH)]
PART_KNOWN = ["0--", "1--", "00-", "01-", "10-", "11-"]


def _options(names: list[str]) -> list[Option]:
    """A name is what an option remembers. It may follow itself, or one that differs by an unknown bit or by a 0."""
    looks_again = not any("-" in name for name in names)  # With no others, those that know a leaf must read the bits.

    def option(name: str) -> Option:
        def policy(seen: int) -> tuple[int, bool]:
            crossed, cell = divmod(int(seen) % (SHAPE[1] * CELLS), CELLS)
            if "-" in name or (looks_again and not crossed and cell < DEPTH - 1):
                return FORWARD, True
            return (LEFT + int(name[crossed]) if cell == CELLS - 1 else FORWARD), False

        def may_follow(before: str) -> bool:
            return [old + new for old, new in zip(before, name, strict=True) if old != new] in (
                [],
                ["-0"],
                ["-1"],
                ["01"],
            )

        return Option(name, policy, [START, *filter(may_follow, names)])

    return [option(name) for name in names]


class TreeMazeEnv(gymnasium.Env[np.int64, np.int64]):
    """Forward goes along a corridor, and left (0) or right (1) leaves its last cell. Anything else wastes a step."""

    option_sets = {14: _options(PART_KNOWN + LEAVES), 8: _options(LEAVES), 4: _options(LEAVES[::2])}
    # Its one reward is exact, so it can explore hard until that is found, and then stop.
    option_tuning = {
        "novelty": 29,
        "novelty_fade": 0.985,
        "recent_episodes": 100,
        "updates_per_step": 0.25,
        "critic_rate": 0.06,
        "actor_rate": 0.1,
    }

    def __init__(self) -> None:
        self.observation_space = spaces.Discrete(int(np.prod(SHAPE)))
        self.action_space = spaces.Discrete(3)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.int64, dict[str, Any]]:
        super().reset(seed=seed)
        self._goal: list[int] = self.np_random.integers(2, size=DEPTH).tolist()
        self._turns: list[int] = []
        self._cell = self._steps = 0
        return self._observation(), {}

    def step(self, action: int | np.int64) -> tuple[np.int64, float, bool, bool, dict[str, Any]]:
        self._steps += 1
        if action == FORWARD:
            self._cell = min(self._cell + 1, CELLS - 1)
        elif self._cell == CELLS - 1:
            self._turns.append(int(action) - LEFT)
            self._cell = 0
        at_leaf = len(self._turns) == DEPTH and self._cell == CELLS - 1
        reward = GOAL_REWARD if at_leaf and self._turns == self._goal else STEP_REWARD
        return self._observation(), reward, at_leaf, False, {}

    def _observation(self) -> np.int64:
        bit = 1 + self._goal[self._steps] if self._steps < DEPTH else 0
        return np.int64((bit * SHAPE[1] + len(self._turns)) * CELLS + self._cell)
