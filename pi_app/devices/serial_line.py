"""The checked serial protocol, as docs/firmware.md describes it."""

import re
from binascii import crc_hqx
from typing import NamedTuple, Protocol

from pi_app.config import JoystickCalibration
from pi_app.devices.dac import Codes

BAUD = 115200
VERSION = 1
BANNER = b"WHEELCHAIR-RL"
CHECKED_TIMEOUT_MS = 200
MAX_REPLY_BYTES = 64

_REPLY = re.compile(rb"V(\d{1,3}) (\d{1,5}) ([A-Z]+) (.*)")
_REPORT = re.compile(rb"(\d{1,3}) (\d{1,3}) (\d{1,3}) (\d{1,3}) ([A-Z]+) (\d{1,5})")
_SETTINGS = re.compile(rb"(\d{1,3}) (\d{1,3}) ([01]) ([01]) (\d{1,4})")


class Port(Protocol):
    """Bytes to and from the Arduino. No call blocks or raises."""

    @property
    def problem(self) -> str:
        """Why it is not connected, and the fix; empty while it is."""
        ...

    def read(self) -> bytes: ...

    def write(self, data: bytes) -> None: ...


class Report(NamedTuple):
    seq: int
    state: bytes  # IDLE, ARMED, DRIVING, STOPPING or BLOCKED
    codes: Codes
    fault: bytes  # NONE, TIMEOUT, LOOP, EEPROM or HANG
    token: int


class Settings(NamedTuple):
    seq: int
    joystick: JoystickCalibration


class OtherVersion(NamedTuple):
    version: int


def seal(text: bytes) -> bytes:
    return b"%s*%04X" % (text, crc_hqx(text, 0xFFFF))


def unseal(line: bytes) -> bytes | None:
    text = line[:-5]
    return text if seal(text) == line else None


def request(seq: int, command: bytes) -> bytes:
    """The first newline ends any noise that came before."""
    return b"\n%s\n" % seal(b"@%d %s" % (seq, command))


def stick_command(x_milli: int, y_milli: int) -> bytes:
    return b"X%.3f Y%.3f" % (x_milli / 1000, y_milli / 1000)


def settings_text(joystick: JoystickCalibration) -> bytes:
    fields = joystick.centre, joystick.span, joystick.invert_x, joystick.invert_y, joystick.ramp_milli_per_s
    return b"%d %d %d %d %d" % fields


def parse_settings(text: bytes) -> JoystickCalibration | None:
    if not (match := _SETTINGS.fullmatch(text)):
        return None
    centre, span, invert_x, invert_y, ramp = map(int, match.groups())
    if not (1 <= span <= centre <= 255 - span and 200 <= ramp <= 4000):
        return None
    return JoystickCalibration(centre, span, bool(invert_x), bool(invert_y), ramp)


def parse_reply(line: bytes) -> Report | Settings | OtherVersion | None:
    """None for anything that is not a whole, undamaged reply."""
    if not (reply := _REPLY.fullmatch(unseal(line) or b"")):
        return None
    version, seq, word, rest = reply.groups()
    if int(version) != VERSION:
        return OtherVersion(int(version))
    if word == b"SETTINGS":
        joystick = parse_settings(rest)
        return Settings(int(seq), joystick) if joystick else None
    if not (report := _REPORT.fullmatch(rest)):
        return None
    a, b, c, d, fault, token = report.groups()
    return Report(int(seq), word, (int(a), int(b), int(c), int(d)), fault, int(token))
