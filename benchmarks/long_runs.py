"""How long eight hours of driving take to hand over, and a long run takes to reopen. The facts are made up."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import click
import numpy as np

from pi_app.config import JournalConfig
from pi_app.control.controller import Limits
from pi_app.control.pilot import decide
from pi_app.link.journal import Journal
from pi_app.link.pairing import PAIRING_FILE, write_pairing
from pi_app.records import AnyFact, Close, End, Entry, Press, Sent, Setup, Start, Step, Task
from pi_app.service import open_service
from trainer_host.presets import Request
from trainer_host.server.keys import Keyring
from trainer_host.sim.rig import FRAME_S, Rig
from trainer_host.sim.world import load_world
from trainer_host.store.run import RunStore
from trainer_host.store.workspace import Workspace

EPISODE_STEPS = 100
TRAINER = [sys.executable, "-u", "-m", "trainer_host"]


def episodes(steps: int) -> Iterator[list[Entry]]:
    rng, seq = np.random.default_rng(0), 0
    sent = (Sent(0.2, 0.0, 0.8, "actor"), Sent(0.133333, 0.0, 0.56, "backup"))
    for _ in range(steps // EPISODE_STEPS):
        facts: list[AnyFact] = [Start(0, "training", Task(), Setup())]
        for index, readings in enumerate(rng.uniform(0.4, 0.8, (EPISODE_STEPS, 40)).round(4).tolist()):
            facts.append(Step(index / 3, index, tuple(readings), 2, "actor", 1, sent, 0.0))
            facts += [Press(index / 3, True)] * (index % 20 == 10)
        facts += [End(EPISODE_STEPS / 3, "goal", EPISODE_STEPS, tuple(readings)), Close(EPISODE_STEPS / 3 + 2)]
        yield [Entry("offline", seq + index, "default", seq, fact) for index, fact in enumerate(facts)]
        seq += len(facts)


def serve(folder: Path, stack: ExitStack) -> int:
    """Returns its port, once it waits for a chair."""
    (config := folder / "trainer.toml").write_text('link = { address = "127.0.0.1", port = 0, keys = "keys" }')
    command = [*TRAINER, "serve", str(folder / "run"), "--port", "0", "--config", str(config)]
    server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(server.communicate)
    stack.callback(server.terminate)
    assert server.stdout
    return int(next(line for line in server.stdout if "on port" in line).split()[-1].rstrip("."))


def catch_up(folder: Path, steps: int) -> dict[str, float]:
    """The loop runs in real time, first with the trainer away. Its delay is from a frame's due time to its command."""
    with closing(Journal(folder / "chair", JournalConfig().max_records)) as journal:
        for entries in episodes(steps):
            journal.write(entries, {})
    figures = {"journal_mb": journal.path.stat().st_size / 1e6}
    sys.setswitchinterval(0.0005)
    with ExitStack() as stack:
        pairing = Keyring(folder / "keys").pair("chair", ["127.0.0.1"], serve(folder, stack))
        for phase in "alone", "catching_up":
            rig, rng, delays_ms = Rig(load_world("office-a"), "camera", 0, Setup()), np.random.default_rng(0), []
            devices = rig.setup, Limits(), rig.sensor, rig.drive, []
            with open_service(folder / "chair", JournalConfig().max_records, *devices, rig.now_s) as service:
                loop, client, began_s = service.loop, service.client, time.monotonic()
                while len(delays_ms) < 15 or (
                    client.unsent or not client.connected if client else len(delays_ms) < 150
                ):
                    due_s = time.monotonic() + FRAME_S
                    time.sleep(FRAME_S)
                    decision = loop.sense(rig.advance())
                    loop.act(rig.now_s, decide(decision, rng) if decision else None)
                    delays_ms.append(1000 * (time.monotonic() - due_s))
                figures[f"{phase}_s"] = time.monotonic() - began_s
            figures |= {f"{phase}_median_ms": np.median(delays_ms), f"{phase}_worst_ms": max(delays_ms)}
            write_pairing(folder / "chair" / PAIRING_FILE, pairing)
        with closing(RunStore.for_reading(folder / "run")) as store:
            return figures | {"steps_stored": store.step_count()}


def reopen(folder: Path, steps: int) -> dict[str, float]:
    with closing(Workspace(folder / "run", Request())) as workspace:
        store = workspace.routes["default"].store
        store.outlive_kills_only()
        for entries in episodes(steps):
            store.append("chair", entries)
    figures = {"steps": steps, "run_mb": (folder / "run" / "run.sqlite3").stat().st_size / 1e6}
    with ExitStack() as stack:
        began_s = time.monotonic()
        serve(folder, stack)
        figures["serve_s"] = time.monotonic() - began_s
    for name, options in ("report_json_s", ["--json"]), ("report_s", []):
        began_s = time.monotonic()
        subprocess.run([*TRAINER, "report", str(folder / "run"), *options], check=True, stdout=subprocess.DEVNULL)
        figures[name] = time.monotonic() - began_s
    return figures


@click.command(help=__doc__)
@click.option("--offline-steps", default=86_400, show_default=True)
@click.option("--run-steps", default=200_000, show_default=True)
def main(offline_steps: int, run_steps: int) -> None:
    for measure, steps in (catch_up, offline_steps), (reopen, run_steps):
        if steps:
            with tempfile.TemporaryDirectory() as folder:
                figures = measure(Path(folder), steps)
            print(json.dumps({name: round(float(value), 1) for name, value in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
