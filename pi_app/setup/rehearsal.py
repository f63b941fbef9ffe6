"""Drives the real loop through made-up pictures, with no devices, to time it on this machine."""

import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pi_app.control.backup import RuleName
from pi_app.control.controller import Controller, Limits
from pi_app.control.pilot import decide
from pi_app.control.routes import Routes
from pi_app.devices.interfaces import DriveState
from pi_app.devices.sensor import CameraSensor
from pi_app.loop import Loop
from pi_app.records import BUTTONS, READINGS, Command, Entry, Setup, Status, Step, Stick
from pi_app.vision.detectors import open_detector
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Detector, Frame, Image, Sight

FRAME_S = 1 / 15
BOOT = "rehearsal"
WALL_ON_THE_LEFT = np.minimum(np.linspace(0.45, 1.6, READINGS), 1)  # It gives the backup policy work.


class Rehearsal(NamedTuple):
    frames_ms: list[float]
    steps: list[Step]


class Props:
    """A camera over a moving floor, a drive joined to nothing, and a finger that keeps pressing start."""

    def __init__(self, detector: Detector) -> None:
        self.now_s = 0.0
        self._sensor = CameraSensor(self, detector)
        grain = np.random.default_rng(0).normal(120, 25, (HEIGHT_PX // 4, WIDTH_PX // 4)).astype(np.uint8)
        self._floor = cv2.cvtColor(cv2.resize(grain, (WIDTH_PX, HEIGHT_PX)), cv2.COLOR_GRAY2BGR)
        self._picture: Image = np.asarray(self._floor)

    def advance(self) -> None:
        self.now_s += FRAME_S
        self._picture = np.roll(np.asarray(self._floor), round(self.now_s * 60), axis=0)

    def look(self) -> Sight:
        self._sensor.look()  # For its cost only: no detector need take this picture for a floor.
        return Sight(WALL_ON_THE_LEFT, self.now_s)

    def newest(self) -> Frame:
        return Frame(self._picture, self.now_s)

    def poll(self, now_s: float) -> DriveState:
        return DriveState(ready=True, armed=True)

    def arm(self, now_s: float) -> None: ...

    def send(self, stick: Stick, now_s: float) -> Stick:
        return stick

    def stop(self, now_s: float) -> None: ...

    def commands(self) -> list[Command]:
        return [Command("clear", BUTTONS, BOOT, self.now_s), Command("start", BUTTONS, BOOT, self.now_s)]

    def show(self, status: Status, image: Image | None) -> None: ...


def rehearse(setup: Setup, rule: RuleName, routes: Routes, data_dir: Path, frames: int = 200) -> Rehearsal:
    """On the first route that has an actor. Nothing is stored."""
    cv2.setNumThreads(1)
    routes.choose(next((name for name, route in routes.known.items() if route.actor), routes.name))
    props, rng = Props(open_detector(setup.detector, setup.camera, data_dir)), np.random.default_rng(0)
    entries: list[Entry] = []
    controller = Controller(BOOT, props.now_s, setup, Limits(rule), routes, entries.append)
    loop = Loop(controller, props, props, [props])
    frames_ms = []
    for _ in range(frames):
        props.advance()
        start_s = time.perf_counter()
        decision = loop.sense(props.now_s)
        loop.act(props.now_s, decide(decision, rng) if decision else None)
        frames_ms.append(1000 * (time.perf_counter() - start_s))
    return Rehearsal(frames_ms, [entry.fact for entry in entries if isinstance(entry.fact, Step)])
