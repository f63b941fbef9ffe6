"""The drive with no Arduino: the MAX534 on the Pi's own SPI bus.

Nothing centres this DAC if the Pi dies. So the relay is held only by pulses from the loop, into the external
watchdog that docs/hardware.md specifies.
"""

import fcntl
import math
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, Protocol

from pi_app.config import DriveConfig, JoystickCalibration
from pi_app.devices.arduino import STOP_LOOP, STOPPING
from pi_app.devices.dac import Ramp, to_milli
from pi_app.devices.finding import holder_of
from pi_app.devices.interfaces import DriveState
from pi_app.devices.pins import Output, Switch, open_pins
from pi_app.devices.serial_line import CHECKED_TIMEOUT_MS
from pi_app.errors import UserError
from pi_app.records import CENTRE, Stick

LOAD, LOAD_AND_UPDATE_ALL = 0b01, 0b11
MAX_PULSE_GAP_S = 0.1  # The external watchdog must outlast this, and let go soon after.
DEFAULT_DEVICE = "/dev/spidev0.0"


class Bus(Protocol):
    def writebytes(self, values: list[int]) -> None:
        """One transfer, with chip select low."""
        ...


class SpiDac:
    def __init__(self, bus: Bus, watchdog: Output, stop_loop: Switch, joystick: JoystickCalibration) -> None:
        self._bus = bus
        self._watchdog = watchdog
        self._stop_loop = stop_loop
        self._ramp = Ramp(joystick)
        self._armed = False
        self._loop_opened = False
        self._loss: DriveState | None = None
        self._polled_s = self._sent_s = -math.inf
        stop_loop.when_deactivated = self._note_loop_opened

    def poll(self, now_s: float) -> DriveState:
        loop_closed = self._stop_loop.is_active
        if self._holding:
            if self._loop_opened or not loop_closed:
                self._drop("stop loop", STOP_LOOP)
            elif now_s - self._polled_s > MAX_PULSE_GAP_S:  # The relay may be open, and must not close again.
                self._drop("drive", "The loop stalled, so the watchdog let the relay go. Run `chair doctor`.")
            else:
                self._ramp.advance(round(now_s * 1000) - round(self._polled_s * 1000))
        if self._armed and now_s - self._sent_s >= CHECKED_TIMEOUT_MS / 1000:
            self.stop(now_s)
            self._loss = DriveState(False, False, "drive", "The DAC had no command for 200 ms. Run `chair doctor`.")
        self._polled_s = now_s
        try:
            for channel, code in enumerate(self._ramp.codes):
                self._bus.writebytes([channel << 2 | (LOAD_AND_UPDATE_ALL if channel == 3 else LOAD), code])
        except OSError as error:
            self._drop("drive", f"The SPI bus failed ({error.strerror}). Restart the Pi.")
        if self._holding:
            self._watchdog.value = True
            self._watchdog.value = False
        return self._state(loop_closed)

    def arm(self, now_s: float) -> None:
        if self._armed:
            return
        self._loss = None
        self._loop_opened = False
        state = self._state(self._stop_loop.is_active)
        self._armed = state.ready
        if state.ready:
            self._polled_s = self._sent_s = now_s
        else:
            self._loss = state._replace(fault="stop loop" if state.problem == STOP_LOOP else "drive")

    def send(self, stick: Stick, now_s: float) -> Stick:
        if not self._armed:
            return CENTRE
        x_milli, y_milli = to_milli(stick)
        self._ramp.aim(x_milli, y_milli)
        self._sent_s = now_s
        return Stick(x_milli / 1000, y_milli / 1000)

    def stop(self, now_s: float) -> None:
        self._armed = False
        self._loss = None
        self._ramp.aim(0, 0)

    def close(self) -> None:
        """Finishes the ramp, since the loop no longer polls."""
        self.stop(time.monotonic())
        while self._holding:
            time.sleep(0.01)
            self.poll(time.monotonic())

    @property
    def _holding(self) -> bool:
        return self._armed or not self._ramp.centred

    def _state(self, loop_closed: bool) -> DriveState:
        if self._loss:
            return self._loss
        problem = "" if self._armed else STOP_LOOP if not loop_closed else STOPPING if self._holding else ""
        return DriveState(ready=not (self._armed or problem), armed=self._armed, problem=problem)

    def _note_loop_opened(self) -> None:
        self._loop_opened = True

    def _drop(self, fault: Literal["drive", "stop loop"], problem: str) -> None:
        self._armed = False
        self._ramp.jump_to_centre()
        self._loss = DriveState(False, False, fault, problem)


@contextmanager
def open_spi_dac(config: DriveConfig, joystick: JoystickCalibration) -> Iterator[SpiDac]:
    try:
        import spidev
    except ImportError:
        raise UserError("spidev is missing. Run `make install-pi`, or install this package's `pi` extra.") from None
    device = Path(DEFAULT_DEVICE if config.port == "auto" else config.port)
    number, _, chip = device.name.removeprefix("spidev").partition(".")
    if not (device.exists() and number.isdecimal() and chip.isdecimal()):
        raise UserError(f"{device} is no SPI device. Run `sudo raspi-config nonint do_spi 0`, or correct `drive.port`.")
    with device.open("rb") as claim, closing(spidev.SpiDev()) as bus, open_pins() as pins:
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"{device} is in use by {holder_of(device)}. Stop it first.") from None
        bus.open(int(number), int(chip))
        bus.mode, bus.max_speed_hz = 0, 1_000_000
        with closing(SpiDac(bus, pins.output(config.watchdog_pin), pins.switch(config.stop_loop_pin), joystick)) as dac:
            yield dac
