"""The benchmark's verdict on a run: when it learned, and whether that held."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from pi_app.records import PRESS_REWARD
from trainer_host.store.story import Result
from trainer_host.training.ranking import WINDOW, driven_alone

LEARNED_SHARE = 0.9
HOLDS_SHARE = 0.8
HOLD_STEPS = 3000


class Verdict(NamedTuple):
    learned_at: int | None  # steps
    holds: bool | None  # None until the run has gone HOLD_STEPS further


def true_return(result: Result) -> float:
    """As a faultless operator would have given it, so that wrong presses neither help nor hinder the score."""
    if result.zones is None or result.earned is not None:
        return result.total
    return PRESS_REWARD * result.zones + result.backup


def minutes_spent(results: Sequence[Result]) -> tuple[float, float]:
    """Of driving, and with the trips back, each taken to last as long as the last five episodes did on average."""
    driving_s, trip_s = sum(result.driven_s for result in results), fmean(r.driven_s for r in results[-WINDOW:])
    return driving_s / 60, (driving_s + trip_s * (len(results) - 1)) / 60


def judge(results: Sequence[Result], zones: int = 5, steps: int | None = None) -> Verdict:
    """`steps` is how far the run went, if that is past its last finished episode."""
    own, best = [result for result in driven_alone(results) if result.earned is None], PRESS_REWARD * zones
    for end in range(WINDOW, len(own) + 1):
        if fmean(map(true_return, own[end - WINDOW : end])) >= LEARNED_SHARE * best:
            learned_at = own[end - 1].steps
            after = [true_return(result) for result in own[end:] if result.steps <= learned_at + HOLD_STEPS]
            is_known = after and (steps or own[-1].steps) >= learned_at + HOLD_STEPS
            return Verdict(learned_at, fmean(after) >= HOLDS_SHARE * best if is_known else None)
    return Verdict(None, None)
