"""Paints a random room from a random camera: floor, shadows, reflections, glare and uprights."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from trainer_host.floors.dice import Array, Dice
from trainer_host.floors.materials import LEVELS, TEXELS, Material
from trainer_host.floors.rooms import Face, Point, Room

WIDTH, HEIGHT = SIZE = (240, 180)
COARSE = (80, 60)
MOST_FACES = 255


class View:
    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self.height_m = dice.choice([dice.scale(0.06, 0.3), dice.scale(0.15, 1.6), dice.uniform(0.3, 0.8)])
        self.focal = WIDTH / 2 / math.tan(math.radians(dice.uniform(35, 90) if dice.chance(0.8) else 120) / 2)
        self.horizon = HEIGHT * (dice.uniform(-0.1, 0.55) if dice.chance(0.85) else dice.uniform(-0.9, 0))
        pitch = math.atan2(HEIGHT / 2 - self.horizon, self.focal)
        sin, cos = math.sin(pitch), math.cos(pitch)
        self._axes = np.array([[0, -1, 0], [-sin, 0, -cos], [cos, 0, -sin]])
        down = (np.arange(HEIGHT) + 0.5 - HEIGHT / 2) / self.focal
        self.depth_m = self.height_m / np.maximum(sin + down * cos, self.height_m / 40)
        self.ahead_m = self.depth_m * (cos - down * sin)

    def spot(self) -> Point:
        top = max(self.horizon + 6, 0)
        row = int(top + (HEIGHT - top) * self._dice.random() ** 2.2)
        nearer = self._dice.uniform(0.5, 1) if self._dice.chance(0.1) else 1  # its foot may be below the picture
        left_m = self.depth_m[row] * self._dice.uniform(-0.55, 0.55) * WIDTH / self.focal
        return max(float(self.ahead_m[row]) * nearer, 0.1), float(left_m)

    def outlines(self, polygons: Sequence[Sequence[Sequence[float]]], scale: float, flip: int = 1) -> list[Array]:
        """Polygons in sixteenths of a pixel, cut off just before the lens. `flip` -1 mirrors them in the floor."""
        points = np.array([point for polygon in polygons for point in polygon]) * (1, 1, flip)
        points = (points - (0, 0, self.height_m)) @ self._axes.T
        pixels, behind = self._pixels(points, scale), (points[:, 2] < 0.06).tolist()
        outlines, start = [], 0
        for polygon in polygons:
            part = slice(start, start := start + len(polygon))
            outlines.append(self._pixels(_cut(points[part]), scale) if any(behind[part]) else pixels[part])
        return outlines

    def _pixels(self, points: Array, scale: float) -> Array:
        pixels = points[:, :2] * (self.focal / np.maximum(points[:, 2:], 0.05)) + (WIDTH / 2, HEIGHT / 2)
        return np.asarray((pixels * scale - 0.5) * 16, np.int32)


def _cut(points: Array) -> Array:
    kept, corners = [], points.tolist()
    for index, b in enumerate(corners):
        a = corners[index - 1]
        if (a[2] < 0.06) != (b[2] < 0.06):
            share = (0.06 - a[2]) / (b[2] - a[2])
            kept.append([a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, 0.06])
        if b[2] >= 0.06:
            kept.append(b)
    return np.array(kept).reshape(-1, 3)


def random_scene(dice: Dice, materials: Sequence[Material]) -> tuple[Array, Array]:
    """Light as BGR floats, and a mask that is 255 where it is not floor."""
    while True:
        view, colour = View(dice), dice.colour(0.08, 0.08)
        room = Room(dice, colour, view.height_m, view.spot)
        faces = room.faces[:MOST_FACES]
        numbers = _number(view, faces, SIZE)
        if 0.03 < np.count_nonzero(numbers) / numbers.size < 0.75 or dice.chance(0.25):
            break
    palette = np.zeros((256, 1, 3), np.float32)
    palette[1 : len(faces) + 1, 0] = [face.paint.colour * face.shade for face in faces]

    floor = _covering(dice, view, dice.choice(materials))
    if dice.chance(0.09):  # a rug, a mat or another room's floor
        patch = np.zeros((HEIGHT, WIDTH), np.uint8)
        _fill(patch, view.outlines([_patch(dice, view)], 1), [1])
        other = _covering(dice, view, dice.choice(materials)) * dice.like(np.ones(3, np.float32), 0.35)
        cv2.copyTo(other.astype(np.float32), patch, floor)
    light = _floor_light(dice, view, room)
    floor = floor * _enlarge(light[..., None] * colour.astype(np.float32))
    if dice.chance(0.6):
        grazing = 1 - view.height_m / np.hypot(view.height_m, view.ahead_m)
        gloss = dice.choice([dice.scale(0.08, 0.5), dice.uniform(0.3, 0.85)])
        mirroring = (gloss * (0.15 + 0.85 * grazing ** dice.uniform(1, 3))).astype(np.float32)[:, None, None]
        floor = floor * (1 - mirroring) + _gloss(dice, view, faces, palette, mirroring[1::3], float(colour.mean()))

    uprights: Array = cv2.LUT(cv2.merge([numbers] * 3), palette)
    patterns = np.zeros(256, np.float32)
    patterns[1 : len(faces) + 1] = [face.paint.pattern for face in faces]
    shading = np.exp(dice.scale(0.02, 0.25) * dice.field(COARSE, dice.randint(2, 9), dice.randint(2, 5)))
    shading = _enlarge(shading)
    for sign in 1, -1:
        strength = cv2.LUT(numbers, np.maximum(sign * patterns, 0))
        shading += strength * (_upright_texture(dice, dice.choice(materials)) - 1)
    uprights *= cv2.merge([np.maximum(shading, 0.1)] * 3)
    blocked = np.asarray((numbers > 0) * np.uint8(255))
    if dice.chance(0.22):
        floor = _bounce(dice, floor, uprights, blocked)
    return cv2.copyTo(uprights, blocked, floor), blocked


def _bounce(dice: Dice, floor: Array, uprights: Array, blocked: Array) -> Array:
    """The floor takes on the colour of what stands on it, which leaves only a faint line at the foot."""
    solid = cv2.merge([np.asarray(blocked[1::3, 1::3] / np.float32(255))] * 3)
    width, reach, strength = dice.choice([1, 3, 7]), dice.randint(3, 16), np.float32(dice.uniform(0.4, 1))

    def smear(plane: Array) -> Array:
        down = cv2.blur(plane, (width, reach), anchor=(width // 2, reach - 1))
        return _enlarge(cv2.blur(down, (3, 3)) * strength)

    return np.asarray(floor * (1 - smear(solid)) + smear(uprights[1::3, 1::3] * solid) * dice.uniform(0.85, 1.1))


def _enlarge(coarse: Array) -> Array:
    return cv2.resize(coarse, SIZE)


def _fill(canvas: Array, outlines: Sequence[Array], values: Sequence[float]) -> None:
    for outline, value in zip(outlines, values, strict=True):
        if len(outline):
            cv2.fillConvexPoly(canvas, outline, value, shift=4)


def _number(view: View, faces: Sequence[Face], size: tuple[int, int], flip: int = 1) -> Array:
    """Which face each pixel shows, counting from 1."""
    numbers = np.zeros(size[::-1], np.uint8)
    _fill(numbers, view.outlines([face.corners for face in faces], size[0] / WIDTH, flip), range(1, len(faces) + 1))
    return numbers


def _covering(dice: Dice, view: View, material: Material) -> Array:
    per_m = dice.scale(0.7, 1.4) / material.period_m
    pixel = view.depth_m / view.focal * (view.depth_m / view.height_m) ** 0.4 * per_m * TEXELS
    level = np.clip(np.rint(np.log2(pixel)), 0, LEVELS - 1).astype(int)
    angle = dice.uniform(0, math.tau) if dice.chance(0.6) else dice.randrange(4) * math.pi / 2 + dice.gauss(0, 0.06)
    right = ((np.arange(WIDTH) + 0.5 - WIDTH / 2) / view.focal).astype(np.float32)
    maps = []
    for along, across in (math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle)):
        periods = np.outer((view.depth_m * across * per_m).astype(np.float32), right)
        periods += (view.ahead_m * along * per_m + dice.random()).astype(np.float32)[:, None]
        maps.append((periods - np.floor(periods)) * (TEXELS >> level).astype(np.float32)[:, None])
    rows = maps[1] + material.first_rows[level].astype(np.float32)[:, None]
    return cv2.remap(material.mips, maps[0], rows, cv2.INTER_LINEAR)


def _upright_texture(dice: Dice, material: Material) -> Array:
    """Seen square on, unlike a floor."""
    across, down = dice.scale(0.4, 2), dice.scale(0.4, 2)
    place = [[across, dice.gauss(0, 0.04), 8], [dice.gauss(0, 0.15), down, 60]]
    plane = cv2.warpAffine(
        material.mips[:TEXELS],
        np.array(place if dice.chance(0.5) else place[::-1]),
        SIZE,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    return cv2.extractChannel(plane, 1)


def _patch(dice: Dice, view: View) -> list[tuple[float, float, float]]:
    (x, y), angle = view.spot(), dice.uniform(0, math.tau)
    length, width = (view.height_m * dice.scale(0.4, 8) for _ in range(2))
    cos, sin = math.cos(angle), math.sin(angle)
    corners = [(0, 0), (length, 0), (length, width), (0, width)]
    return [(x + u * cos - v * sin, y + u * sin + v * cos, 0) for u, v in corners]


def _floor_light(dice: Dice, view: View, room: Room) -> Array:
    light = np.exp(dice.scale(0.02, 0.25) * dice.field(COARSE, dice.randint(2, 6), dice.randint(2, 6)))

    def darken(polygons: Sequence[Sequence[Sequence[float]]], share: float, soft_px: float) -> None:
        shadow = np.zeros(COARSE[::-1], np.float32)
        _fill(shadow, view.outlines(polygons, COARSE[0] / WIDTH), [share] * len(polygons))
        light[:] *= 1 - cv2.GaussianBlur(shadow, (0, 0), soft_px, sigmaY=0.3 + soft_px / 2)

    if dice.chance(0.55):  # the floor is darker close to anything that stands on it
        feet = [[(*p, 0) for p in plan] + [(*p, 0.15) for p in plan[::-1]] for plan in room.footprints]
        darken(feet, dice.uniform(0.1, 0.7), dice.scale(0.7, 5))
    if dice.chance(0.45):
        dx, dy = dice.gauss(-0.1, 0.5), dice.gauss(0, 0.5)
        cast = [[(x + z * dx, y + z * dy, 0) for x, y, z in f.corners] for f in room.faces if f.corners[2][2] < 2]
        if cast:
            darken(cast, dice.uniform(0.1, 0.6), dice.scale(0.5, 3))
    if dice.chance(0.25):  # the shadow of something unseen, or a patch of sun
        share = dice.uniform(0.1, 0.6) if dice.chance(0.7) else -dice.uniform(0.2, 1.2)
        darken([_patch(dice, view) for _ in range(dice.randint(1, 2))], share, dice.scale(0.4, 4))
    return np.asarray(light)


def _gloss(
    dice: Dice, view: View, faces: Sequence[Face], palette: Array, mirroring: Array, floor_level: float
) -> Array:
    """The room's mirror image and the glare of lamps and windows, smeared by the floor's roughness."""
    mirrored: Array = cv2.LUT(cv2.merge([_number(view, faces, COARSE, flip=-1)] * 3), palette)
    mirrored *= mirroring
    for _ in range(dice.choice([0, 0, 1, 1, 2, 3, 6])):
        centre = (dice.randrange(COARSE[0]), dice.randrange(max(int(view.horizon / 3), 0), COARSE[1]))
        width = dice.scale(0.7, 9)
        axes = (round(width), round(width * dice.scale(0.5, 10)))
        lamp = dice.like(np.ones(3), 0.6)
        lamp *= floor_level * dice.scale(0.25, 5) / lamp.mean()
        glare = np.zeros_like(mirrored)
        if dice.chance(0.7):
            cv2.ellipse(glare, centre, axes, dice.gauss(0, 6), 0, 360, lamp.tolist(), -1)
        else:
            cv2.rectangle(glare, centre, (centre[0] + 2 * axes[0], centre[1] + axes[1]), lamp.tolist(), -1)
        soft = 1 + round(width * dice.uniform(0, 2))
        mirrored += cv2.blur(glare, (soft, 2 * soft))
    rough = dice.scale(0.4, 2)
    mirrored = _enlarge(cv2.GaussianBlur(mirrored, (0, 0), rough, sigmaY=rough * dice.uniform(1, 3)))
    ripple = 1 + dice.scale(0.02, 0.25) * dice.field(SIZE, dice.randint(15, 60), dice.randint(30, 90))
    return np.asarray(mirrored * cv2.merge([ripple] * 3))
