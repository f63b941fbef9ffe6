"""Random floor coverings, as seamless textures whose mean is 1."""

from typing import NamedTuple

import cv2
import numpy as np

from trainer_host.floors.dice import Array, Dice
from trainer_host.sim.textures import mottle, slabs, tinted

TEXELS = 512
LEVELS = 7


class Material(NamedTuple):
    mips: Array  # each level under the one before, with one texel repeated at its edges
    first_rows: Array
    period_m: float


def random_material(dice: Dice) -> Material:
    pattern = dice.choices([_carpet, _plain, _wood, _tile, _terrazzo, _ornament], [4, 3, 4, 6, 2, 2])[0]
    texture, period_m = pattern(dice)
    if texture.ndim == 2:
        texture = _colourise(dice, texture)
    if dice.chance(0.4):
        _scuff(dice, texture)
    texture = np.maximum(texture / np.array(cv2.mean(texture)[:3], np.float32), 0.03)
    levels = []
    for _ in range(LEVELS):
        levels.append(
            np.pad(np.pad(texture, ((0, 1), (0, 1), (0, 0)), mode="wrap"), ((0, 0), (0, TEXELS - len(texture)), (0, 0)))
        )
        texture = cv2.resize(texture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return Material(np.vstack(levels), np.cumsum([0, *map(len, levels)]), period_m)


def _colourise(dice: Dice, shade: Array) -> Array:
    """Darker parts are often also browner or greyer."""
    warmth = dice.gauss(0.1, 0.15)
    return np.asarray(cv2.merge([1 + (shade - 1) * gain for gain in (1 + warmth, 1, 1 - warmth)]))


def _grain(dice: Dice, fine: float, coarse: float) -> Array:
    shade = np.ones((TEXELS, TEXELS), np.float32)
    for blotches, strength in (512, fine), (128, (fine * coarse) ** 0.5), (32, coarse), (8, coarse):
        shade += strength * dice.uniform(0.3, 1.2) * mottle(dice.numpy, TEXELS, blotches)
    return shade


def _carpet(dice: Dice) -> tuple[Array, float]:
    shade = _grain(dice, dice.scale(0.06, 0.4), dice.scale(0.01, 0.08))
    if dice.chance(0.25):
        shade += dice.scale(0.02, 0.15) * mottle(dice.numpy, TEXELS, dice.choice([2, 16]), dice.choice([64, 256]))
    if dice.chance(0.2):
        shade += dice.scale(0.02, 0.1) * slabs(dice.numpy, TEXELS, 4, 4, stagger=False)[0]
    return shade, dice.scale(0.8, 4)


def _plain(dice: Dice) -> tuple[Array, float]:
    return _stone(dice), dice.scale(1.2, 5)


def _stone(dice: Dice) -> Array:
    shade = _grain(dice, dice.scale(0.004, 0.07), dice.scale(0.004, 0.07))
    if dice.chance(0.25):
        veins = mottle(dice.numpy, TEXELS, 8, dice.choice([4, 8, 16])) + 0.25 * mottle(dice.numpy, TEXELS, 32)
        shade -= dice.uniform(-0.1, 0.3) * np.exp(-np.abs(veins) * dice.scale(3, 15))
    return shade


def _wood(dice: Dice) -> tuple[Array, float]:
    planks = dice.choice([8, 16, 32, 32])
    tones, to_joint = slabs(dice.numpy, TEXELS, dice.choice([1, 2, 4, 8]), planks, stagger=True)
    shade = _grain(dice, 0.015, 0.02) + dice.scale(0.02, 0.2) * tones
    for across, down in (16, 256), (8, 64):
        shade += dice.scale(0.015, 0.12) * mottle(dice.numpy, TEXELS, across, down)
    shade[to_joint < 1] *= dice.uniform(0.4, 1)
    if dice.chance(0.25):  # parquet
        block = np.arange(TEXELS) // dice.choice([64, 128])
        shade = np.where((block[:, None] + block) % 2, shade, shade.T)
    return shade, planks * dice.scale(0.06, 0.2)


def _tile(dice: Dice) -> tuple[Array, float]:
    count = dice.choice([2, 4, 4, 8, 8, 16])
    tones, to_joint = slabs(dice.numpy, TEXELS, max(count // dice.choice([1, 1, 1, 2]), 1), count, dice.chance(0.2))
    texture = _colourise(dice, _stone(dice) + dice.scale(0.004, 0.25) * tones.clip(-2, 2))
    other = dice.like(np.ones(3), 0.6).astype(np.float32)
    if dice.chance(0.12):
        tile = np.arange(TEXELS) * count // TEXELS
        texture[(tile[:, None] + tile) % 2 == 0] *= other
    elif dice.chance(0.12):
        texture[tones > 0.8] *= other
    grout = dice.choice([dice.uniform(0.7, 0.97), dice.uniform(0.3, 0.9), dice.uniform(0.6, 1.6)])
    texture[to_joint < dice.choice([1, 1, 2, 3])] *= grout
    return texture, count * dice.scale(0.15, 0.7)


def _terrazzo(dice: Dice) -> tuple[Array, float]:
    texture = _colourise(dice, _grain(dice, 0.04, 0.02))
    for _ in range(3):
        chips = mottle(dice.numpy, TEXELS, dice.choice([64, 128, 256])) > dice.uniform(0.7, 1.8)
        texture[chips] = dice.like(np.ones(3), 0.6)
    if dice.chance(0.5):
        texture[slabs(dice.numpy, TEXELS, 2, 2, stagger=False)[1] < 1.5] *= dice.uniform(0.4, 1.2)
    return texture, dice.scale(0.7, 3)


def _ornament(dice: Dice) -> tuple[Array, float]:
    """One symmetric motif, repeated: patterned tile, lino or carpet."""
    size = dice.choice([16, 32, 64])
    motif = np.ones((size, size, 3), np.float32)
    for _ in range(dice.randint(1, 3)):
        shape = dice.field((size, size), *[dice.randint(2, 5)] * 2)
        motif[shape + shape.T > dice.uniform(0, 1.5)] = dice.like(np.ones(3), 0.5)
    motif = np.pad(motif, ((0, size), (0, size), (0, 0)), mode="symmetric")
    repeats = TEXELS // len(motif)
    texture = np.tile(motif, (repeats, repeats, 1)) * tinted(_grain(dice, dice.scale(0.01, 0.15), 0.02), (1, 1, 1))
    return texture, repeats * dice.scale(0.1, 0.5)


def _scuff(dice: Dice, texture: Array) -> None:
    marks = np.zeros((TEXELS, TEXELS), np.float32)
    for _ in range(dice.randint(3, 40)):
        centre, size = (dice.randrange(TEXELS), dice.randrange(TEXELS)), round(dice.scale(1, 25))
        axes = (size, dice.randint(0, size))
        cv2.ellipse(marks, centre, axes, dice.uniform(0, 180), 0, 360, dice.uniform(-0.2, 0.6) / size**0.5, -1)
    texture *= 1 - cv2.blur(marks, (3, 3))[..., None]
