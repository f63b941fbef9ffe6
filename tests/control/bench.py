"""The real loop and the Arduino's model, with a camera and an operator that the test controls. Time is simulated."""

from types import SimpleNamespace

import numpy as np

from pi_app.control.controller import Controller, Limits
from pi_app.control.pilot import decide
from pi_app.control.routes import Route, Routes
from pi_app.devices.arduino import Arduino
from pi_app.loop import Loop
from pi_app.records import BUTTONS, CENTRE, Command, Setup
from pi_app.vision.sight import Sight
from tests.actors import PLAIN_TASK, actor_of
from trainer_host.sim.arduino import ArduinoModel
from trainer_host.sim.exact_readings import ExactReadings
from trainer_host.sim.world import Box, Pose

TICK_S = 1 / 60
OPEN_FLOOR = np.full(40, 0.75)
LEFT, RIGHT, FORWARD, SLOW = range(4)
ALWAYS_FORWARD = actor_of()


def readings_of(*boxes):
    """Boxes are in metres from the camera, which looks along x."""
    return ExactReadings(Setup().camera).read(Pose(0, 0, 0), [*boxes, Box(10, -50, 11, 50)])


def wall_at(ahead_m):
    return readings_of(Box(ahead_m, -9, ahead_m + 1, 9))


class Bench:
    problem = ""  # as the storage's Health

    def __init__(self, limits=Limits(), route=Route(PLAIN_TASK, ALWAYS_FORWARD), ticks_per_frame=4):  # noqa: B008
        self.readings, self.blind, self.still, self.filming, self.late_s = OPEN_FLOOR, False, False, True, 0.0
        self.ticks, self.ticks_per_frame = 0, ticks_per_frame
        self.repeating = None  # said again on every tick, with a fresh stamp
        self.camera = SimpleNamespace(problem="")
        self.entries, self.sent, self.status = [], [], None
        self.arduino, self.routes = ArduinoModel(), Routes()
        self.routes.put(route)
        self.controller = Controller("boot", 0.0, Setup(), limits, self.routes, self.entries.append)
        drive = Arduino(self.arduino)
        send = drive.send
        drive.send = lambda stick, now_s: self.sent.append((self.ticks, stick)) or send(stick, now_s)
        self.loop = Loop(self.controller, self, drive, [self], self, self.camera)
        self._commands, self._rng = [], np.random.default_rng(0)
        self.run(1.2)

    @property
    def now_s(self):
        return self.ticks * TICK_S

    @property
    def has_frame(self):
        return self.filming and self.ticks % self.ticks_per_frame == 0

    @property
    def is_at_rest(self):
        return not self.arduino.relay_closed and self.status.stick == CENTRE

    def look(self):
        return Sight(self.readings, self.now_s - self.late_s, self.blind, self.still) if self.has_frame else None

    def commands(self):
        commands, self._commands = self._commands, []
        return commands

    def show(self, status, image):
        self.status = status

    def facts(self, kind):
        return [entry.fact for entry in self.entries if isinstance(entry.fact, kind)]

    def queue(self, verb, sender=BUTTONS, **details):
        self._commands.append(Command(verb, sender, **{"boot": "boot", "stamp_s": self.now_s} | details))

    def say(self, verb, sender=BUTTONS, **details):
        self.queue(verb, sender, **details)
        self.run(2 * TICK_S)

    def start_from(self, sender, **details):
        self.say("start", sender, **details)
        self.repeating = {"verb": "here", "sender": sender}

    def hold(self, sender="page", **details):
        self.repeating = {"verb": "drive", "sender": sender, "held_since_s": self.now_s, **details}

    def run(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            if self.repeating:
                self.queue(**self.repeating)
            self.ticks += 1
            self.arduino.advance(self.now_s)
            decision = self.loop.sense(self.now_s)
            self.loop.act(self.now_s, decide(decision, self._rng) if decision else None)

    def seconds_until(self, condition, limit_s=60):
        began_s = self.now_s
        while not condition():
            assert self.now_s - began_s < limit_s, "it never happened"
            self.run(TICK_S)
        return self.now_s - began_s

    def cruise(self, sender=BUTTONS):
        self.start_from(sender)
        self.run(1.5)
        assert self.arduino.stick.y > 0.3
        return self
