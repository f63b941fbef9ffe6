"""A real trainer and dashboard, and a simulated chair on the real link, on threads of the test.

The chair's time waits for its driver, so a busy machine cannot stop it. A test that cuts the driver off says so.
"""

import asyncio
import contextlib
import queue
import threading
import time
from typing import NamedTuple

import numpy as np

from pi_app.control.controller import Limits
from pi_app.control.pilot import decide
from pi_app.devices.console import ConsolePanel
from pi_app.link.pairing import PAIRING_FILE, write_pairing
from pi_app.loop import Loop
from pi_app.records import Setup, Task
from pi_app.service import open_service
from tests.hardware.waiting import PATIENCE_S, wait_for
from trainer_host.config import DashboardConfig, LinkConfig, TrainerConfig
from trainer_host.dashboard.access import stored_keys
from trainer_host.dashboard.app import Dashboard
from trainer_host.dashboard.site import open_site
from trainer_host.server.keys import Keyring
from trainer_host.server.running import open_hub
from trainer_host.sim.demo_chair import Switch
from trainer_host.sim.operator import Manner, ScriptedOperator
from trainer_host.sim.rig import FRAME_S, Rig
from trainer_host.sim.world import Box, StartRanges, World

HALL = World(
    size=(40, 6),
    floor="carpet",
    zones=(Box(2.0, 0, 2.6, 6), Box(2.6, 0, 40, 6)),
    start=StartRanges((1.4, 1.5), (2.9, 3.1), (-0.05, 0.05)),
)


@contextlib.contextmanager
def running_dashboard(folder, dashboard=None, simulator=None, learns=False, **request):
    """Yields the hub and the site. The learner takes seconds to start, so it runs only where it is needed."""
    link = LinkConfig("127.0.0.1", 0, str(folder / "keys"))
    config, started = TrainerConfig(link=link, **request), queue.SimpleQueue()

    async def serve():
        keys = stored_keys(link.keys_dir, renew=False)
        with (
            open_hub(folder / "run", config) as hub,
            open_site(dashboard or DashboardConfig(port=0), keys, link.keys_dir) as site,
            contextlib.suppress(asyncio.CancelledError),
        ):
            started.put((hub, site, asyncio.current_task()))
            if not learns:
                hub._learner.run = asyncio.Event().wait
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(hub.run())
                tasks.create_task(Dashboard(hub, site, simulator).run())

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    hub, site, task = started.get(timeout=PATIENCE_S)
    try:
        yield hub, site
    finally:
        task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()


class Moment(NamedTuple):
    at_s: float
    mode: str
    forward: float  # the stick on the chair's wires
    heard: tuple  # commands


class Chair:
    """It is also the dashboard's Simulator, and the loop's only Panel."""

    world = HALL

    def __init__(self, folder, sensing="geometry"):
        self.data = folder / "data"
        self.rig = Rig(HALL, sensing, 0, Setup())
        self.patient = True
        self.history = []
        self._reaching = False  # A hand is asking to drive, and its commands must not go stale on the way.
        self._operator = ScriptedOperator(self.rig, Manner(), Task().actions, 0)
        self._switch = Switch(self.rig, self._operator, teaching=False)
        self._heard, self._proved_s, self._run_until_s = [], 0.0, 2.0

    @property
    def status(self):
        return self._switch.status

    @property
    def scene(self):
        return self._switch.scene(finished=False)

    hindrance = ""

    def set_teaching(self, on):
        assert not on

    def commands(self):
        heard, self._heard = self._heard, []
        return heard

    def show(self, status, image):
        for panel in self._panels:
            panel.show(status, image)

    def run_for(self, seconds):
        """Whatever its driver does. Returns what happened."""
        first, until_s = len(self.history), self.rig.now_s + seconds
        self.patient, self._run_until_s = False, until_s + 2 * FRAME_S
        wait_for(lambda: self.rig.now_s >= until_s + FRAME_S)
        self.patient = True
        return self.history[first:]

    def settle(self):
        wait_for(lambda: self.status and self._is_at_rest())

    @contextlib.contextmanager
    def running(self, hub=None):
        if hub:
            pairing = Keyring(self.data.parent / "keys").pair("chair", ["127.0.0.1"], hub.gate.port)
            write_pairing(self.data / PAIRING_FILE, pairing)
        rig, done = self.rig, threading.Event()
        with (
            open_service(self.data, 10_000, rig.setup, Limits(), rig.sensor, rig.drive, [], rig.now_s) as service,
            contextlib.closing(ConsolePanel(self.data)) as console,
        ):
            self.service, self._remote = service, [console, *filter(None, [service.client])]
            self._panels = [self._switch, self._operator, service.keeper, *self._remote]
            self._operator.on_witness = service.loop.controller.episodes.witness
            thread = threading.Thread(target=self._run, args=[done])
            thread.start()
            try:
                self.settle()
                wait_for(lambda: not hub or hub.report)
                yield self
            finally:
                done.set()
                thread.join()

    def _is_at_rest(self):
        is_done = self.status.mode in ("idle", "fault") and not self.scene.returning
        return is_done and self.rig.now_s >= self._run_until_s

    def _may_tick(self):
        modes = self.service.loop.controller.modes
        if modes.moving:
            self._run_until_s = self.rig.now_s + 1
            is_proved = self.rig.now_s - self._proved_s < (FRAME_S / 2 if modes.hand or self._reaching else 0.25)
            has_news = any(command.verb not in ("here", "drive") for command in self._heard)
            return not self.patient or is_proved or has_news or modes.driver == "buttons"
        return not (self.status and self._is_at_rest())

    def _run(self, done):
        rig, rng = self.rig, np.random.default_rng(0)
        loop = Loop(self.service.loop.controller, rig.sensor, rig.drive, [self], self.service.keeper)
        while not done.is_set():
            for command in [command for panel in self._remote for command in panel.commands()]:
                self._heard.append(command)
                if command.verb != "here":
                    self._run_until_s = max(self._run_until_s, rig.now_s + 3 * FRAME_S)
                modes = loop.controller.modes
                self._reaching = command.verb == "drive" or (self._reaching and command.verb == "here")
                if command.sender == modes.driver and (command.verb == "drive" or not modes.hand):
                    self._proved_s = max(self._proved_s, command.stamp_s)
            if not self._may_tick():
                self.show(loop.controller.status(rig.now_s), None)
                time.sleep(0.01)
                continue
            heard, was_moving = tuple(self._heard), loop.controller.modes.moving
            self._operator.commands()  # It puts the chair back.
            decision = loop.sense(rig.advance())
            loop.act(rig.now_s, decide(decision, rng) if decision else None)
            self._proved_s = self._proved_s if was_moving else rig.now_s
            self.history.append(Moment(rig.now_s, self.status.mode, rig.arduino.stick.y, heard))
            time.sleep(0.002)
        loop.shut_down(rig.now_s)
