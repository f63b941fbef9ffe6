import shutil
import sqlite3
from contextlib import closing

import pytest

from pi_app.control.controller import Limits
from pi_app.devices.arduino import Arduino
from pi_app.link.journal import Journal, Outbox
from pi_app.link.keeper import Keeper, read_state
from pi_app.records import Setup, Status
from pi_app.service import open_service
from tests.control.bench import Bench
from tests.facts import episode
from tests.hardware.waiting import wait_for
from trainer_host.sim.arduino import ArduinoModel


def mode_after_restart(folder):
    with open_service(folder, 1000, Setup(), Limits(), Bench(), Arduino(ArduinoModel()), [], 0.0) as service:
        status = service.loop.controller.status(0.0)
    return status.mode, status.fault


@pytest.mark.parametrize(
    ("last", "found"),
    [
        (Status("boot", 1, "fault", fault="camera", message="why"), ("fault", "camera")),
        (Status("boot", 1, "auto"), ("fault", "restart")),
        (Status("boot", 1, "idle"), ("idle", None)),
    ],
)
def test_a_fault_or_a_death_while_driving_outlives_the_process(tmp_path, last, found):
    with closing(Keeper(tmp_path / "live", 1000, Setup())) as keeper:
        for status in Status("boot", 0, "manual"), last:
            keeper.show(status, None)
            wait_for(lambda: read_state(tmp_path / "live" / "state.json") == keeper.state)
        (tmp_path / "after").mkdir()
        shutil.copy(tmp_path / "live" / "state.json", tmp_path / "after")
    assert mode_after_restart(tmp_path / "after") == found


def test_a_damaged_state_is_taken_for_a_fault(tmp_path):
    (tmp_path / "state.json").write_bytes(b"\0\0")
    assert mode_after_restart(tmp_path) == ("fault", "storage")


def test_a_full_card_is_reported_and_loses_nothing_once_there_is_room(tmp_path, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with closing(Keeper(tmp_path, 1000, Setup())) as keeper:
        with monkeypatch.context() as patch:
            patch.setattr(Journal, "write", full)
            for entry in episode():
                keeper.record(entry)
            wait_for(lambda: "disk is full" in keeper.problem)
        wait_for(lambda: not keeper.problem)
        with closing(Outbox(keeper.journal.path)) as outbox:
            assert outbox.next_records("boot").entries == tuple(episode())
