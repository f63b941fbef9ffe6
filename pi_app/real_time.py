"""The loop on real devices, in real time."""

import fcntl
import gc
import logging
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import cv2
import numpy as np

from pi_app.config import ChairConfig, load_calibration
from pi_app.control.controller import Limits
from pi_app.control.pilot import decide
from pi_app.devices.console import ConsolePanel
from pi_app.devices.log_panel import LogPanel
from pi_app.devices.real import open_buttons, open_camera, open_drive
from pi_app.devices.sensor import CameraSensor
from pi_app.devices.systemd import Watchdog
from pi_app.errors import UserError
from pi_app.service import Service, open_service
from pi_app.vision.detectors import open_detector

TICK_S = 0.005
CAUTIOUS_STICK = 0.4
log = logging.getLogger(__name__)


def real_limits(config: ChairConfig, motion_is_calibrated: bool) -> Limits:
    trusted = motion_is_calibrated and "thesis" not in (config.camera.detector, config.safety.rule)
    return Limits(config.safety.rule, min(config.safety.max_stick, 1.0 if trusted else CAUTIOUS_STICK))


@contextmanager
def _only_instance(config: ChairConfig) -> Iterator[None]:
    config.data.mkdir(parents=True, exist_ok=True)
    with (config.data / "run.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another `chair run` is using {config.data}. Stop it first.") from None
        yield


def run_chair(config: ChairConfig) -> None:
    calibration = load_calibration(config)
    setup = calibration.setup(config.camera.detector)
    limits = real_limits(config, calibration.motion is not None)
    if limits.max_stick < config.safety.max_stick:
        log.info(
            "The stick is capped at %s until `chair calibrate motion`, and with the thesis's detector or rule.",
            CAUTIOUS_STICK,
        )
    cv2.setNumThreads(1)
    sys.setswitchinterval(0.0005)  # Otherwise a thread beside the loop can hold it up for 5 ms.
    stopping = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stopping.set())
    with ExitStack() as stack:
        drive = stack.enter_context(open_drive(config))
        stack.enter_context(_only_instance(config))
        console = stack.enter_context(closing(ConsolePanel(config.data)))
        camera = stack.enter_context(open_camera(config))
        sensor = CameraSensor(camera, open_detector(setup.detector, setup.camera, config.data))
        panels = [*stack.enter_context(open_buttons(config)), console, stack.enter_context(LogPanel())]
        service = stack.enter_context(
            open_service(
                config.data, config.journal.max_records, setup, limits, sensor, drive, panels, time.monotonic(), camera
            )
        )
        stack.callback(lambda: drive.stop(time.monotonic()))  # First, whatever goes wrong: the rest can be slow.
        if not service.client:
            log.info("No trainer is paired, so the chair drives alone. See `chair pair --help`.")
        gc.freeze()  # A full collection of everything imported would stall a frame.
        _drive(service, stopping)


def _drive(service: Service, stopping: threading.Event) -> None:
    loop, rng, watchdog = service.loop, np.random.default_rng(), Watchdog()
    frames_ms: deque[float] = deque(maxlen=300)
    while not stopping.is_set():
        now_s = time.monotonic()
        decision = loop.sense(now_s)
        loop.act(now_s, decide(decision, rng) if decision else None)
        watchdog.feed(now_s)
        if loop.saw_frame and service.client:
            frames_ms.append(1000 * (time.monotonic() - now_s))
            ordered = sorted(frames_ms)
            service.client.loop_ms = ordered[len(ordered) // 2], ordered[len(ordered) * 99 // 100]
        time.sleep(TICK_S)
    loop.shut_down(time.monotonic())
