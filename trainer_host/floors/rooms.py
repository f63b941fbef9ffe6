"""Random rooms as flat polygons, in the order they are painted. The camera stands over the origin and looks along x."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from trainer_host.floors.dice import Array, Dice

Point = tuple[float, float]


class Paint(NamedTuple):
    colour: Array
    pattern: float = 0.0  # how strongly it takes the scene's first texture, or if negative its second


class Face(NamedTuple):
    corners: list[tuple[float, float, float]]
    paint: Paint
    shade: float


class Room:
    def __init__(self, dice: Dice, floor: Array, eye_m: float, spot: Callable[[], Point]) -> None:
        """`spot` gives random points of the floor that the camera sees."""
        self.faces: list[Face] = []
        self.footprints: list[list[Point]] = []
        self._dice, self._floor, self._eye_m = dice, floor, eye_m
        self._light = dice.uniform(0, math.tau), dice.uniform(0.03, 0.3)
        self._wall = Paint(dice.like(floor, 0.15) if dice.chance(0.3) else dice.colour(0.3), self._pattern(0.2))
        self._skirting = self._random_skirting()
        self._yaw = dice.gauss(0, 0.15) if dice.chance(0.4) else dice.uniform(-math.pi / 4, math.pi / 4)
        ahead, left, right = self._walls(spot())

        things = [self._cabinet, self._partition, self._table, self._round, self._person, self._heap, self._post]
        spots = [spot() for _ in range(dice.choice([0, 0, 1, 1, 2, 3, 5, 8]))]
        for _ in range(dice.choice([0, 0, 2, 5])):  # furniture gathers along the far wall
            spots.append(_turn((ahead * dice.uniform(0.75, 1), dice.uniform(-1, 1) * ahead), self._yaw))
        for place in sorted(spots, key=lambda place: -math.hypot(*place)):
            x, y = _turn(place, -self._yaw)
            if x < ahead and -right < y < left:
                dice.choices(things, [4, 2, 3, 3, 2, 2, 2])[0](place)

    def _pattern(self, probability: float) -> float:
        dice = self._dice
        return dice.choice([-1, 1]) * (dice.uniform(0.3, 1.2) if dice.chance(probability) else dice.uniform(0, 0.08))

    def _paint(self) -> Paint:
        dice = self._dice
        colours = [dice.colour(0.05, 0.3), dice.colour() * 0.25, dice.like(self._floor, 0.25), self._wall.colour]
        return Paint(dice.choices([*colours, dice.colour(0.7, 0)], [4, 2, 2, 1, 1.5])[0], self._pattern(0.35))

    def _random_skirting(self) -> list[tuple[float, float, Paint]]:
        dice = self._dice
        bands = []
        if dice.chance(0.8):
            top = dice.scale(0.05, 0.2)
            like_floor = dice.like(self._floor * dice.uniform(0.75, 1), 0.06)
            colour = dice.choice(
                [like_floor, like_floor, dice.like(self._wall.colour, 0.1), dice.colour(), dice.colour(0.7, 0)]
            )
            bands.append((0.0, top, Paint(colour, self._pattern(0.25))))
            for _ in range(dice.choice([0, 1, 1, 3])):
                moulding = dice.choice([top, top * dice.random()])
                bands.append((moulding, moulding + dice.scale(0.003, 0.02), Paint(dice.like(colour, 0.25))))
        if dice.chance(0.3):
            bands.append((0.0, dice.scale(0.001, 0.015), Paint(self._floor * dice.uniform(0.2, 1))))
        if dice.chance(0.15):
            rail = dice.uniform(0.3, 1.1)
            bands.append((rail, rail + dice.scale(0.03, 2), self._paint()))
        return bands

    def _walls(self, seen: Point) -> tuple[float, float, float]:
        dice = self._dice
        x, y = _turn(seen, -self._yaw)
        ahead = max(x, 0.15) if dice.chance(0.55) else dice.scale(2, 15)
        left, right = (dice.scale(0.45, 8) for _ in range(2))
        if dice.chance(0.25):
            left, right = (max(y, 0.2), right) if y > 0 else (left, max(-y, 0.2))
        corners = [_turn(p, self._yaw) for p in [(-1, left), (ahead, left), (ahead, -right), (-1, -right)]]
        for start, end in pairwise(corners):
            self._wall_between(start, end)
            self.footprints.append([start, end])
        return ahead, left, right

    def _wall_between(self, start: Point, end: Point) -> None:
        dice = self._dice
        self._panel(start, end, 0, 9, self._wall if dice.chance(0.85) else self._paint())
        for low, high, paint in self._skirting:
            self._panel(start, end, low, high, paint)
        length = math.dist(start, end)
        for _ in range(dice.randint(0, min(round(length / 1.5), 5))):
            at, width = dice.random(), dice.uniform(0.5, 1.2) / length
            a, b = _between(start, end, at), _between(start, end, min(at + width, 1))
            paint = Paint(dice.colour(0.8) * dice.uniform(1, 4)) if dice.chance(0.2) else self._paint()
            if dice.chance(0.6):  # a door
                self._panel(a, b, 0, 2.1, dice.choice([paint, self._paint()]))
                a, b = _between(a, b, 0.07), _between(a, b, 0.93)
                self._panel(a, b, 0, 2.03, Paint(paint.colour * dice.uniform(0.1, 0.9)))
                self._decorated(a, b, dice.uniform(0, 0.025), 2, paint)
            else:  # a window, a picture, a radiator or a socket
                low, size = dice.uniform(0.12, 1.3), dice.scale(0.1, 1)
                self._decorated(a, _between(a, b, size), low, low + size, paint)

    def _panel(self, a: Point, b: Point, low: float, high: float, paint: Paint) -> None:
        self.faces.append(Face([(*a, low), (*b, low), (*b, high), (*a, high)], paint, self._shade(a, b)))

    def _shade(self, a: Point, b: Point) -> float:
        direction, strength = self._light
        return 1 - strength * (1 + math.cos(math.atan2(b[1] - a[1], b[0] - a[0]) - direction))

    def _decorated(self, a: Point, b: Point, low: float, high: float, paint: Paint) -> None:
        """A panel with drawers, shelves, slats or labels."""
        dice = self._dice
        self._panel(a, b, low, high, paint)
        for _ in range(dice.choice([0, 0, 1, 2, 4])):
            u0, u1 = sorted([dice.random(), dice.random()]) if dice.chance(0.6) else (0.04, 0.96)
            v0, v1 = sorted([dice.uniform(low, high), dice.uniform(low, high)])
            detail = Paint(dice.like(paint.colour, 0.25), paint.pattern) if dice.chance(0.6) else self._paint()
            self._panel(_between(a, b, u0), _between(a, b, u1), v0, v0 + 0.015 if dice.chance(0.3) else v1, detail)

    def _prism(self, plan: list[Point], low: float, high: float, paint: Paint, top: list[Point] | None = None) -> None:
        top = top or plan
        for index, (a, b) in enumerate(_edges(plan)):
            if _faces_camera(a, b):
                corners = [(*a, low), (*b, low), (*top[index], high), (*top[index - 1], high)]
                self.faces.append(Face(corners, paint, self._shade(a, b)))
        if high < self._eye_m:
            self.faces.append(Face([(*point, high) for point in top], paint, self._dice.uniform(0.9, 1.25)))
        if low < 0.3:
            self.footprints.append(plan)

    def _box(self, corner: Point, width: float, depth: float) -> list[Point]:
        """A rectangle that reaches away from the camera."""
        yaw = self._yaw if self._dice.chance(0.6) else self._dice.uniform(-0.8, 0.8)
        right = 0 if corner[1] > 0 else -width
        right = right if self._dice.chance(0.7) else -width / 2
        offsets = [(0, right), (depth, right), (depth, right + width), (0, right + width)]
        return [(corner[0] + x, corner[1] + y) for x, y in (_turn(offset, yaw) for offset in offsets)]

    def _cabinet(self, place: Point) -> None:
        dice = self._dice
        plan, paint = self._box(place, dice.scale(0.15, 1.8), dice.scale(0.15, 1)), self._paint()
        low = dice.choice([0, 0, dice.uniform(0.02, 0.12)])
        high = low + dice.scale(0.1, 1.6)
        if low:
            self._prism(plan, 0, low, Paint(paint.colour * dice.uniform(0.03, 0.5)))
        self._prism(plan, low, high, paint)
        for a, b in _edges(plan):
            if _faces_camera(a, b):
                self._decorated(a, b, low, high, paint)

    def _partition(self, place: Point) -> None:
        plan = self._box(place, self._dice.scale(0.2, 4), self._dice.scale(0.12, 3))
        for a, b in _edges(plan):
            if _faces_camera(a, b):
                self._wall_between(a, b)
        self.footprints.append(plan)

    def _table(self, place: Point) -> None:
        dice = self._dice
        plan, paint = self._box(place, dice.scale(0.35, 1.4), dice.scale(0.35, 0.8)), self._paint()
        radius, height = dice.scale(0.012, 0.04), dice.uniform(0.25, 0.75)
        for corner in sorted(plan, key=lambda corner: -math.hypot(*corner)):
            self._prism(_ring(corner, radius, 4), 0, height, paint)
        self._prism(plan, height, height + dice.scale(0.02, 0.4), dice.choice([paint, self._paint()]))

    def _post(self, place: Point) -> None:
        self._prism(_ring(place, self._dice.scale(0.012, 0.06), 4), 0, self._dice.uniform(0.5, 2), self._paint())

    def _round(self, place: Point) -> None:
        """Bins, pots, bottles and cones, at times in a row."""
        dice = self._dice
        radius, paint = dice.scale(0.1, 0.6) * min(self._eye_m, 0.5), self._paint()
        height, flare = radius * dice.uniform(1.2, 5), dice.uniform(0.5, 1.4)
        dx, dy = _turn((0, math.copysign(radius * dice.uniform(2.1, 4), -place[1])), dice.uniform(-1, 1))
        for index in range(dice.choice([1, 1, 1, 2, 4, 7])):
            centre = (place[0] + radius + index * dx, place[1] + index * dy)
            self._prism(_ring(centre, radius, 10), 0, height, paint, _ring(centre, radius * flare, 10))

    def _person(self, place: Point) -> None:
        dice = self._dice
        trousers, shoes, facing = self._paint(), self._paint(), dice.uniform(0, math.tau)
        x, y = place[0] + 0.15, place[1]
        for side in -1, 1:
            foot = (x + dice.gauss(0, 0.08), y + side * dice.uniform(0.07, 0.18))
            sole = [_turn((0.05 + 2.5 * u, v), facing) for u, v in _ring((0, 0), 0.05, 8)]
            self._prism([(foot[0] + u, foot[1] + v) for u, v in sole], 0, 0.06, shoes, _ring(foot, 0.05, 8))
            self._prism(_ring(foot, 0.055, 8), 0.06, 0.85, trousers, _ring((x, y + side * 0.09), 0.095, 8))
        self._prism(_ring((x, y), 0.2, 8), 0.85, 1.6, self._paint())

    def _heap(self, place: Point) -> None:
        """Bags, plants, pets and clutter: shapes with no straight foot."""
        dice = self._dice
        size, paint = dice.scale(0.06, 0.35), self._paint()
        self.footprints.append(_ring(place, size * 0.7, 6))
        for index in range(dice.randint(1, 8)):
            centre = (dice.gauss(0, size / 2), size * dice.uniform(0.5, 2.5)) if index else (0, size / 2)
            stretch, lean = dice.scale(0.15, 1) if index else 1, dice.uniform(0, math.pi)
            outline = [_turn((u, v * stretch), lean) for u, v in _ring((0, 0), size, dice.randint(4, 9))]
            corners = [(place[0], place[1] + centre[0] + u, max(centre[1] + v, 0)) for u, v in outline]
            self.faces.append(Face(corners, paint if dice.chance(0.7) else self._paint(), dice.uniform(0.6, 1.2)))


def _turn(point: Point, angle: float) -> Point:
    cos, sin = math.cos(angle), math.sin(angle)
    return point[0] * cos - point[1] * sin, point[0] * sin + point[1] * cos


def _between(a: Point, b: Point, share: float) -> Point:
    return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share


def _ring(centre: Point, radius: float, corners: int) -> list[Point]:
    angles = [(index + 0.3) * math.tau / corners for index in range(corners)]
    return [(centre[0] + radius * math.cos(angle), centre[1] + radius * math.sin(angle)) for angle in angles]


def _edges(plan: list[Point]) -> list[tuple[Point, Point]]:
    return [(plan[index - 1], point) for index, point in enumerate(plan)]


def _faces_camera(a: Point, b: Point) -> bool:
    """For an edge of an anticlockwise outline."""
    return a[0] * b[1] < a[1] * b[0]
