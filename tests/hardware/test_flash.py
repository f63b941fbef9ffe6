"""`make flash` with the real avrdude, through the real bootloaders."""

import subprocess
import termios
from contextlib import closing
from pathlib import Path

import pytest

from pi_app.devices.serial_port import SerialPort
from tests.hardware.boards import Nano, is_safe
from tests.hardware.cable import Cable
from tests.hardware.toolchain import ROOT, firmware_elf, require
from tests.hardware.waiting import wait_for
from trainer_host.sim.arduino import ArduinoModel

BOOTLOADERS = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")


def make_flash(port):
    require("avrdude")
    firmware_elf()
    return subprocess.run(["make", "flash", f"PORT={port}"], cwd=ROOT, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize(
    ("image", "baud"),
    [("optiboot/optiboot_atmega328.hex", termios.B115200), ("atmega/ATmegaBOOT_168_atmega328.hex", termios.B57600)],
    ids=["optiboot", "old"],
)
def test_it_uploads_through_either_bootloader_with_the_service_paused(tmp_path, fake_programs, image, baud):
    require(str(BOOTLOADERS / image))
    calls = fake_programs(systemctl='[ "$1" != is-active ] || echo active', sudo='exec "$@"')
    nano = Nano(program=BOOTLOADERS / image)
    with Cable(nano, tmp_path / "nano", baud, boot_s=0).in_real_time() as cable:
        result = make_flash(cable.path)
        assert result.returncode == 0, result.stderr
        wait_for(lambda: is_safe(nano))  # Only the uploaded sketch centres the DAC.
        with cable.lock:
            nano.write(b"\nARM\nX0 Y1\n")
            nano.advance(nano.now_s + 0.1)
            assert nano.relay_closed
            nano.hang()
            nano.advance(nano.now_s + 0.05)
            nano.write(b"\nARM\nX0 Y1\n")
            assert is_safe(nano)
            nano.advance(nano.now_s + 0.1)
            assert nano.relay_closed  # It is not caught in the old bootloader's endless resets.
    assert [line.split()[1] for line in calls.read_text().splitlines() if line.startswith("systemctl")] == [
        "is-active",
        "stop",
        "start",
    ]


def test_a_port_in_use_is_refused_and_the_service_still_comes_back(tmp_path, fake_programs):
    calls = fake_programs(systemctl='[ "$1" != is-active ] || echo active', sudo='exec "$@"')
    cable = Cable(ArduinoModel(), tmp_path / "nano")
    with closing(SerialPort(str(cable.path))):
        result = make_flash(cable.path)
    cable.unplug()
    assert result.returncode and "is in use by" in result.stderr
    assert "systemctl start" in calls.read_text()
