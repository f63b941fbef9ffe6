"""A sense of place: reckoning from the sticks, with the heading set right by any straight walls in view."""

import cmath
import math

import numpy as np

from pi_app.control.motion import Motion
from pi_app.control.surroundings import Points

START_SPREAD_RAD = 0.4  # how well a person lines the chair up with the building
DRIFT_RAD2_PER_M = 0.002
DRIFT_RAD2_PER_RAD = 0.01
WALL_RANGE_M = 4.5
CHORD_BINS = 4


def wall_direction(seen_m: Points) -> tuple[float, float] | None:
    """The angle of the walls in view, modulo a right angle, and its variance. Points are from under the camera."""
    first, middle, last = seen_m[:-CHORD_BINS], seen_m[CHORD_BINS // 2 : -CHORD_BINS // 2], seen_m[CHORD_BINS:]
    length_m, range_m = abs(last - first) + 1e-6, np.maximum(abs(first), abs(last))
    along = (last - first) / length_m
    error_m = 0.01 + 0.015 * range_m**2  # A pixel covers more floor with the square of the range.
    is_straight = abs(((middle - first) / along).imag) < np.minimum(1.5 * error_m, 0.12 * length_m)
    # An edge that points at the camera is the side of a shadow, and one at the bottom is the picture's own.
    is_wall = (abs((along * middle.conj()).imag) > 0.25 * abs(middle)) & (np.minimum(first.real, last.real) > 0.05)
    weights = is_straight * is_wall * (range_m < WALL_RANGE_M) * np.minimum(length_m / error_m, 10) ** 2
    total, vote = weights.sum(), (weights * along**4).sum()
    if total < 30 or abs(vote) < 0.5 * total:
        return None
    return cmath.phase(vote) / 4, 0.03**2 + 12 / abs(vote)


class Place:
    """A Kalman filter on the heading. Places are from the episode's start, along the building's nearest axis."""

    def __init__(self) -> None:
        self.place_m = 0j
        self.heading_rad = 0.0
        self._variance_rad2 = START_SPREAD_RAD**2
        self._covariance_m_rad = 0j  # of the place with the heading: how a correction swings the path so far

    def move(self, before: Motion, after: Motion) -> None:
        moved_m = (after.place_m - before.place_m) * cmath.rect(1, self.heading_rad - before.heading_rad)
        turned_rad = after.heading_rad - before.heading_rad
        self.place_m += moved_m
        self.heading_rad += turned_rad
        self._covariance_m_rad += 1j * moved_m * self._variance_rad2
        self._variance_rad2 += DRIFT_RAD2_PER_M * abs(moved_m) + DRIFT_RAD2_PER_RAD * abs(turned_rad)

    def sight_walls(self, angle_rad: float, variance_rad2: float) -> float:
        """Returns the correction made to the heading."""
        surprise_rad = math.remainder(-angle_rad - self.heading_rad, math.pi / 2)
        spread_rad2 = self._variance_rad2 + variance_rad2
        if surprise_rad**2 > 9 * spread_rad2:  # Furniture at an angle.
            return 0.0
        correction_rad = surprise_rad * self._variance_rad2 / spread_rad2
        self.heading_rad += correction_rad
        self.place_m += surprise_rad * self._covariance_m_rad / spread_rad2
        self._covariance_m_rad *= variance_rad2 / spread_rad2
        self._variance_rad2 *= variance_rad2 / spread_rad2
        return correction_rad
