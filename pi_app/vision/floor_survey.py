"""Judges a floor from a drive over it, and learns it if the detector needs that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pi_app.errors import UserError
from pi_app.records import READINGS, CameraCalibration
from pi_app.vision.geometry import FAR_M, CameraGeometry
from pi_app.vision.known_floor import FLOOR_FORMAT, MOST_RISK, KnownFloor, learn_colours
from pi_app.vision.network import RISK, NetworkDetector
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Floats, Image
from pi_app.vision.texture import COLUMNS, ROWS, halve, patches

CLEAR_AHEAD_M = 1.0  # the driver keeps this much open floor before the chair,
CLEAR_ASIDE_M = 0.4  # and this much to each side of its middle
USABLE_STOP_SHARE = 0.02
# The risk, and whether the pattern is erased. Each costs some caution, so the first that is enough is kept.
REMEDIES = ((0.35, False), (MOST_RISK, False), (RISK, True), (MOST_RISK, True))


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

    def stops(frames: Sequence[Image], floor: KnownFloor | None) -> int:
        detections = map(NetworkDetector(hidden_below, floor).detect, frames)
        return sum(blind or bool(in_the_way(*geometry.obstacles(readings)).any()) for readings, blind, *_ in detections)

    before = after = stops(images, None) / len(images)
    if before <= USABLE_STOP_SHARE:
        return Survey(before, after, None)
    pictures = [patches(halve(image)) for image in images]
    _, horizon_px = geometry.to_picture(np.array(FAR_M), np.array(0.0))
    horizon_row = int(np.clip(horizon_px / HEIGHT_PX * ROWS, 0, ROWS - 1))
    halves = slice(len(images) // 2), slice(len(images) // 2, None)
    for risk, erasing in REMEDIES:
        first, second, whole = (
            KnownFloor(FLOOR_FORMAT, risk, horizon_row, *(learn_colours(pictures[part], is_floor) if erasing else ()))
            for part in (*halves, slice(None))
        )
        after = min(after, (stops(images[halves[0]], second) + stops(images[halves[1]], first)) / len(images))
        if after <= USABLE_STOP_SHARE:
            return Survey(before, after, whole)
    return Survey(before, after, None)
