"""How well a route goes, as the dashboard and the report both give it."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from pi_app.records import EpisodeKind
from trainer_host.store.story import Result
from trainer_host.training.ranking import WINDOW

RECENT = 10


class Success(NamedTuple):
    reached: int
    episodes: int


def success(results: Sequence[Result], kind: EpisodeKind) -> Success:
    """Of the last ten episodes of one kind, how many ended with the press for the goal, or arrived by themselves."""
    recent = [result for result in results if result.kind == kind][-RECENT:]
    return Success(sum(result.ending in ("goal", "arrived") for result in recent), len(recent))


def running_means(results: Sequence[Result]) -> list[float | None]:
    """At each episode, the mean return of the last five. None where a person drove, or nobody gave rewards."""
    recent: deque[float] = deque(maxlen=WINDOW)
    means: list[float | None] = []
    for result in results:
        if is_scored := result.kind in ("training", "evaluation"):
            recent.append(result.total)
        means.append(round(sum(recent) / len(recent), 3) if is_scored else None)
    return means
