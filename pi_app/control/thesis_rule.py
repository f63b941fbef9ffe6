"""The three fixed regions of thesis §5.4.1, kept for comparison. They ignore speed and the camera's mounting."""

import numpy as np

from pi_app.control.motion import Odometer
from pi_app.records import READINGS, Stick
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Floats, Sight

NEAR_READING = 0.4
_ACROSS = (np.arange(READINGS) + 0.5) / READINGS
_LEFT_LINE = 2.5 * _ACROSS - 0.4
_RIGHT_LINE = _LEFT_LINE[::-1]  # the thesis prints -2.5x + 2, which is not the mirror image


class ThesisRule:
    def __init__(self) -> None:
        self._left = self._right = self._centre = False

    def look(self, sight: Sight, odometer: Odometer, curving: bool = False) -> None:
        near = sight.readings < NEAR_READING
        left, right = near & (sight.readings > _LEFT_LINE), near & (sight.readings > _RIGHT_LINE)
        self._left, self._right, self._centre = bool(left.any()), bool(right.any()), bool((near & ~left & ~right).any())

    def safe_share(self, stick: Stick) -> float:
        if self._centre:
            return float(stick.y < 0 or (stick.y == 0 and stick.x > 0))
        return float(not (self._left if stick.x < 0 else self._right and stick.x > 0))

    def way_is_open(self, length_m: float = 0.0) -> bool:
        return not self._centre

    def turn_into_gap_rad(self) -> float | None:
        return None

    def open_side(self) -> float:
        return 1.0

    def regions(self, stick: Stick | None = None) -> list[Floats]:
        """Polygons in pixels: the centre, the left and the right."""
        centre = [(0.16, 0), (0.32, NEAR_READING), (0.68, NEAR_READING), (0.84, 0)]
        left = [(0, 0), (0, NEAR_READING), (0.32, NEAR_READING), (0.16, 0)]
        right = [(1 - across, up) for across, up in left]
        return [np.array(corners) * (WIDTH_PX, -HEIGHT_PX) + (0, HEIGHT_PX) for corners in (centre, left, right)]
