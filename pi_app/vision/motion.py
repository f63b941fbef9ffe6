"""Whether the picture moves: the only evidence that the chair obeys its stick."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from pi_app.vision.blindness import shrink
from pi_app.vision.sight import Image

PATCHES = (8, 4)
FLOOR_ROWS = slice(20, 60)  # of the 80x60 picture; people walk through the rest
MOVING_SHARE = 0.4
FAINTEST_CHANGE = 0.3  # grey levels


class PictureMotion:
    """Compares each frame with the last one that showed motion, so that slow motion adds up until it shows."""

    def __init__(self) -> None:
        self._previous: Image | None = None
        self._anchor: NDArray[np.float32] | None = None

    def update(self, image: Image) -> tuple[bool, bool]:
        """(frozen, still): the camera repeated its last frame; the picture shows no motion of the chair."""
        previous, self._previous = self._previous, image.copy()
        if previous is not None and cv2.norm(image, previous, cv2.NORM_INF) == 0:
            return True, True
        grey = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)
        floor = shrink(grey)[FLOOR_ROWS].astype(np.float32) + 1
        still = self._anchor is not None and not _moved(self._anchor, floor, _noise(grey))
        if not still:
            self._anchor = floor
        return False, still


def _noise(grey: Image) -> float:
    """The mean difference that noise alone makes between two shrunk frames, from the picture's smoothest patches."""
    sample = grey[::3].astype(np.float32)
    roughness = np.abs(cv2.Sobel(sample, -1, 2, 0, ksize=1))
    patches = np.sort(cv2.resize(roughness, PATCHES, interpolation=cv2.INTER_AREA), axis=None)
    return float(patches[len(patches) // 8]) / math.sqrt(3) / 4


def _moved(before: NDArray[np.float32], after: NDArray[np.float32], noise: float) -> bool:
    # Flicker scales whole rows, and exposure whole areas; motion changes the detail.
    before = before * (after.sum(axis=1) / before.sum(axis=1))[:, None]
    change = np.abs(after - before * (cv2.blur(after, (9, 9)) / cv2.blur(before, (9, 9))))
    patches = cv2.resize(change, PATCHES, interpolation=cv2.INTER_AREA)
    return bool(np.count_nonzero(patches > FAINTEST_CHANGE + 1.5 * noise) >= MOVING_SHARE * patches.size)
