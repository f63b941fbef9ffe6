"""The obstacles around the chair: those in view, and those that have slid out of it."""

import cmath

import numpy as np
from numpy.typing import NDArray

from pi_app.control.motion import Motion
from pi_app.records import READINGS, Setup
from pi_app.vision.geometry import BIN_PX, FAR_M, CameraGeometry
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Floats

Points = NDArray[np.complex128]  # metres ahead, plus i times metres to the left

TOUCHING_READING = 0.01
SAME_M, TRUST_RANGE_M = 0.06, 0.9  # Further off, ranges are too rough to tell that two sightings are of one thing.
FIRST_TRUST_S, TRUST_GAIN_S, MOST_TRUST_S = 0.3, 0.25, 2.0
DRIFT, DRIFT_IN_TURNS = 0.07, 0.25  # for each metre driven: casters pull a turning chair off its line
MOST_DOUBT_M = 0.3
FIRM_TRUST_S, PINNED_M = 1.0, 0.3
MEMORY_CELL_M = 0.03
MEMORY_POINTS = 200


class Surroundings:
    def __init__(self, setup: Setup, sight_m: float, memory_m: float) -> None:
        """Ranges are from the point that the chair turns on."""
        self._geometry = CameraGeometry(setup.camera)
        self._camera_m = setup.motion.front_m - setup.camera.behind_front_m
        self._front_m = max(0.0, setup.camera.behind_front_m)
        self._lowest = np.array(setup.camera.hidden_below or [0.0] * READINGS)
        self._sight_m, self._memory_m = sight_m, memory_m
        self._points_m: Points = np.zeros(0, complex)  # in the odometer's frame
        self._trust_s: Floats = np.zeros(0)
        self.doubt_m: Floats = np.zeros(0)  # how far each point may have drifted since it was seen
        self._place_m = 0j

    def in_view(self, readings: Floats) -> Points:
        """One point for each reading, in the chair's frame."""
        ahead_m, left_m = self._geometry.obstacles(readings)
        # What fills the bottom of the picture may reach any distance below it.
        ahead_m = np.where(readings <= self._lowest + TOUCHING_READING, np.minimum(ahead_m, self._front_m), ahead_m)
        # A narrow lens can see floor right up to the top of its picture, and nothing stands there.
        further = np.where(readings >= 1 - TOUCHING_READING, FAR_M / np.hypot(ahead_m, left_m + 1e-6), 1)
        points_m: Points = (ahead_m + 1j * left_m) * further + self._camera_m
        return points_m

    def see(self, seen_m: Points, pose: Motion, elapsed_s: float = MOST_TRUST_S) -> None:
        """Take in the picture made at `pose`, `elapsed_s` after the last one. By default it is trusted wholly."""
        old_m, new_m = self.around(pose), seen_m[abs(seen_m) < self._sight_m]
        column_px, row_px = self._geometry.to_picture(old_m.real - self._camera_m, old_m.imag)
        bins = np.minimum(np.maximum(column_px // BIN_PX, 0), len(self._lowest) - 1).astype(int)
        unseen = (row_px > HEIGHT_PX * (1 - self._lowest[bins]) + 0.5) | (abs(column_px - WIDTH_PX / 2) > WIDTH_PX / 2)

        # A thin or faint thing shows in only some frames, and so does a mistake. The more often a point has shown, the
        # longer it is trusted without showing. One that leaves the picture is kept however faint: it may be a corner.
        is_close = abs(old_m - self._camera_m) < TRUST_RANGE_M
        keep = unseen & (abs(old_m) < self._memory_m)
        trust_s, new_trust_s = (
            np.where(keep, MOST_TRUST_S, self._trust_s - elapsed_s),
            np.full(len(new_m), FIRST_TRUST_S),
        )
        if len(trusted := np.flatnonzero(~keep & is_close & (trust_s > 0))):
            is_same = abs(new_m[:, None] - old_m[trusted]) < SAME_M
            earned_s = (is_same * (trust_s[trusted] + TRUST_GAIN_S)).max(axis=1, initial=FIRST_TRUST_S)
            new_trust_s = np.minimum(earned_s, MOST_TRUST_S)
            # A firm one just ahead is not replaced by the next, or a fading foot would creep away frame by frame.
            is_pinned = (trust_s[trusted] > FIRM_TRUST_S) & (abs(old_m[trusted] - self._camera_m) < PINNED_M)
            keep[trusted[is_pinned | ~is_same.any(axis=0)]] = True

        kept = np.flatnonzero(keep)
        if len(kept) > MEMORY_POINTS:
            newest_first = kept[::-1]
            kept = newest_first[np.unique(np.round(self._points_m[newest_first] / MEMORY_CELL_M), return_index=True)[1]]
            kept = np.sort(kept[np.argsort(abs(old_m[kept]))[: MEMORY_POINTS * 3 // 4]])
        drift_m = abs(pose.place_m - self._place_m) * (DRIFT + DRIFT_IN_TURNS * min(1, abs(pose.turn_rad_s) / 0.5))
        self._place_m = pose.place_m
        self._points_m = np.concatenate([self._points_m[kept], pose.place_m + new_m * cmath.rect(1, pose.heading_rad)])
        self._trust_s = np.concatenate([trust_s[kept], new_trust_s])
        self.doubt_m = np.concatenate([np.minimum(self.doubt_m[kept] + drift_m, MOST_DOUBT_M), np.zeros(len(new_m))])

    def around(self, pose: Motion) -> Points:
        """Every obstacle, in the frame of a chair at `pose`."""
        return (self._points_m - pose.place_m) * cmath.rect(1, -pose.heading_rad)
