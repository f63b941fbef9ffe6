"""A model of the firmware, the DAC and the relay. It speaks the real serial protocol, as a `Port` in memory."""

import re

from pi_app.config import JoystickCalibration
from pi_app.devices import serial_line
from pi_app.devices.dac import FULL_MILLI, Codes, Ramp, read_stick
from pi_app.records import CENTRE, Stick

MAX_LINE_BYTES = 48
PLAIN_FIRST_STICK_MS = 10_000
PLAIN_TIMEOUT_MS = 500
THESIS_JOYSTICK = JoystickCalibration()

_AXIS = rb"([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?"
_STICK = re.compile(rb"X%s +Y%s" % (_AXIS, _AXIS))
_CHECKED = re.compile(rb"@(\d{1,5}) (.*)")
_ARM = re.compile(rb"ARM (\d{1,5})")


class ArduinoModel:
    """Lines take effect at the time of the latest `advance`."""

    problem = ""

    def __init__(self, joystick: JoystickCalibration | None = THESIS_JOYSTICK) -> None:
        """`joystick` is what the EEPROM holds; None if it is damaged."""
        self._stored = joystick
        self._now_ms = 0
        self._token = 0
        self._loop_closed = True
        self.reset()

    def reset(self) -> None:
        """As the reset button does."""
        self._ramp = Ramp(self._stored or THESIS_JOYSTICK)
        self._state = b"IDLE"
        self._fault = b"NONE"
        self._checked = False
        self._seq = 0
        self._deadline_ms = 0
        self._token = (self._token + 1) & 0xFFFF
        self._partial = b""
        self._output = b"%s V%d\r\n" % (serial_line.BANNER, serial_line.VERSION)

    @property
    def codes(self) -> Codes:
        return self._ramp.codes

    @property
    def relay_closed(self) -> bool:
        return self._state in (b"DRIVING", b"STOPPING")

    @property
    def stick(self) -> Stick:
        """What the thesis's chair reads on its four wires."""
        return read_stick(self._ramp.codes, THESIS_JOYSTICK) if self.relay_closed else CENTRE

    @property
    def stop_loop_closed(self) -> bool:
        return self._loop_closed

    @stop_loop_closed.setter
    def stop_loop_closed(self, closed: bool) -> None:
        if self._loop_closed and not closed:
            self._ramp.jump_to_centre()
            self._disarm()
            self._fault = b"LOOP"
        self._loop_closed = closed

    def advance(self, now_s: float) -> None:
        now_ms = max(self._now_ms, round(now_s * 1000))
        if self._armed and now_ms >= self._deadline_ms:
            self._ramp.advance(self._deadline_ms - self._now_ms)
            self._now_ms = self._deadline_ms
            self._disarm()
            self._fault = b"TIMEOUT"
        self._ramp.advance(now_ms - self._now_ms)
        self._now_ms = now_ms
        if self._state == b"STOPPING" and self._ramp.centred:
            self._state = b"IDLE"

    def read(self) -> bytes:
        output, self._output = self._output, b""
        return output

    def write(self, data: bytes) -> None:
        *lines, partial = (self._partial + data).upper().replace(b"\r", b"\n").split(b"\n")
        self._partial = partial[: MAX_LINE_BYTES + 1]
        for line in lines:
            if line:
                self._output += self._obey(line.strip(b" ") if len(line) <= MAX_LINE_BYTES else b"") + b"\r\n"

    @property
    def _armed(self) -> bool:
        return self._state in (b"ARMED", b"DRIVING")

    @property
    def _blocked(self) -> bool:
        return not (self._loop_closed and self._stored)

    def _obey(self, line: bytes) -> bytes:
        if checked := _CHECKED.fullmatch(serial_line.unseal(line) or b""):
            seq = int(checked[1])
            return (seq <= 0xFFFF and self._obey_checked(seq, checked[2])) or b"BAD LINE"
        if line == b"STOP":
            self._disarm()
            accepted = True
        elif line == b"ARM":
            accepted = not self._checked and self._arm(PLAIN_FIRST_STICK_MS)
        elif target := _parse_stick(line):
            accepted = not self._checked and self._steer(target, PLAIN_TIMEOUT_MS)
        else:
            return b"BAD LINE"
        return b"%s %s %s" % (b"OK" if accepted else b"REFUSED", *self._condition())

    def _obey_checked(self, seq: int, command: bytes) -> bytes | None:
        target = _parse_stick(command)
        arm = None if target else _ARM.fullmatch(command)
        arm = arm if arm and int(arm[1]) <= 0xFFFF else None
        store = serial_line.parse_settings(command[4:]) if command.startswith(b"SET ") else None
        if not (target or arm or store or command in (b"STOP", b"STATUS", b"GET")):
            return None
        if command == b"STOP" or (self._armed and not self._checked):
            self._disarm()
        self._checked = True
        if target and 0 < (seq - self._seq) & 0xFFFF < 0x8000:
            if self._steer(target, serial_line.CHECKED_TIMEOUT_MS):
                self._seq = seq
        elif arm and int(arm[1]) == self._token and not self._armed:
            if self._arm(serial_line.CHECKED_TIMEOUT_MS):
                self._seq = seq
        elif store and self._state == b"IDLE":
            self._stored = self._ramp.joystick = store
        if store or command == b"GET":
            text = b"SETTINGS " + serial_line.settings_text(self._ramp.joystick)
        else:
            state, fault = self._condition()
            text = b"%s %d %d %d %d %s %d" % (state, *self._ramp.codes, fault, self._token)
        return serial_line.seal(b"V%d %d %s" % (serial_line.VERSION, seq, text))

    def _condition(self) -> tuple[bytes, bytes]:
        if self._blocked:
            return b"BLOCKED", b"EEPROM" if self._loop_closed else b"LOOP"
        return self._state, self._fault

    def _arm(self, timeout_ms: int) -> bool:
        if self._blocked or self.relay_closed:
            return False
        self._state, self._fault = b"ARMED", b"NONE"
        self._deadline_ms = self._now_ms + timeout_ms
        return True

    def _steer(self, target: tuple[int, int], timeout_ms: int) -> bool:
        if not self._armed:
            return False
        self._state = b"DRIVING"
        self._ramp.aim(*target)
        self._deadline_ms = self._now_ms + timeout_ms
        return True

    def _disarm(self) -> None:
        self._ramp.aim(0, 0)
        self._state = b"IDLE" if self._ramp.centred else b"STOPPING"
        self._token = (self._token + 1) & 0xFFFF


def _parse_stick(command: bytes) -> tuple[int, int] | None:
    if not (match := _STICK.fullmatch(command)):
        return None
    x, y = _parse_axis(*match.groups(b"")[:3]), _parse_axis(*match.groups(b"")[3:])
    return None if x is None or y is None else (x, y)


def _parse_axis(sign: bytes, whole: bytes, decimals: bytes) -> int | None:
    """Thousandths; later digits count only towards the range."""
    milli = int(whole + (decimals + b"000")[:3])
    if milli > FULL_MILLI or (milli == FULL_MILLI and decimals.strip(b"0")):
        return None
    return -milli if sign == b"-" else milli
