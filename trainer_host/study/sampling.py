"""Random settings, and how much they matter (thesis §3.5.5)."""

import functools
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from pi_app.records import Count, Record
from trainer_host.learning.settings import merge


class Range(Record):
    """Uniform between its ends, or in their logarithm."""

    low: float
    high: float
    log: bool = False
    whole: bool = False

    def __post_init__(self) -> None:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("Give a `low` under `high`, and above 0 if `log` is true")

    def at(self, share: float) -> float:
        value = self.low * (self.high / self.low) ** share if self.log else self.low + share * (self.high - self.low)
        return round(value) if self.whole else float(f"{value:.4g}")


Span = Range | Annotated[list[Any], Meta(min_length=2)]  # A list is a set of choices, in order.


class RandomSettings(Record):
    draws: Annotated[int, Meta(ge=2, le=10_000)]
    ranges: Annotated[dict[str, Span], Meta(min_length=1)]  # by dotted paths into a run's options
    seed: Count = 0

    def draw(self, number: int) -> tuple[dict[str, Any], tuple[float, ...]]:
        """Changes to a run's options, and where they lie in the unit cube. Asking for more keeps the earlier draws."""
        changes, point = [], []
        shares = np.random.default_rng([self.seed, number]).random(len(self.ranges)).tolist()
        for (path, span), share in zip(self.ranges.items(), shares, strict=True):
            if isinstance(span, list):
                index = int(share * len(span))
                value, share = span[index], index / (len(span) - 1)
            else:
                value = span.at(share)
            changes.append(functools.reduce(lambda inner, key: {key: inner}, reversed(path.split(".")), value))
            point.append(share)
        return merge(*changes), tuple(point)


def sensitivity(points: NDArray[np.float64], returns: NDArray[np.float64]) -> float | None:
    """The mean of |difference in return| over all pairs of settings, each weighted by 1 / their distance."""
    weighted = weights = 0.0
    for index in range(1, len(points)):
        nearness = 1 / abs(points[:index] - points[index]).sum(axis=1)
        weighted += nearness @ abs(returns[:index] - returns[index])
        weights += nearness.sum()
    return float(weighted / weights) if weights else None
