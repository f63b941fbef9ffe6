"""The detector of the thesis's section 5.3.3, kept for comparison. It fails on most real floors."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pi_app.records import READINGS
from pi_app.vision.blindness import is_blind
from pi_app.vision.sight import HEIGHT_PX, Detection, Floats, Image
from pi_app.vision.texture import shrink

BLUR_PX = (15, 15)
SMALLEST_OBSTACLE_PX = 50


class ThesisDetector:
    def __init__(self, hidden_below: Floats) -> None:
        rows_up = np.arange(HEIGHT_PX, 0, -1)[:, None] - 0.5
        self._shown = rows_up > np.repeat(hidden_below, 8) * HEIGHT_PX

    def detect(self, image: Image) -> Detection:
        texture = cv2.subtract(image, cv2.GaussianBlur(image, BLUR_PX, 0))
        change = cv2.subtract(texture, cv2.GaussianBlur(texture, BLUR_PX, 0))
        marked = (change > 1).any(axis=2) & self._shown
        _, labels, stats, _ = cv2.connectedComponentsWithStats(marked.astype(np.uint8))
        large = stats[:, cv2.CC_STAT_AREA] >= SMALLEST_OBSTACLE_PX
        large[0] = False
        return Detection(free_space(large[np.asarray(labels, np.int32)]), is_blind(shrink(image)))


def free_space(blocked: NDArray[np.bool_]) -> Floats:
    """How far up a mask of obstacles is clear, at the worst column of each bin."""
    rows = np.where(blocked.any(axis=0), blocked[::-1].argmax(axis=0), len(blocked))
    return np.asarray(rows.reshape(READINGS, -1).min(axis=1) / len(blocked), np.float64)
