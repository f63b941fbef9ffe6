"""What a camera gives, and what the loop is told of it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

WIDTH_PX = 320
HEIGHT_PX = 240

Image = NDArray[np.uint8]  # BGR
Floats = NDArray[np.float64]


class Frame(NamedTuple):
    image: Image  # WIDTH_PX by HEIGHT_PX
    arrived_s: float


class Detection(NamedTuple):
    readings: Floats  # left to right: how far up the picture the floor reaches, from 0 to 1
    blind: bool
    outline: Floats | None = None  # the readings without the spread at obstacles' sides, if the detector can tell
    suspected: Floats | None = None  # and with whatever may be there: too doubtful to stop for, but worth slowing for


class Detector(Protocol):
    def detect(self, image: Image) -> Detection:
        """The readings of the next frame of one drive."""
        ...


@dataclass(frozen=True, slots=True)
class Sight:
    readings: Floats
    arrived_s: float
    blind: bool = False  # covered, dark, blank or frozen
    still: bool = False  # the picture shows no motion of the chair
    image: Image | None = None
    outline: Floats | None = None  # as in Detection
    suspected: Floats | None = None
