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


def examples(seed: int, close_up: bool) -> Iterator[Example]:
    """With `close_up` there are more of the simulator's frames, and most look at a leg or a corner from near by."""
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
        floor, camera = dice.choice(get_args(Floor)), _random_camera(dice)
        for frame, blocked in simulated_frames(dice, floor, camera, 180 if close_up else 120, close_up):
            yield _halved(frame, blocked)


def tight_spots(seed: int) -> Iterator[Example]:
    """The simulator's frames from within a doorway, or with a leg just ahead: where a small mistake matters most."""
    dice = Dice(seed)
    while True:
        world = _random_world(dice, dice.choice([*get_args(Floor), "tile", "wood"]))
        renderer, (*things, right, left) = Renderer(world, _random_camera(dice), dice.getrandbits(32)), world.obstacles
        for _ in range(100):
            heading, thing = dice.randrange(4) * math.pi / 2 + dice.gauss(0, 0.3), dice.choice(things)
            pose = Pose(thing.x0, thing.y0, heading + dice.gauss(0, 0.2)).ahead(-dice.uniform(0.15, 1.1))
            if dice.chance(0.55):
                heading = dice.randrange(2) * math.pi + dice.gauss(0, 0.15)
                middle = Pose((left.x0 + left.x1) / 2, (right.y1 + left.y0) / 2 + dice.gauss(0, 0.1), heading)
                pose = middle.ahead(dice.uniform(-0.9, 0.15))
            if _is_free(world, pose := pose._replace(heading=heading)):
                yield _halved(renderer.draw(pose), renderer.blocked(pose))


def _halved(frame: Array, blocked: Array) -> Example:
    return Example(halve(frame), blocked[1::2, ::2] | blocked[1::2, 1::2])


def _is_free(world: World, pose: Pose) -> bool:
    is_inside = 0 < pose.x < world.size[0] and 0 < pose.y < world.size[1]
    return is_inside and all(box.distance_m(pose.x, pose.y) >= 0.03 for box in (*world.obstacles, *world.walls()))


def _random_camera(dice: Dice) -> CameraCalibration:
    if dice.chance(0.7):
        return CameraCalibration(fov_deg=dice.choice([120, 120, 120, 120, 70]))
    return CameraCalibration(dice.uniform(0.3, 1.2), dice.uniform(20, 60), dice.uniform(60, 125))


def simulated_frames(
    dice: Dice, floor: Floor, camera: CameraCalibration, count: int, close_up: bool = False
) -> Iterator[tuple[Array, Array]]:
    """Frames of one random room, and where each is not floor."""
    world = _random_world(dice, floor)
    renderer, (width, depth) = Renderer(world, camera, dice.getrandbits(32)), world.size
    while count:
        pose = Pose(dice.uniform(0, width), dice.uniform(0, depth), dice.uniform(0, math.tau))
        if close_up and dice.chance(0.65):
            box = dice.choice(world.obstacles)
            corner = Pose(dice.choice([box.x0, box.x1]), dice.choice([box.y0, box.y1]), pose.heading)
            pose = corner.ahead(-dice.uniform(0.1, 1.4))
            pose = pose._replace(heading=pose.heading + dice.gauss(0, math.radians(camera.fov_deg) / 4))
        if not _is_free(world, pose):
            continue
        x, y, _ = pose._replace(heading=pose.heading + dice.gauss(0, 0.4)).ahead(dice.uniform(0.3, 1.6))
        extra = [Box(x - 0.15, y - 0.15, x + 0.15, y + 0.15)] if dice.chance(0.06) else []
        yield renderer.draw(pose, extra), renderer.blocked(pose, extra)
        count -= 1


def _random_world(dice: Dice, floor: Floor) -> World:
    """Furniture, thin legs, and a partition with a doorway."""
    width, depth = dice.uniform(4, 14), dice.uniform(3, 10)
    obstacles = []
    for _ in range(2 + round(width * depth * dice.uniform(0.08, 0.3))):
        x, y, leg = dice.uniform(0, width), dice.uniform(0, depth), dice.uniform(0.03, 0.05)
        across, along = (leg, leg) if dice.chance(0.65) else (dice.scale(0.1, 4), dice.scale(0.1, 2))
        obstacles.append(Box(x, y, x + across, y + along))
    x, y = dice.uniform(1, width - 1), dice.uniform(1, depth - 1)
    thick, half_gap = dice.uniform(0.08, 0.35), dice.uniform(0.35, 0.7)
    obstacles += [Box(x, 0, x + thick, y - half_gap), Box(x, y + half_gap, x + thick, depth)]
    return World(
        (width, depth), floor, (Box(0, 0, width, depth),), StartRanges((0, 0), (0, 0), (0, 0)), tuple(obstacles)
    )
