"""What the simulator's floors and walls are made of. Every texture repeats without a seam."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from trainer_host.sim.world import Floor

Texture = NDArray[np.float32]  # BGR from 0 to 255, or one plain channel

FLOOR_TEXELS = 1024
FLOOR_PERIOD_M = 4.8


def mottle(rng: np.random.Generator, size: int, across: int, down: int | None = None) -> Texture:
    """A square of smooth noise with a spread of about 1, and so many blotches across and down."""
    down = down or across
    cells = np.pad(rng.standard_normal((down, across), np.float32), 2, mode="wrap")
    top, left = round(2 * size / down), round(2 * size / across)
    smooth = cv2.resize(cells, (size + 2 * left, size + 2 * top), interpolation=cv2.INTER_CUBIC)
    return np.asarray(smooth[top : top + size, left : left + size], np.float32)


def tinted(shade: Texture, bgr: object) -> Texture:
    return np.asarray(cv2.merge([shade * float(level) for level in np.asarray(bgr)]), np.float32)


def slabs(rng: np.random.Generator, size: int, across: int, down: int, stagger: bool) -> tuple[Texture, Texture]:
    """A random number for each tile or plank, and each texel's distance to the nearest joint."""
    length, width = size // across, size // down
    columns = (np.arange(size) + rng.integers(size, size=(down, 1)) * stagger) % size
    tones = np.take_along_axis(rng.standard_normal((down, across), np.float32), columns // length, axis=1)
    to_end = (columns % length).astype(np.float32).repeat(width, axis=0)
    return tones.repeat(width, axis=0), np.minimum(to_end, np.arange(size, dtype=np.float32)[:, None] % width)


def floor_texture(floor: Floor, rng: np.random.Generator) -> Texture:
    """FLOOR_PERIOD_M of floor, under uneven light."""
    colours, pattern = _FLOORS[floor]
    light = 1 + 0.09 * mottle(rng, FLOOR_TEXELS, 4) + 0.02 * mottle(rng, FLOOR_TEXELS, 16)
    return tinted(pattern(rng) * light, colours[rng.integers(len(colours))])


def _grain(rng: np.random.Generator, *layers: tuple[int, float]) -> Texture:
    shade = np.ones((FLOOR_TEXELS, FLOOR_TEXELS), np.float32)
    for blotches, strength in layers:
        shade += strength * mottle(rng, FLOOR_TEXELS, blotches)
    return shade


def _carpet(rng: np.random.Generator) -> Texture:
    return _grain(rng, (1024, 0.11), (256, 0.035), (32, 0.02))


def _concrete(rng: np.random.Generator) -> Texture:
    return _grain(rng, (1024, 0.02), (256, 0.012), (64, 0.018), (16, 0.025))


def _wood(rng: np.random.Generator) -> Texture:
    tones, to_joint = slabs(rng, FLOOR_TEXELS, 4, 32, stagger=True)
    figure = 0.05 * mottle(rng, FLOOR_TEXELS, 16, 512) + 0.035 * mottle(rng, FLOOR_TEXELS, 8, 128)
    return np.asarray((_grain(rng, (1024, 0.015)) + 0.07 * tones + figure) * np.where(to_joint < 1, 0.72, 1), "f4")


def _tile(rng: np.random.Generator) -> Texture:
    tones, to_joint = slabs(rng, FLOOR_TEXELS, 16, 16, stagger=False)
    return np.where(to_joint < 1, np.float32(0.6), _grain(rng, (512, 0.012), (64, 0.015)) + 0.025 * tones)


_FLOORS: dict[Floor, tuple[list[tuple[int, int, int]], Callable[[np.random.Generator], Texture]]] = {
    "carpet": ([(122, 100, 84), (96, 98, 102), (104, 128, 146), (74, 72, 118)], _carpet),
    "concrete": ([(138, 140, 140), (122, 128, 132), (150, 150, 146)], _concrete),
    "wood": ([(72, 116, 164), (104, 150, 186), (56, 84, 126)], _wood),
    "tile": ([(176, 186, 192), (172, 172, 168), (104, 128, 172)], _tile),
}
