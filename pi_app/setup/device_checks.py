"""The doctor's checks of the chair's own parts. Each returns what it found, or raises UserError with the fix."""

import time

import numpy as np

from pi_app.config import ChairConfig, JoystickCalibration, load_calibration
from pi_app.control.watch import LEAST_FRAMES_PER_S
from pi_app.devices import serial_line
from pi_app.devices.arduino import FAULTS
from pi_app.devices.finding import find_port
from pi_app.devices.real import open_buttons, open_camera, open_drive
from pi_app.devices.sensor import CameraSensor
from pi_app.errors import UserError
from pi_app.link.shelf import Shelf
from pi_app.setup.arduino_session import ask_arduino
from pi_app.setup.coverage import check_coverage
from pi_app.setup.rehearsal import rehearse
from pi_app.vision.detectors import open_detector
from pi_app.vision.sight import Sight

FIRST_FRAME_S = 6.0
WATCH_S = 1.5
SLOWEST_FRAME_MS = 50


def camera(config: ChairConfig) -> str:
    setup = load_calibration(config).setup(config.camera.detector)
    detector = open_detector(setup.detector, setup.camera, config.data)
    sights: list[Sight] = []
    with open_camera(config) as live:
        sensor = CameraSensor(live, detector)
        until_s = time.monotonic() + FIRST_FRAME_S
        while time.monotonic() < until_s and not live.problem:
            if sight := sensor.look():
                sights.append(sight)
                until_s = sights[0].arrived_s + WATCH_S
            time.sleep(0.002)
        if live.problem or not sights:
            raise UserError(live.problem or "The camera has stalled. Unplug it and plug it in again.")
    frames_per_s = (len(sights) - 1) / max(sights[-1].arrived_s - sights[0].arrived_s, WATCH_S / 2)
    if frames_per_s < LEAST_FRAMES_PER_S:
        raise UserError(
            f"The camera is slow: {frames_per_s:.0f} frames a second, and the chair needs {LEAST_FRAMES_PER_S}. "
            "Add light, since dim rooms lengthen the exposure, and plug it in without a hub."
        )
    if sights[-1].blind:
        raise UserError("The picture is dark, blank or frozen. Uncover the lens, add light, and point it at the floor.")
    return f"{frames_per_s:.0f} frames a second"


def drive(config: ChairConfig) -> str:
    if config.drive.kind == "spidev":
        with open_drive(config) as dac:
            if problem := dac.poll(time.monotonic()).problem:
                raise UserError(problem)
        return "SPI opens, stop loop closed; the DAC itself cannot answer"
    report, joystick = ask_arduino(config.drive.port)
    if report.state == b"BLOCKED":
        raise UserError(FAULTS[report.fault])
    if joystick != (load_calibration(config).joystick or JoystickCalibration()):
        raise UserError("The Arduino holds other joystick settings than this chair's. Run `chair calibrate joystick`.")
    return f"Arduino on {find_port(config.drive.port)}, firmware version {serial_line.VERSION}, stop loop closed"


def buttons(config: ChairConfig) -> str:
    with open_buttons(config) as panels:
        return "their pins are free" if panels else "not enabled"


def calibration(config: ChairConfig) -> str:
    measured = load_calibration(config)
    if not (measured.camera and measured.motion):
        missing = [f"`chair calibrate {name}`" for name in ("camera", "motion") if not getattr(measured, name)]
        raise UserError(f"Distances rest on defaults that may not fit this chair. Run {' and '.join(missing)}.")
    check_coverage(measured.camera, measured.motion)
    return "the camera covers the stopping corridor"


def loop(config: ChairConfig) -> str:
    setup = load_calibration(config).setup(config.camera.detector)
    rehearsal = rehearse(setup, config.safety.rule, Shelf(config.data, setup).routes, config.data)
    median_ms, slow_ms = np.percentile(rehearsal.frames_ms, [50, 99])
    timing = f"{median_ms:.1f} ms a frame, and {slow_ms:.1f} ms at the 99th percentile"
    if slow_ms > SLOWEST_FRAME_MS:
        raise UserError(f"{timing}, where {SLOWEST_FRAME_MS} ms is the most. Close other programs, or cool the Pi.")
    return timing
