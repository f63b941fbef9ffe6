"""`chair-trainer demo`: a simulated chair and the trainer, as separate processes over the real link."""

from pathlib import Path
from typing import Any

import click

from trainer_host.commands.options import request_options, site_options

STEPS = 2400


@click.command("demo")
@click.option(
    "--steps", type=click.IntRange(1), help=f"The run's total.  [default: {STEPS}, or for as long as you teach]"
)
@click.option(
    "--world", default="office-a", metavar="FILE", show_default=True, help="A world file, or a built-in world's name."
)
@click.option("--sensing", type=click.Choice(["camera", "geometry"]), default="camera", show_default=True)
@click.option(
    "--speed", type=click.FloatRange(0.1, 1e6), default=10, show_default=True, help="At most this many times real time."
)
@click.option(
    "--run",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Default: a new folder in runs/.",
)
@click.option("--teach", is_flag=True, help="Start with the simulated operator off, and teach the chair yourself.")
@site_options
@click.option("--no-browser", is_flag=True, help="Only print the dashboard's links.")
@request_options
def command(**options: Any) -> None:
    """Watch a simulated chair learn a route through its camera, or teach it yourself on the dashboard."""
    from trainer_host.demo import run_demo  # Only now, which keeps `--help` quick.

    run_demo(usual_steps=STEPS, **options)
