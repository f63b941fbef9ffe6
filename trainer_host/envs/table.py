"""Table (thesis §3.5.3): a slow robot must find its charging station, with no reward until it docks or falls."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from trainer_host.learning.interface import Float32s

FORWARD, LEFT, RIGHT = range(3)
STRIDE = 0.005
TURN_RAD = 0.1
DOCK_REWARD = 100.0
FALL_REWARD = -50.0


class TableEnv(gymnasium.Env[Float32s, np.int64]):
    """The observation is x, y and the heading, on a table one unit square."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(np.zeros(3, np.float32), np.array([1, 1, math.tau], np.float32))
        self.action_space = spaces.Discrete(3)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Float32s, dict[str, Any]]:
        super().reset(seed=seed)
        self._x = self._y = self._heading = 0.1
        return self._observation(), {}

    def step(self, action: int | np.int64) -> tuple[Float32s, float, bool, bool, dict[str, Any]]:
        if action == FORWARD:
            self._x += STRIDE * math.cos(self._heading)
            self._y += STRIDE * math.sin(self._heading)
        else:
            self._heading = (self._heading + (TURN_RAD if action == LEFT else -TURN_RAD)) % math.tau
        off_centre = max(abs(self._x - 0.5), abs(self._y - 0.5))
        fell = off_centre > 0.5
        docked = off_centre <= 0.05 and abs(self._heading - math.pi / 4) <= 0.3
        reward = FALL_REWARD if fell else DOCK_REWARD if docked else 0.0
        return self._observation(), reward, fell or docked, False, {}

    def _observation(self) -> Float32s:
        return np.array([min(max(self._x, 0), 1), min(max(self._y, 0), 1), self._heading], np.float32)
