"""Pictures of the printed sheet through a known lens, drawn by tracing each pixel's ray."""

import functools
import math

import cv2
import numpy as np

from pi_app.setup.sheet import SQUARE_MM, SQUARES

SIZE = (640, 480)
SQUARE_M = SQUARE_MM / 1000


@functools.cache
def _rays(fov_deg, k1):
    focal_px = SIZE[0] / 2 / math.tan(math.radians(fov_deg) / 2)
    x, y = np.meshgrid(*((np.arange(size) - (size - 1) / 2) / focal_px for size in SIZE))
    true = np.linspace(0, 3, 3000)
    true = true[1 + 3 * k1 * true**2 > 0]
    seen = np.hypot(x, y)
    scale = np.interp(seen, true * (1 + k1 * true**2), true) / seen
    return np.stack([x * scale, y * scale, np.ones_like(x)], axis=-1).astype(np.float32)


def picture_of_sheet(fov_deg, k1, axes, centre):
    """`axes` has the sheet's two directions as columns. All is in the camera's frame: right, down, forwards."""
    hit = _rays(fov_deg, k1) @ np.linalg.inv(np.column_stack([axes * SQUARE_M, centre])).T.astype(np.float32)
    across, along = (hit[..., axis] / hit[..., 2] + SQUARES[axis] / 2 for axis in (0, 1))
    waves = [
        np.clip(np.sin(np.pi * at) / (np.pi * np.hypot(*np.gradient(at)) * 0.6 + 1e-9), -1, 1) for at in (across, along)
    ]
    on_sheet = (hit[..., 2] > 0) & (across > 0) & (across < SQUARES[0]) & (along > 0) & (along < SQUARES[1])
    grey = np.where(on_sheet, 125 - 95 * waves[0] * waves[1], 220) + np.random.default_rng(0).normal(0, 2, SIZE[::-1])
    return cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2BGR)


def held_up(fov_deg, k1, seed=0):
    rng, reach = np.random.default_rng(seed), math.tan(math.radians(fov_deg) / 2)
    while True:
        direction = np.array([rng.uniform(-0.5, 0.5) * reach, rng.uniform(-0.35, 0.35) * reach, 1])
        turn = cv2.Rodrigues(rng.uniform(-0.5, 0.5, 3))[0]
        yield picture_of_sheet(fov_deg, k1, turn[:, :2], direction * rng.uniform(0.28, 0.36) / reach)


def on_floor(fov_deg, k1, height_m, pitch_deg, roll_deg=0.0):
    sin, cos = math.sin(math.radians(pitch_deg)), math.cos(math.radians(pitch_deg))
    roll = cv2.Rodrigues(np.array([0, 0, math.radians(roll_deg)]))[0]
    right, ahead, down = np.array([[1, 0, 0], [0, -sin, cos], [0, cos, sin]]) @ roll.T
    for side_m in 0, -0.25, 0.25:
        centre = down * height_m + ahead * 0.4 + right * side_m
        yield picture_of_sheet(fov_deg, k1, np.column_stack([right, ahead]), centre)
