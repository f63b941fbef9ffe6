"""A simulated run, told in the terminal as it goes."""

import json
import shlex
from contextlib import closing
from pathlib import Path

import click

from trainer_host.sim.coverage import pace
from trainer_host.sim.lockstep import SimRun, run_sim
from trainer_host.sim.score import judge
from trainer_host.sim.world import load_world
from trainer_host.store.run import RunStore
from trainer_host.store.story import Result
from trainer_host.terminal import HEADING, episode_lines


def tell_run(run: SimRun, folder: Path | None, as_json: bool) -> None:
    results: list[Result] = []
    for result in run_sim(run, folder):
        if not as_json and not results:
            results = _earlier(folder, result)
            click.echo(HEADING)
        results.append(result)
        click.echo(json.dumps(result.as_json()) if as_json else episode_lines(results)[-1])
    if not as_json:
        click.echo(_verdict(_earlier(folder, None) or results, run))
        if folder:
            click.echo(f"For its pictures, run: chair-trainer report {shlex.quote(str(folder))}")


def _verdict(results: list[Result], run: SimRun) -> str:

    if results and results[-1].earned is not None:
        speed_m_s, per_min = pace(results)
        return f"Lately it drove at {speed_m_s:.2f} m/s, and the backup policy stepped in {per_min:.1f} times a minute."
    verdict = judge(results, len(load_world(run.world).zones), run.steps)
    held = {True: ", and it held", False: ", but it did not hold", None: ""}[verdict.holds]
    return (
        f"Learned at step {verdict.learned_at}{held}." if verdict.learned_at else f"Not learned in {run.steps} steps."
    )


def _earlier(folder: Path | None, than: Result | None) -> list[Result]:

    if folder is None:
        return []
    with closing(RunStore.for_reading(folder)) as store:
        return [result for result in store.results() if than is None or result.episode < than.episode]
