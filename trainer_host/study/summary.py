"""A study's results in figures. A run that never learned counts as slower than any that did."""

import math
import statistics
from collections.abc import Iterable

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from pi_app.records import Record
from trainer_host.study.execute import Result
from trainer_host.study.sampling import sensitivity


class Summary(Record):
    """One variant. A median or worst case is None when it falls on a run that did not learn."""

    variant: str
    runs: int
    learned: int
    crashed: int
    median_steps: float | None
    worst_steps: float | None
    median_episodes: float | None
    median_minutes: tuple[float | None, ...]  # on the chair: of driving, and with the trips back
    held: int
    judged: int  # runs that went on long enough to say whether they hold
    contacts: int
    final_return: float | None  # the median over runs of their last mean
    median_cpu_s: float
    cpu_ms_per_step: float | None
    mean_return: float | None  # the median over runs of the mean of all their episodes
    sensitivity: float | None  # with random settings


def by_variant(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.run.variant, []).append(result)
    return groups


def returns_by_draw(results: Iterable[Result]) -> dict[tuple[float, ...], float]:
    """For each random setting, the mean return of its runs. A total would favour whichever had more episodes."""
    means: dict[tuple[float, ...], list[float]] = {}
    for result in results:
        if result.run.point and result.outcome.returns and not result.error:
            means.setdefault(result.run.point, []).append(statistics.fmean(result.outcome.returns))
    return {point: statistics.fmean(each) for point, each in means.items()}


def summarise(variant: str, results: list[Result]) -> Summary:
    outcomes = [result.outcome for result in results]
    steps = [outcome.learned_steps or math.inf for outcome in outcomes]
    finals = [statistics.fmean(r.outcome.returns[-r.run.mean_of :]) for r in results if r.outcome.returns]
    means = [statistics.fmean(outcome.returns) for outcome in outcomes if outcome.returns]
    drawn = returns_by_draw(results)
    total_steps = sum(outcome.steps[-1] for outcome in outcomes if outcome.steps)
    return Summary(
        variant=variant,
        runs=len(results),
        learned=sum(map(math.isfinite, steps)),
        crashed=sum(result.error is not None for result in results),
        median_steps=_finite(statistics.median(steps)),
        worst_steps=_finite(max(steps)),
        median_episodes=_finite(statistics.median(outcome.learned_episode or math.inf for outcome in outcomes)),
        median_minutes=tuple(
            _finite(statistics.median(o.minutes[part] if o.minutes else math.inf for o in outcomes)) for part in (0, 1)
        ),
        held=sum(outcome.holds is True for outcome in outcomes),
        judged=sum(outcome.holds is not None for outcome in outcomes),
        contacts=sum(outcome.contacts or 0 for outcome in outcomes),
        final_return=statistics.median(finals) if finals else None,
        median_cpu_s=statistics.median(result.cpu_s for result in results),
        cpu_ms_per_step=1000 * sum(result.cpu_s for result in results) / total_steps if total_steps else None,
        mean_return=statistics.median(means) if means else None,
        sensitivity=sensitivity(np.array(list(drawn)), np.array(list(drawn.values()))),
    )


def table(summaries: list[Summary], on_chair: bool) -> Table:
    is_random = any(summary.sensitivity is not None for summary in summaries)
    rows = [
        {
            "variant": summary.variant,
            "learned": f"{summary.learned}/{summary.runs}" + f", {summary.crashed} crashed" * bool(summary.crashed),
            "median\nsteps": _shown(summary.median_steps, ",.0f"),
            "worst\nsteps": _shown(summary.worst_steps, ",.0f"),
            **(
                {
                    "minutes\n(with trips)": "{} ({})".format(*(_shown(m, ".1f") for m in summary.median_minutes)),
                    "held": f"{summary.held}/{summary.judged}",
                    "contacts": str(summary.contacts),
                }
                if on_chair
                else {"median\nepisodes": _shown(summary.median_episodes, ",g")}
            ),
            "final\nreturn": _shown(summary.final_return, ".4g"),
            "mean\nreturn": _shown(summary.mean_return, ".4g"),
            **({"sensitivity": _shown(summary.sensitivity, ".4g")} if is_random else {}),
            "CPU ms\na step": _shown(summary.cpu_ms_per_step, ".2f"),
        }
        for summary in summaries
    ]
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in rows[0]:
        shown.add_column(name, justify="left" if name == "variant" else "right", overflow="fold")
    for row in rows:
        shown.add_row(*map(Text, row.values()))
    return shown


def verdict(result: Result) -> str:
    outcome = result.outcome
    if result.error:
        return f"crashed: {result.error}"
    if not outcome.returns:
        return "finished no episode"
    end = f"final return {statistics.fmean(outcome.returns[-result.run.mean_of :]):.4g}, {result.cpu_s:.0f} s of CPU"
    if outcome.learned_steps is None:
        return f"not learned in {outcome.steps[-1]:,} steps ({len(outcome.steps)} episodes), {end}"
    holds = {True: ", holds", False: ", does not hold", None: ""}[outcome.holds]
    return f"learned at step {outcome.learned_steps:,} (episode {outcome.learned_episode}){holds}, {end}"


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _shown(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
