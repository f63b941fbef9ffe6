"""A simulated chair in a process of its own, on the real journal and link.

It takes a DemoChair as its argument, and stops when its standard input closes.
"""

import sys
import threading
import time
from pathlib import Path

import cv2
import msgspec
import numpy as np

from pi_app.config import JournalConfig
from pi_app.control.controller import Limits
from pi_app.control.pilot import decide
from pi_app.records import Record, Setup, Task
from pi_app.service import Service, open_service
from trainer_host.sim.operator import Manner, ScriptedOperator
from trainer_host.sim.rig import FRAME_S, Rig, Sensing
from trainer_host.sim.world import load_world

MOST_STEPS_AHEAD = 40  # of the learner
POLL_S = 0.005


class DemoChair(Record):
    data_dir: str
    world: str
    sensing: Sensing
    seed: int
    steps: int  # still to drive
    episodes: int  # already in the run
    speed: float  # times real time
    task: Task
    limits: Limits


def drive(demo: DemoChair, stopping: threading.Event) -> None:
    rig = Rig(load_world(demo.world), demo.sensing, demo.seed, Setup())
    operator = ScriptedOperator(rig, Manner(), demo.task.actions, demo.seed, demo.episodes)
    rng = np.random.default_rng([demo.seed, demo.episodes])
    devices = rig.setup, demo.limits, rig.sensor, rig.drive, [operator]
    with open_service(Path(demo.data_dir), JournalConfig().max_records, *devices, rig.now_s) as service:
        loop, steps, due_s = service.loop, 0, time.monotonic()
        operator.on_witness = loop.controller.episodes.witness
        while not stopping.is_set() and steps <= demo.steps:
            # Simulated time stands still while the trainer is behind, so a slow machine learns the same.
            if _behind_steps(service, demo.task) > MOST_STEPS_AHEAD or time.monotonic() < due_s:
                time.sleep(min(POLL_S, FRAME_S / demo.speed))
                continue
            due_s = max(due_s + FRAME_S / demo.speed, time.monotonic() - 0.1)
            decision = loop.sense(rig.advance())
            steps += decision is not None
            if steps <= demo.steps:
                loop.act(rig.now_s, decide(decision, rng) if decision else None)
        loop.shut_down(rig.now_s)
        stopping.wait()  # The server says when it has everything.


def _behind_steps(service: Service, task: Task) -> float:
    client = service.client
    if not (client and client.connected and service.keeper.shelf.routes.known[task.route].task == task):
        return np.inf
    return service.keeper.unwritten + client.unsent + client.behind_steps


def main() -> None:
    cv2.setNumThreads(1)
    stopping = threading.Event()

    def listen() -> None:
        sys.stdin.buffer.read()
        stopping.set()

    threading.Thread(target=listen, daemon=True).start()
    drive(msgspec.json.decode(sys.argv[1], type=DemoChair), stopping)


if __name__ == "__main__":
    main()
