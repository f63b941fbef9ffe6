"""A model-free search as a learner: hands out candidates, and credits each return to the one that drove."""

from statistics import fmean
from typing import Any

import numpy as np

from trainer_host.learning.interface import Arrays, Episode
from trainer_host.learning.settings import Settings
from trainer_host.search.candidates import Candidate, Family, Vectors
from trainer_host.search.strategies import CovarianceAdaptation, FiniteDifference, RewardWeighted, Strategy


class EpisodicSearch:
    strategy: type[Strategy]
    _driving: tuple[int, int | None]  # the latest episode and, until it ends, its actor's version
    _credits: dict[int, tuple[int, float]]  # by episode of this generation: the version that drove, and its return

    def __init__(self, settings: Settings, observation_shape: tuple[int, ...], actions: int, seed: int) -> None:
        self._settings = settings.search
        self._family = Family(settings, observation_shape, actions)
        self._begin(seed)

    def start_from(self, actor: bytes) -> None:
        self._family.start_from(actor)
        self._begin(self._seed)

    def observe(self, episode: Episode) -> None:
        """Until its generation is complete, a return can be amended or taken back."""
        if episode.imagined:
            return
        self._credits.pop(episode.number, None)
        if episode.number >= self._driving[0]:
            self._driving = (episode.number, None if episode.finished else episode.actor_version)
        versions = [candidate.version for candidate in self._generation]
        total = float(episode.rewards.sum(dtype=float))
        if episode.finished and episode.actor_version in versions and episode.usable.all() and np.isfinite(total):
            self._credits[episode.number] = (episode.actor_version, total)
            returns = [[total for drove, total in self._credits.values() if drove == version] for version in versions]
            if all(returns):
                self._tell(np.array([one.weights for one in self._generation]), np.array(list(map(fmean, returns))))

    def update(self, count: int) -> None:
        """All its work is done as each generation is completed."""

    def actor(self) -> Candidate:
        """The one after that now driving, so that an episode that follows on finds it already on the chair."""
        taken = {self._driving[1], *(version for version, _ in self._credits.values())}
        return next((candidate for candidate in self._generation if candidate.version not in taken), self._centre)

    def best(self) -> Candidate:
        return self._centre

    def save(self) -> Arrays:
        shape = (-1, self._settings.population, len(self._centre.weights))
        return {
            "seed": np.array([self._seed], np.uint64),
            "base": np.frombuffer(self._family.base, np.uint8),
            "candidates": np.array([candidates for candidates, _ in self._history]).reshape(shape),
            "returns": np.array([returns for _, returns in self._history]).reshape(shape[:2]),
            "credits": np.array([(number, *credit) for number, credit in self._credits.items()]).reshape(-1, 3),
        }

    def load(self, state: dict[str, Any]) -> None:
        """By telling a fresh strategy of each generation again."""
        self._family.base = state["base"].tobytes()
        self._begin(int(state["seed"][0]))
        for candidates, returns in zip(state["candidates"], state["returns"], strict=True):
            self._tell(candidates, returns)
        self._credits = {int(number): (int(version), total) for number, version, total in state["credits"].tolist()}

    def _begin(self, seed: int) -> None:
        self._seed, self._rng = seed, np.random.default_rng(seed)
        self._strategy = self.strategy(self._family.first_weights(self._rng), self._settings, self._rng)
        self._history: list[tuple[Vectors, Vectors]] = []
        self._driving = (-1, None)
        self._ask()

    def _tell(self, candidates: Vectors, returns: Vectors) -> None:
        self._strategy.tell(candidates, returns)
        self._history.append((candidates, returns))
        self._ask()

    def _ask(self) -> None:
        scenario = int(self._rng.integers(1 << 31)) if self._strategy.shares_luck else None
        first = 1 + len(self._history) * (self._settings.population + 1)
        *self._generation, self._centre = (
            self._family.member(weights, serial, scenario)
            for serial, weights in enumerate([*self._strategy.ask(), self._strategy.centre], first)
        )
        self._credits = {}


class CMASearch(EpisodicSearch):
    strategy = CovarianceAdaptation


class RewardWeightedSearch(EpisodicSearch):
    strategy = RewardWeighted


class FiniteDifferenceSearch(EpisodicSearch):
    strategy = FiniteDifference
