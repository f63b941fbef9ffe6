"""`chair-trainer report`: the results of stored runs."""

import json
from contextlib import ExitStack, closing
from pathlib import Path

import click

from trainer_host.store.run import RunStore
from trainer_host.terminal import HEADING, episode_line


@click.command("report")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each stored episode, and no pictures.")
def command(folders: tuple[Path, ...], as_json: bool) -> None:
    """List each run's episodes, and draw its pictures into its folder."""
    with ExitStack() as stack:
        for store in [stack.enter_context(closing(RunStore.for_reading(folder))) for folder in folders]:
            results = store.results()
            for gap in store.gaps():
                click.echo(
                    f"{store.folder}: gap: records {gap.first} to {gap.until - 1} of boot {gap.boot!r} are lost.",
                    err=True,
                )
            if as_json:
                click.echo("".join(f"{json.dumps(result.as_json())}\n" for result in results), nl=False)
                continue
            from trainer_host.figures import draw_run  # matplotlib is slow to load.

            click.echo(f"{store.folder}\n{HEADING}" if results else f"{store.folder} has no finished episode yet.")
            for end in range(1, len(results) + 1):
                click.echo(episode_line(results[:end]))
            for path in draw_run(store):
                click.echo(f"Wrote {path}")
