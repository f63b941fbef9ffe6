"""A simulated chair and the trainer, as separate processes over the real link."""

import asyncio
import os
import sys
import tempfile
import webbrowser
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path

import click
import msgspec

from pi_app.control.controller import Limits
from pi_app.errors import UserError
from pi_app.link.pairing import PAIRING_FILE, write_pairing
from pi_app.records import DEFAULT_ROUTE, Setup
from trainer_host.config import DashboardConfig, LinkConfig, TrainerConfig
from trainer_host.dashboard.access import new_keys
from trainer_host.dashboard.app import Dashboard
from trainer_host.dashboard.site import open_site, print_links
from trainer_host.presets import find_preset
from trainer_host.server.hub import Hub
from trainer_host.server.keys import Keyring
from trainer_host.server.recorder import record_frames
from trainer_host.server.running import open_hub, run_until_first_ends
from trainer_host.sim.demo_chair import DemoChair
from trainer_host.sim.demo_process import DemoProcess
from trainer_host.sim.rig import Rig, Sensing
from trainer_host.sim.world import load_world
from trainer_host.store.folder import settle_scene
from trainer_host.terminal import show_progress

LOOPBACK = "127.0.0.1"


def run_demo(
    steps: int | None,
    usual_steps: int,
    world: str,
    sensing: Sensing,
    speed: float,
    folder: Path | None,
    teach: bool,
    address: str | None,
    port: int | None,
    record: bool,
    no_browser: bool,
    config: TrainerConfig,
) -> None:
    if config.task.get("options"):
        raise UserError("The demo's chair has no deployed routes for an errand. Use `chair-trainer sim --deploy`.")
    room = load_world(world)
    Rig(room, "geometry", config.seed, Setup())  # Refuse a bad world here, in one line.
    folder = folder or next(path for n in count(1) if not (path := Path(f"runs/demo-{n}")).exists())
    if port is None and config.dashboard.port == DashboardConfig().port:
        port = 0  # That one is for a real trainer.
    with ExitStack() as stack:
        site = stack.enter_context(open_site(config.dashboard.at(address, port), new_keys(), config.link.keys_dir))
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        link = LinkConfig(LOOPBACK, 0, scratch)
        hub = stack.enter_context(open_hub(folder, msgspec.structs.replace(config, link=link)))
        pairing = Keyring(link.keys_dir).pair("simulated chair", [LOOPBACK], hub.gate.port)
        write_pairing(Path(scratch, PAIRING_FILE), pairing)
        store, plan = hub.workspace.routes[DEFAULT_ROUTE]
        settle_scene(store, {"world": room, "sensing": sensing})
        chair = DemoChair(
            data_dir=scratch,
            world=world,
            sensing=sensing,
            seed=config.seed,
            steps=max(0, (steps or usual_steps) - _stored_steps(hub)),
            episodes=store.episode_count(),
            speed=speed,
            task=plan.task,
            limits=Limits(find_preset(config.preset).rule),
            teaching=not (teach or hub.routes[DEFAULT_ROUTE].standing.deployed),
            person_may_go_on=steps is None,
        )
        process = DemoProcess(chair, room)
        print_links(site)
        doing = f"learning {world}, at up to {speed:g} times real time" if chair.teaching else "waiting to be taught"
        click.echo(f"A simulated chair is {doing}. Stop with Ctrl-C.")
        if not no_browser and sys.stdout.isatty() and _has_desktop():
            webbrowser.open(site.link("operator"))
        run_until_first_ends(
            hub.run,
            process.run,
            Dashboard(hub, site, process).run,
            partial(show_progress, hub),
            partial(_finish, process, hub, steps or usual_steps),
            *([partial(record_frames, hub)] if record else []),
        )

        from trainer_host.figures import draw_run  # matplotlib is slow to load.

        for store, _ in hub.workspace.routes.values():
            for path in [*filter(Path.exists, [store.actor_path]), *draw_run(store)]:
                click.echo(f"Wrote {path}")


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform in ("darwin", "win32") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


def _stored_steps(hub: Hub) -> int:
    return sum(view.steps for view in hub.routes.values())


async def _finish(process: DemoProcess, hub: Hub, steps: int) -> None:
    """Once every step is stored and learned from."""
    while not (process.scene and process.scene.finished) or _stored_steps(hub) < steps or hub.behind_steps:
        await asyncio.sleep(0.1)
