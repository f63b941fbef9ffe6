"""Whether a frame shows anything at all."""

import cv2
import numpy as np

from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Image

SMALL = (WIDTH_PX // 4, HEIGHT_PX // 4)
FAINTEST_EDGE = 8


def shrink(image: Image) -> Image:
    """80x60, in two halvings, which OpenCV does much faster than one quartering."""
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(half, SMALL, interpolation=cv2.INTER_AREA), np.uint8)


def is_blind(small: Image) -> bool:
    """A covered lens, darkness or a blank wall: under 1% of the picture has an edge."""
    edges = np.abs(cv2.Sobel(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), cv2.CV_16S, 0, 1))
    return bool(np.count_nonzero(edges >= FAINTEST_EDGE) < 0.01 * edges.size)
