"""The detectors, by name."""

from pathlib import Path

import numpy as np

from pi_app.errors import UserError
from pi_app.records import READINGS, CameraCalibration
from pi_app.vision.known_floor import load_floor
from pi_app.vision.network import NetworkDetector
from pi_app.vision.sight import Detector
from pi_app.vision.thesis import ThesisDetector

DETECTORS = ("default", "thesis")


def open_detector(name: str, calibration: CameraCalibration, data_dir: Path | None = None) -> Detector:
    """`data_dir` holds what `chair calibrate floor` learned."""
    hidden_below = np.array(calibration.hidden_below or np.zeros(READINGS))
    if name == "default":
        return NetworkDetector(hidden_below, load_floor(data_dir) if data_dir else None)
    if name == "thesis":
        return ThesisDetector(hidden_below)
    raise UserError(f"There is no detector named {name}. Use one of: {', '.join(DETECTORS)}.")
