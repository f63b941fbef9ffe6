"""Each drive on a bench, in simulated time, with the wires that the chair would see."""

import math
import select

from pi_app.devices.arduino import Arduino
from pi_app.records import Stick

TICK_S = 1 / 30
AHEAD = Stick(0.0, 0.8)


class Bench:
    def __init__(self, drive, board):
        self.drive, self.board, self.now_s = drive, board, 0.0

    def pass_time(self, duration_s):
        self.now_s += duration_s
        self.board.advance(self.now_s)

    def run(self, duration_s, stick=None):
        for _ in range(round(duration_s / TICK_S)):
            self.pass_time(TICK_S)
            state = self.drive.poll(self.now_s)
            if stick:
                self.sent = self.drive.send(stick, self.now_s)
        return state

    def start(self):
        assert self.run(0.3).ready
        self.drive.arm(self.now_s)
        assert self.run(0.6, AHEAD).armed
        assert (self.board.codes, self.board.relay_closed) == ((125, 125, 174, 76), True)
        return self


class CableBench(Bench):
    """The real driver and port, over a pty. The kernel's delay is waited out, so that time stays simulated."""

    def __init__(self, port, cable):
        super().__init__(Arduino(self), cable.board)
        self._port, self._cable, self._wrote = port, cable, 0

    @property
    def problem(self):
        return self._port.problem

    def read(self):
        return self._port.read()

    def write(self, data):
        self._port.write(data)
        self._wrote = 0 if self._port.problem else self._wrote + len(data)

    def pass_time(self, duration_s):
        self.now_s += duration_s
        if self._cable.carry(self.now_s, expect_bytes=self._wrote) and self._port._line:
            select.select([self._port._line], [], [], 60)
        self._wrote = 0


class SpiBoard:
    """A MAX534 on the Pi's bus, and the monostable that holds the relay for 150 ms after each pulse."""

    def __init__(self, stop_loop_pin):
        self.codes, self._loaded = (0, 0, 0, 0), [0, 0, 0, 0]
        self._pin, self._now_s, self._pulse_s = stop_loop_pin, 0.0, -math.inf

    def writebytes(self, word):
        self._loaded[word[0] >> 2] = word[1]
        assert word[0] & 3 in (1, 3)
        if word[0] & 3 == 3:
            self.codes = tuple(self._loaded)

    def advance(self, now_s):
        self._now_s = now_s

    def _set_pin(self, high):
        self._pulse_s = self._now_s if high else self._pulse_s

    def _set_loop(self, closed):
        self._pin.drive_low() if closed else self._pin.drive_high()

    value = property(fset=_set_pin)
    stop_loop_closed = property(fset=_set_loop)

    @property
    def relay_closed(self):
        return self._now_s - self._pulse_s < 0.15 and not self._pin.state
