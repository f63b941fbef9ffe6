"""A frame reduced to the colour and roughness of each 4x4 patch."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pi_app.records import READINGS
from pi_app.vision.sight import Floats, Image

COLUMNS, ROWS = 80, 60

_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 4)
_OPPONENTS = np.array([[1, 1, 1, 0], [-3, 0, 3, 0], [-3, 6, -3, 0], [0, 0, 0, 1.5]])


def halve(image: Image) -> Image:
    return np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def shrink(image: Image) -> Image:
    """To a quarter, in two halvings, which OpenCV does much faster than one quartering."""
    return halve(halve(image))


def patches(half: Image) -> Image:
    """From a halved frame, ROWS by COLUMNS of blue, green, red and roughness."""
    detail = cv2.Laplacian(cv2.cvtColor(half, cv2.COLOR_BGR2GRAY), cv2.CV_16S)
    result = np.asarray(cv2.cvtColor(halve(half), cv2.COLOR_BGR2BGRA), np.uint8)
    result[..., 3] = halve(np.asarray(cv2.convertScaleAbs(detail, alpha=2), np.uint8))
    return result


def contrasts(picture: Image) -> NDArray[np.float32]:
    """Patches as lightness, two hues and roughness, each against the picture's mean, so that exposure and white
    balance drop out. Half of the mean roughness stays in: it tells carpet from paint."""
    logarithms = cv2.LUT(picture, _LOGARITHM)
    mean = np.multiply(cv2.mean(logarithms[::3]), (1, 1, 1, 0.5))
    return np.asarray(cv2.transform(logarithms, np.column_stack([_OPPONENTS, -_OPPONENTS @ mean])), np.float32)


class Footrests:
    """The part of the picture that the rider's feet and the chair itself fill."""

    def __init__(self, hidden_below: Floats) -> None:
        hidden_rows = np.minimum(np.ceil(hidden_below * ROWS), ROWS - 1).astype(int).repeat(COLUMNS // READINGS)
        last_shown = ROWS - 1 - hidden_rows
        rows = np.arange(ROWS)[:, None]
        # The nearest rows that show are repeated, so that floor continues as floor and an obstacle as an obstacle.
        source = np.where(rows > last_shown, np.maximum(last_shown - (rows - last_shown) % 2, 0), rows)
        self._source = source * COLUMNS + np.arange(COLUMNS) if hidden_rows.any() else None

    def paint_out(self, picture: Image) -> Image:
        return picture if self._source is None else picture.reshape(-1, 4).take(self._source, axis=0)
