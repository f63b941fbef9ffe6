"""`chair-trainer report`: the results of stored runs."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pi_app.errors import UserError

if TYPE_CHECKING:
    from trainer_host.store.run import RunStore

folders_argument = click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
route_option = click.option("--route", metavar="NAME", help="Only this route.")
out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where to write.  [default: the run's folder, or runs/pooled for several]",
)


def output_folder(folders: Sequence[Path], out: Path | None) -> Path:
    out = out or (folders[0] if len(folders) == 1 else Path("runs/pooled"))
    out.mkdir(parents=True, exist_ok=True)
    return out


@click.command("report")
@folders_argument
@route_option
@out_option
@click.option("--human", type=float, metavar="RETURN", help="A person's level.  [default: the demonstrations' mean]")
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each stored episode, and no files.")
def command(folders: tuple[Path, ...], route: str | None, out: Path | None, human: float | None, as_json: bool) -> None:
    """List each run's episodes, and write one HTML page. Runs of the same route are pooled into one figure."""
    from trainer_host.store.workspace import read_routes

    if human is not None and not math.isfinite(human):
        raise UserError(f"--human is {human}. Give a finite number.")
    with ExitStack() as stack:
        runs = [(folder, stack.enter_context(read_routes(folder, route))) for folder in folders]
        for _, stores in runs:
            for store in stores.values():
                _list_episodes(store, as_json)
        if as_json:
            return
        from trainer_host.report_page import write_report  # matplotlib is slow to load.

        for path in write_report(runs, output_folder(folders, out), human):
            click.echo(f"Wrote {path}")


def _list_episodes(store: RunStore, as_json: bool) -> None:
    from trainer_host.terminal import HEADING, episode_lines

    results = store.results()
    for gap in store.gaps():
        click.echo(f"{store.folder}: gap: {gap}.", err=True)
    if as_json:
        click.echo("".join(f"{json.dumps(result.as_json())}\n" for result in results), nl=False)
        return
    click.echo(f"{store.folder}\n{HEADING}" if results else f"{store.folder} has no finished episode yet.")
    for line in episode_lines(results):
        click.echo(line)
