"""The Virtual Office (thesis §5.7.3): a point with range sensors and no inertia crosses a cluttered room."""

import math
from typing import Any, Literal, get_args

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from trainer_host.envs.rays import fan, ranges
from trainer_host.learning.interface import Float32s
from trainer_host.sim.world import WORLDS, Pose, load_world

LEFT, RIGHT, FORWARD = range(3)
STRIDE = 0.01
TURN_RAD = 0.1
BUMP_REWARD = -1.0
ARRIVAL_REWARD = 50.0
SLICE = 10.0  # of progress, for each sparse reward
BEACON_LEVEL = 20.0  # of progress, for each whole unit of a radio beacon's strength: about four over the route (§5.4.5)

Reward = Literal["dense", "noisy", "sparse", "beacon"]


class VirtualOfficeEnv(gymnasium.Env[Float32s, np.int64]):
    """The map is office-a, shrunk to one unit long. The observation is log(1 + distance), from left to right.

    Each kind of `reward` pays for the same progress, so their returns can be compared.
    """

    def __init__(self, sensors: int = 20, reward: Reward = "dense") -> None:
        if reward not in get_args(Reward):
            raise ValueError(f"`reward` must be one of: {', '.join(get_args(Reward))}.")
        if not 2 <= sensors <= 1000:
            raise ValueError("`sensors` must be from 2 to 1,000.")
        self.observation_space = spaces.Box(0, math.log(2), (sensors,), np.float32)
        self.action_space = spaces.Discrete(3)
        self._world = load_world(WORLDS / "office-a.toml")
        self._unit_m = self._world.size[0]
        self._boxes = np.array([*self._world.obstacles, *self._world.walls()])
        self._bearings = fan(sensors)
        self._reward = reward

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Float32s, dict[str, Any]]:
        super().reset(seed=seed)
        start = self._world.start
        self._pose = Pose(sum(start.x) / 2, sum(start.y) / 2, self.np_random.uniform(-math.pi, math.pi))
        self._arrived = False
        self._progress = self._paid = 0.0
        return self._observation(), {}

    def step(self, action: int | np.int64) -> tuple[Float32s, float, bool, bool, dict[str, Any]]:
        reward, before = 0.0, self._to_goal()
        if action != FORWARD:
            self._pose = self._pose._replace(heading=self._pose.heading + (TURN_RAD if action == LEFT else -TURN_RAD))
        elif self._ranges(np.zeros(1))[0] <= STRIDE:
            reward = BUMP_REWARD
        else:
            self._pose = self._pose.ahead(STRIDE * self._unit_m)
        self._progress += (before - self._to_goal()) / STRIDE
        reward += self._pay_for_progress()
        if not self._arrived and self._to_goal() == 0:
            self._arrived = True
            reward += ARRIVAL_REWARD
        return self._observation(), reward, False, False, {}

    def _pay_for_progress(self) -> float:
        progress = self._progress
        if self._reward == "sparse":
            progress = SLICE * round(progress / SLICE)
        elif self._reward == "beacon":
            progress = BEACON_LEVEL * round(progress / BEACON_LEVEL + self.np_random.uniform(-1, 1))
        owed, self._paid = progress - self._paid, progress
        return owed + (self.np_random.uniform(-1, 1) if self._reward == "noisy" else 0.0)

    def _to_goal(self) -> float:
        return self._world.zones[-1].distance_m(self._pose.x, self._pose.y) / self._unit_m

    def _ranges(self, bearings: NDArray[np.float64]) -> NDArray[np.float64]:
        return ranges(self._pose, bearings, self._boxes) / self._unit_m

    def _observation(self) -> Float32s:
        return np.log1p(np.minimum(self._ranges(self._bearings), 1)).astype(np.float32)
