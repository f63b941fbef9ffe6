"""A simulated chair in a process of its own, on the real journal and link.

It takes a DemoChair as its argument, and prints Scenes. A line of `true` or `false` on its standard input switches the
simulated operator, and it stops when that input closes.
"""

import math
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import cv2
import msgspec
import numpy as np

from pi_app.config import JournalConfig
from pi_app.control.controller import Limits
from pi_app.control.pilot import decide
from pi_app.devices.interfaces import Panel
from pi_app.records import LATE_PRESS_S, Command, Record, Setup, Status, Task, Verb
from pi_app.service import Service, open_service
from pi_app.vision.sight import Image
from trainer_host.sim.operator import SENDER, Manner, ScriptedOperator
from trainer_host.sim.rig import FRAME_S, Rig, Sensing
from trainer_host.sim.world import Pose, load_world

MOST_STEPS_AHEAD = 40  # of the learner
POLL_S = 0.005
SCENE_EVERY_S = 0.04


class DemoChair(Record):
    data_dir: str
    world: str
    sensing: Sensing
    seed: int
    steps: int  # still to drive
    episodes: int  # already in the run
    speed: float  # times real time, while the simulated operator teaches
    task: Task
    limits: Limits
    teaching: bool  # whether the simulated operator is on at first
    person_may_go_on: bool  # past `steps`


class Scene(Record):
    """What only the simulator knows."""

    pose: Pose
    zone: int
    teaching: bool
    returning: bool  # An episode has just ended, and the chair is about to be put back.
    finished: bool


class Switch:
    """A Panel that hands the chair between the simulated operator and a person, always at rest."""

    def __init__(self, rig: Rig, operator: ScriptedOperator, teaching: bool) -> None:
        self.wanted = operator.teaching = teaching
        self.status: Status | None = None
        self._rig, self._operator = rig, operator
        self._in_episode_s = -math.inf

    def commands(self) -> list[Command]:
        if not self.status or self.wanted == self._operator.teaching:
            return []
        self._operator.teaching = not self._operator.teaching
        if self._operator.teaching and not self._is_winding_up:
            self._rig.put_back(self._operator.episodes)
        # The simulated operator's episode was cut short by the handover, so its return says nothing of the chair.
        was_cut_short = self.status.kind or (self._is_winding_up and self.status.ending == "stop")
        verbs: list[Verb] = ["stop", "discard"] if was_cut_short and not self._operator.teaching else ["stop"]
        return [Command(verb, SENDER, self.status.boot, self.status.stamp_s) for verb in verbs]

    def show(self, status: Status, image: Image | None) -> None:
        self.status = status
        if status.kind:
            self._in_episode_s = status.stamp_s

    def scene(self, finished: bool) -> Scene:
        pose = self._rig.chair.pose
        returning = self._is_winding_up and not (self.status and self.status.kind)
        return Scene(
            Pose(*map(float, pose)), self._rig.world.zone(*pose[:2]), self._operator.teaching, returning, finished
        )

    @property
    def _is_winding_up(self) -> bool:
        return self._rig.now_s - self._in_episode_s < LATE_PRESS_S + 4 * FRAME_S


def drive(demo: DemoChair) -> None:
    rig = Rig(load_world(demo.world), demo.sensing, demo.seed, Setup())
    operator = ScriptedOperator(rig, Manner(), demo.task.actions, demo.seed, demo.episodes)
    switch, stopping = Switch(rig, operator, demo.teaching), threading.Event()
    threading.Thread(target=_listen, args=(switch, stopping), daemon=True).start()
    rng = np.random.default_rng([demo.seed, demo.episodes])
    panels: list[Panel] = [switch, operator]
    devices = rig.setup, demo.limits, rig.sensor, rig.drive, panels
    with open_service(Path(demo.data_dir), JournalConfig().max_records, *devices, rig.now_s) as service:
        loop, steps, due_s, told_s = service.loop, 0, time.monotonic(), -math.inf
        operator.on_witness = loop.controller.episodes.witness
        while not stopping.is_set():
            if time.monotonic() - told_s > SCENE_EVERY_S:
                told_s = time.monotonic()
                _report(service, switch, finished=False)
            # Simulated time stands still while the trainer is behind, so a slow machine learns the same.
            is_simulated = switch.wanted and operator.teaching
            speed = demo.speed if is_simulated else 1.0
            if (is_simulated and _behind_steps(service, demo.task) > MOST_STEPS_AHEAD) or time.monotonic() < due_s:
                time.sleep(min(POLL_S, FRAME_S / speed))
                continue
            # Hurrying to catch up would age a person's stamps faster than real time.
            due_s = max(due_s + FRAME_S / speed, time.monotonic() + (-0.1 if is_simulated else FRAME_S / 2))
            decision = loop.sense(rig.advance())
            steps += decision is not None
            if steps > demo.steps and (operator.teaching or not demo.person_may_go_on):
                break
            loop.act(rig.now_s, decide(decision, rng) if decision else None)
        loop.shut_down(rig.now_s)
        while not stopping.wait(0.3):  # The server says when it has learned from everything.
            _report(service, switch, finished=_behind_steps(service, demo.task) == 0)


def _report(service: Service, switch: Switch, finished: bool) -> None:
    print(msgspec.json.encode(switch.scene(finished)).decode(), flush=True)
    if service.client and switch.status:  # A chair that waits must not look as if it had gone.
        service.client.show(msgspec.structs.replace(switch.status), None)


def _behind_steps(service: Service, task: Task) -> float:
    client = service.client
    if not (client and client.connected and service.keeper.shelf.routes.known[task.route].task == task):
        return np.inf
    return service.keeper.unwritten + client.unsent + client.behind_steps


def _listen(switch: Switch, stopping: threading.Event) -> None:
    for line in sys.stdin.buffer:
        switch.wanted = msgspec.json.decode(line, type=bool)
    stopping.set()


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with suppress(BrokenPipeError):  # The demo was killed.
        drive(msgspec.json.decode(sys.argv[1], type=DemoChair))
