"""The firmware in two forms, each with the interface of the simulator's `ArduinoModel`."""

import ctypes
from binascii import crc_hqx
from ctypes import c_bool, c_uint8, c_uint32, c_uint64, c_void_p
from typing import NamedTuple

from tests.hardware.toolchain import core_library, firmware_elf, simavr_library

CENTRED = (125, 125, 125, 125)
BLANK = b"\xff" * 9
DAMAGED = bytes(9)


def eeprom_image(centre, span, invert_x=0, invert_y=0, ramp=2000, version=1):
    body = bytes([version, centre, span, invert_x, invert_y]) + ramp.to_bytes(2)
    return body + crc_hqx(body, 0xFFFF).to_bytes(2)


class Core:
    """The hardware-free core, compiled for this machine."""

    problem = ""

    def __init__(self, eeprom=BLANK, after_hang=False):
        self._c = ctypes.CDLL(str(core_library()))
        self._c.core_boot.restype = c_void_p
        self.eeprom = eeprom
        self._now_ms, self._loop_closed, self._core = 0, True, None
        self.reset(after_hang)

    def reset(self, after_hang=False):
        self._c.core_free(self._core)
        self._core = c_void_p(self._c.core_boot(self.eeprom, 1 + self._now_ms % 1000, c_bool(after_hang)))
        self._booted_ms = self._now_ms
        self._output = self._fetch(self._c.core_banner, 64).value
        self.advance(0)

    def advance(self, now_s):
        self._now_ms = max(self._now_ms, round(now_s * 1000))
        self._c.core_tick(self._core, c_uint32(self._now_ms - self._booted_ms), c_bool(self._loop_closed))

    def write(self, data):
        self._output += self._fetch(self._c.core_receive, 64 + 8 * len(data), data, len(data)).value
        image = ctypes.create_string_buffer(len(BLANK))
        if self._c.core_take_unsaved(self._core, image):
            self.eeprom = image.raw

    def read(self):
        output, self._output = self._output, b""
        return output

    @property
    def codes(self):
        return tuple(self._fetch(self._c.core_codes, 4).raw)

    @property
    def centre_codes(self):
        return tuple(self._fetch(self._c.core_centre_codes, 4).raw)

    @property
    def relay_closed(self):
        return bool(self._c.core_relay_closed(self._core))

    @property
    def stop_loop_closed(self):
        return self._loop_closed

    @stop_loop_closed.setter
    def stop_loop_closed(self, closed):
        self._loop_closed = closed
        self.advance(0)

    def _fetch(self, function, size, *arguments):
        buffer = ctypes.create_string_buffer(size)
        function(self._core, *arguments, buffer)
        return buffer


class _RawSample(ctypes.Structure):
    _fields_ = (("at_us", c_uint64), ("codes", c_uint8 * 4), ("relay_closed", c_bool), ("spi_control", c_uint8))


class Sample(NamedTuple):
    at_s: float
    codes: tuple
    relay_closed: bool
    spi_control: int


class Nano:
    """The real ELF, or a bootloader, under simavr. `samples` is what a scope on the chair's wires would show."""

    problem = ""

    def __init__(self, eeprom=BLANK, program=None):
        self._c = ctypes.PyDLL(str(simavr_library()))  # Winning the GIL back after each short call would take longer.
        self._c.nano_open.restype = c_void_p
        self._nano = c_void_p(self._c.nano_open(bytes(program or firmware_elf())))
        self._c.nano_eeprom(self._nano, eeprom, len(eeprom), True)
        self._batch = (_RawSample * 64)()
        self.samples = [Sample(0.0, (0, 0, 0, 0), False, 0)]  # The DAC wakes at 0 V.
        self.now_s = 0.0
        self.stop_loop_closed = True

    def advance(self, now_s):
        self.now_s = max(self.now_s, now_s)
        self._c.nano_run_until(self._nano, c_uint64(round(self.now_s * 1e6)))
        while count := self._c.nano_take_samples(self._nano, self._batch, len(self._batch)):
            for raw in self._batch[:count]:
                self.samples.append(Sample(raw.at_us / 1e6, tuple(raw.codes), raw.relay_closed, raw.spi_control))

    def write(self, data):
        self._c.nano_write(self._nano, data, len(data))

    def read(self):
        buffer = ctypes.create_string_buffer(1 << 14)
        size = self._c.nano_read(self._nano, buffer, len(buffer))
        return buffer.raw[:size]

    def reset(self):
        self._c.nano_reset(self._nano)
        self.stop_loop_closed = self._loop_closed

    def hang(self, interrupts=True):
        self._c.nano_hang(self._nano, interrupts)

    @property
    def eeprom(self):
        buffer = ctypes.create_string_buffer(len(BLANK))
        self._c.nano_eeprom(self._nano, buffer, len(buffer), False)
        return buffer.raw

    @property
    def codes(self):
        return self.samples[-1].codes

    @property
    def relay_closed(self):
        return self.samples[-1].relay_closed

    @property
    def stop_loop_closed(self):
        return self._loop_closed

    @stop_loop_closed.setter
    def stop_loop_closed(self, closed):
        self._loop_closed = closed
        self._c.nano_set_stop_loop(self._nano, closed)


def is_safe(board):
    return board.codes == CENTRED and not board.relay_closed
