"""`chair-trainer serve`: the trainer for a real chair."""

from functools import partial
from pathlib import Path

import click

from trainer_host.config import TrainerConfig, config_option
from trainer_host.server.running import open_hub, run_until_first_ends
from trainer_host.terminal import show_progress


@click.command("serve")
@click.argument("folder", metavar="[DIR]", default="runs/chair", type=click.Path(file_okay=False, path_type=Path))
@config_option
def command(folder: Path, config: TrainerConfig) -> None:
    """Learn from a paired chair, and keep everything in DIR (by default runs/chair). The same command resumes."""
    with open_hub(folder, config) as hub:
        click.echo(f"Keeping the run in {folder}. Stop with Ctrl-C.")
        run_until_first_ends(hub.run, partial(show_progress, hub))
