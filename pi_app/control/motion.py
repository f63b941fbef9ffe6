"""Where the chair is and how fast it goes, reckoned from nothing but the sticks it was sent."""

import cmath
import math
from collections import deque
from typing import NamedTuple

from pi_app.records import CENTRE, MotionCalibration, Stick

GAINING_S = 0.8  # a plausible time constant for speeding up; no safety rests on it
LONGEST_SUBSTEP_S = 0.17


class Motion(NamedTuple):
    """Places are complex numbers: metres ahead of where reckoning began, plus i times metres to its left."""

    place_m: complex = 0j
    heading_rad: float = 0.0
    speed_m_s: float = 0.0
    turn_rad_s: float = 0.0
    ramped_x: float = 0.0
    ramped_y: float = 0.0


class MotionModel:
    """The stick ramps, and speed and turn rate follow it with a lag."""

    def __init__(self, chair: MotionCalibration, gaining_s: float | None = None) -> None:
        """Without `gaining_s` the chair gains speed as fast as it loses it, which errs on the fast side."""
        self.chair = chair
        self.braking_s = max(0.05, chair.stopping_m / chair.top_speed_m_s - 0.5 / chair.ramp_per_s)
        self._gaining_s = gaining_s or min(self.braking_s, 0.3)

    def steady(self, stick: Stick) -> Motion:
        return Motion(0j, 0.0, stick.y * self.chair.top_speed_m_s, -stick.x * self.chair.turn_rate_rad_s, *stick)

    def advance(self, motion: Motion, stick: Stick, duration_s: float) -> Motion:
        return self.path(motion, stick, duration_s)[-1]

    def path(self, motion: Motion, stick: Stick, duration_s: float) -> list[Motion]:
        """The motion at even intervals while `stick` is held."""
        substeps = min(60, max(1, math.ceil(duration_s / LONGEST_SUBSTEP_S)))
        dt_s = duration_s / substeps
        ramp = self.chair.ramp_per_s * dt_s
        braking, gaining = 1 - math.exp(-dt_s / self.braking_s), 1 - math.exp(-dt_s / self._gaining_s)
        place, heading, speed, turn, x, y = motion
        path = []
        for _ in range(substeps):
            dx, dy = max(-ramp, min(ramp, stick.x - x)), max(-ramp, min(ramp, stick.y - y))
            aim = (y + dy / 2) * self.chair.top_speed_m_s
            gain = (aim - speed) * (gaining if abs(aim) > abs(speed) else braking)
            swing = (-(x + dx / 2) * self.chair.turn_rate_rad_s - turn) * braking
            turned = (turn + swing / 2) * dt_s
            place += cmath.rect((speed + gain / 2) * dt_s, heading + turned / 2)
            heading, speed, turn, x, y = heading + turned, speed + gain, turn + swing, x + dx, y + dy
            path.append(Motion(place, heading, speed, turn, x, y))
        return path

    def stopping_path(self, motion: Motion) -> list[Motion]:
        """From centring the stick until the chair is at rest."""
        ramp_s = max(abs(motion.ramped_x), abs(motion.ramped_y)) / self.chair.ramp_per_s
        path = self.path(motion, CENTRE, ramp_s + self.braking_s)
        place, heading, speed, turn, _, _ = path[-1]
        turned = turn * self.braking_s
        return [*path, Motion(place + cmath.rect(speed * self.braking_s, heading + turned / 2), heading + turned)]


class Odometer:
    """The likeliest motion through one drive, its recent past, and a bound on the speed."""

    def __init__(self, chair: MotionCalibration, now_s: float) -> None:
        self._likeliest, self._fastest = MotionModel(chair, GAINING_S), MotionModel(chair)
        self.stick = CENTRE
        self.motion = self._bound = Motion()
        self._past = deque([(now_s, self.motion)], maxlen=256)

    def advance(self, now_s: float) -> None:
        elapsed_s = now_s - self._past[-1][0]
        self.motion = self._likeliest.advance(self.motion, self.stick, elapsed_s)
        self._bound = self._fastest.advance(self._bound, self.stick, elapsed_s)
        self._past.append((now_s, self.motion))

    def at_worst(self) -> Motion:
        """The motion now, in the chair's own frame, if it gains speed as fast as a chair can."""
        return Motion(0j, 0.0, *self._bound[2:])

    def at(self, time_s: float) -> Motion:
        """The last motion known at or before `time_s`."""
        return next((motion for at_s, motion in reversed(self._past) if at_s <= time_s + 1e-3), self._past[0][1])
