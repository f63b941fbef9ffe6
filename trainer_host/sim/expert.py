"""A driver who reads the map, for demonstrations and as a baseline."""

import cmath
import heapq
import math

import numpy as np

from pi_app.records import Action
from trainer_host.sim.chair import Chair
from trainer_host.sim.world import World

LOOK_AHEAD_M = 1.0
COMFORT_M = 0.7  # beside the chair; closer than this costs more
NEIGHBOURS = [(dx, dy) for dx in range(-2, 3) for dy in range(-2, 3) if math.gcd(dx, dy) == 1]


class Expert:
    def __init__(self, world: World, half_width_m: float) -> None:
        self._cell_m = cell_m = max(0.1, math.sqrt(world.size[0] * world.size[1] / 40_000))
        x, y = np.meshgrid(
            *((np.arange(math.ceil(side / cell_m)) + 0.5) * cell_m for side in world.size), indexing="ij"
        )
        gap_m = np.full(x.shape, np.inf)
        for x0, y0, x1, y1 in (*world.obstacles, *world.walls()):
            gap_m = np.minimum(gap_m, np.hypot(x - x.clip(x0, x1), y - y.clip(y0, y1)) - half_width_m)
        cost = np.where(gap_m > 0.05, 1 + 8 * np.maximum(0, 1 - gap_m / COMFORT_M) ** 2, 1000).tolist()
        x0, y0, x1, y1 = world.zones[-1]
        inset_m = min(1.0, (x1 - x0) / 3, (y1 - y0) / 3)
        goal = (x > x0 + inset_m) & (x < x1 - inset_m) & (y > y0 + inset_m) & (y < y1 - inset_m)

        self._onward: dict[tuple[int, int], tuple[int, int]] = {}
        frontier = [(0.0, (i, j), (i, j)) for i, j in np.argwhere(goal).tolist()]
        while frontier:
            total, cell, onward = heapq.heappop(frontier)
            if cell not in self._onward:
                self._onward[cell] = onward
                for dx, dy in NEIGHBOURS:
                    i, j = near = cell[0] + dx, cell[1] + dy
                    if 0 <= i < x.shape[0] and 0 <= j < x.shape[1] and near not in self._onward:
                        heapq.heappush(frontier, (total + cost[i][j] * math.hypot(dx, dy), near, cell))

    def choose(self, chair: Chair, actions: tuple[Action, ...]) -> int:
        x, y, heading = chair.pose
        here = cell = (int(x / self._cell_m), int(y / self._cell_m))
        while math.dist(cell, here) * self._cell_m < LOOK_AHEAD_M and self._onward.get(cell, cell) != cell:
            cell = self._onward[cell]
        aim_m = complex(cell[0] + 0.5, cell[1] + 0.5) * self._cell_m - complex(x, y)
        off_rad = (
            0.0 if cell == here else math.remainder(cmath.phase(aim_m) - heading - 0.5 * chair.turn_rad_s, math.tau)
        )
        side = 0 if abs(off_rad) < 0.22 else -math.copysign(1, off_rad)
        return max(range(len(actions)), key=lambda i: side * actions[i].x if side else actions[i].y - abs(actions[i].x))
