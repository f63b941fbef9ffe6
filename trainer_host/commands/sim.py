"""`chair-trainer sim`: teach a simulated chair in lock step."""

import json
import logging
import shlex
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import msgspec

from pi_app.files import validate
from trainer_host.config import TrainerConfig, config_option
from trainer_host.sim.lockstep import SimRun, run_sim
from trainer_host.sim.score import judge
from trainer_host.sim.world import load_world
from trainer_host.store.run import RunStore
from trainer_host.store.story import Result
from trainer_host.terminal import HEADING, episode_lines


@click.command("sim")
@click.option(
    "--world", default="office-a", metavar="FILE", show_default=True, help="A world file, or a built-in world's name."
)
@click.option("--seed", type=click.IntRange(0, 1 << 53), help="One seed gives one result.  [default: 0]")
@click.option("--steps", type=click.IntRange(1, 10_000_000), default=3000, show_default=True, help="The run's total.")
@click.option("--sensing", type=click.Choice(["camera", "geometry"]), default="camera", show_default=True)
@click.option("--preset", metavar="NAME", help="fast or thesis.  [default: fast]")
@click.option("--learner", metavar="NAME", help="[default: bdpi]")
@click.option("--demos", type=click.IntRange(0), default=0, help="An expert drives this many episodes first.")
@click.option("--missed-presses", type=click.FloatRange(0, 1), default=0.0, help="The share that the operator misses.")
@click.option(
    "--wrong-presses", type=click.FloatRange(0, 1), default=0.0, help="The share that the operator gets wrong."
)
@click.option(
    "--run",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the run here, or resume it.",
)
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each finished episode.")
@config_option
def command(folder: Path | None, as_json: bool, config: TrainerConfig, **options: Any) -> None:
    """Teach a simulated chair, with the chair and the trainer taking turns as fast as they go."""
    logging.basicConfig(format="%(message)s")
    given = {name: value for name, value in options.items() if value is not None}
    run = validate(msgspec.structs.asdict(config.request) | given, SimRun, "the options")
    results: list[Result] = []
    for result in run_sim(run, folder):
        if not as_json and not results:
            results = _earlier(folder, result)
            click.echo(HEADING)
        results.append(result)
        click.echo(json.dumps(result.as_json()) if as_json else episode_lines(results)[-1])
    if not as_json:
        verdict = judge(_earlier(folder, None) or results, len(load_world(run.world).zones), run.steps)
        held = {True: ", and it held", False: ", but it did not hold", None: ""}[verdict.holds]
        click.echo(
            f"Learned at step {verdict.learned_at}{held}."
            if verdict.learned_at
            else f"Not learned in {run.steps} steps."
        )
        if folder:
            click.echo(f"For its pictures, run: chair-trainer report {shlex.quote(str(folder))}")


def _earlier(folder: Path | None, than: Result | None) -> list[Result]:
    if folder is None:
        return []
    with closing(RunStore.for_reading(folder)) as store:
        return [result for result in store.results() if than is None or result.episode < than.episode]
