"""A run's pictures: its learning curve and, from the simulator, the routes driven or the floor covered."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from pi_app.records import Witness
from trainer_host.sim.coverage import covered_m2, passes
from trainer_host.sim.world import World
from trainer_host.store.run import RunStore
from trainer_host.store.story import Result
from trainer_host.training.ranking import WINDOW
from trainer_host.training.success import running_means

BLUE, ORANGE = "#1f5fbf", "#d9730d"
MOST_PASSES = 30


def curve_figure(results: Sequence[Result]) -> Figure:
    figure = Figure((7.5, 5.2), layout="constrained")
    axes, lengths = figure.subplots(2, sharex=True, height_ratios=[2.4, 1])
    minutes = np.cumsum([result.driven_s for result in results]) / 60
    returns = np.array([result.total for result in results])
    shown = np.array([result.kind == "demonstration" for result in results], bool)
    means = np.array(running_means(results), float)
    own = ~np.isnan(means)
    axes.plot(minutes[own], returns[own], "o", color=BLUE, alpha=0.35, markersize=5, label="episode")
    axes.plot(minutes[own], means[own], color=BLUE, linewidth=2, label=f"mean of the last {WINDOW}")
    if shown.any():
        axes.plot(minutes[shown], returns[shown], "D", color=ORANGE, label="demonstration")
    axes.set(ylabel="return", title="Learning curve")
    axes.legend(loc="best")
    lengths.scatter(minutes, [result.length for result in results], 20, np.where(shown, ORANGE, BLUE))
    lengths.margins(y=0.3)
    lengths.set(xlabel="minutes driven", ylabel="steps an episode")
    _finish(axes)
    _finish(lengths)
    return figure


def pooled_figure(runs: Sequence[Sequence[Result]], human: float | None) -> Figure | None:
    """The thesis's Figure 5.15. The mean and its band cover the steps that every run has."""
    scored = [
        [(result.steps, mean) for result, mean in zip(run, running_means(run), strict=True) if mean is not None]
        for run in runs
    ]
    curves = [np.array(points).T for points in scored if points]
    if not curves:
        return None
    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for index, (steps, means) in enumerate(curves):
        label = None if index else "one run"
        axes.plot(
            steps, means, ".-", color=BLUE, alpha=0.3 if curves[1:] else 1, linewidth=1, markersize=3, label=label
        )
    first, last = max(steps[0] for steps, _ in curves), min(steps[-1] for steps, _ in curves)
    if curves[1:] and first < last:
        grid = np.linspace(first, last, 200)
        values = np.array([np.interp(grid, *curve) for curve in curves])
        mean, error = values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(curves))
        axes.plot(grid, mean, color=BLUE, linewidth=2.2, label=f"mean of {len(curves)} runs")
        axes.fill_between(grid, mean - error, mean + error, color=BLUE, alpha=0.2, lw=0, label="± 1 standard error")
    results = [result for run in runs for result in run]
    if human is not None:
        axes.axhline(human, color=ORANGE, linestyle="--", label="human level")
    elif shown := [result for result in results if result.kind == "demonstration"]:
        who = "human level" if all(result.zones is None for result in shown) else "demonstrations"  # maybe a script's
        level = float(np.mean([result.total for result in shown]))
        axes.axhline(level, color=ORANGE, linestyle="--", label=f"{who} (mean of {len(shown)})")
    if driven_s := sum(result.driven_s for result in results):
        minutes_per_step = driven_s / 60 / sum(result.length for result in results)
        scale = (
            lambda steps: np.multiply(steps, minutes_per_step),
            lambda minutes: np.divide(minutes, minutes_per_step),
        )
        axes.secondary_xaxis("top", functions=scale).set_xlabel("minutes driven")
    axes.set(xlabel="time-steps", ylabel=f"return per episode, mean of {WINDOW}")
    axes.legend(loc="best")
    _finish(axes)
    return figure


def _finish(axes: Axes) -> None:
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=min(0, axes.get_ylim()[0]))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def routes_figure(witnesses: Sequence[tuple[int, Witness]]) -> Figure | None:
    """None unless the run was simulated: a real chair does not know where it is."""
    if (world := _world_of(witnesses)) is None:
        return None
    width_m, depth_m = world.size
    figure = Figure((10, min(9, 1.3 + 8.5 * depth_m / width_m)), layout="constrained")
    axes = figure.subplots()
    for number, (x0, y0, x1, y1) in enumerate(world.zones, 1):
        shade = 1 - 0.25 * number / len(world.zones)
        axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, facecolor=(shade, 0.97, shade), edgecolor="white"))
    _draw_obstacles(axes, world)
    colours = ScalarMappable(Normalize(1, max(2, witnesses[-1][0])), "plasma_r")
    for number, witness in witnesses:
        if witness.path_m:
            x, y = np.array(witness.path_m).T
            axes.plot(
                x, y, "-o", markevery=[-1], markersize=4, linewidth=1.1, color=colours.to_rgba(np.array([number]))[0]
            )
    title = "Routes driven. A greener zone is nearer the goal, and a dot ends each episode."
    axes.set(xlim=(0, width_m), ylim=(0, depth_m), aspect="equal", xlabel="metres", title=title)
    figure.colorbar(colours, ax=axes, label="episode", shrink=0.7, ticks=MaxNLocator(integer=True))
    return figure


def draw_coverage(
    axes: Axes, world: World, paths: Sequence[Sequence[tuple[float, float]]], name: str
) -> ScalarMappable:
    counts, (width_m, depth_m) = passes(world, paths), world.size
    shown = np.ma.masked_equal(counts, 0)
    image = axes.imshow(shown, "viridis_r", LogNorm(1, MOST_PASSES), origin="lower", extent=(0, width_m, 0, depth_m))
    _draw_obstacles(axes, world)
    axes.set_title(f"{name}: {covered_m2(world, paths):.0f} m²")
    return image


def coverage_figure(witnesses: Sequence[tuple[int, Witness]]) -> Figure | None:
    if (world := _world_of(witnesses)) is None:
        return None
    figure = Figure((10, min(9, 1.3 + 8.5 * world.size[1] / world.size[0])), layout="constrained")
    axes = figure.subplots()
    image = draw_coverage(axes, world, [witness.path_m for _, witness in witnesses], "Floor driven over")
    axes.set_xlabel("metres")
    figure.colorbar(
        image, ax=axes, label="episodes that passed", shrink=0.7, ticks=[1, 3, 10, MOST_PASSES], format="%d"
    )
    return figure


def _world_of(witnesses: Sequence[tuple[int, Witness]]) -> World | None:
    return next((msgspec.json.decode(w.world, type=World) for _, w in witnesses if w.world), None)


def _draw_obstacles(axes: Axes, world: World) -> None:
    for x0, y0, x1, y1 in world.obstacles:
        axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, facecolor="#4a4f57"))


def draw_run(store: RunStore) -> list[Path]:
    """Into the run's folder."""
    results, witnesses = store.results(), list(store.facts(Witness))
    roams = any(result.earned is not None for result in results)
    figures = {
        "curve.png": curve_figure(results) if results else None,
        "coverage.png" if roams else "routes.png": (coverage_figure if roams else routes_figure)(witnesses),
    }
    for name, figure in figures.items():
        if figure:
            figure.savefig(store.folder / name, dpi=120)
    return [store.folder / name for name, figure in figures.items() if figure]
