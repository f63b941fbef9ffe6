"""Whether the chair can see, and whether it moves when told to."""

from collections import deque

from pi_app.control.motion import Motion
from pi_app.vision.sight import Sight

STALE_S = 0.15
UNSIGHTED_FAULT_S = 0.5
LEAST_FRAMES_PER_S = 10
STUCK_S = 2.0
VISIBLE_SPEED_M_S = 0.06
VISIBLE_TURN_RAD_S = 0.1


class CameraWatch:
    def __init__(self) -> None:
        self._arrivals_s: deque[float] = deque(maxlen=15)
        self._latest: Sight | None = None
        self._unsighted_since_s: float | None = None
        self._now_s = 0.0

    def update(self, sight: Sight | None, now_s: float) -> Sight | None:
        """`sight`, if it is fit to drive by."""
        self._now_s = now_s
        if sight:
            self._latest = sight
            self._arrivals_s.append(sight.arrived_s)
        if self.sighted:
            self._unsighted_since_s = None
            return sight
        if self._unsighted_since_s is None:
            self._unsighted_since_s = now_s
        return None

    @property
    def sighted(self) -> bool:
        return self._latest is not None and not self._latest.blind and self._now_s - self._latest.arrived_s < STALE_S

    @property
    def failed(self) -> bool:
        return self._unsighted_since_s is not None and self._now_s - self._unsighted_since_s >= UNSIGHTED_FAULT_S

    @property
    def frames_per_s(self) -> float:
        if len(self._arrivals_s) < 8 or self._now_s - self._arrivals_s[-1] > 1:
            return 0.0
        return (len(self._arrivals_s) - 1) / max(self._arrivals_s[-1] - self._arrivals_s[0], 1e-3)

    @property
    def problem(self) -> str:
        if self._latest is None or self._now_s - self._latest.arrived_s >= STALE_S:
            return "The camera sends no pictures. Check its cable, or run `chair doctor`."
        if self._latest.blind:
            return (
                "The camera sees nothing, or its picture is frozen. Uncover it, add light or back away from the wall."
            )
        if self.frames_per_s < LEAST_FRAMES_PER_S - 0.01:
            return f"The camera gives under {LEAST_FRAMES_PER_S} frames a second. Add light, or run `chair doctor`."
        return ""


class StuckWatch:
    """For one drive: adds up the time for which the chair should have moved and the picture stood still."""

    def __init__(self) -> None:
        self.since_s: float | None = None
        self._still_s = 0.0
        self._last_frame_s: float | None = None

    def update(self, sight: Sight, motion: Motion) -> None:
        elapsed_s = 0.0 if self._last_frame_s is None else sight.arrived_s - self._last_frame_s
        self._last_frame_s = sight.arrived_s
        if not sight.still:
            self.since_s, self._still_s = None, 0.0
        elif abs(motion.speed_m_s) > VISIBLE_SPEED_M_S or abs(motion.turn_rad_s) > VISIBLE_TURN_RAD_S:
            self._still_s += elapsed_s
            if self.since_s is None:
                self.since_s = sight.arrived_s - elapsed_s

    @property
    def stuck(self) -> bool:
        return self._still_s >= STUCK_S
