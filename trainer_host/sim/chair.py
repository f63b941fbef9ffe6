"""The benchmark's chair: inertia, casters, a battery and a fail-safe. Its constants are plausible, not measured."""

import math
from collections.abc import Sequence

import numpy as np

from pi_app.records import CENTRE, MotionCalibration, Stick
from trainer_host.sim.world import Box, Pose

TICKS_PER_S = 30
TICK_S = 1 / TICKS_PER_S
GAINING_S = 0.8
SLOWING_S = 0.3
TURNING_S = 0.3
LOCKING_JUMP = 0.25
CONTACT_SPEED_M_S = 0.05
CONTACT_PUSH_TICKS = 15


class Chair:
    """`body` gives the outline, the top speed and the turn rate. By default it is a disc of radius 0.32 m."""

    def __init__(self, body: MotionCalibration, pose: Pose, rng: np.random.Generator) -> None:
        self.body, self.pose = body, pose
        self.speed_m_s = self.turn_rad_s = self.driven_m = 0.0
        self.contacts = self.locks = 0
        self.locked = False
        self._rng = rng
        self._battery = float(rng.uniform(0.9, 1))
        self._casters_rad = float(rng.uniform(-1, 1))
        self._last_stick = CENTRE
        self._pushed_ticks = 0
        self._core_m = (
            (body.front_m + body.rear_m) / 2 - body.corner_radius_m,
            body.width_m / 2 - body.corner_radius_m,
        )
        self._reach_m = math.hypot(*self._core_m) + body.corner_radius_m + abs(body.front_m - body.rear_m) / 2

    def tick(self, stick: Stick, relay_closed: bool, boxes: Sequence[Box]) -> None:
        stick = self._fail_safe(stick, relay_closed)
        aim_m_s = self.body.top_speed_m_s * self._battery * stick.y
        self.speed_m_s += (
            (aim_m_s - self.speed_m_s) * TICK_S / (GAINING_S if abs(aim_m_s) > abs(self.speed_m_s) else SLOWING_S)
        )
        self.turn_rad_s += (-self.body.turn_rate_rad_s * self._battery * stick.x - self.turn_rad_s) * TICK_S / TURNING_S
        v, w = self.speed_m_s, self.turn_rad_s
        self._casters_rad += (
            (math.atan2(0.4 * w, v + 0.001) - self._casters_rad) * (abs(v) + 0.4 * abs(w)) * TICK_S / 0.3
        )
        heading = self.pose.heading + (w + (0.3 * self._casters_rad + 0.15 * self._rng.standard_normal()) * v) * TICK_S
        turned = Pose(self.pose.x, self.pose.y, heading)
        moved = turned.ahead(v * TICK_S)
        if not self.overlaps(moved, boxes):
            self.pose, self._pushed_ticks = moved, 0
            self.driven_m += abs(v) * TICK_S
            return
        self._pushed_ticks += 1
        hit_m_s = abs(v)
        if self.overlaps(turned, boxes):  # Only a chair with corners can swing into something.
            hit_m_s, self.turn_rad_s = hit_m_s + abs(w) * self._reach_m, 0.0
        else:
            self.pose = turned
        self.contacts += hit_m_s > CONTACT_SPEED_M_S or self._pushed_ticks == CONTACT_PUSH_TICKS
        self.speed_m_s = 0.0

    def overlaps(self, pose: Pose, boxes: Sequence[Box]) -> bool:
        x, y, reach_m = pose.x, pose.y, self._reach_m
        for box in boxes:
            is_near = box[0] - reach_m < x < box[2] + reach_m and box[1] - reach_m < y < box[3] + reach_m
            if is_near and self.gap_m(pose, box) < 0:
                return True
        return False

    def gap_m(self, pose: Pose, box: Box) -> float:
        """Between the chair's outline, a rounded box, and `box`. It is negative if they overlap."""
        x, y, heading = pose.ahead((self.body.front_m - self.body.rear_m) / 2)
        half_length_m, half_width_m = self._core_m
        if half_length_m == half_width_m == 0:
            return box.distance_m(x, y) - self.body.corner_radius_m
        facing = complex(math.cos(heading), math.sin(heading))
        core = Box(-half_length_m, -half_width_m, half_length_m, half_width_m)
        ours = [complex(x, y) + corner * facing for corner in _corners(core)]
        theirs = [(corner - complex(x, y)) / facing for corner in _corners(box)]
        if not (_is_beyond(ours, box) or _is_beyond(theirs, core)):
            return -1.0
        gaps_m = [b.distance_m(p.real, p.imag) for points, b in ((ours, box), (theirs, core)) for p in points]
        return min(gaps_m) - self.body.corner_radius_m

    def _fail_safe(self, stick: Stick, relay_closed: bool) -> Stick:
        if not relay_closed:
            self.locked, self._last_stick = False, CENTRE
            return CENTRE
        if not self.locked and max(abs(stick.x - self._last_stick.x), abs(stick.y - self._last_stick.y)) > LOCKING_JUMP:
            self.locked, self.locks = True, self.locks + 1
        self._last_stick = stick
        return CENTRE if self.locked else stick


def _corners(box: Box) -> list[complex]:
    return [complex(x, y) for x in (box.x0, box.x1) for y in (box.y0, box.y1)]


def _is_beyond(points: list[complex], box: Box) -> bool:
    """Whether one of the box's sides separates it from all the points."""
    xs, ys = [point.real for point in points], [point.imag for point in points]
    return max(xs) < box.x0 or min(xs) > box.x1 or max(ys) < box.y0 or min(ys) > box.y1
