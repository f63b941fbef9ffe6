"""A stick is safe if the chair could hold it a moment longer and then brake without touching anything."""

import cmath
import math

import cv2
import numpy as np

from pi_app.control.motion import Motion, MotionModel, Odometer
from pi_app.control.surroundings import TOUCHING_READING, Points, Surroundings
from pi_app.records import READINGS, Setup, Stick
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.sight import Floats, Sight

MARGIN_M = 0.04  # all round the chair
TOUCHING_M = 0.02
OVERRUN_M = 0.08  # and further along its way, for errors of range and of calibration
BESIDE_M = np.array([[0.1], [0.2], [0.3]])
OPEN_WAY_M = 0.5
GAP_M = 0.45
FLANK_M = 0.3
SLIGHT_TURNS_RAD = sorted((0.06 * steps for steps in range(-9, 10)), key=abs)
WARY_STICK, WARY_S = 0.4, 0.5  # while something may be in the way, and for this long after
FULL_FORWARD = Stick(0.0, 0.8)
# Shares of the stick, and how long each must be safe to hold. The shortest is the longest wait for the next frame,
# with time to send it. The others are longer, so that the chair slows well before it has to stop.
SHARES_AND_HOLDS_S = ((1.0, 0.4), (0.7, 0.3), (0.45, 0.25), (0.25, 0.2))


