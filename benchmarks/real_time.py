"""Steps to learn in real time, with the chair, the server and the learner apart and 100 ms of delay each way.

The runs mostly wait, so several go at once. Compare with the same worlds and seeds in lock step.
"""

import asyncio
import math
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click

from pi_app.control.controller import Limits
from pi_app.link.pairing import PAIRING_FILE, write_pairing
from pi_app.records import DEFAULT_ROUTE
from trainer_host.config import LinkConfig, TrainerConfig
from trainer_host.server.keys import Keyring
from trainer_host.server.running import open_hub
from trainer_host.sim.demo_chair import DemoChair
from trainer_host.sim.demo_process import DemoProcess
from trainer_host.sim.score import judge
from trainer_host.sim.world import BENCHMARK_WORLDS, load_world

LOOPBACK = "127.0.0.1"
DELAY_S = 0.1


async def carry_late(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        while data := await reader.read(1 << 16):
            asyncio.get_running_loop().call_later(DELAY_S, lambda data=data: writer.is_closing() or writer.write(data))
    writer.close()


async def learn(world: str, seed: int, sensing: str, steps: int, slots: asyncio.Semaphore) -> float:
    async with slots:
        with tempfile.TemporaryDirectory() as scratch:
            config = TrainerConfig(seed=seed, link=LinkConfig(LOOPBACK, 0, scratch))
            with open_hub(Path(scratch, "run"), config) as hub:

                async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
                    far_reader, far_writer = await asyncio.open_connection(LOOPBACK, hub.gate.port)
                    await asyncio.gather(carry_late(reader, far_writer), carry_late(far_reader, writer))

                proxy = await asyncio.start_server(relay, LOOPBACK, 0)
                pairing = Keyring(Path(scratch)).pair("chair", [LOOPBACK], proxy.sockets[0].getsockname()[1])
                write_pairing(Path(scratch, PAIRING_FILE), pairing)
                view = hub.routes[DEFAULT_ROUTE]
                chair = DemoChair(scratch, world, sensing, seed, steps, 0, 1.0, view.plan.task, Limits(), True, False)
                tasks = [asyncio.create_task(work) for work in (hub.run(), DemoProcess(chair, load_world(world)).run())]
                while not hub.report:
                    await asyncio.sleep(0.1)
                began_s = time.monotonic()
                while not (learned_at := judge(view.results).learned_at) and view.steps < steps:
                    await asyncio.sleep(1)
                pace = hub.report.status.stamp_s / (time.monotonic() - began_s) if hub.report else math.nan
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
                proxy.close()
    click.echo(f"{world}, seed {seed}: learned at {learned_at}, at {pace:.2f} times real time")
    return learned_at or math.inf


@click.command(help=__doc__)
@click.option("--seed", "seeds", multiple=True, default=(21, 22))
@click.option("--sensing", type=click.Choice(["camera", "geometry"]), default="geometry")
@click.option("--steps", default=2500)
@click.option("--at-once", default=12)
def main(seeds: tuple[int, ...], sensing: str, steps: int, at_once: int) -> None:
    async def everything() -> list[float]:
        slots = asyncio.Semaphore(at_once)
        return await asyncio.gather(
            *(learn(world, seed, sensing, steps, slots) for seed in seeds for world in BENCHMARK_WORLDS)
        )

    click.echo(f"median: {statistics.median(asyncio.run(everything()))}")


if __name__ == "__main__":
    main()
