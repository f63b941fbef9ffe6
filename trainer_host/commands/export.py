"""`chair-trainer export`: stored runs as CSV."""

from contextlib import ExitStack
from pathlib import Path

import click

from trainer_host.commands.report import folders_argument, out_option, output_folder, route_option


@click.command("export")
@folders_argument
@route_option
@out_option
def command(folders: tuple[Path, ...], route: str | None, out: Path | None) -> None:
    """Write episodes.csv and steps.csv. Discarded and interrupted episodes are left out, as in `report`."""
    from trainer_host.store.workspace import read_routes
    from trainer_host.tables import write_tables

    with ExitStack() as stack:
        runs = [
            (str(folder), name, store)
            for folder in folders
            for name, store in stack.enter_context(read_routes(folder, route)).items()
        ]
        for path in write_tables(runs, output_folder(folders, out)):
            click.echo(f"Wrote {path}")