class CorridorRule:
    def __init__(self, setup: Setup) -> None:
        chair = setup.motion
        self._setup = setup
        self._model = MotionModel(chair)
        self._corner_m = min(chair.corner_radius_m, chair.width_m / 2, (chair.front_m + chair.rear_m) / 2)
        self._middle_m = (chair.front_m - chair.rear_m) / 2
        self._half_core_m = ((chair.front_m + chair.rear_m) / 2 - self._corner_m, chair.width_m / 2 - self._corner_m)
        body_m = abs(complex(*self._half_core_m)) + self._corner_m + abs(self._middle_m)
        travel_m = abs(self._swept(self._model.steady(Stick(0, 1)), Stick(0, 1), SHARES_AND_HOLDS_S[0][1])[-1].place_m)
        self._reach_m = body_m + max(travel_m, OPEN_WAY_M) + MARGIN_M
        self._wary_m = chair.front_m + travel_m
        # The narrower the lens, the further ahead a thing leaves the picture that the chair will then pass close by.
        memory_m = body_m + 0.2 + (body_m + 0.7) / math.tan(math.radians(setup.camera.fov_deg) / 2)
        self._surroundings = Surroundings(setup, max(self._reach_m + 0.5, memory_m), memory_m)
        self._half_width_m = chair.width_m / 2
        self._seen_m: Points = np.zeros(READINGS, complex)
        self._near_m: Points = np.zeros(0, complex)
        self._doubt_m: Floats = np.zeros(0)
        self._looked_s = self._wary_until_s = 0.0
        self._motion = Motion()
        self._stopping_path: list[Motion] = []
        self._least_m: Floats | None = None

    def look(self, sight: Sight, odometer: Odometer, curving: bool = False) -> None:
        taken_at = odometer.at(sight.arrived_s - self._setup.camera.latency_s)
        readings = sight.readings if sight.outline is None else sight.outline
        self._seen_m = self._surroundings.in_view(readings)
        self._surroundings.see(self._seen_m, taken_at, sight.arrived_s - self._looked_s)
        self._looked_s = sight.arrived_s
        if sight.suspected is not None and (is_suspect := sight.suspected < readings).any():
            maybe_m = self._surroundings.in_view(sight.suspected)[is_suspect]
            if ((maybe_m.real < self._wary_m) & (abs(maybe_m.imag) < self._half_width_m + MARGIN_M)).any():
                self._wary_until_s = sight.arrived_s + WARY_S
        # A wall that runs out of the bottom of the picture is taken to carry on beside a chair that may swing into it.
        beside_m = self._seen_m[(readings <= TOUCHING_READING) & (abs(self._seen_m.imag) > self._half_width_m)]
        beside_m = beside_m[: READINGS if curving or any(self._half_core_m) else 0]
        points_m = np.concatenate([self._surroundings.around(odometer.motion), (beside_m - BESIDE_M).ravel()])
        doubt_m = np.concatenate([self._surroundings.doubt_m, np.zeros(len(beside_m) * len(BESIDE_M))])
        is_near = abs(points_m) < self._reach_m
        self._near_m, self._doubt_m = points_m[is_near], doubt_m[is_near]
        self._motion, self._least_m, self._stopping_path = odometer.at_worst(), None, []

    @property
    def _braking(self) -> list[Motion]:
        """Worked out on demand, since most frames have nothing near."""
        self._stopping_path = self._stopping_path or self._model.stopping_path(self._motion)
        return self._stopping_path

    def safe_share(self, stick: Stick) -> float:
        """The most of `stick` that is safe, on the same curve, or 0."""
        for share, hold_s in SHARES_AND_HOLDS_S:
            part = Stick(stick.x * share, stick.y * share)
            if self._looked_s < self._wary_until_s and part.y > WARY_STICK:
                continue
            is_creeping = share == SHARES_AND_HOLDS_S[-1][0] and not stick.x
            if not len(self._near_m) or self._is_clear(self._swept(self._motion, part, hold_s), is_creeping):
                return share
        return 0.0

    def way_is_open(self, length_m: float = OPEN_WAY_M) -> bool:
        """Straight on, from where the chair's momentum will leave it."""
        rest, (share, hold_s) = self._braking[-1], SHARES_AND_HOLDS_S[-1]
        creeping = self._swept(rest, Stick(0.0, FULL_FORWARD.y * share), hold_s)
        return self._is_clear(creeping + _straight(rest, 0.0, length_m), not length_m)

    def turn_into_gap_rad(self) -> float | None:
        """The slight turn that leaves most room on both sides, as in a doorway; or None if none leads on."""
        rest = self._braking[-1]
        paths = [pose for turn_rad in SLIGHT_TURNS_RAD for pose in _straight(rest, turn_rad, GAP_M)[1::2]]
        gaps_m = self._all_gaps_m(paths).reshape(len(SLIGHT_TURNS_RAD), -1).min(axis=1, initial=2 * MARGIN_M)
        best = int(gaps_m.argmax())  # The first of equals is the slightest.
        is_two_sided = max(gaps_m[-2:]) < 2 * MARGIN_M  # Otherwise it is a wall, and the more turn the better.
        return SLIGHT_TURNS_RAD[best] if gaps_m[best] > TOUCHING_M and is_two_sided else None

    def open_side(self) -> float:
        room_m = np.minimum(abs(self._seen_m), 3.0)
        return -1.0 if room_m[: READINGS // 2].sum() > room_m[READINGS // 2 :].sum() else 1.0

    def regions(self, stick: Stick | None = None) -> list[Floats]:
        """Polygons in pixels, for the speed and curve of `stick`: where an obstacle brakes, and where it slows."""
        stick = stick if stick and stick.y > 0 else FULL_FORWARD
        chair, geometry = self._setup.motion, CameraGeometry(self._setup.camera)
        around = np.exp(1j * np.linspace(0.01, math.tau, 32))
        core_m = (
            self._middle_m
            + self._half_core_m[0] * np.sign(around.real)
            + 1j * self._half_core_m[1] * np.sign(around.imag)
        )
        outline_m = core_m + (self._corner_m + MARGIN_M) * around
        polygons = []
        for share, hold_s in SHARES_AND_HOLDS_S[-1], SHARES_AND_HOLDS_S[0]:
            path = self._swept(self._model.steady(stick), Stick(stick.x * share, stick.y * share), hold_s)
            swept_m = np.concatenate([pose.place_m + outline_m * cmath.rect(1, pose.heading_rad) for pose in path])
            ahead_m = np.maximum(swept_m.real - chair.front_m + self._setup.camera.behind_front_m, 0)
            corners_px = np.stack(geometry.to_picture(ahead_m, swept_m.imag), axis=1).astype(np.float32)
            polygons.append(cv2.convexHull(corners_px)[:, 0].astype(np.float64))
        return polygons

    def _swept(self, motion: Motion, stick: Stick, hold_s: float) -> list[Motion]:
        path = self._model.path(motion, stick, hold_s)
        path += self._model.stopping_path(path[-1])
        if stick.y > 0:
            rest = path[-1]
            path.append(Motion(rest.place_m + cmath.rect(OVERRUN_M, rest.heading_rad), rest.heading_rad))
        return path

    def _is_clear(self, path: list[Motion], is_creeping: bool) -> bool:
        gaps_m = self._gaps_m(path)
        # Creeping between two things, a point's doubt may share half of the margin. Both in full would close a doorway.
        is_squeeze = is_creeping and self._is_flanked(gaps_m)
        has_margin = gaps_m + is_squeeze * np.minimum(self._doubt_m, MARGIN_M - TOUCHING_M) >= MARGIN_M
        if has_margin.all():
            return True
        # Something is within the margin. The chair may still leave it, but come no closer than braking would bring it;
        # and if even braking would touch it, nothing else is allowed.
        if self._least_m is None:
            braking_m, now_m = self._gaps_m(self._braking), self._gaps_m([self._motion])
            self._least_m = np.minimum(MARGIN_M, np.maximum(braking_m, np.minimum(now_m, TOUCHING_M)) - 1e-4)
        return bool((has_margin | (gaps_m >= self._least_m)).all())

    def _is_flanked(self, gaps_m: Floats) -> bool:
        left_m = self._near_m.imag[gaps_m < FLANK_M]
        return bool((left_m > self._half_width_m).any() and (left_m < -self._half_width_m).any())

    def _gaps_m(self, path: list[Motion]) -> Floats:
        """How close each obstacle comes."""
        gaps_m: Floats = self._all_gaps_m(path).min(axis=0)
        return gaps_m

    def _all_gaps_m(self, path: list[Motion]) -> Floats:
        """Poses by obstacles: the distance from the chair's outline, a rounded box. It is negative inside."""
        poses = np.array([(pose.place_m, cmath.rect(1, -pose.heading_rad)) for pose in path])
        local_m = (self._near_m - poses[:, :1]) * poses[:, 1:]
        along_m = abs(local_m.real - self._middle_m) - self._half_core_m[0]
        across_m = abs(local_m.imag) - self._half_core_m[1]
        outside_m = np.hypot(np.maximum(along_m, 0), np.maximum(across_m, 0))
        gaps_m: Floats = outside_m + np.minimum(np.maximum(along_m, across_m), 0) - self._corner_m
        return gaps_m - self._doubt_m


def _straight(start: Motion, turn_rad: float, length_m: float) -> list[Motion]:
    heading_rad = start.heading_rad + turn_rad
    return [Motion(start.place_m + cmath.rect(length_m * part / 8, heading_rad), heading_rad) for part in range(1, 9)]
