"""Whether the picture moves: the only evidence that the chair obeys its stick."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pi_app.vision.sight import HEIGHT_PX, Image
from pi_app.vision.texture import shrink

AREAS = (8, 4)
FLOOR_ROWS = slice(HEIGHT_PX // 3, None)  # people walk through the rest
MOVING_SHARE = 0.4  # of the areas that show any detail; a plain wall cannot show motion
LEAST_MOVING_AREAS = 3
FAINTEST_CHANGE = 0.3  # grey levels
# The mean of a second difference of noise is √3 times that of a plain difference, and shrinking divides it by 4.
ROUGHNESS_PER_NOISE = 4 * 3**0.5

Plane = NDArray[np.float32]


class PictureMotion:
    """Compares each frame with the last one that showed motion, so that slow motion adds up until it shows."""

    def __init__(self) -> None:
        self._previous: Image | None = None
        self._anchor: Plane | None = None

    def update(self, image: Image) -> tuple[bool, bool]:
        """(frozen, still): the camera repeated its last frame; the picture shows no motion of the chair."""
        previous, self._previous = self._previous, image.copy()
        if previous is not None and cv2.norm(image, previous, cv2.NORM_INF) == 0:
            return True, True
        grey = np.asarray(cv2.cvtColor(image[FLOOR_ROWS], cv2.COLOR_BGR2GRAY), np.uint8)
        floor = shrink(grey).astype(np.float32) + 1
        still = self._anchor is not None and not _moved(self._anchor, floor, _noise(grey))
        if not still:
            self._anchor = floor
        return False, still


def _by_area(plane: cv2.typing.MatLike) -> Plane:
    return np.asarray(cv2.resize(np.abs(plane), AREAS, interpolation=cv2.INTER_AREA), np.float32)


def _noise(grey: Image) -> float:
    """The mean difference that noise alone makes between two shrunk frames, judged by the smoothest areas."""
    roughness = np.sort(_by_area(cv2.Sobel(grey[::8], cv2.CV_32F, 2, 0, ksize=1)), axis=None)
    return float(roughness[len(roughness) // 8] / ROUGHNESS_PER_NOISE)


def _moved(before: Plane, after: Plane, noise: float) -> bool:
    # Flicker scales whole rows, and exposure whole areas; motion changes the detail.
    before = before * (after.sum(axis=1) / before.sum(axis=1))[:, None]
    light = cv2.blur(after, (9, 9))
    threshold = FAINTEST_CHANGE + 1.5 * noise
    moving = _by_area(after - before * (light / cv2.blur(before, (9, 9)))) > threshold
    detailed = moving | (_by_area(after - light) > threshold)
    return bool(moving.sum() >= max(MOVING_SHARE * detailed.sum(), LEAST_MOVING_AREAS))
