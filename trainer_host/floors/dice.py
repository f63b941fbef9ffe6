"""Random numbers, colours and fields for the generator."""

import math
import random
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Dice(random.Random):
    """Single numbers come from `random`, which is ten times quicker at them than NumPy."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.numpy = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return low * math.pow(high / low, self.random())

    def colour(self, darkest: float = 0.08, vivid: float = 0.15) -> Array:
        """BGR from 0 to 1: mostly greys, creams and browns, as indoors."""
        level = self.uniform(darkest, 0.95)
        if self.chance(vivid):
            return np.array([level * self.uniform(0.2, 1) for _ in range(3)])
        warmth = self.choice([self.gauss(0.03, 0.05), self.gauss(0.08, 0.1), self.uniform(0, 0.45)])
        return np.asarray(level * np.exp([-1.4 * warmth, -0.4 * warmth + self.gauss(0, 0.025), 0.3 * warmth]))

    def like(self, colour: Array, spread: float) -> Array:
        level = self.gauss(0, spread)
        return np.asarray(colour * np.exp([level + self.gauss(0, spread / 4) for _ in range(3)]))

    def field(self, size: tuple[int, int], across: int, down: int) -> Array:
        """Smooth noise over a picture, with a spread of about 1."""
        cells = self.numpy.standard_normal((down, across), np.float32)
        return cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC)
