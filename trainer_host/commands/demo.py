"""`chair-trainer demo`: a simulated chair and the trainer, as separate processes over the real link."""

import asyncio
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import click
import msgspec

from pi_app.control.controller import Limits
from pi_app.errors import UserError
from pi_app.link.pairing import PAIRING_FILE, write_pairing
from pi_app.records import DEFAULT_ROUTE, Setup
from trainer_host.config import LinkConfig, TrainerConfig, config_option
from trainer_host.presets import find_preset
from trainer_host.server.hub import Hub
from trainer_host.server.keys import Keyring
from trainer_host.server.running import open_hub, run_until_first_ends
from trainer_host.sim.demo_chair import DemoChair
from trainer_host.sim.rig import Rig, Sensing
from trainer_host.sim.world import load_world
from trainer_host.terminal import show_progress

LOOPBACK = "127.0.0.1"


@click.command("demo")
@click.option("--steps", type=click.IntRange(1), default=2400, show_default=True, help="The run's total.")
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
@config_option
def command(steps: int, world: str, sensing: Sensing, speed: float, folder: Path | None, config: TrainerConfig) -> None:
    """Watch a simulated chair learn a route through its camera."""
    Rig(load_world(world), "geometry", config.seed, Setup())  # Refuse a bad world here, in one line.
    folder = folder or next(path for n in count(1) if not (path := Path(f"runs/demo-{n}")).exists())
    with tempfile.TemporaryDirectory() as scratch:
        link = LinkConfig(LOOPBACK, 0, scratch)
        with open_hub(folder, msgspec.structs.replace(config, link=link)) as hub:
            write_pairing(
                Path(scratch, PAIRING_FILE), Keyring(link.keys_dir).pair("simulated chair", [LOOPBACK], hub.gate.port)
            )
            store, plan = hub.workspace.routes[DEFAULT_ROUTE]
            left, limits = max(0, steps - store.step_count()), Limits(find_preset(config.preset).rule)
            chair = DemoChair(
                scratch, world, sensing, config.seed, left, store.episode_count(), speed, plan.task, limits
            )
            click.echo(f"A simulated chair is learning {world}, at up to {speed:g} times real time. Stop with Ctrl-C.")
            run_until_first_ends(hub.run, partial(show_progress, hub), partial(_run_chair, chair, hub, steps))

            from trainer_host.figures import draw_run  # matplotlib is slow to load.

            for path in [*filter(Path.exists, [store.actor_path]), *draw_run(store)]:
                click.echo(f"Wrote {path}")


async def _run_chair(chair: DemoChair, hub: Hub, steps: int) -> None:
    """Until every step is stored and learned from."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "trainer_host.sim.demo_chair", msgspec.json.encode(chair).decode()),
        stdin=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        while sum(view.steps for view in hub.routes.values()) < steps or hub.behind_steps:
            if process.returncode is not None:
                raise UserError("The simulated chair's process ended early. Its own message is above.")
            await asyncio.sleep(0.1)
    finally:
        await process.communicate(b"")
