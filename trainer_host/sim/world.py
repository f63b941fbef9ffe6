"""A room: walls, boxes, zones and a start. Metres and radians, with y to the left of x."""

import math
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from pi_app.errors import UserError
from pi_app.files import load_toml
from pi_app.records import Record

WORLDS = Path(__file__).parent / "worlds"
BENCHMARK_WORLDS = ("office-a", "office-b", "office-c", "office-d", "flat", "doors")
OBSTACLE_HEIGHT_M = 1.0

Floor = Literal["carpet", "concrete", "wood", "tile"]
Length = Annotated[float, Meta(ge=1, le=200)]


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    def distance_m(self, x: float, y: float) -> float:
        return math.hypot(max(self.x0 - x, 0, x - self.x1), max(self.y0 - y, 0, y - self.y1))


class Pose(NamedTuple):
    x: float
    y: float
    heading: float

    def ahead(self, distance_m: float) -> "Pose":
        return Pose(
            self.x + distance_m * math.cos(self.heading), self.y + distance_m * math.sin(self.heading), self.heading
        )


class StartRanges(Record):
    x: tuple[float, float]
    y: tuple[float, float]
    heading: tuple[float, float]


class World(Record):
    size: tuple[Length, Length]
    floor: Floor
    zones: Annotated[tuple[Box, ...], Meta(min_length=1, max_length=100)]
    start: StartRanges
    obstacles: Annotated[tuple[Box, ...], Meta(max_length=500)] = ()
    in_order: bool = False  # The zones are an errand's stops: each counts once the one before has, and is never lost.

    def __post_init__(self) -> None:
        for key, boxes in ("zones", self.zones), ("obstacles", self.obstacles):
            for index, box in enumerate(boxes):
                if box.x0 >= box.x1 or box.y0 >= box.y1:
                    raise ValueError(
                        f"`{key}[{index}]` is empty. Write it as [x0, y0, x1, y1] with x0 < x1 and y0 < y1"
                    )
        for key, (low, high) in ("x", self.start.x), ("y", self.start.y), ("heading", self.start.heading):
            if low > high:
                raise ValueError(f"`start.{key}` runs backwards. Write it as [low, high]")

    def walls(self) -> tuple[Box, ...]:
        width, depth = self.size
        return (
            Box(-1, -1, width + 1, 0),
            Box(-1, depth, width + 1, depth + 1),
            Box(-1, -1, 0, depth + 1),
            Box(width, -1, width + 1, depth + 1),
        )

    def zone(self, x: float, y: float, before: int = 0) -> int:
        """Counting from 1, or 0: the last zone listed that holds the point, or the stops made, given `before`."""
        if self.in_order:
            return before + any(not box.distance_m(x, y) for box in self.zones[before : before + 1])
        for number in range(len(self.zones), 0, -1):
            x0, y0, x1, y1 = self.zones[number - 1]
            if x0 <= x <= x1 and y0 <= y <= y1:
                return number
        return 0


def load_world(name: str | Path) -> World:
    """A world file, or the name of one that comes with the simulator."""
    if Path(name).exists():
        return load_toml(Path(name), World)
    built_in = {path.stem: path for path in sorted(WORLDS.rglob("*.toml"))}
    if str(name) not in built_in:
        raise UserError(f"There is no world file {name}. Give a TOML file, or one of: {', '.join(built_in)}.")
    return load_toml(built_in[str(name)], World)
