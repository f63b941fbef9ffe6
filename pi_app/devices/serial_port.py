"""The Arduino's USB serial port: found by itself, held exclusively, and reopened beside the loop."""

import contextlib
import errno
import os
import termios
import threading
from pathlib import Path

import serial

from pi_app.devices.finding import find_port, holder_of
from pi_app.devices.serial_line import BAUD
from pi_app.errors import UserError

REOPEN_EVERY_S = 0.5


class PortBusyError(UserError):
    """Another program holds the port."""


def connect(name: str) -> serial.Serial:
    path = find_port(name)
    try:
        line = serial.Serial(path, BAUD, timeout=0, exclusive=True)
    except (OSError, termios.error) as error:
        code = getattr(error, "errno", None)
        if code in (errno.EAGAIN, errno.EBUSY):
            raise PortBusyError(
                f"{path} is in use by {holder_of(Path(path))}. "
                "Stop it first; for the service, run `sudo systemctl stop chair`."
            ) from None
        if code == errno.EACCES:
            raise UserError(f"{path}: permission denied. Run `sudo adduser $USER dialout` and log in again.") from None
        reason = os.strerror(code) if code else "Not a serial port"
        raise UserError(f"{path}: {reason}. Plug the Arduino in, or correct `drive.port`.") from None
    with contextlib.suppress(ValueError):  # It saves 16 ms on an FTDI bridge; other ports refuse it.
        line.set_low_latency_mode(True)
    return line


class SerialPort:
    """Opening and closing can block, so a thread does both. The loop only reads and writes."""

    def __init__(self, name: str) -> None:
        self.problem = ""
        self._name = name
        self._line: serial.Serial | None = None
        self._in_use = threading.Lock()
        self._closing = threading.Event()
        try:
            self._line = connect(name)
        except PortBusyError:
            raise
        except UserError as error:
            self.problem = str(error)
        self._keeper = threading.Thread(target=self._keep_open, name="serial port", daemon=True)
        self._keeper.start()

    def read(self) -> bytes:
        with self._in_use:
            if self._line and not self.problem:
                try:
                    return self._line.read(4096)
                except (OSError, termios.error):
                    self._unplugged()
        return b""

    def write(self, data: bytes) -> None:
        with self._in_use:
            if self._line and not self.problem:
                try:
                    os.write(self._line.fileno(), data)
                except BlockingIOError:
                    pass  # A line that cannot go now must not go later.
                except OSError:
                    self._unplugged()

    def close(self) -> None:
        self._closing.set()
        self._keeper.join(timeout=1)

    def _unplugged(self) -> None:
        self.problem = "The Arduino was unplugged. Check its USB cable."

    def _keep_open(self) -> None:
        while not self._closing.wait(REOPEN_EVERY_S):
            if self.problem:
                self._release()
                try:
                    self._line = connect(self._name)
                    self.problem = ""
                except UserError as error:
                    self.problem = str(error)
        self._release()

    def _release(self) -> None:
        with self._in_use:
            line, self._line = self._line, None
        if line:
            line.close()
