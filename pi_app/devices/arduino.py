"""The drive behind an Arduino: the Pi's end of the checked serial protocol."""

import math
from typing import Literal

from pi_app.config import JoystickCalibration
from pi_app.devices import serial_line
from pi_app.devices.dac import to_milli
from pi_app.devices.interfaces import DriveState
from pi_app.devices.serial_line import OtherVersion, Port, Report, Settings
from pi_app.records import CENTRE, Stick

ASK_EVERY_S = 0.1
ASK_ENGAGED_EVERY_S = 0.07  # so that even at 10 frames a second, one lost reply is no silence
RETRY_EVERY_S = 2.0  # Chatter would keep a bootloader from starting the sketch.
REPEAT_AFTER_S = 0.02  # A fast loop must not flood the line with one stick.
SILENCE_S = 0.2

SILENT = "The Arduino does not answer. Check its USB cable, or run `make flash`."
RESET = "The Arduino restarted while driving. Check its USB cable and the power supply."
REFUSED = "The Arduino disarmed by itself. Check its USB cable."
STOPPING = "The chair is still stopping. Wait a moment."
STOP_LOOP = "The stop loop opened. Release the stop switch, or plug the tether back in."
SLOW_RAMP = "The Arduino brakes more slowly than the chair was calibrated for. Run `chair calibrate joystick`."
FAULTS = {
    b"LOOP": STOP_LOOP,
    b"EEPROM": "The Arduino's joystick settings are damaged. Run `chair calibrate joystick`.",
    b"TIMEOUT": "The Arduino had no command for 200 ms, and stopped the chair. Run `chair doctor`.",
    b"HANG": "The Arduino's firmware hung, and its watchdog stopped the chair. Check the power supply.",
}
_READY = DriveState(ready=True, armed=False)
_ARMING = DriveState(ready=False, armed=False)
_ARMED = DriveState(ready=False, armed=True)


