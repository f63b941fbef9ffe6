"""The real devices that a config names, each open for the length of a `with` block."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from pi_app.config import ChairConfig, JoystickCalibration, load_calibration
from pi_app.devices import capture
from pi_app.devices.arduino import Arduino
from pi_app.devices.buttons import Buttons
from pi_app.devices.camera import LiveCamera, Pictures, to_pinhole
from pi_app.devices.interfaces import Drive, Panel
from pi_app.devices.pins import open_pins
from pi_app.devices.ribbon_camera import ribbon_camera
from pi_app.devices.serial_port import SerialPort
from pi_app.devices.spi_dac import open_spi_dac
from pi_app.records import MotionCalibration


def picture_source(source: int | str) -> Callable[[], Pictures]:
    name = f"/dev/video{source}" if str(source).isdecimal() else str(source)
    if name == "picamera2":
        return ribbon_camera
    if "://" in name:
        return partial(capture.stream, name)
    if name.startswith(("/dev/video", "/dev/v4l/")) or Path(name).is_char_device():
        return partial(capture.webcam, Path(name))
    return partial(capture.video, Path(name).expanduser())


@contextmanager
def open_camera(config: ChairConfig) -> Iterator[LiveCamera]:
    prepare = to_pinhole(load_calibration(config).camera)
    with closing(LiveCamera(picture_source(config.camera.source), prepare)) as camera:
        yield camera


@contextmanager
def open_drive(config: ChairConfig) -> Iterator[Drive]:
    """Leaving the block stops the chair."""
    calibration = load_calibration(config)
    if config.drive.kind == "spidev":
        with open_spi_dac(config.drive, calibration.joystick or JoystickCalibration()) as dac:
            yield dac
        return
    with closing(SerialPort(config.drive.port)) as port:
        arduino = Arduino(port, (calibration.motion or MotionCalibration()).ramp_per_s)
        try:
            yield arduino
        finally:
            arduino.stop(time.monotonic())


@contextmanager
def open_buttons(config: ChairConfig) -> Iterator[list[Panel]]:
    """The chair's own panel, or no panel if `buttons.enabled` is off."""
    if not config.buttons.enabled:
        yield []
        return
    with open_pins() as pins:
        yield [Buttons(config.buttons, pins)]
