"""`chair-trainer sim`: teach a simulated chair in lock step."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from pi_app.errors import UserError
from pi_app.files import validate
from trainer_host.commands.options import request_options

if TYPE_CHECKING:  # The rest loads only once the command runs, which keeps `--help` quick.
    from trainer_host.config import TrainerConfig


@click.command("sim")
@click.option(
    "--world", default="office-a", metavar="FILE", show_default=True, help="A world file, or a built-in world's name."
)
@click.option("--seed", type=click.IntRange(0, 1 << 53), help="One seed gives one result.  [default: 0]")
@click.option("--steps", type=click.IntRange(1, 10_000_000), default=3000, show_default=True, help="The run's total.")
@click.option("--sensing", type=click.Choice(["camera", "geometry"]), default="camera", show_default=True)
@click.option("--preset", metavar="NAME", help="fast or thesis.  [default: fast]")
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
@click.option(
    "--deploy", "legs", metavar="NAME=DIR", multiple=True, help="For an errand: a route, and the run that learned it."
)
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each finished episode.")
@request_options
def command(folder: Path | None, legs: tuple[str, ...], as_json: bool, config: TrainerConfig, **options: Any) -> None:
    """Teach a simulated chair, with the chair and the trainer taking turns as fast as they go."""
    from trainer_host.sim.lockstep import SimRun
    from trainer_host.sim.telling import tell_run

    logging.basicConfig(format="%(message)s")
    given = {name: value for name, value in options.items() if value is not None}
    if wrong := [leg for leg in legs if "=" not in leg]:
        raise UserError(f"`--deploy {wrong[0]}` is not NAME=DIR. Write it like kitchen=runs/kitchen.")
    given["deploy"] = dict(leg.split("=", 1) for leg in legs)
    run = validate(msgspec.structs.asdict(config.request) | given, SimRun, "the options")
    tell_run(run, folder, as_json)
