"""From a viewer's stop to STOP on the serial line, with 50 viewers taking status and video over TLS.

    python -m benchmarks.stop_latency [--stops 300]

`chair-trainer serve`, its learner, `chair run` and the 49 other viewers are real processes on this machine. The camera
is an MJPEG stream, and the Arduino is its model behind a pty. No Wi-Fi is involved.
"""

import asyncio
import contextlib
import gc
import itertools
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import aiohttp
import click
import numpy as np

from pi_app.records import Setup
from tests.hardware.cable import Cable
from tests.hardware.stream import Stream
from trainer_host.sim.arduino import ArduinoModel
from trainer_host.sim.render import Renderer
from trainer_host.sim.world import Pose, load_world

VIEWERS = 50
TRAINER = 'settings.start_steps = 12\nlink = { address = "127.0.0.1", port = %d, keys = "keys" }'


class TimedArduino(ArduinoModel):
    stop_heard_s: float | None = None

    def write(self, data: bytes) -> None:
        if b"STOP" in data and self.stop_heard_s is None:
            self.stop_heard_s = time.monotonic()
        super().write(data)


class Page:
    """Does on the wire what the dashboard's page does."""

    def __init__(self) -> None:
        self.live: dict[str, Any] = {}
        self.frames = 0

    async def open(self, session: aiohttp.ClientSession, link: str) -> None:
        self._socket = await session.ws_connect(link.replace("/?", "/api/live?"), ssl=False)
        video = await session.ws_connect(link.replace("/?", "/api/video?"), ssl=False)
        self._sender = (await self._socket.receive_json())["sender"]
        self.tasks = asyncio.gather(self._follow(), self._watch(video), return_exceptions=True)

    @property
    def status(self) -> dict[str, Any]:
        return self.live.get("status") or {}

    async def say(self, verb: str) -> None:
        command = {"verb": verb, "sender": "page", "boot": self.status["boot"], "stamp_s": self.status["stamp_s"]}
        await self._socket.send_json({"type": "say", "command": command})

    async def _follow(self) -> None:
        async for message in self._socket:
            if (live := message.json())["type"] == "live":
                self.live = live
                await self._socket.send_str('{"type": "seen"}')
                if self.status.get("driver") == self._sender:
                    await self.say("here")

    async def _watch(self, video: aiohttp.ClientWebSocketResponse) -> None:
        async for _ in video:
            self.frames += 1
            await video.send_str("0")


def watch(link: str, count: int) -> None:
    async def crowd() -> None:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            pages = [Page() for _ in range(count)]
            for page in pages:
                await page.open(session, link)
            await asyncio.gather(*(page.tasks for page in pages))

    asyncio.run(crowd())


def film(stream: Stream, done: threading.Event) -> None:
    renderer = Renderer(load_world("office-a"), Setup().camera, 0)
    pictures = [renderer.draw(Pose(1.5 + 0.02 * step, 4, 0)) for step in range(30)]
    for picture in itertools.cycle(pictures + pictures[-2:0:-1]):
        if done.wait(1 / 30 - time.monotonic() % (1 / 30)):
            return
        stream.show(picture)


async def measure(viewer_link: str, operator_link: str, arduino: TimedArduino, stops: int) -> None:
    times_ms: list[float] = []
    others, began_s, viewer, operator = 0, time.monotonic(), Page(), Page()
    async with aiohttp.ClientSession() as session:
        await viewer.open(session, viewer_link)
        await operator.open(session, operator_link)
        while len(times_ms) < stops:
            await asyncio.sleep(0.05)
            if operator.status.get("mode") == "fault":
                await operator.say("clear")
            if not (operator.status.get("ready") and operator.live["viewers"] == VIEWERS):
                continue
            await operator.say("start")
            await asyncio.sleep(random.uniform(0.3, 0.5))
            arduino.stop_heard_s, sent_s, was_driving = None, time.monotonic(), arduino.relay_closed
            await viewer.say("stop")
            while time.monotonic() < sent_s + 5 and (
                operator.status.get("driver") or operator.status.get("stamp_s", 0) < sent_s
            ):
                await asyncio.sleep(0.02)
            await asyncio.sleep(0.05)
            if was_driving and operator.status.get("ending") == "stop":
                times_ms.append(1000 * ((arduino.stop_heard_s or np.inf) - sent_s))
            else:
                others += 1
    median, p99, worst = np.percentile(times_ms, [50, 99, 100], method="higher")
    print(f"{stops} stops with {VIEWERS} viewers: median {median:.1f} ms, p99 {p99:.1f} ms, worst {worst:.1f} ms")
    print(f"{others} more drives had not begun, or ended for another reason, and are not counted.")
    print(f"A viewer got {viewer.frames / (time.monotonic() - began_s):.1f} frames/s. {operator.live['waiting_for']}")
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


@click.command()
@click.option("--stops", default=300, show_default=True)
@click.option("--link-port", default=15577, show_default=True)
def main(stops: int, link_port: int) -> None:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def start(module: str, *arguments: object) -> subprocess.Popen[str]:
            config = folder / f"{module}.toml"
            command = [sys.executable, "-m", module, *map(str, arguments), "--config", str(config)]
            output = subprocess.DEVNULL if module == "pi_app" else None
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=output, encoding="utf-8")
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        arduino, done = TimedArduino(), threading.Event()
        cable = stack.enter_context(Cable(arduino, folder / "nano").in_real_time())
        stream = stack.enter_context(contextlib.closing(Stream()))
        threading.Thread(target=film, args=[stream, done]).start()
        stack.callback(done.set)
        (folder / "trainer_host.toml").write_text(TRAINER % link_port)
        (folder / "pi_app.toml").write_text(
            f'data_dir = "data"\ncamera.source = "{stream.url}"\ndrive.port = "{cable.path}"'
        )
        start("trainer_host", "pair", "chair", "--out", folder / "pairing.toml").wait()
        start("pi_app", "pair", folder / "pairing.toml").wait()
        printed = start("trainer_host", "serve", folder / "run", "--address", "127.0.0.2", "--port", 0).stdout
        assert printed
        links = (found[0] for line in printed if (found := re.search(r"https\S+", line)))
        viewer_link, operator_link = next(links), next(links)
        threading.Thread(target=printed.read, daemon=True).start()
        start("pi_app", "run")
        crowd = multiprocessing.get_context("spawn").Process(target=watch, args=[viewer_link, VIEWERS - 1])
        crowd.start()
        stack.callback(crowd.terminate)
        gc.freeze()  # The Arduino and the clock are in this process, so its own pauses would be counted.
        sys.setswitchinterval(0.0005)
        asyncio.run(measure(viewer_link, operator_link, arduino, stops))


if __name__ == "__main__":
    main()
