import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from pi_app.control.actor import digest_of
from pi_app.control.controller import Limits
from pi_app.devices.arduino import Arduino
from pi_app.link.journal import Journal, Outbox
from pi_app.link.keeper import Keeper, read_state
from pi_app.link.messages import Offer
from pi_app.link.shelf import Shelf, blob_of
from pi_app.records import Arrival, Setup, Status
from pi_app.service import open_service
from tests.actors import PLAIN_TASK, model_of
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


def choose(folder, purpose, choice):
    """On a chair that has just started. Returns whether the route is then deployed, and any refusal."""
    shelf, model = Shelf(folder, Setup()), model_of(arrival=Arrival((3, 0), 0.0, 2.0, 0, 20))
    shelf.take(Offer(purpose, PLAIN_TASK, blob_of(model), None, choice), {digest_of(model): model})
    shelf.save(everything=True)
    return shelf.routes.chosen.deployed, shelf.refusal


def test_a_trainer_restored_from_a_backup_cannot_undo_what_a_person_chose_since(tmp_path):
    for purpose, choice in ("deploy", "first"), ("withdraw", "second"), ("deploy", "third"), ("deploy", "third"):
        assert choose(tmp_path, purpose, choice) == (purpose == "deploy", "")
    for purpose, choice, reason in ("withdraw", "second", "old copy"), ("train", "", "Withdraw it first"):
        deployed, refusal = choose(tmp_path, purpose, choice)
        assert deployed and reason in refusal
    assert choose(tmp_path, "withdraw", "fourth") == (False, "")
    assert not choose(tmp_path, "deploy", "first")[0]


def test_a_damaged_route_is_a_fault_so_that_a_start_does_not_set_off_exploring(tmp_path):
    choose(tmp_path, "deploy", "first")
    next(tmp_path.glob("routes/*")).write_bytes(b"\xc1")
    for _ in range(2):
        assert mode_after_restart(tmp_path) == ("fault", "storage")
    assert [path.suffix for path in tmp_path.glob("routes/*")] == [".damaged-1"]


def test_a_queue_of_slow_actors_does_not_keep_steps_from_the_journal(tmp_path, monkeypatch):
    turns = threading.Semaphore(0)
    monkeypatch.setattr(Shelf, "take", lambda *_: turns.acquire())
    with closing(Keeper(tmp_path, 1000, Setup())) as keeper:
        for _ in range(2):
            keeper.offer(Offer("train", PLAIN_TASK), {})
        keeper.record(episode()[0])
        turns.release()
        wait_for(lambda: not keeper.unwritten)
        turns.release()
