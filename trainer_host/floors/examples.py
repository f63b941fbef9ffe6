"""An endless stream of labelled pictures: random rooms, the simulator's rooms and blind frames."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, get_args

import numpy as np

from pi_app.records import CameraCalibration
from pi_app.vision.texture import halve
from trainer_host.floors.dice import Array, Dice
from trainer_host.floors.materials import random_material
from trainer_host.floors.scenes import random_scene
from trainer_host.floors.webcam import HEIGHT, WIDTH, Webcam
from trainer_host.sim.render import Renderer
from trainer_host.sim.world import Box, Floor, Pose, StartRanges, World


class Example(NamedTuple):
    picture: Array  # 160x120
    blocked: Array  # true where it is not floor
    blind: bool = False


def examples(seed: int) -> Iterator[Example]:
    dice = Dice(seed)
    webcam = Webcam(dice)
    materials = deque((random_material(dice) for _ in range(24)), maxlen=24)
    while True:
        for _ in range(4):
            materials.append(random_material(dice))
            for _ in range(50):
                light, blocked = random_scene(dice, materials)
                for _ in range(2):
                    yield Example(*webcam.photograph(light, blocked))
            for _ in range(2):
                yield Example(webcam.blank(), np.ones((HEIGHT, WIDTH), bool), blind=True)
        for frame, blocked in simulated_frames(dice, dice.choice(get_args(Floor)), _random_camera(dice), 120):
            yield Example(halve(frame), blocked[1::2, ::2] | blocked[1::2, 1::2])


def _random_camera(dice: Dice) -> CameraCalibration:
    if dice.chance(0.7):
        return CameraCalibration(fov_deg=dice.choice([120, 120, 120, 70, 70]))
    return CameraCalibration(dice.uniform(0.3, 1.2), dice.uniform(20, 50), dice.uniform(60, 125))


def simulated_frames(dice: Dice, floor: Floor, camera: CameraCalibration, count: int) -> Iterator[tuple[Array, Array]]:
    """Frames of one random room with furniture, 4 cm legs and at times a person, and where each is not floor."""
    width, depth = dice.uniform(4, 16), dice.uniform(2.5, 10)
    obstacles = []
    for _ in range(round(width * depth * dice.uniform(0.05, 0.25))):
        x, y = dice.uniform(0, width), dice.uniform(0, depth)
        across, along = (0.04, 0.04) if dice.chance(0.4) else (dice.scale(0.25, 4), dice.scale(0.25, 2))
        obstacles.append(Box(x, y, x + across, y + along))
    start = StartRanges((0, 0), (0, 0), (0, 0))
    world = World((width, depth), floor, (Box(0, 0, width, depth),), start, tuple(obstacles))
    renderer = Renderer(world, camera, dice.getrandbits(32))
    while count:
        pose = Pose(dice.uniform(0, width), dice.uniform(0, depth), dice.uniform(0, math.tau))
        if any(box.distance_m(pose.x, pose.y) < 0.03 for box in (*obstacles, *world.walls())):
            continue
        x, y, _ = pose._replace(heading=pose.heading + dice.gauss(0, 0.4)).ahead(dice.uniform(0.3, 1.6))
        half = dice.choice([0.02, 0.02, 0.15])
        extra = [Box(x - half, y - half, x + half, y + half)] if dice.chance(0.2) else []
        yield renderer.draw(pose, extra), renderer.blocked(pose, extra)
        count -= 1
