"""The room of the thesis's Figure 5.9: a point must reach a goal, and a backup policy turns it away from obstacles."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from trainer_host.envs.rays import fan, ranges
from trainer_host.envs.virtual_office import ARRIVAL_REWARD, FORWARD, LEFT, TURN_RAD
from trainer_host.learning.interface import Float32s
from trainer_host.sim.world import Box, Pose, StartRanges, World

SENSORS = 20
STRIDE = 0.025  # the agent's diameter
TOO_NEAR = 0.05
BACKUP_REWARD = -2.0
ROOM = World(
    size=(1, 1),
    floor="carpet",
    zones=(Box(0.7, 0.7, 1, 1),),
    start=StartRanges((0.03, 0.97), (0.03, 0.97), (-math.pi, math.pi)),
    obstacles=(Box(0.3, 0, 0.4, 0.4), Box(0.5, 0.6, 0.6, 1)),
)


class BackupRoomEnv(gymnasium.Env[Float32s, np.int64]):
    """The observation is the distances, from left to right. A whole backup manoeuvre is part of one step."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(0, math.sqrt(2), (SENSORS,), np.float32)
        self.action_space = spaces.Discrete(3)
        self._boxes = np.array([*ROOM.obstacles, *ROOM.walls()])
        self._bearings = fan(SENSORS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Float32s, dict[str, Any]]:
        super().reset(seed=seed)
        while True:
            self._pose = Pose(*(self.np_random.uniform(*s) for s in (ROOM.start.x, ROOM.start.y, ROOM.start.heading)))
            if all(box.distance_m(*self._pose[:2]) > STRIDE for box in (*ROOM.obstacles, *ROOM.zones)):
                return self._look().astype(np.float32), {}

    def step(self, action: int | np.int64) -> tuple[Float32s, float, bool, bool, dict[str, Any]]:
        if action != FORWARD:
            self._turn(TURN_RAD if action == LEFT else -TURN_RAD)
        elif self._look().min() > STRIDE:
            self._pose = self._pose.ahead(STRIDE)
        seen = self._look()
        is_overruled = bool(seen.min() < TOO_NEAR)
        away_rad = TURN_RAD if seen.argmin() >= 2 * SENSORS / 3 else -TURN_RAD  # Right, unless it is on the right.
        for _ in range(math.ceil(math.tau / TURN_RAD)):
            if seen.min() >= TOO_NEAR:
                break
            self._turn(away_rad)
            seen = self._look()
        arrived = bool(ROOM.zone(*self._pose[:2]))
        reward = ARRIVAL_REWARD * arrived + BACKUP_REWARD * is_overruled
        return seen.astype(np.float32), reward, arrived, False, {}

    def _turn(self, angle_rad: float) -> None:
        self._pose = self._pose._replace(heading=self._pose.heading + angle_rad)

    def _look(self) -> NDArray[np.float64]:
        return ranges(self._pose, self._bearings, self._boxes)
