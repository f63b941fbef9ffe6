"""`chair-trainer retrain`: learn again from a stored run, with no chair."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from trainer_host.commands.options import config_option

if TYPE_CHECKING:  # The rest loads only once the command runs, which keeps `--help` quick.
    from trainer_host.config import TrainerConfig


@click.command("retrain")
@click.argument("source", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("folder", metavar="NEW_DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--route", metavar="NAME", help="One of DIR's named routes. It becomes NEW_DIR's default route.")
@config_option
def command(source: Path, folder: Path, route: str | None, config: TrainerConfig) -> None:
    """Copy the steps stored in DIR to NEW_DIR, and learn from them afresh with the settings in --config.

    DIR is left as it is. To try the new actor on the chair, serve NEW_DIR with the same --config.
    """
    from trainer_host.training.retraining import retrain

    retrain(source, folder, route, config)
