"""`chair-trainer serve`: the trainer for a real chair, and its dashboard."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pi_app.records import DEFAULT_ROUTE
from trainer_host.commands.options import request_options, site_options

if TYPE_CHECKING:  # The rest loads only once the command runs, which keeps `--help` quick.
    from trainer_host.config import TrainerConfig


@click.command("serve")
@click.argument("folder", metavar="[DIR]", default="runs/chair", type=click.Path(file_okay=False, path_type=Path))
@site_options
@click.option("--new-links", is_flag=True, help="Replace the dashboard's links, so that the old ones stop working.")
@request_options
def command(
    folder: Path, address: str | None, port: int | None, record: bool, new_links: bool, config: TrainerConfig
) -> None:
    """Learn from a paired chair, and keep everything in DIR (by default runs/chair). The same command resumes."""
    from trainer_host.dashboard.access import stored_keys
    from trainer_host.dashboard.app import Dashboard
    from trainer_host.dashboard.site import open_site, print_links
    from trainer_host.server.recorder import record_frames
    from trainer_host.server.running import open_hub, run_until_first_ends
    from trainer_host.store.folder import settle_scene
    from trainer_host.terminal import show_progress

    keys_dir = config.link.keys_dir
    with (
        open_hub(folder, config) as hub,
        open_site(config.dashboard.at(address, port), stored_keys(keys_dir, new_links), keys_dir) as site,
    ):
        settle_scene(hub.workspace.routes[DEFAULT_ROUTE].store, None)
        print_links(site)
        click.echo(f"Keeping the run in {folder}. Stop with Ctrl-C.")
        recorder = [partial(record_frames, hub)] if record else []
        run_until_first_ends(hub.run, Dashboard(hub, site).run, partial(show_progress, hub), *recorder)
