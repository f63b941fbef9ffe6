"""The obstacles around the chair: those in view, and those that have slid out of it."""

import cmath

import numpy as np
from numpy.typing import NDArray

from pi_app.control.motion import Motion
from pi_app.records import Setup
from pi_app.vision.geometry import BIN_PX, FAR_M, CameraGeometry
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Floats

Points = NDArray[np.complex128]  # metres ahead, plus i times metres to the left

TOUCHING_READING = 0.01
MEMORY_CELL_M = 0.03
MEMORY_POINTS = 200


class Surroundings:
    def __init__(self, setup: Setup, sight_m: float, memory_m: float) -> None:
        """Ranges are from the point that the chair turns on."""
        self._geometry = CameraGeometry(setup.camera)
        self._camera_m = setup.motion.front_m - setup.camera.behind_front_m
        self._front_m = max(0.0, setup.camera.behind_front_m)
        self._lowest = np.array(setup.camera.hidden_below or [0.0] * (WIDTH_PX // BIN_PX))
        self._sight_m, self._memory_m = sight_m, memory_m
        self._points_m: Points = np.zeros(0, complex)  # in the odometer's frame

    def in_view(self, readings: Floats) -> Points:
        """One point for each reading, in the chair's frame."""
        ahead_m, left_m = self._geometry.obstacles(readings)
        # What fills the bottom of the picture may reach any distance below it.
        ahead_m = np.where(readings <= self._lowest + TOUCHING_READING, np.minimum(ahead_m, self._front_m), ahead_m)
        # A narrow lens can see floor right up to the top of its picture, and nothing stands there.
        further = np.where(readings >= 1 - TOUCHING_READING, FAR_M / np.hypot(ahead_m, left_m + 1e-6), 1)
        points_m: Points = (ahead_m + 1j * left_m) * further + self._camera_m
        return points_m

    def see(self, seen_m: Points, pose: Motion) -> None:
        """Replace whatever lies in the picture that was taken at `pose`, and keep the rest."""
        old_m = self.around(pose)
        column_px, row_px = self._geometry.to_picture(old_m.real - self._camera_m, old_m.imag)
        bins = np.minimum(np.maximum(column_px // BIN_PX, 0), len(self._lowest) - 1).astype(int)
        unseen = (row_px > HEIGHT_PX * (1 - self._lowest[bins]) + 0.5) | (abs(column_px - WIDTH_PX / 2) > WIDTH_PX / 2)
        kept_m = self._points_m[unseen & (abs(old_m) < self._memory_m)]
        if len(kept_m) > MEMORY_POINTS:
            cells = np.round(kept_m / MEMORY_CELL_M)
            kept_m = kept_m[np.sort(np.unique(cells, return_index=True)[1])]
            kept_m = kept_m[np.argsort(abs(kept_m - pose.place_m))[: MEMORY_POINTS * 3 // 4]]
        near_m = seen_m[abs(seen_m) < self._sight_m]
        self._points_m = np.concatenate([kept_m, pose.place_m + near_m * cmath.rect(1, pose.heading_rad)])

    def around(self, pose: Motion) -> Points:
        """Every obstacle, in the frame of a chair at `pose`."""
        return (self._points_m - pose.place_m) * cmath.rect(1, -pose.heading_rad)
