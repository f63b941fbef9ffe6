"""One suite for every drive: the simulator's, the real ELF over a pty, and the Pi's own SPI."""

import math
import sys
import time
from contextlib import closing
from unittest import mock

import pytest

from pi_app.config import ChairConfig, DriveConfig, JoystickCalibration
from pi_app.devices.arduino import Arduino
from pi_app.devices.pins import open_pins
from pi_app.devices.real import open_drive
from pi_app.devices.serial_port import SerialPort
from pi_app.devices.spi_dac import SpiDac
from pi_app.errors import UserError
from pi_app.records import CENTRE, Stick
from tests.hardware.benches import AHEAD, Bench, CableBench, SpiBoard
from tests.hardware.boards import CENTRED, Nano, is_safe
from tests.hardware.cable import Cable
from trainer_host.sim.arduino import ArduinoModel


@pytest.fixture(params=["model", "elf", "spidev"])
def bench(request, tmp_path, gpio):
    if request.param == "model":
        model = ArduinoModel()
        yield Bench(Arduino(model), model)
    elif request.param == "elf":
        cable = Cable(Nano(), tmp_path / "nano")
        cable.carry(0.01)
        with closing(SerialPort(str(cable.path))) as port:
            yield CableBench(port, cable)
        cable.unplug()
    else:
        with open_pins() as pins:
            stop_loop, board = pins.switch(24), SpiBoard(gpio.pin(24))
            board.stop_loop_closed = True
            yield Bench(SpiDac(board, board, stop_loop, JoystickCalibration()), board)


def test_row_28_no_drive_moves_until_it_is_armed(bench):
    state = bench.run(0.3, AHEAD)
    assert (state.ready, state.armed, state.fault, bench.sent) == (True, False, None, CENTRE)
    assert is_safe(bench.board)


def test_row_28_every_drive_ramps_and_stops_alike(bench):
    bench.start().run(0.3, Stick(-0.5, 0.3))
    assert (bench.board.codes, bench.sent) == ((94, 156, 143, 107), Stick(-0.5, 0.3))
    bench.drive.stop(bench.now_s)
    state = bench.run(0.1, AHEAD)
    assert (state.ready, state.fault, bench.board.relay_closed) == (False, None, True)
    assert bench.board.codes[0] == pytest.approx(107, abs=1)
    assert bench.run(0.4, AHEAD).ready
    assert is_safe(bench.board)
    bench.start()


def test_row_28_a_stick_that_is_no_number_is_the_centre(bench):
    bench.start().run(0.5, Stick(math.nan, 0.8))
    assert (bench.board.codes, bench.sent) == (CENTRED, CENTRE)


def test_row_28_polling_alone_does_not_keep_a_drive_alive(bench):
    assert bench.start().run(0.8).fault == "drive"
    assert is_safe(bench.board)


def test_row_03_a_frozen_loop_opens_the_relay_and_does_not_resume(bench):
    bench.start().pass_time(0.62)
    assert not bench.board.relay_closed
    assert bench.run(0.2, AHEAD).fault == "drive"
    assert is_safe(bench.board)


@pytest.mark.parametrize("open_s", [0.005, 0.1])
def test_row_28_the_stop_loop_is_a_fault_however_briefly_it_opens(bench, open_s):
    bench.start().board.stop_loop_closed = False
    bench.pass_time(open_s)
    assert not bench.board.relay_closed
    bench.board.stop_loop_closed = True
    assert bench.run(0.3, AHEAD).fault == "stop loop"
    assert is_safe(bench.board)


def test_row_28_an_open_stop_loop_refuses_a_start_by_name(bench):
    bench.board.stop_loop_closed = False
    state = bench.run(0.2)
    assert not state.ready and "stop loop" in state.problem
    bench.drive.arm(bench.now_s)
    assert bench.run(0.1, AHEAD).fault == "stop loop"
    assert is_safe(bench.board)


def test_spidev_opens_in_mode_0_for_one_process_and_leaves_the_dac_centred(tmp_path, gpio, monkeypatch):
    library = mock.Mock()
    monkeypatch.setitem(sys.modules, "spidev", library)
    (tmp_path / "spidev1.2").touch()
    config = ChairConfig(str(tmp_path), drive=DriveConfig("spidev", str(tmp_path / "spidev1.2")))
    bus = library.SpiDev.return_value
    with open_drive(config) as drive:
        gpio.pin(24).drive_low()
        with pytest.raises(UserError, match="is in use"), open_drive(config):
            pass
        now_s = time.monotonic() - 0.05
        drive.arm(now_s)
        drive.send(AHEAD, now_s)
        assert drive.poll(now_s + 0.05).armed
        assert [state.state for state in gpio.pin(25).states[-2:]] == [True, False]
    bus.open.assert_called_once_with(1, 2)
    assert bus.mode == 0
    assert [call.args[0] for call in bus.writebytes.call_args_list[-4:]] == [[1, 125], [5, 125], [9, 125], [15, 125]]
