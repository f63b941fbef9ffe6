"""Whether a frame shows anything at all."""

import cv2
import numpy as np

from pi_app.vision.sight import Image

FAINTEST_EDGE = 8  # Sobel's response, which is four times the step in grey levels


def is_blind(small: Image) -> bool:
    """For an 80x60 picture. A covered lens, darkness or a blank wall: under 1% of it has an edge."""
    edges = np.abs(cv2.Sobel(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), cv2.CV_16S, 0, 1))
    return bool(np.count_nonzero(edges >= FAINTEST_EDGE) < 0.01 * edges.size)
