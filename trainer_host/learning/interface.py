"""What every learner is given and gives back. A learner has no clock, thread, socket or environment."""

from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

Float32s = NDArray[np.float32]
Arrays = dict[str, NDArray[np.generic]]


@dataclass(frozen=True, slots=True)
class Episode:
    """The T steps of an episode so far. Rows t and t + 1 of the longer arrays are the two ends of step t."""

    number: int  # from 0, in the order that the run met them; negative if it is imagined
    observations: Float32s  # T + 1
    advice: Float32s  # T + 1 by actions
    masks: NDArray[np.bool_]  # T + 1 by actions: which are allowed
    actions: NDArray[np.int32]  # T, as proposed
    rewards: Float32s  # T
    discounts: Float32s  # T: 0 where the task truly ended, and 1 elsewhere, time limits and stops included
    usable: NDArray[np.bool_]  # T: the others are never learned from, and no return spans them
    finished: bool = False
    actor_version: int | None = None  # the one actor that drove all of it, if one did and it was not cut short
    imagined: bool = False  # Its steps were never taken: they can raise a value, and never lower one.


class Actor(Protocol):
    """A snapshot of a policy, before advice and mask are mixed in."""

    @property
    def version(self) -> int:
        """Grows whenever the policy changes, through resumes too."""
        ...

    @property
    def takes_over(self) -> Literal["step", "episode"]: ...

    def probabilities(self, observations: Float32s) -> Float32s:
        """Batch by observation in, batch by actions out."""
        ...

    def to_onnx(self, metadata: dict[str, str]) -> bytes:
        """The same function, from the input `observation` to the output `probabilities` (IR 8, opset 17)."""
        ...


def scenario_of(actor: Actor | None) -> int | None:
    """Actors that name the same scenario ask a simulator for common random numbers."""
    return getattr(actor, "scenario", None)


class Learner(Protocol):
    def observe(self, episode: Episode) -> None:
        """Take an episode in, and again whenever it grows or is amended."""
        ...

    def update(self, count: int) -> None:
        """The result depends on the total count between two observations, never on how it is split."""
        ...

    def actor(self) -> Actor | None:
        """None until there is something to drive with. Never one with weights that have diverged."""
        ...

    def save(self) -> Arrays:
        """All of its state, replay buffer and random generator included."""
        ...

    def load(self, state: Arrays) -> None: ...


@runtime_checkable
class Search(Protocol):
    """A learner whose `actor` is only the next to be tried."""

    def best(self) -> Actor | None:
        """The one to keep, export and deploy."""
        ...

    def start_from(self, actor: bytes) -> None:
        """Before it has observed anything: begin by acting as this ONNX actor does."""
        ...
