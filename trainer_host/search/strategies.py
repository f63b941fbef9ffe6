"""Ways to move a distribution over weights towards higher returns. Each asks for a generation, and is told of it."""

import math
import warnings
from typing import Protocol

import numpy as np

from trainer_host.learning.settings import SearchSettings
from trainer_host.search.candidates import Vectors

SPREAD_RATE = 0.2
COOLEST = 0.2  # of the first spread
SHORTER_STRIDES = 0.1  # After g generations a stride is 1 / √(1 + g times this) of the first.


class Strategy(Protocol):
    shares_luck: bool  # whether a generation should meet common random numbers

    def __init__(self, centre: Vectors, settings: SearchSettings, rng: np.random.Generator) -> None: ...

    @property
    def centre(self) -> Vectors: ...

    def ask(self) -> Vectors: ...

    def tell(self, candidates: Vectors, returns: Vectors) -> None: ...


class CovarianceAdaptation:
    """CMA-ES, from the `cma` package."""

    shares_luck = False

    def __init__(self, centre: Vectors, settings: SearchSettings, rng: np.random.Generator) -> None:
        with warnings.catch_warnings(action="ignore"):
            import cma  # It is slow to load, and warns of plotting libraries that it does not need.

        options: dict[str, object] = {"popsize": settings.population, "seed": math.nan, "verbose": -9, "CMA_mirrors": 0}
        options["randn"] = lambda *shape: rng.standard_normal(shape)
        if settings.cooling < 1:
            options["minstd"] = COOLEST * settings.spread
        self._cooling = settings.cooling
        self._cma = cma.CMAEvolutionStrategy(centre, settings.spread, options)

    @property
    def centre(self) -> Vectors:
        return np.array(self._cma.mean)

    def ask(self) -> Vectors:
        return np.array(self._cma.ask())

    def tell(self, candidates: Vectors, returns: Vectors) -> None:
        self._cma.tell(list(candidates), (-returns).tolist())
        self._cma.sigma *= self._cooling  # Under noisy returns it would not narrow by itself.


class RewardWeighted:
    """Success matching: refit a Gaussian to the candidates, weighted by exp(β (V - min V) / (max V - min V))."""

    shares_luck = False

    def __init__(self, centre: Vectors, settings: SearchSettings, rng: np.random.Generator) -> None:
        self.centre, self._settings, self._rng = centre, settings, rng
        self._variances = np.full(len(centre), settings.spread**2)

    def ask(self) -> Vectors:
        return self._rng.normal(self.centre, np.sqrt(self._variances), (self._settings.population, len(self.centre)))

    def tell(self, candidates: Vectors, returns: Vectors) -> None:
        weights = np.exp(self._settings.selectivity * (returns - returns.max()) / (np.ptp(returns) or 1))
        # About the old centre and only in part, or a few candidates would shrink it to nothing at once.
        variances = np.average((candidates - self.centre) ** 2, axis=0, weights=weights)
        self._variances += SPREAD_RATE * (variances - self._variances)
        self.centre = np.average(candidates, axis=0, weights=weights)


class FiniteDifference:
    """Follows (V(θ + ε) - V(θ - ε)) / 2ε, measured along random directions at right angles to one another."""

    shares_luck = True

    def __init__(self, centre: Vectors, settings: SearchSettings, rng: np.random.Generator) -> None:
        self.centre, self._settings, self._rng = centre, settings, rng
        self._generations = 0

    def ask(self) -> Vectors:
        size, pairs = len(self.centre), self._settings.population // 2
        bases = [np.linalg.qr(self._rng.standard_normal((size, min(size, pairs))))[0].T for _ in range(0, pairs, size)]
        offsets = self._settings.spread * math.sqrt(size) * np.concatenate(bases)[:pairs]
        return np.stack([self.centre + offsets, self.centre - offsets], axis=1).reshape(-1, size)

    def tell(self, candidates: Vectors, returns: Vectors) -> None:
        slope = (returns[::2] - returns[1::2]) @ (candidates[::2] - candidates[1::2])
        # Only its direction is used: a rate would have to be tuned to each task's rewards.
        if length := np.linalg.norm(slope):
            stride = self._settings.stride * self._settings.spread * math.sqrt(len(slope))
            self.centre = self.centre + stride / math.sqrt(1 + SHORTER_STRIDES * self._generations) * slope / length
        self._generations += 1
