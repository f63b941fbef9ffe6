"""The whole chain in real time: rendered camera, `chair run`, pty, the real ELF, SPI, chair dynamics and trainer."""

import contextlib
import os
import subprocess
import sys
import threading
import time

import numpy as np

from pi_app.devices.dac import read_stick
from pi_app.link.pairing import PAIRING_FILE, write_pairing
from pi_app.records import Command, Setup
from tests.hardware.boards import Nano, is_safe
from tests.hardware.cable import Cable
from tests.hardware.stream import Stream
from tests.hardware.toolchain import ROOT
from tests.hardware.trainer import running_trainer
from tests.hardware.waiting import wait_for
from trainer_host.server.keys import Keyring
from trainer_host.sim.arduino import THESIS_JOYSTICK
from trainer_host.sim.chair import TICK_S, Chair
from trainer_host.sim.render import Renderer
from trainer_host.sim.world import Pose, load_world

WORLD = load_world("office-a")


class WiredNano(Nano):
    """Its DAC's outputs move a chair."""

    ticks = 0

    def __init__(self):
        super().__init__()
        self.chair = Chair(Setup().motion, Pose(1.7, 4.0, 0.0), np.random.default_rng(0))

    def advance(self, now_s):
        while (self.ticks + 1) * TICK_S <= now_s:
            self.ticks += 1
            super().advance(self.ticks * TICK_S)
            stick = read_stick(self.codes, THESIS_JOYSTICK)
            self.chair.tick(stick, self.relay_closed, (*WORLD.obstacles, *WORLD.walls()))
        super().advance(now_s)


class Chain:
    def __init__(self, folder, stack):
        self.nano = WiredNano()
        self.camera_plugged, self.wants_motion, self.process = True, False, None
        self.hub = stack.enter_context(running_trainer(folder))
        self.hub.on_report.append(self._operate)
        with contextlib.suppress(PermissionError):  # As the service does. What this thread starts inherits it.
            stack.callback(os.setpriority, os.PRIO_PROCESS, 0, os.nice(-10) + 10)
        self.cable = stack.enter_context(Cable(self.nano, folder / "nano").in_real_time())
        stream = stack.enter_context(contextlib.closing(Stream()))
        done = threading.Event()
        camera = threading.Thread(target=self._film, args=[stream, done])
        camera.start()
        stack.callback(camera.join)
        stack.callback(done.set)
        pairing = Keyring(folder / "keys").pair("chair", ["127.0.0.1"], self.hub.gate.port)
        write_pairing(folder / "data" / PAIRING_FILE, pairing)
        self._config = folder / "chair.toml"
        self._config.write_text(f'data_dir = "data"\ncamera.source = "{stream.url}"\ndrive.port = "{self.cable.path}"')
        stack.callback(self.kill)
        self.boot()

    def boot(self):
        self.process = subprocess.Popen([sys.executable, "-m", "pi_app", "run", "--config", self._config], cwd=ROOT)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def status(self):
        return report.status if (report := self.hub.report) else None

    def stop_by(self, failure):
        """Strikes while the chair drives. Returns the seconds, on the Nano's clock, to braking and to safety."""
        self.wants_motion = True
        while True:
            wait_for(self._is_cruising)
            with self.cable.lock:
                if self._is_cruising():
                    self.wants_motion = False
                    failure()
                    self.cable.carry(self.cable.now_s)
                    struck_s, first = self.nano.now_s, len(self.nano.samples)
                    break
        wait_for(lambda: is_safe(self.nano))
        samples = self.nano.samples[first:]
        forward = [sample.codes[2] for sample in samples]
        last_ramp = max((index for index in range(1, len(forward)) if forward[index] > forward[index - 1]), default=0)
        braking = next(sample for sample in samples[last_ramp:] if sample.codes[2] < forward[last_ramp])
        return braking.at_s - struck_s, next(filter(is_safe, samples)).at_s - struck_s

    def _is_cruising(self):
        status = self.status
        return status and status.mode == "auto" and self.nano.codes[2] >= 145 and self.nano.chair.speed_m_s > 0.1

    def _operate(self, report):
        """A busy machine can stop the chair at any time, so this operator keeps clearing and starting."""
        status = report.status
        verb = {"fault": "clear", "idle": "start"}.get(status.mode, "here") if self.wants_motion else "here"
        self.hub.order(Command(verb, "test", status.boot, status.stamp_s))

    def _film(self, stream, done):
        renderer = Renderer(WORLD, Setup().camera, 0)
        while not done.wait(2 * TICK_S - time.monotonic() % (2 * TICK_S)):
            if self.camera_plugged:
                stream.show(renderer.draw(self.nano.chair.pose.ahead(Setup().motion.front_m)))
