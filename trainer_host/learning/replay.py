"""The experience buffer: a ring of n-step transitions, derived from episodes that grow and are amended."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trainer_host.learning.interface import Arrays, Episode
from trainer_host.learning.settings import Settings

_NOTHING = (-1, np.zeros((3, 0)))


class Batch(NamedTuple):
    """One row per transition. `next_` is up to `return_steps` later, and `rewards` is the return until then."""

    observations: Any
    advice: Any
    masks: Any
    actions: Any
    demonstrated: Any
    rewards: Any
    discounts: Any  # what the next observation's value counts for: γⁿ, or 0 past the task's end
    next_observations: Any
    next_masks: Any


class Replay:
    def __init__(self, settings: Settings, observation_shape: tuple[int, ...], actions: int) -> None:
        def column(dtype: type, *shape: int) -> NDArray[Any]:
            return np.zeros((settings.capacity, *shape), dtype)  # Pages cost nothing until they are written.

        self._settings = settings
        self._rows = Batch(
            observations=column(np.float32, *observation_shape),
            advice=column(np.float32, actions),
            masks=column(bool, actions),
            actions=column(np.int32),
            demonstrated=column(bool),
            rewards=column(np.float32),
            discounts=column(np.float32),
            next_observations=column(np.float32, *observation_shape),
            next_masks=column(bool, actions),
        )
        self._usable = column(bool)
        self._written = 0  # A step's serial number counts the steps before it, and names its place in the ring.
        self._serials: dict[int, NDArray[np.int64]] = {}
        self._latest = _NOTHING  # the last episode observed: its number, and its rewards, discounts and usable steps
        self.usable = 0
        self.largest_reward = 0.0

    def observe(self, episode: Episode) -> None:
        steps, capacity = len(episode.actions), self._settings.capacity
        serials = self._serials.get(episode.number, np.zeros(0, np.int64))
        if (added := steps - len(serials)) > 0:
            serials = np.concatenate([serials, np.arange(self._written, self._written + added)])
            self._serials[episode.number] = serials
            self._written += added
        first = max(self._first_change(episode), int(serials.searchsorted(self._written - capacity)))
        slots = serials[first:] % capacity
        self.usable -= int(self._usable[slots].sum())
        self._usable[slots] = False
        if first < steps:
            slots = slots[: steps - first]
            rows, usable = self._transitions(episode, first)
            for column, values in zip(self._rows, rows, strict=True):
                column[slots] = values
            self._usable[slots] = usable
            self.usable += int(usable.sum())
            self.largest_reward = max(self.largest_reward, float(np.abs(rows.rewards).max(where=usable, initial=0)))

    def _first_change(self, episode: Episode) -> int:
        """While an episode only grows, all but its last few rows stand. Anything else rewrites it."""
        marks = np.array([episode.rewards, episode.discounts, episode.usable])  # A copy: callers reuse their arrays.
        (number, known), self._latest = self._latest, (episode.number, marks)
        steps = known.shape[1]
        grew = number == episode.number and steps < marks.shape[1]
        if grew and not episode.finished and np.array_equal(known, marks[:, :steps]):
            return max(0, steps - self._settings.return_steps)
        return 0

    def _transitions(self, episode: Episode, first: int) -> tuple[Batch, NDArray[np.bool_]]:
        settings = self._settings
        observations, advice, masks = episode.observations[first:], episode.advice[first:], episode.masks[first:]
        steps = len(observations) - 1
        finite = np.isfinite(observations.reshape(steps + 1, -1).sum(axis=1) + advice.sum(axis=1))
        usable = episode.usable[first:] & finite[:-1] & finite[1:] & np.isfinite(episode.rewards[first:])
        discounts = settings.discount * episode.discounts[first:].astype(np.float64)
        if episode.finished and not settings.bootstrap_time_limits:
            discounts[-1] = 0

        # Row t looks at steps t, t + 1, ... and keeps those before the first that is unusable or missing.
        ahead = np.minimum(np.arange(steps)[:, None] + np.arange(settings.return_steps), steps)
        kept = np.logical_and.accumulate(np.append(usable, False)[ahead], axis=1)
        rewards = np.where(kept, np.append(episode.rewards[first:], 0)[ahead], 0)
        weights = np.where(kept, np.append(discounts, 1)[ahead], 1).cumprod(axis=1)
        ends = np.arange(steps) + kept.sum(axis=1)
        return Batch(
            observations=observations[:-1],
            advice=advice[:-1],
            masks=masks[:-1],
            actions=episode.actions[first:],
            demonstrated=episode.demonstrated[first:],
            rewards=settings.reward_scale * (rewards[:, 0] + (rewards[:, 1:] * weights[:, :-1]).sum(axis=1)),
            discounts=weights[:, -1],
            next_observations=observations[ends],
            next_masks=masks[ends],
        ), usable

    def sample(self, rng: np.random.Generator) -> Batch:
        """Uniformly among the usable rows, with replacement, so that a batch always has the same shape."""
        size, batch = min(self._written, self._settings.capacity), self._settings.batch
        slots = np.zeros(0, np.int64)
        while len(slots) < batch:
            drawn = rng.integers(size, size=batch * size // self.usable)
            slots = np.concatenate([slots, drawn[self._usable[drawn]]])
        return Batch(*(column.take(slots[:batch], axis=0) for column in self._rows))

    def save(self) -> Arrays:
        columns = {**self._rows._asdict(), "usable": self._usable}
        return {
            **{name: column[: self._written].copy() for name, column in columns.items()},
            "episodes": np.array([(number, len(s)) for number, s in self._serials.items()], np.int64).reshape(-1, 2),
            "serials": np.concatenate([np.zeros(0, np.int64), *self._serials.values()]),
            "largest_reward": np.array([self.largest_reward]),
        }

    def load(self, state: dict[str, NDArray[Any]]) -> None:
        self._usable[:] = False
        for name, column in {**self._rows._asdict(), "usable": self._usable}.items():
            column[: len(state[name])] = state[name]
        numbers, lengths = state["episodes"].T
        self._serials = dict(zip(numbers.tolist(), np.split(state["serials"], lengths.cumsum())[:-1], strict=True))
        self._written = len(state["serials"])
        self._latest = _NOTHING
        self.usable = int(self._usable.sum())
        self.largest_reward = float(state["largest_reward"][0])
