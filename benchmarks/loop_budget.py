"""The loop's time from a frame to its command, and its memory, while actors are swapped and video streams.

The chair's process is pinned to one core, and the trainer to another. Drawing the frame is outside the timed part.
With --hours it instead drives for that long in simulated time, as fast as it goes, and reports its memory.
With --memory it runs the real `chair run` for that long. Run it as `python -m benchmarks.loop_budget`.
"""

import asyncio
import gc
import multiprocessing
import os
import re
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
import cv2
import numpy as np

from pi_app.control.controller import Limits
from pi_app.control.pilot import decide
from pi_app.devices.sensor import CameraSensor
from pi_app.link.pairing import PAIRING_FILE, write_pairing
from pi_app.records import Setup, Task
from pi_app.service import open_service
from pi_app.vision.detectors import open_detector
from pi_app.vision.sight import Frame
from tests.hardware.chain import Chain
from trainer_host.sim.operator import Manner, ScriptedOperator
from trainer_host.sim.rig import FRAME_S, Rig
from trainer_host.sim.world import load_world

SPEED = 3  # times real time, which makes swaps and video that much more frequent
LEARNED_STEPS = 600  # In a soak the trainer then stops learning, and only offers its actors again.


def train(folder: Path, soak: bool, ready: object) -> None:
    from trainer_host.config import LinkConfig, TrainerConfig
    from trainer_host.server.keys import Keyring
    from trainer_host.server.running import open_hub, run_until_first_ends

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with open_hub(folder / "run", TrainerConfig(link=LinkConfig("127.0.0.1", 0, str(folder)))) as hub:
        write_pairing(folder / PAIRING_FILE, Keyring(folder).pair("chair", ["127.0.0.1"], hub.gate.port))
        hub.on_video.append(lambda _: None)

        async def keep_swapping() -> None:
            view, actors = hub.routes["default"], []
            while not (soak and (view.learned_steps or 0) > LEARNED_STEPS):
                await asyncio.sleep(0.2)
                actors = [*actors[-9:], view.actor]
            hub._learner.wake = lambda _: None
            while True:
                for view.actor in actors:
                    hub.offer("default")
                    await asyncio.sleep(0.05)

        ready.set()
        run_until_first_ends(hub.run, keep_swapping)


class HeldCamera:
    frame: Frame | None = None

    def newest(self) -> Frame | None:
        return self.frame


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def drive(folder: Path, frames: int, soak: bool) -> None:
    rig, camera, rng = Rig(load_world("office-a"), "geometry", 0, Setup()), HeldCamera(), np.random.default_rng(0)
    operator, seeing = (
        ScriptedOperator(rig, Manner(), Task().actions, 0),
        CameraSensor(camera, open_detector("default", rig.setup.camera)),
    )
    sensor = rig.sensor if soak else seeing
    with open_service(folder, 100_000, rig.setup, Limits(), sensor, rig.drive, [operator], rig.now_s) as service:
        loop, times_ms, swaps, actor = service.loop, [], 0, None
        gc.freeze()
        for frame in range(1, frames + 1):
            due_s, now_s = time.perf_counter() + FRAME_S / SPEED, rig.advance()
            if not soak or frame % 10 == 0:
                camera.frame = Frame(rig.renderer.draw(*rig.view), now_s)
                if soak:  # One frame in ten goes through the detector too, and out as video.
                    service.client.show(loop.controller.status(now_s), seeing.look().image)
            began_s = time.perf_counter()
            decision = loop.sense(now_s)
            loop.act(now_s, decide(decision, rng) if decision else None)
            ended_s = time.perf_counter()
            swaps, actor = (
                swaps + (service.keeper.shelf.routes.chosen.actor is not actor),
                service.keeper.shelf.routes.chosen.actor,
            )
            if soak and frame % round(3600 / FRAME_S) == 0:
                click.echo(f"hour {now_s / 3600:.0f}: {resident_mb():.1f} MB, {swaps} swaps")
            if not soak:
                times_ms += [1000 * (ended_s - began_s)] * bool(actor and loop.controller.drive)
                time.sleep(max(0, due_s - time.perf_counter()))
        if not soak:
            median_ms, worst_ms = np.percentile(times_ms, [50, 99])
            click.echo(
                f"{len(times_ms)} frames, {swaps} swaps: median {median_ms:.2f} ms, 99th percentile {worst_ms:.2f} ms"
            )


def real_process_mb(seconds: float) -> float:
    """The most that `chair run` itself holds, on a video stream and a pty, while it drives, streams and learns."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        chain = Chain(Path(scratch), stack)
        chain.hub.on_video.append(lambda _: None)
        chain.wants_motion = True
        time.sleep(seconds)
        if not chain.hub.routes["default"].actor:
            raise click.ClickException("No actor was learned in that time, so none was swapped. Give it longer.")
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{chain.process.pid}/status").read_text())[0]) * 1024 / 1e6


@click.command(help=__doc__)
@click.option("--frames", default=4000)
@click.option("--hours", default=0.0)
@click.option("--memory", "memory_s", default=0.0, metavar="SECONDS")
def main(frames: int, hours: float, memory_s: float) -> None:
    if memory_s:
        click.echo(f"`chair run` held at most {real_process_mb(memory_s):.0f} MB")
        return
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch:
        trainer = context.Process(target=train, args=(Path(scratch), bool(hours), ready := context.Event()))
        trainer.start()
        try:
            ready.wait(120)
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
            cv2.setNumThreads(1)
            sys.setswitchinterval(0.0005)
            drive(Path(scratch), round(hours * 3600 / FRAME_S) or frames, bool(hours))
        finally:
            trainer.terminate()
            trainer.join()


if __name__ == "__main__":
    main()
