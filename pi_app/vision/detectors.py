"""The detectors, by name."""

from pathlib import Path

import cv2
import numpy as np

from pi_app.errors import UserError
from pi_app.records import READINGS, CameraCalibration
from pi_app.vision.blindness import is_blind, shrink
from pi_app.vision.sight import Detection, Detector, Floats, Image
from pi_app.vision.thesis import ThesisDetector, free_space

DETECTORS = ("default", "thesis")


class EdgeDetector:
    """The floor ends at the first edge that stands out from the picture's own texture."""

    def __init__(self, hidden_below: Floats) -> None:
        self._shown = np.arange(60, 0, -1)[:, None] - 1 >= np.repeat(hidden_below, 2) * 60

    def detect(self, image: Image) -> Detection:
        small = shrink(image)
        grout_filled = np.asarray(cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((5, 3), np.uint8)), np.uint8)
        smooth = shrink(grout_filled).astype(np.int16)
        step = np.zeros((60, 80), np.int16)
        step[1:-1] = np.abs(smooth[2:] - smooth[:-2]).sum(axis=2)
        blocked = (step > max(48, 3 * np.percentile(step[::2, ::2], 75))) & self._shown
        return Detection(np.minimum(free_space(blocked) + 1 / 120, 1), is_blind(small))


def open_detector(name: str, calibration: CameraCalibration, data_dir: Path | None = None) -> Detector:
    """`data_dir` holds what `chair calibrate floor` learned."""
    hidden_below = np.array(calibration.hidden_below or np.zeros(READINGS))
    if name == "default":
        return EdgeDetector(hidden_below)
    if name == "thesis":
        return ThesisDetector(hidden_below)
    raise UserError(f"There is no detector named {name}. Use one of: {', '.join(DETECTORS)}.")
