import subprocess
from unittest import mock

import msgspec
import pytest
import zmq
from click.testing import CliRunner

from pi_app.commands import doctor, pair
from pi_app.config import CameraConfig, ChairConfig, DriveConfig
from pi_app.control.controller import Limits
from pi_app.control.routes import Routes
from pi_app.devices import capture
from pi_app.errors import UserError
from pi_app.link.pairing import PAIRING_FILE, installed_pairing, write_pairing
from pi_app.records import Setup
from pi_app.service import open_service
from pi_app.setup import device_checks, system_checks, trainer_check
from pi_app.setup.rehearsal import rehearse
from tests.hardware.cable import Cable
from tests.hardware.test_camera import grey, write_video
from tests.hardware.trainer import running_trainer
from tests.hardware.waiting import wait_for
from trainer_host.server.keys import Keyring
from trainer_host.sim.arduino import ArduinoModel


def test_row_11_doctor_names_what_is_missing_and_the_fix(tmp_path):
    (tmp_path / "chair.toml").write_text(f'data_dir = "data"\ncamera.source = 987\ndrive.port = "{tmp_path}/nano"')
    result = CliRunner().invoke(doctor.command, ["--config", str(tmp_path / "chair.toml")], catch_exceptions=False)
    lines = {line.split()[1]: line for line in result.output.splitlines()}
    assert result.exit_code == 1
    assert lines["camera"].startswith("FAIL") and "/dev/video987 is missing. Plug it in" in lines["camera"]
    assert "Plug the Arduino in" in lines["drive"] and "chair pair" in lines["trainer"]
    assert "ms a frame" in lines["loop"] and lines["permissions"].startswith("ok")


def test_row_11_a_busy_camera_is_named_with_its_holder(tmp_path):
    device = tmp_path / "video0"
    with device.open("w") as held, subprocess.Popen(["sleep", "300"], stdout=held) as holder:
        try:
            with pytest.raises(UserError, match=rf"is busy: \w+ \(process {holder.pid}\)"):
                next(capture.webcam(device))
        finally:
            holder.kill()


def test_row_11_a_slow_camera_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(device_checks, "FIRST_FRAME_S", 60)
    config = ChairConfig(str(tmp_path), CameraConfig(write_video(tmp_path / "slow.avi", 2, [grey(90)] * 200)))
    with pytest.raises(UserError, match=r"is slow: \d frames a second.*Add light"):
        device_checks.camera(config)


def test_the_arduino_is_checked_without_arming_it(tmp_path):
    config = ChairConfig(str(tmp_path), drive=DriveConfig(port=str(tmp_path / "nano")))
    with Cable(ArduinoModel(), tmp_path / "nano").in_real_time() as cable:
        assert "firmware version 1" in device_checks.drive(config)
        cable.board.stop_loop_closed = False
        with pytest.raises(UserError, match="stop loop"):
            device_checks.drive(config)


def test_the_timed_loop_really_drives(tmp_path):
    steps = rehearse(Setup(), "corridor", Routes(), tmp_path, frames=60).steps
    assert len(steps) > 3 and any(sent.y > 0 for step in steps for sent in step.sent)


@pytest.mark.parametrize(("flags", "complaint"), [("0x50005", "now"), ("0x50000", "since"), ("0x4", "hot")])
def test_under_voltage_and_heat_are_named(fake_programs, flags, complaint):
    fake_programs(vcgencmd="echo throttled=0x0")
    assert "no under-voltage" in system_checks.power(ChairConfig())
    fake_programs(vcgencmd=f"echo throttled={flags}")
    with pytest.raises(UserError, match=complaint):
        system_checks.power(ChairConfig())


def test_wifi_power_saving_is_named(tmp_path, fake_programs, monkeypatch):
    (tmp_path / "net/wlan0/wireless").mkdir(parents=True)
    monkeypatch.setattr(system_checks, "NETWORK_DEVICES", tmp_path / "net")
    fake_programs(iw="echo Power save: off")
    assert system_checks.wifi(ChairConfig()) == "power saving is off"
    fake_programs(iw="echo Power save: on")
    with pytest.raises(UserError, match="wlan0"):
        system_checks.wifi(ChairConfig())


@pytest.fixture(scope="module")
def trainer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trainer")
    with running_trainer(folder) as hub:
        yield hub, Keyring(folder / "keys").pair("chair", ["127.0.0.1"], hub.gate.port)


def diagnose(folder, pairing, **changes):
    write_pairing(folder / PAIRING_FILE, msgspec.structs.replace(pairing, **changes))
    try:
        return trainer_check.trainer(ChairConfig(str(folder)))
    except UserError as error:
        return f"FAIL {error}"


def test_a_wrong_key_at_either_end_is_told_from_a_good_one(tmp_path, trainer, monkeypatch):
    monkeypatch.setattr(trainer_check, "PATIENCE_S", 60)
    public, secret = (key.decode() for key in zmq.curve_keypair())
    assert diagnose(tmp_path, trainer[1], hosts=("127.0.0.2", "127.0.0.1")).startswith("127.0.0.1, port")
    assert "does not know this chair" in diagnose(tmp_path, trainer[1], public_key=public, secret_key=secret)
    assert "is not this chair's trainer" in diagnose(tmp_path, trainer[1], trainer_key=public)


def test_no_route_a_blocked_port_and_a_closed_port_are_told_apart(tmp_path, trainer):
    assert "Closed port" in diagnose(tmp_path, trainer[1], hosts=("127.0.0.2",))
    for error, finding in (TimeoutError(), "Blocked port"), (OSError(113, "No route to host"), "No route"):
        with mock.patch.object(trainer_check, "socket") as network:
            network.socket.return_value.__exit__.return_value = False
            network.socket.return_value.__enter__.return_value.connect.side_effect = error
            assert finding in diagnose(tmp_path, trainer[1])


def test_pairing_survives_a_new_address_through_the_trainers_name(tmp_path, trainer):
    hub, pairing = trainer
    write_pairing(tmp_path / PAIRING_FILE, msgspec.structs.replace(pairing, hosts=("127.0.0.2", "localhost")))
    with open_service(tmp_path, 1000, Setup(), Limits(), mock.Mock(), mock.Mock(), [], 0.0) as service:
        wait_for(lambda: service.client.connected and hub.chair == "chair")


def test_a_new_address_can_be_given_without_the_pairing_file(tmp_path, trainer):
    (tmp_path / "chair.toml").write_text('data_dir = "."')
    write_pairing(tmp_path / PAIRING_FILE, trainer[1])
    arguments = ["--host", "127.0.0.3", "--config", str(tmp_path / "chair.toml")]
    assert CliRunner().invoke(pair.command, arguments).exit_code == 0
    assert installed_pairing(tmp_path) == msgspec.structs.replace(trainer[1], hosts=("127.0.0.3", "127.0.0.1"))
