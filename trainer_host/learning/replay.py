"""The experience buffer: a ring of n-step transitions, derived from episodes that grow and are amended."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trainer_host.learning.interface import Arrays, Episode
from trainer_host.learning.settings import Settings
from trainer_host.learning.tries import Tries

CANDIDATES = 4  # drawn for each row of a balanced batch
_NOTHING = (-1, np.zeros((3, 0)))


class Batch(NamedTuple):
    """One row per transition. `next_` is up to `return_steps` later, and `rewards` is the return until then."""

    observations: Any
    advice: Any
    masks: Any
    actions: Any
    imagined: Any
    rewards: Any
    discounts: Any  # what the next observation's value counts for: γⁿ, or 0 past the task's end
    next_observations: Any
    next_masks: Any
    bonuses: Any  # for novelty: what to add to each action's value, here and at the next observation


class Replay:
    def __init__(self, settings: Settings, observation_shape: tuple[int, ...], actions: int) -> None:
        def column(dtype: type, *shape: int) -> NDArray[Any]:
            return np.zeros((settings.capacity, *shape), dtype)  # Pages cost nothing until they are written.

        self._settings = settings
        kept_as = np.uint8 if settings.byte_observations else np.float32
        self._rows = Batch(
            observations=column(kept_as, *observation_shape),
            advice=column(np.float32, actions),
            masks=column(bool, actions),
            actions=column(np.int32),
            imagined=column(bool),
            rewards=column(np.float32),
            discounts=column(np.float32),
            next_observations=column(kept_as, *observation_shape),
            next_masks=column(bool, actions),
            bonuses=column(np.float32, 2, actions),
        )
        self._usable = column(bool)
        self._written = 0  # A step's serial number counts the steps before it, and names its place in the ring.
        self._serials: dict[int, NDArray[np.int64]] = {}
        self._latest = _NOTHING  # the last episode observed: its number, and its rewards, discounts and usable steps
        self.usable = self.usable_real = 0
        self._largest_return = 0.0
        self._tries = Tries(settings, observation_shape, actions) if settings.novelty or settings.balance else None
        self._cells = column(np.int64, 2)
        self._rewarded = 0

    def observe(self, episode: Episode) -> None:
        steps, capacity = len(episode.actions), self._settings.capacity
        serials = self._serials.get(episode.number, np.zeros(0, np.int64))
        if (recent := self._settings.recent_episodes) and not len(serials):
            old = self._serials.get(episode.number - recent, serials)
            self._withdraw(old[old >= self._written - capacity] % capacity)
        if (added := steps - len(serials)) > 0:
            serials = np.concatenate([serials, np.arange(self._written, self._written + added)])
            self._serials[episode.number] = serials
            self._written += added
        first = max(self._first_change(episode), int(serials.searchsorted(self._written - capacity)))
        slots = serials[first:] % capacity
        self._withdraw(slots)
        if first < steps:
            slots = slots[: steps - first]
            rows, usable = self._transitions(episode, first)
            for column, values in zip(self._rows, rows, strict=True):
                column[slots] = values
            self._usable[slots] = usable
            self._count(slots, 1)
            returns = rows.rewards[usable]
            if episode.finished:
                whole = np.where(usable, episode.rewards[first:], 0) @ self._settings.discount ** np.arange(len(usable))
                returns = np.append(returns, whole)
            self._largest_return = max(self._largest_return, float(np.abs(returns).max(initial=0)))

    @property
    def largest_value(self) -> float:
        """A bound on what the sampled rewards can add up to."""
        return (self._settings.novelty + self._largest_return * self._reward_scale) / (1 - self._settings.discount)

    @property
    def _reward_scale(self) -> float:
        unit = self._largest_return if self._settings.normalise_rewards else 1
        return self._settings.reward_scale / (unit or 1)

    def _withdraw(self, slots: NDArray[np.int64]) -> None:
        self._count(slots, -1)
        self._usable[slots] = False

    def _count(self, slots: NDArray[np.int64], change: int) -> None:
        slots = slots[self._usable[slots]]
        self.usable += change * len(slots)
        self.usable_real += change * int((~self._rows.imagined[slots]).sum())
        if self._tries:
            if change > 0:
                self._cells[slots, 0] = self._tries.cells(self._rows.observations[slots])
                self._cells[slots, 1] = self._tries.cells(self._rows.next_observations[slots])
            self._tries.add(self._cells[slots, 0], self._rows.actions[slots], change)
            self._rewarded += change * int((self._rows.rewards[slots] > 0).sum())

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
            imagined=np.full(steps, episode.imagined),
            rewards=rewards[:, 0] + (rewards[:, 1:] * weights[:, :-1]).sum(axis=1),
            discounts=weights[:, -1],
            next_observations=observations[ends],
            next_masks=masks[ends],
            bonuses=0,  # They change with every try, so `sample` fills them in.
        ), usable

    def sample(self, rng: np.random.Generator) -> Batch:
        """With replacement, so that a batch always has the same shape."""
        settings = self._settings
        slots = self._draw(rng, settings.batch * (CANDIDATES if settings.balance else 1))
        if self._tries and settings.balance:
            # The weights depend on state and action alone, so they do not bias what is expected to follow.
            weights = (
                self._tries.rarity(self._cells[slots, 0], self._rows.actions[slots]) ** settings.balance
            ).cumsum()
            slots = slots[weights.searchsorted((np.arange(settings.batch) + 0.5) * (weights[-1] / settings.batch))]
        rows = Batch(*(column.take(slots, axis=0) for column in self._rows))
        rows.rewards[:] *= self._reward_scale
        if self._tries:
            weight = settings.novelty * settings.novelty_fade ** (self._rewarded / settings.return_steps)
            rows.bonuses[:] = weight * self._tries.novelty(self._cells.take(slots, axis=0))
        return rows

    def _draw(self, rng: np.random.Generator, count: int) -> NDArray[np.int64]:
        """Uniformly among the usable rows."""
        size = min(self._written, self._settings.capacity)
        slots = np.zeros(0, np.int64)
        while len(slots) < count:
            drawn = rng.integers(size, size=count * size // self.usable)
            slots = np.concatenate([slots, drawn[self._usable[drawn]]])
        return slots[:count]

    def save(self) -> Arrays:
        columns = {**self._rows._asdict(), "usable": self._usable}
        return {
            **{name: column[: self._written].copy() for name, column in columns.items()},
            "episodes": np.array([(number, len(s)) for number, s in self._serials.items()], np.int64).reshape(-1, 2),
            "serials": np.concatenate([np.zeros(0, np.int64), *self._serials.values()]),
            "largest_return": np.array([self._largest_return]),
        }

    def load(self, state: dict[str, NDArray[Any]]) -> None:
        self._withdraw(np.flatnonzero(self._usable))
        for name, column in {**self._rows._asdict(), "usable": self._usable}.items():
            column[: len(state[name])] = state[name]
        numbers, lengths = state["episodes"].T
        self._serials = dict(zip(numbers.tolist(), np.split(state["serials"], lengths.cumsum())[:-1], strict=True))
        self._written = len(state["serials"])
        self._latest = _NOTHING
        self._count(np.flatnonzero(self._usable), 1)
        self._largest_return = float(state["largest_return"][0])
