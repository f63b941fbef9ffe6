"""The units and the installer, staged under a folder. Nothing is installed on this machine."""

import re
import socket
import subprocess

import msgspec
import pytest

from pi_app.config import ChairConfig, load_config
from pi_app.devices.systemd import Watchdog
from pi_app.setup.service import SERVICE_DATA
from tests.hardware.toolchain import ROOT, require

SYSTEMD = ROOT / "systemd"
# It makes a "virtual environment" whose every program succeeds.
PYTHON = """for venv; do :; done
mkdir -p "$venv/bin"
for program in python chair chair-trainer; do cp /bin/true "$venv/bin/$program"; done"""


@pytest.fixture
def make(tmp_path, fake_programs):
    require("make")
    calls = fake_programs(python3=PYTHON, getconf="echo 64", systemctl="exit 1", udevadm="exit 1", usermod="exit 1")

    def make(target):
        command = ["make", "-s", target, f"DESTDIR={tmp_path / 'a root'}"]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert not re.search("^(systemctl|udevadm|usermod)", calls.read_text(), re.MULTILINE)
        return result

    return make


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def test_install_can_be_repeated_and_uninstall_keeps_config_and_data(make, tmp_path):
    root = tmp_path / "a root"
    assert make("install-pi").returncode == 0
    installed = files(root)
    assert {"etc/systemd/system/chair.service", "etc/udev/rules.d/70-wheelchair-rl.rules"} < installed
    kept = ["etc/wheelchair-rl/chair.toml", "var/lib/wheelchair-rl/chair/calibration.json"]
    for name in kept:
        (root / name).write_text("mine")
    assert make("install-pi").returncode == 0
    assert files(root) == installed | set(kept)
    assert make("uninstall-pi").returncode == make("uninstall-pi").returncode == 0
    assert {name: (root / name).read_text() for name in files(root)} == dict.fromkeys(kept, "mine")


def test_a_32_bit_os_is_refused_by_name(make, fake_programs, tmp_path):
    fake_programs(getconf="echo 32")
    result = make("install-pi")
    assert result.returncode and "32-bit OS" in result.stderr and not (tmp_path / "a root").exists()


@pytest.mark.parametrize(("target", "name"), [("install-pi", "chair"), ("install-trainer", "chair-trainer")])
def test_the_units_are_valid_and_hardened(make, tmp_path, target, name):
    require("systemd-analyze", "systemd-sysusers")
    assert make(target).returncode == 0
    root = tmp_path / "a root"
    unit = tmp_path / f"{name}.service"
    text = (root / "etc/systemd/system" / unit.name).read_text()
    program = re.search(r"ExecStart=(\S+)", text)[1]
    unit.write_text(text.replace(program, f'"{root}{program}"'))
    subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", unit], check=True)
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=30", unit], check=True)
    subprocess.run(["systemd-sysusers", "--dry-run", f"--root={root}"], check=True)


def test_the_chairs_unit_hides_no_device_and_is_watched():
    keys = dict(re.findall(r"^(\w+)=(.*)", (SYSTEMD / "chair.service").read_text(), re.MULTILINE))
    assert not {"PrivateDevices", "ProtectClock", "DeviceAllow", "DevicePolicy", "PrivateUsers"} & set(keys)
    assert (keys["Type"], keys["Restart"], keys["WatchdogSec"]) == ("notify", "always", "3")
    assert keys["WorkingDirectory"] == f"/var/lib/{keys['StateDirectory']}" == str(SERVICE_DATA)


def test_the_sample_config_shows_every_default(tmp_path):
    text = re.sub(r"^# (\w+ = )", r"\1", (SYSTEMD / "chair.toml").read_text(), flags=re.MULTILINE)
    (tmp_path / "chair.toml").write_text(text)
    assert load_config(tmp_path / "chair.toml") == ChairConfig(str(SERVICE_DATA))
    sections = [value for value in msgspec.to_builtins(ChairConfig()).values() if isinstance(value, dict)]
    assert all(f"\n{key} = " in text for section in sections for key in section)


def test_the_watchdog_is_fed_only_by_calls_and_never_blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        watchdog = Watchdog()
        watchdog.feed(0.0)
        watchdog.feed(0.1)
        assert systemd.recv(100) == b"READY=1\nWATCHDOG=1"
        with pytest.raises(BlockingIOError):
            systemd.recv(100, socket.MSG_DONTWAIT)
        for second in range(1, 2000):  # Nobody reads, so the queue fills.
            watchdog.feed(second)
