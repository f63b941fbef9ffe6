"""A study's learning curves."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from trainer_host.study.execute import Result
from trainer_host.study.plan import Outcome
from trainer_host.study.summary import returns_by_draw

POINTS = 200
RESAMPLES = 1000


def draw_curves(groups: dict[str, list[Result]], mean_of: int, title: str) -> bytes:
    """A PNG: the return by steps and by episodes, and the share of runs that have learned."""
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    figure.suptitle(title, parse_math=False)
    by_steps, by_episodes, share = figure.subplots(1, 3)
    last_step = max((r.outcome.steps[-1] for group in groups.values() for r in group if r.outcome.steps), default=1)
    handles = []
    for index, results in enumerate(groups.values()):
        style = {"color": f"C{index % 10}", "linestyle": ("-", "--", ":")[index // 10 % 3]}
        if outcomes := [result.outcome for result in results if result.outcome.returns]:
            means = [_running_mean(outcome, mean_of) for outcome in outcomes]
            _band(by_steps, [np.array(outcome.steps) for outcome in outcomes], means, style)
            _band(by_episodes, [np.arange(len(mean)) + 1 for mean in means], means, style)
        learned = sorted(filter(None, (result.outcome.learned_steps for result in results)))
        percent = 100 * np.array([*range(len(learned) + 1), len(learned)]) / len(results)
        handles += share.step([0, *learned, last_step], percent, where="post", **style)
    by_steps.set(xlabel="steps", ylabel=f"return, mean of {mean_of} (95% band)")
    by_episodes.set(xlabel="episodes")
    share.set(xlabel="steps", ylabel="runs that have learned (%)", ylim=(-3, 103))
    if not any(result.outcome.learned_steps for results in groups.values() for result in results):
        share.text(0.5, 0.5, "none reached a target", ha="center", transform=share.transAxes)
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.locator_params("x", nbins=6)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _finished(figure, handles, groups)


def draw_ranking(groups: dict[str, list[Result]], title: str) -> bytes:
    """A PNG like the thesis's Figure 3.4: each random setting's mean return, from the best to the worst."""
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    figure.suptitle(title, parse_math=False)
    axes, handles = figure.subplots(), []
    for results in groups.values():
        returns = sorted(returns_by_draw(results).values(), reverse=True)
        handles += axes.plot(np.linspace(0, 100, len(returns)), returns, ".-")
    axes.set(xlabel="settings, from the best to the worst (%)", ylabel="mean return")
    axes.grid(alpha=0.3)
    return _finished(figure, handles, groups)


def _finished(figure: Figure, handles: list[Line2D], groups: dict[str, list[Result]]) -> bytes:
    labels = [f"{name} ({len(results)} runs)" for name, results in groups.items()]
    for text in figure.legend(handles, labels, loc="outside right center", frameon=False).get_texts():
        text.set_parse_math(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()


def _running_mean(outcome: Outcome, mean_of: int) -> NDArray[np.float64]:
    count = len(outcome.returns)
    sums = np.convolve(outcome.returns, np.ones(mean_of))[:count]
    return np.asarray(sums / np.minimum(np.arange(count) + 1, mean_of), np.float64)


def _band(axes: Axes, xs: list[NDArray[np.int_]], ys: list[NDArray[np.float64]], style: dict[str, str]) -> None:
    """The mean over runs, with its bootstrap interval. A run that has ended keeps its last value."""
    grid = np.linspace(min(x[0] for x in xs), max(x[-1] for x in xs), POINTS)
    curves = np.array([np.interp(grid, x, y) for x, y in zip(xs, ys, strict=True)])
    draws = np.random.default_rng(0).multinomial(len(curves), np.full(len(curves), 1 / len(curves)), RESAMPLES)
    low, high = np.percentile(draws @ curves / len(curves), [2.5, 97.5], axis=0)
    axes.plot(grid, curves.mean(axis=0), color=style["color"], linestyle=style["linestyle"])
    axes.fill_between(grid, low, high, color=style["color"], alpha=0.2, linewidth=0)
