"""The Virtual Office (thesis §5.7.3): a point with range sensors and no inertia crosses a cluttered room."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from trainer_host.learning.interface import Float32s
from trainer_host.sim.world import WORLDS, Pose, load_world

LEFT, RIGHT, FORWARD = range(3)
STRIDE = 0.01
TURN_RAD = 0.1
FIELD_OF_VIEW_RAD = math.radians(120)
BUMP_REWARD = -1.0
ARRIVAL_REWARD = 50.0


class VirtualOfficeEnv(gymnasium.Env[Float32s, np.int64]):
    """The map is office-a, shrunk to one unit long. The observation is log(1 + distance), from left to right."""

    def __init__(self, sensors: int = 20) -> None:
        if not 2 <= sensors <= 1000:
            raise ValueError("`sensors` must be from 2 to 1,000.")
        self.observation_space = spaces.Box(0, math.log(2), (sensors,), np.float32)
        self.action_space = spaces.Discrete(3)
        self._world = load_world(WORLDS / "office-a.toml")
        self._unit_m = self._world.size[0]
        self._boxes = np.array([*self._world.obstacles, *self._world.walls()])
        self._bearings = np.linspace(FIELD_OF_VIEW_RAD / 2, -FIELD_OF_VIEW_RAD / 2, sensors)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Float32s, dict[str, Any]]:
        super().reset(seed=seed)
        start = self._world.start
        self._pose = Pose(sum(start.x) / 2, sum(start.y) / 2, self.np_random.uniform(-math.pi, math.pi))
        self._arrived = False
        return self._observation(), {}

    def step(self, action: int | np.int64) -> tuple[Float32s, float, bool, bool, dict[str, Any]]:
        reward, before = 0.0, self._to_goal()
        if action != FORWARD:
            self._pose = self._pose._replace(heading=self._pose.heading + (TURN_RAD if action == LEFT else -TURN_RAD))
        elif self._ranges(np.zeros(1))[0] <= STRIDE:
            reward = BUMP_REWARD
        else:
            self._pose = self._pose.ahead(STRIDE * self._unit_m)
            reward = (before - self._to_goal()) / STRIDE
        if not self._arrived and self._to_goal() == 0:
            self._arrived = True
            reward += ARRIVAL_REWARD
        return self._observation(), reward, False, False, {}

    def _to_goal(self) -> float:
        return self._world.zones[-1].distance_m(self._pose.x, self._pose.y) / self._unit_m

    def _ranges(self, bearings: NDArray[np.floating]) -> NDArray[np.float64]:
        """How far each ray goes before it enters a box."""
        x, y, heading = self._pose
        directions = np.stack([np.cos(heading + bearings), np.sin(heading + bearings)], axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = (self._boxes.reshape(-1, 2, 2) - (x, y)) / directions[:, None, None]
        enters, leaves = crossings.min(axis=2).max(axis=2), crossings.max(axis=2).min(axis=2)
        ranges: NDArray[np.float64] = enters.min(axis=1, where=(enters >= 0) & (enters <= leaves), initial=np.inf)
        return ranges / self._unit_m

    def _observation(self) -> Float32s:
        return np.log1p(np.minimum(self._ranges(self._bearings), 1)).astype(np.float32)
