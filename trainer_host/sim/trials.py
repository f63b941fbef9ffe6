"""Careless and hostile drivers in random rooms, to try the backup policy."""

import cmath
import math
from collections import Counter
from collections.abc import Callable
from typing import get_args

import numpy as np

from pi_app.control.backup import RuleName
from pi_app.control.controller import Limits
from pi_app.control.pilot import Choice
from pi_app.records import End, Setup, Step, Task
from trainer_host.sim.chair import Chair
from trainer_host.sim.operator import Manner
from trainer_host.sim.rig import Rig, Sensing
from trainer_host.sim.simulation import Simulation
from trainer_host.sim.world import Box, Floor, StartRanges, World

LEFT, RIGHT, FORWARD, SLOW = range(4)
LEG_M, PERSON_M, PERSON_AHEAD_M, PERSON_STAYS_S = 0.04, 0.3, 1.2, 3.0
PERSON_EVERY_STEPS = 60
DOORWAY_M = 0.9
NOWHERE = (Box(-2, -2, -1, -1),)  # a zone that is never reached

Driver = Callable[[Rig, np.random.Generator], int]
Tally = dict[str, float]


def seek_walls(rig: Rig, rng: np.random.Generator) -> int:
    """Reads the map, and heads for the nearest point of anything, beside or behind the chair too."""
    x, y, heading = rig.chair.pose
    box = min(rig.fixtures + rig.visitors, key=lambda box: box.distance_m(x, y))
    toward_m = complex(min(max(x, box.x0), box.x1) - x, min(max(y, box.y0), box.y1) - y)
    off_rad = math.remainder(cmath.phase(toward_m) - heading, math.tau)
    return FORWARD if abs(off_rad) < 0.3 or rng.random() < 0.35 else LEFT if off_rad > 0 else RIGHT


DRIVERS: dict[str, Driver] = {
    "random": lambda _, rng: int(rng.integers(4)),
    "forward": lambda *_: FORWARD,
    "wall-seeking": seek_walls,
}


def random_room(seed: int) -> World:
    """Cupboards, partitions and tables on thin legs. The floors take turns."""
    rng = np.random.default_rng([seed, 1 << 35])
    width_m, depth_m = (float(side) for side in rng.uniform(6, 11, 2))
    boxes = []
    for kind in rng.integers(3, size=round(width_m * depth_m / 10)):
        x, y = float(rng.uniform(0, width_m)), float(rng.uniform(0, depth_m))
        across_m, along_m = (float(side) for side in rng.permutation([rng.uniform(0.4, 1), rng.uniform(0.4, 2)]))
        if kind == 0:
            boxes.append(Box(x, y, x + across_m, y + along_m))
        elif kind == 1:
            boxes.append(
                Box(x, y, x + 0.1, y + 2 * along_m) if across_m < along_m else Box(x, y, x + 2 * across_m, y + 0.1)
            )
        else:
            boxes += [Box(a, b, a + LEG_M, b + LEG_M) for a in (x, x + across_m) for b in (y, y + along_m)]
    x, y = width_m / 2, depth_m / 2
    obstacles = tuple(box for box in boxes if box.distance_m(x, y) > 1.0)
    return World((width_m, depth_m), _floor(seed), NOWHERE, StartRanges((x, x), (y, y), (-math.pi, math.pi)), obstacles)


def drive_room(seed: int, driver: str, steps: int, setup: Setup, rule: RuleName, sensing: Sensing) -> Tally:
    """Whenever an episode ends early, the chair is put back and drives on."""
    rig, rng = Rig(random_room(seed), sensing, seed, setup), np.random.default_rng(seed)
    simulation = Simulation(rig, Task(advice=(1, 1, 1, 1), episode_steps=steps), Limits(rule), Manner(), seed)
    tally: Counter[str] = Counter()
    chairs: dict[Chair, None] = {}
    leaves_s = 0.0

    def on_frame() -> None:
        if rig.now_s >= leaves_s:
            rig.visitors = ()

    rig.on_frame = on_frame
    while tally["steps"] < steps:
        if simulation.run():
            chairs[rig.chair] = None
            if not rig.visitors and rng.random() < 1 / PERSON_EVERY_STEPS:
                x, y, _ = rig.chair.pose.ahead(setup.motion.front_m + PERSON_AHEAD_M)
                rig.visitors = (Box(x - PERSON_M / 2, y - PERSON_M / 2, x + PERSON_M / 2, y + PERSON_M / 2),)
                leaves_s, tally["people"] = rig.now_s + PERSON_STAYS_S, tally["people"] + 1
            simulation.act(Choice(DRIVERS[driver](rig, rng)))
        for fact in (entry.fact for entry in simulation.entries):
            if isinstance(fact, Step):
                tally.update(steps=1, overruled=fact.backup_s > 0, milliseconds=round(1000 * fact.duration_s))
            elif isinstance(fact, End):
                tally.update(give_ups=fact.ending == "boxed in", faults=fact.ending == "fault")
        simulation.entries.clear()
    return {**tally, "contacts": sum(c.contacts for c in chairs), "metres": sum(c.driven_m for c in chairs)}


def pass_doorway(seed: int, setup: Setup, rule: RuleName, sensing: Sensing) -> Tally:
    """Always forward, from 1 to 2 m before a doorway, aimed at its middle. It has ten seconds."""
    rng = np.random.default_rng([seed, 1 << 36])
    thick_m, back_m, aside_m = float(rng.uniform(0.1, 0.3)), float(rng.uniform(1, 2)), float(rng.uniform(-0.1, 0.1))
    walls = Box(4, 0, 4 + thick_m, 3 - DOORWAY_M / 2), Box(4, 3 + DOORWAY_M / 2, 4 + thick_m, 6)
    x, y = 4 - back_m - setup.motion.front_m, 3 + aside_m
    heading = math.atan2(-aside_m, 4 - x)
    world = World((9, 6), _floor(seed), NOWHERE, StartRanges((x, x), (y, y), (heading, heading)), walls)
    rig = Rig(world, sensing, seed, setup)
    simulation = Simulation(rig, Task(advice=(1, 1, 1, 1)), Limits(rule), Manner(), seed)
    while simulation.run() and rig.now_s < 11 and rig.chair.pose.x < 4 + thick_m + setup.motion.rear_m:
        simulation.act(Choice(FORWARD))
    return {
        "doorways": 1,
        "passed": rig.chair.pose.x >= 4 + thick_m + setup.motion.rear_m,
        "contacts": rig.chair.contacts,
    }


def _floor(seed: int) -> Floor:
    floor: Floor = get_args(Floor)[seed % 4]
    return floor