class Arduino:
    def __init__(self, port: Port, ramp_per_s: float | None = None) -> None:
        """With `ramp_per_s`, an Arduino that would brake more slowly than that is never ready."""
        self.report: Report | None = None  # the latest answer, while the Arduino keeps answering
        self.joystick: JoystickCalibration | None = None  # once `ask_joystick` has been answered
        self._port = port
        self._ramp_per_s = ramp_per_s
        self._partial = b""
        self._seq = 0
        self._unanswered: dict[int, float] = {}  # when each line was sent, oldest first
        self._sent_s = self._answered_s = -math.inf
        self._last_command = b""
        self._heard = False  # anything at all, since the last line sent
        self._silence = SILENT
        self._phase: Literal["off", "arming", "armed", "stopping"] = "off"
        self._loss: DriveState | None = None

    def poll(self, now_s: float) -> DriveState:
        if self._engaged and now_s - self._sent_s > SILENCE_S:  # The loop froze, perhaps with a start still unsent.
            self._lose(FAULTS[b"TIMEOUT"], now_s)
        self._listen(now_s)
        if problem := self._port.problem:
            self._forget(problem, now_s)
            self._sent_s = -math.inf
            return self._state()
        waiting_since_s = self._answered_s if self._engaged else next(iter(self._unanswered.values()), now_s)
        if self._unanswered and now_s - waiting_since_s > SILENCE_S:
            self._forget(self._silence, now_s)
        pause_s = ASK_ENGAGED_EVERY_S if self._engaged else ASK_EVERY_S if self.report or self._heard else RETRY_EVERY_S
        if now_s - self._sent_s >= pause_s:
            self._request(self._question(), now_s)
        return self._state()

    def arm(self, now_s: float) -> None:
        if self._engaged:
            return
        self._loss = None
        state = self._state()
        if self.report and state.ready:
            self._change("arming", b"ARM %d" % self.report.token, now_s)
        else:
            self._loss = state._replace(fault=self._fault_kind())

    def send(self, stick: Stick, now_s: float) -> Stick:
        if not self._engaged:
            return CENTRE
        x_milli, y_milli = to_milli(stick if self._phase == "armed" else CENTRE)
        command = serial_line.stick_command(x_milli, y_milli)
        if command != self._last_command or now_s - self._sent_s >= REPEAT_AFTER_S:
            self._request(command, now_s)
        return Stick(x_milli / 1000, y_milli / 1000)

    def stop(self, now_s: float) -> None:
        self._loss = None
        if self._engaged:
            self._change("stopping", b"STOP", now_s)

    def ask_joystick(self, now_s: float, store: JoystickCalibration | None = None) -> None:
        """The answer appears in `joystick`. The firmware stores new settings only while it is disarmed."""
        self.joystick = None
        self._request(b"SET " + serial_line.settings_text(store) if store else b"GET", now_s)

    @property
    def _engaged(self) -> bool:
        return self._phase in ("arming", "armed")

    def _question(self) -> bytes:
        if self._engaged or not self.report:
            return b"STATUS"
        if self.report.state in (b"ARMED", b"DRIVING"):
            return b"STOP"
        return b"GET" if self._ramp_per_s and not self.joystick else b"STATUS"

    def _state(self) -> DriveState:
        if self._loss:
            return self._loss
        if self._engaged:
            return _ARMED if self._phase == "armed" else _ARMING
        if not self.report or (self._ramp_per_s and not self.joystick):
            return DriveState(False, False, problem=self._port.problem or self._silence)
        if self._ramp_per_s and self.joystick and self.joystick.ramp_milli_per_s < round(self._ramp_per_s * 1000):
            return DriveState(False, False, problem=SLOW_RAMP)
        if self.report.state == b"IDLE" and self._phase == "off":
            return _READY
        blocked = self.report.state == b"BLOCKED"
        return DriveState(False, False, problem=FAULTS.get(self.report.fault, REFUSED) if blocked else STOPPING)

    def _listen(self, now_s: float) -> None:
        if not (data := self._port.read()):
            return
        self._heard = True
        *lines, partial = (self._partial + data).split(b"\n")
        self._partial = partial[-serial_line.MAX_REPLY_BYTES :]
        for line in lines:
            reply = serial_line.parse_reply(line.rstrip(b"\r"))
            if isinstance(reply, OtherVersion):
                self._silence = (
                    f"The Arduino's firmware is version {reply.version}, and this release needs version "
                    f"{serial_line.VERSION}. Run `make flash`."
                )
                self._forget(self._silence, now_s)
            elif reply is None:
                if serial_line.BANNER in line and self._engaged:
                    self._forget(FAULTS[b"HANG"] if b"HANG" in line else RESET, now_s)
            elif reply.seq in self._unanswered:
                self._accept(reply, now_s)

    def _accept(self, reply: Report | Settings, now_s: float) -> None:
        for seq in list(self._unanswered):
            del self._unanswered[seq]
            if seq == reply.seq:
                break
        self._silence, self._answered_s = SILENT, now_s
        if isinstance(reply, Settings):
            self.joystick = reply.joystick
            return
        self.report = reply
        if not self._engaged:
            self._phase = "off"
        elif reply.state in (b"ARMED", b"DRIVING"):
            self._phase = "armed"
        else:
            self._lose(FAULTS.get(reply.fault, REFUSED), now_s)

    def _forget(self, problem: str, now_s: float) -> None:
        self.report = self.joystick = None
        self._unanswered.clear()
        if self._engaged:
            self._lose(problem, now_s)

    def _lose(self, problem: str, now_s: float) -> None:
        self._loss = DriveState(False, False, self._fault_kind(), problem)
        self._change("stopping", b"STOP", now_s)

    def _fault_kind(self) -> Literal["drive", "stop loop"]:
        return "stop loop" if self.report and self.report.fault == b"LOOP" else "drive"

    def _change(self, phase: Literal["arming", "stopping"], command: bytes, now_s: float) -> None:
        self._phase, self._answered_s = phase, now_s
        self._unanswered.clear()  # Answers to earlier lines describe a state that is about to end.
        self._request(command, now_s)

    def _request(self, command: bytes, now_s: float) -> None:
        self._seq = (self._seq + 1) & 0xFFFF
        self._unanswered[self._seq] = self._sent_s = now_s
        self._last_command = command
        self._heard = False
        self._port.write(serial_line.request(self._seq, command))
