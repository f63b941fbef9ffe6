"""Which of a run's actors is its best."""

from collections.abc import Sequence
from statistics import fmean

from trainer_host.store.run import RunStore
from trainer_host.store.story import Result

WINDOW = 5


def driven_alone(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.kind != "demonstration"]


def best_episode(store: RunStore) -> int | None:
    """The last of the five episodes in a row with the highest mean return, among those whose actor is kept."""
    results, newest = [], -1
    for result in driven_alone(store.results()):
        # A deployed or rolled-back actor's returns say nothing of the learner's.
        if result.kind != "deployed" and (result.actor is None or result.actor >= newest + (result.kind == "training")):
            results.append(result)
        newest = max(newest, result.actor or -1)
    windows = [results[max(0, end - WINDOW) : end] for end in range(1, len(results) + 1)]
    ranked = sorted(((len(w), fmean(result.total for result in w), w[-1].episode) for w in windows), reverse=True)
    return next((number for _, _, number in ranked if store.episode_actor_path(number).exists()), None)
