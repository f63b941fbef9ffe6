"""The default detector: two small networks find where the floor's texture and colour end."""

from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from pi_app.records import READINGS
from pi_app.vision.blindness import is_blind
from pi_app.vision.known_floor import KnownFloor, PatternEraser
from pi_app.vision.sight import Detection, Floats, Image
from pi_app.vision.texture import ROWS, Footrests, contrasts, halve, patches

# `floor` is the better on real floors, and `edges` on thin and faint things.
NETWORKS = {name: Path(__file__).with_name(f"{name}.onnx") for name in ("floor", "edges")}
NETWORK_FORMAT = 1
FLOOR_SHARE = 0.7
SURELY_BLANK, SURELY_A_LEG = 0.9, 0.8
RISK = 0.25  # the chance, by the networks' own account, that the floor ends nearer than a reading says
NEAR_READING, NEAR_RISK_SHARE = 0.5, 0.28  # Where braking begins, a miss costs more.
CROWDED_READING = 0.45  # With a quarter of the bins this near, all of them count as near.
SPREAD_BINS, SPREAD_READING = 6, 0.22
LEG_RISK_SHARE, LEG_BINS, LEG_READING = 0.4, 3, 0.05

_BINS = np.arange(READINGS)


class NetworkDetector:
    """It keeps nothing between frames, so it adds no delay."""

    def __init__(self, hidden_below: Floats, floor: KnownFloor | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._floor, self._edges = (
            onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
            for path in NETWORKS.values()
        )
        self._hidden_below = hidden_below
        self._footrests = Footrests(hidden_below)
        self._eraser = PatternEraser(floor) if floor and floor.pattern else None
        risk = floor.risk if floor else RISK
        self._risks = np.array([[risk * NEAR_RISK_SHARE], [risk], [0.5]])
        self._leg_risks = np.array([[risk * LEG_RISK_SHARE], [SURELY_A_LEG]])

    def detect(self, image: Image) -> Detection:
        picture = self._footrests.paint_out(patches(halve(image)))
        plain = contrasts(self._eraser.erase(picture) if self._eraser else picture)
        chances, blank = self._floor.run(None, {"contrasts": plain})
        faint = self._edges.run(None, {"contrasts": cv2.flip(plain, 1)})[0][::-1]  # Mirrored, the two err less alike.
        agreed = np.exp(FLOOR_SHARE * np.log(chances + 1e-20) + (1 - FLOOR_SHARE) * np.log(faint + 1e-20))
        warier, wary, likeliest = np.maximum(_readings(agreed, self._risks), self._hidden_below)
        is_crowded = np.count_nonzero(likeliest < CROWDED_READING) > READINGS / 4
        readings = np.where((likeliest < NEAR_READING) | is_crowded, warier, wary)
        suspected, seen = np.maximum(_readings(faint, self._leg_risks), self._hidden_below)
        blind = bool(blank[0] > SURELY_BLANK) or is_blind(picture)
        sharp = _sharpened(readings, likeliest)
        # `floor` can veto a leg of the floor's colour, so what `edges` is sure of counts by itself.
        outline = _widened(np.where(sharp > seen + LEG_READING, seen, sharp))
        return Detection(readings, blind, outline, _with_legs(outline, suspected))


def _sharpened(wary: Floats, likeliest: Floats) -> Floats:
    """Doubt spreads a few bins past the side of an obstacle, and would close a doorway. Doubt on its own is kept."""
    nearest_beside = _least_within(SPREAD_BINS, likeliest)
    return np.where((likeliest - wary > SPREAD_READING / 4) & (nearest_beside < wary + SPREAD_READING), likeliest, wary)


def _widened(outline: Floats) -> Floats:
    """The foot of a thin thing is its faintest part, so it is given a bin more on each side."""
    return np.minimum(outline, _least_within(1, np.where(_either_side(outline) > outline + LEG_READING, outline, 1)))


def _either_side(readings: Floats) -> Floats:
    """As they would be without anything thin."""
    return _least_within(LEG_BINS, -_least_within(LEG_BINS, -readings))


def _with_legs(outline: Floats, found: Floats) -> Floats:
    """Adds whatever is thin and alone in `found`."""
    is_leg = np.minimum(_either_side(found), _least_within(SPREAD_BINS, outline)) > found + LEG_READING
    return np.where(is_leg, found, outline)


def _least_within(bins: int, readings: Floats) -> Floats:
    return np.asarray(cv2.erode(readings[None], np.ones((1, 2 * bins + 1), np.uint8))[0])


def _readings(odds: Floats, risks: Floats) -> Floats:
    """For each risk, from each bin's odds that the floor ends in each row, counting up from the bottom."""
    nearer = odds.cumsum(axis=1)
    allowed = risks * nearer[:, -1]
    rows = (nearer >= allowed[..., None]).argmax(axis=2)
    return np.asarray((rows + 1 - (nearer[_BINS, rows] - allowed) / odds[_BINS, rows]) / ROWS).clip(0, 1)
