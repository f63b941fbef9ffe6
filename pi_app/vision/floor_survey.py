"""Judges a floor from a drive over it, and learns its looks if the detector needs them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pi_app.errors import UserError
from pi_app.records import READINGS, CameraCalibration
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.known_floor import FLOOR_FORMAT, MOST_DOUBT, FloorPrior, KnownFloor, common_looks
from pi_app.vision.network import NetworkDetector, readings_from
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Floats, Image
from pi_app.vision.texture import COLUMNS, ROWS

CLEAR_AHEAD_M = 1.0  # the driver keeps this much open floor before the chair,
CLEAR_ASIDE_M = 0.4  # and this much to each side of its middle
USABLE_STOP_SHARE = 0.02
DOUBTS = (4.0, 15.0, MOST_DOUBT)


class Survey(NamedTuple):
    """Shares of the drive's frames in which the chair would have braked on open floor."""

    stops_before: float
    stops_after: float
    floor: KnownFloor | None  # None unless it is needed and it is enough

    @property
    def usable(self) -> bool:
        return self.stops_after <= USABLE_STOP_SHARE


def survey_floor(images: Sequence[Image], camera: CameraCalibration) -> Survey:
    """Each half of the drive is judged by what the other half taught, so the figures are of unseen frames."""
    geometry, hidden_below = CameraGeometry(camera), np.array(camera.hidden_below or np.zeros(READINGS))

    def in_the_way(ahead_m: Floats, left_m: Floats) -> NDArray[np.bool_]:
        return (ahead_m < camera.behind_front_m + CLEAR_AHEAD_M) & (abs(left_m) < CLEAR_ASIDE_M)

    columns, rows = np.meshgrid((np.arange(COLUMNS) + 0.5) / COLUMNS, (np.arange(ROWS) + 0.5) / ROWS)
    is_floor = in_the_way(*geometry.to_floor(columns * WIDTH_PX, rows * HEIGHT_PX))
    is_floor &= 1 - rows > hidden_below.repeat(COLUMNS // READINGS)
    if not is_floor.any():
        raise UserError(
            "The camera sees no floor within 1 m of the chair. Tilt it down, then `chair calibrate camera`."
        )
    detector = NetworkDetector(hidden_below)
    views = [detector.examine(image) for image in images]
    pictures, middle = [view.patches for view in views], len(views) // 2

    def stop_share(priors: Sequence[FloorPrior]) -> float:
        stops = 0
        for index, (picture, chances, blind) in enumerate(views):
            weighed = priors[index < middle].reweigh(chances, picture) if priors else chances
            readings = np.maximum(readings_from(weighed), hidden_below)
            stops += blind or bool(in_the_way(*geometry.obstacles(readings)).any())
        return stops / len(views)

    before = after = stop_share([])
    if before > USABLE_STOP_SHARE:
        halves = [common_looks(half, is_floor) for half in (pictures[:middle], pictures[middle:])]
        for doubt in DOUBTS:
            after = stop_share([FloorPrior(KnownFloor(FLOOR_FORMAT, doubt, looks)) for looks in halves])
            if after <= USABLE_STOP_SHARE:
                return Survey(before, after, KnownFloor(FLOOR_FORMAT, doubt, common_looks(pictures, is_floor)))
    return Survey(before, after, None)
