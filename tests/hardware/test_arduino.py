"""The Pi's end of the serial line, when the line misbehaves."""

import random
import subprocess
import sys
from contextlib import closing

import pytest

from pi_app.config import JoystickCalibration
from pi_app.devices import finding
from pi_app.devices.arduino import Arduino
from pi_app.devices.serial_line import parse_reply, seal
from pi_app.devices.serial_port import SerialPort
from pi_app.errors import UserError
from tests.hardware.benches import AHEAD, TICK_S, Bench, CableBench
from tests.hardware.boards import Nano, is_safe
from tests.hardware.cable import Cable
from tests.hardware.test_firmware_fuzz import damage
from tests.hardware.toolchain import ROOT
from tests.hardware.waiting import wait_for
from trainer_host.sim.arduino import ArduinoModel


class Line:
    """A port whose two directions can each be tampered with."""

    problem = ""

    def __init__(self, model):
        self.model = model
        self.down = self.up = lambda data: data

    def read(self):
        return self.up(self.model.read())

    def write(self, data):
        self.model.write(self.down(data))


@pytest.fixture
def line():
    return Line(ArduinoModel())


@pytest.fixture
def bench(line):
    return Bench(Arduino(line), line.model)


@pytest.mark.parametrize("direction", ["up", "down"])
def test_row_03_a_line_cut_either_way_brakes_within_300_ms(bench, line, direction):
    bench.start()
    setattr(line, direction, lambda data: b"")
    assert bench.run(0.3, AHEAD).fault == "drive"
    assert bench.board.codes[2] < 174
    setattr(line, direction, lambda data: data)
    bench.run(3, AHEAD)
    assert is_safe(bench.board)


def test_row_03_an_unplugged_arduino_centres_by_itself_and_comes_back_disarmed(tmp_path):
    cable = Cable(Nano(), tmp_path / "nano")
    cable.carry(0.01)
    with closing(SerialPort(str(cable.path))) as port:
        bench = CableBench(port, cable).start()
        bench.pass_time(TICK_S)
        cable.unplug()
        assert bench.run(0.6, AHEAD).fault == "drive"
        assert is_safe(bench.board)
        bench.drive.stop(bench.now_s)
        cable.plug()
        wait_for(lambda: not port.problem)
        assert bench.run(0.3, AHEAD).ready
        assert is_safe(bench.board)
    cable.unplug()


def test_row_12_the_handshake_survives_a_3_s_boot_and_a_reset_while_driving_is_a_fault(tmp_path):
    cable = Cable(Nano(), tmp_path / "nano", boot_s=3)
    with closing(SerialPort(str(cable.path))) as port:
        bench = CableBench(port, cable)
        assert not bench.run(2.9).ready
        bench.start().board.reset()
        state = bench.run(0.1, AHEAD)
        assert state.fault == "drive" and "restarted" in state.problem
        bench.run(0.3, AHEAD)
        assert is_safe(bench.board)
    cable.unplug()


def test_row_13_a_second_instance_is_refused_by_name(tmp_path):
    cable = Cable(ArduinoModel(), tmp_path / "nano")
    (tmp_path / "chair.toml").write_text('data_dir = "data"\n' + f'drive.port = "{cable.path}"')
    with closing(SerialPort(str(cable.path))):
        second = [sys.executable, "-m", "pi_app", "run", "--config", tmp_path / "chair.toml"]
        result = subprocess.run(second, cwd=ROOT, capture_output=True, text=True, timeout=120)
    cable.unplug()
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"chair: {cable.path} is in use by ")
    assert "(process " in result.stderr


def test_one_lost_line_is_no_fault_and_a_lost_stop_still_stops(bench, line):
    bench.start()
    line.down = lambda data: b""
    bench.run(TICK_S, AHEAD)
    line.down = lambda data: data
    assert bench.run(0.5, AHEAD).armed
    line.down = lambda data: b""
    bench.drive.stop(bench.now_s)
    line.down = lambda data: data
    bench.run(0.3)
    assert bench.board.codes[2] < 174


def test_a_lost_arm_is_a_fault_and_is_never_repeated(bench, line):
    bench.run(0.2)
    line.down = lambda data: b"" if b"ARM" in data else data
    bench.drive.arm(bench.now_s)
    line.down = lambda data: data
    assert bench.run(1, AHEAD).fault == "drive"
    assert is_safe(bench.board)


def test_replayed_answers_do_not_pass_for_a_live_arduino(bench, line):
    old = []
    line.up = lambda data: old.append(data) or data
    bench.start()
    line.up = lambda data: old[-1]
    assert bench.run(0.3, AHEAD).fault == "drive"


@pytest.mark.parametrize("seed", range(5))
def test_a_garbled_line_never_gives_a_stick_that_was_not_sent(bench, line, seed):
    rng = random.Random(seed)
    line.up = line.down = lambda data: damage(rng, data) if rng.random() < 0.3 else data
    driven = 0
    for _ in range(2000):
        state = bench.run(TICK_S, AHEAD)
        if state.fault:
            bench.drive.stop(bench.now_s)
        elif state.ready:
            bench.drive.arm(bench.now_s)
        assert bench.board.codes[:2] == (125, 125) and 125 <= bench.board.codes[2] <= 174
        driven += state.armed
    assert driven > 200


def test_nonsense_with_a_good_crc_is_survived(bench, line):
    rng = random.Random(0)
    replies = [b"V1 %d IDLE 125 125 125 125 NONE 7", b"V1 %d BLOCKED 0 0 0 0 ODD 7", b"V1 %d SETTINGS 125 61 0 0 2000"]
    line.up = lambda data: seal(damage(rng, rng.choice(replies) % bench.drive._seq)) + b"\n" + rng.randbytes(9) + b"\n"
    for _ in range(5000):
        assert not bench.run(TICK_S, AHEAD).armed
    assert is_safe(bench.board)
    assert parse_reply(seal(b"V1 1 SETTINGS 10 61 0 0 2000")) is None


def test_another_firmware_version_is_refused_by_name(bench, line):
    line.up = lambda data: seal(b"V2 1 IDLE anything") + b"\r\n"
    state = bench.run(0.5)
    assert not state.ready and "version 2" in state.problem and "make flash" in state.problem


@pytest.mark.parametrize(("ramp", "ready"), [(1999, False), (2000, True)])
def test_an_arduino_that_brakes_more_slowly_than_calibrated_is_not_ready(ramp, ready):
    model = ArduinoModel(JoystickCalibration(ramp_milli_per_s=ramp))
    assert Bench(Arduino(model, ramp_per_s=2.0), model).run(0.5).ready == ready


def test_the_port_is_found_by_its_usb_bridge(tmp_path, monkeypatch):
    def plug(name, vendor):
        terminal = tmp_path / name / "interface" / "tty" / name
        terminal.mkdir(parents=True)
        (tmp_path / name / "idVendor").write_text(f"{vendor}\n")
        (finding.TERMINALS / name).symlink_to(terminal)

    monkeypatch.setattr(finding, "TERMINALS", tmp_path / "class")
    finding.TERMINALS.mkdir()
    plug("ttyACM0", "1546")  # A GPS receiver.
    with pytest.raises(UserError, match="No Arduino"):
        finding.find_port("auto")
    plug("ttyUSB0", "1a86")
    assert finding.find_port("auto") == "/dev/ttyUSB0"
    plug("ttyUSB1", "0403")
    with pytest.raises(UserError, match="ttyUSB0 and /dev/ttyUSB1"):
        finding.find_port("auto")
