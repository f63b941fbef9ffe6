import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory


@pytest.fixture
def gpio(monkeypatch):
    """gpiozero's mock pins."""
    factory = MockFactory()
    monkeypatch.setattr(Device, "pin_factory", factory)
    yield factory
    factory.close()


@pytest.fixture
def fake_programs(tmp_path, monkeypatch):
    """Puts shell scripts first on the PATH. Returns the file in which each call is logged."""
    folder, log = tmp_path / "programs", tmp_path / "calls"
    folder.mkdir()
    log.touch()
    monkeypatch.setenv("PATH", str(folder), prepend=":")

    def install(**scripts):
        for name, script in scripts.items():
            (folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "{log}"\n{script}\n')
            (folder / name).chmod(0o755)
        return log

    return install
