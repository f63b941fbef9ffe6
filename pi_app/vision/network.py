"""The default detector: a small network finds where the floor's texture and colour end."""

from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from pi_app.records import READINGS
from pi_app.vision.blindness import is_blind
from pi_app.vision.known_floor import KnownFloor, PatternEraser
from pi_app.vision.sight import Detection, Floats, Image
from pi_app.vision.texture import ROWS, Footrests, contrasts, halve, patches

NETWORK = Path(__file__).with_name("floor.onnx")
NETWORK_FORMAT = 1
SURELY_BLANK = 0.9
RISK = 0.2  # the chance, by the network's own account, that the floor ends nearer than a reading says
SPREAD_BINS, SPREAD_READING = 6, 0.22


class NetworkDetector:
    """It keeps nothing between frames, so it adds no delay."""

    def __init__(self, hidden_below: Floats, floor: KnownFloor | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(NETWORK, options, providers=["CPUExecutionProvider"])
        self._hidden_below = hidden_below
        self._footrests = Footrests(hidden_below)
        self._eraser = PatternEraser(floor) if floor and floor.pattern else None
        self._risk = floor.risk if floor else RISK

    def detect(self, image: Image) -> Detection:
        picture = self._footrests.paint_out(patches(halve(image)))
        plain = self._eraser.erase(picture) if self._eraser else picture
        chances, blank = self._session.run(None, {"contrasts": contrasts(plain)})
        blind = bool(blank[0] > SURELY_BLANK) or is_blind(picture)
        wary, likeliest = (np.maximum(_readings(chances, risk), self._hidden_below) for risk in (self._risk, 0.5))
        return Detection(wary, blind, _sharpened(wary, likeliest))


def _sharpened(wary: Floats, likeliest: Floats) -> Floats:
    """Doubt spreads a few bins past the side of an obstacle, and would close a doorway. Doubt on its own is kept."""
    nearest_beside = cv2.erode(likeliest[None], np.ones((1, 2 * SPREAD_BINS + 1)))[0]
    return np.where((likeliest - wary > SPREAD_READING / 4) & (nearest_beside < wary + SPREAD_READING), likeliest, wary)


def _readings(chances: Floats, risk: float) -> Floats:
    """From each bin's chances that the floor ends in each row, counting up from the bottom."""
    nearer = chances.cumsum(axis=1)
    bins, rows = np.arange(READINGS), (nearer >= risk).argmax(axis=1)
    return np.asarray(((rows + 1 - (nearer[bins, rows] - risk) / chances[bins, rows]) / ROWS).clip(0, 1), np.float64)
