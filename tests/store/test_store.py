import sqlite3
from contextlib import closing
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pi_app import database
from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.link.journal import Journal, Outbox
from pi_app.link.messages import Records
from pi_app.records import Discard, Press, Task, Undo
from tests.facts import episode
from trainer_host.presets import Request
from trainer_host.store.folder import locked
from trainer_host.store.run import RUN_FILE, Gap, RunStore
from trainer_host.store.workspace import Workspace


def deliver(journal, workspace):
    """What the link does, without its sockets."""
    with closing(Outbox(journal.path)) as outbox:
        outbox.open(workspace.id, {boot: workspace.stands(boot) for boot in outbox.boots()})
        while unsent := outbox.unsent():
            records = outbox.next_records(next(iter(unsent)))
            workspace.take("chair", records)
            outbox.stored(records.boot, workspace.stands(records.boot))
            journal.write([], {(workspace.id, records.boot): workspace.stands(records.boot)})


def stored(workspace, route="default"):
    return [row.fact for row in workspace.routes[route].store.rows_after(0, 1 << 30)]


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(tmp_path / "chair", 10_000)) as journal:
        yield journal


@pytest.fixture
def workspace(tmp_path):
    with closing(Workspace(tmp_path / "run", Request())) as workspace:
        yield workspace


def test_an_episode_is_reported_once_it_closes_and_amended_after(workspace):
    entries = episode(presses=[(1, True), (3, True)], extra=[Press(2.5, False), Undo(9), Undo(9), Discard(9)])
    store, totals = workspace.routes["default"].store, []
    for entry in entries:
        workspace.take("chair", Records("boot", 0, entry.seq, (entry,)))
        totals.append([result.total for result in store.results()])
    assert totals[-6:] == [[], [20], [10], [20], [10], []]


def test_an_episode_cut_off_by_a_crash_is_not_reported_but_its_steps_count(journal, workspace):
    journal.write(episode(3, "first", ending=None) + episode(4, "second"), {})
    deliver(journal, workspace)
    assert [result.as_json() for result in workspace.routes["default"].store.results()] == [
        {"episode": 2, "steps": 7, "return": 0}
    ]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 12), st.integers(1, 9), st.booleans()), max_size=12))
def test_row_18_however_records_are_repeated_each_is_stored_once_and_in_order(tmp_path_factory, sends):
    entries, folder = episode(20, presses=[(4, True)]), tmp_path_factory.mktemp("run")
    workspace = Workspace(folder, Request())
    for back, count, restart in [*sends, (0, 99, True)]:
        if restart:
            workspace.close()
            workspace = Workspace(folder, Request())
        first = max(0, workspace.stands("boot") - back)
        workspace.take("chair", Records("boot", 0, first, tuple(entries[first : first + count])))
    assert stored(workspace) == [entry.fact for entry in entries]
    assert not workspace.routes["default"].store.gaps()
    workspace.close()


def test_what_falls_off_a_full_journal_is_reported_as_a_gap(tmp_path, workspace):
    with closing(Journal(tmp_path / "chair", 10)) as journal:
        journal.write(episode(2, "first") + episode(10, "second"), {})
        deliver(journal, workspace)
    store = workspace.routes["default"].store
    assert store.gaps() == [Gap("first", 0, 5), Gap("second", 0, 3)]
    assert (len(stored(workspace)), store.results()) == (10, [])


def test_a_new_run_does_not_inherit_what_was_taught_to_another(tmp_path, journal, workspace):
    journal.write(episode(2), {})
    deliver(journal, workspace)
    journal.write(later := episode(3, first=5), {})
    with closing(Workspace(tmp_path / "other", Request())) as other:
        deliver(journal, other)
        assert stored(other) == [entry.fact for entry in later]
        assert not other.routes["default"].store.gaps()


def test_each_route_has_its_own_folder_and_a_name_is_never_a_path(tmp_path, journal, workspace):
    journal.write(episode(2) + episode(3, first=5, route="../../kitchen"), {})
    deliver(journal, workspace)
    assert (len(stored(workspace)), len(stored(workspace, "../../kitchen"))) == (5, 6)
    assert workspace.routes["../../kitchen"].store.folder.resolve().parent == tmp_path / "run" / "routes"


@pytest.mark.parametrize("damage", ["empty", "garbage", "page", "cut short"])
def test_row_14_a_damaged_store_is_set_aside_what_is_whole_is_kept_and_the_chair_refills_it(
    tmp_path, journal, caplog, damage
):
    entries = [entry for number in range(8) for entry in episode(50, first=53 * number)]
    journal.write(entries, {})
    with closing(Workspace(tmp_path / "run", Request())) as workspace:
        deliver(journal, workspace)
    path = tmp_path / "run" / RUN_FILE
    whole, middle = path.read_bytes(), path.stat().st_size // 8192 * 4096
    holed = whole[:middle] + bytes(8192) + whole[middle + 8192 :]
    path.write_bytes({"empty": b"", "garbage": b"?" * 9999, "page": holed, "cut short": whole[:middle]}[damage])
    with closing(Workspace(tmp_path / "run", Request())) as workspace:
        assert damage == "empty" or f"{RUN_FILE}.damaged-1" in caplog.text
        assert len(stored(workspace)) >= len(entries) * {"page": 0.9, "cut short": 0.2}.get(damage, 0)
        deliver(journal, workspace)
        assert [result.length for result in workspace.routes["default"].store.results()] == [50] * 8
        assert len(stored(workspace)) == len(entries)


def test_a_salvage_that_is_cut_short_is_finished_at_the_next_start(tmp_path, journal, monkeypatch):
    journal.write(episode(400), {})
    journal.close()
    journal.path.write_bytes(journal.path.read_bytes()[:-4096])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(database, "_readable_rows", mock.Mock(side_effect=KeyboardInterrupt))
        Journal(journal.path.parent, 1000)
    with closing(Journal(journal.path.parent, 1000)), closing(Outbox(journal.path)) as outbox:
        assert outbox.boots()["boot"] > 350
    assert not list(journal.path.parent.glob("*.salvaging*"))


@pytest.mark.parametrize("rot", ["'{'", "NULL", "CAST(x'22ff22' AS TEXT)"])
def test_row_14_a_record_that_rots_in_the_store_is_left_out(journal, workspace, caplog, rot):
    journal.write(episode(4) + episode(3, first=7), {})
    deliver(journal, workspace)
    store = workspace.routes["default"].store
    with closing(sqlite3.connect(store.folder / RUN_FILE)) as db, db:
        db.executescript(f"UPDATE records SET fact = {rot} WHERE seq = 2; UPDATE episodes SET result = '{{'")
    assert [row.seq for row in store.rows_after(2, 1)] == [3]
    assert (store.story(1).first_loss, [result.episode for result in store.results()]) == (1, [2])
    assert caplog.text.count("episode 1 is damaged") == 1


def test_a_plan_that_cannot_be_read_is_one_line_with_the_way_out(workspace):
    workspace.routes["default"].store.set_note("plan", {"removed": 1})
    with pytest.raises(UserError, match=r"its plan is from another release.*`removed`.*retrain"):
        Workspace(workspace.folder, Request())
    with closing(sqlite3.connect(workspace.folder / RUN_FILE)) as db, db:
        db.execute("UPDATE notes SET value = '}'")
    with pytest.raises(UserError, match="its plan is damaged"):
        Workspace(workspace.folder, Request())


def test_a_backup_that_cannot_be_written_to_can_be_read(tmp_path, journal, monkeypatch):
    journal.write(episode(), {})
    with closing(Workspace(folder := tmp_path / "é run?#%41", Request())) as workspace:
        deliver(journal, workspace)
    before = sorted(folder.iterdir())
    monkeypatch.setattr(database.os, "access", lambda *_: False)
    with closing(RunStore.for_reading(folder)) as store:
        assert (len(store.results()), sorted(folder.iterdir())) == (1, before)


def test_the_tail_lost_to_a_power_cut_is_reported_until_it_turns_up(workspace):
    entries, store = episode(5), workspace.routes["default"].store
    workspace.take("chair", Records("boot", 0, 0, tuple(entries[:7])))
    for chair, live_boot, journalled in ("chair", "boot", 7), ("chair", "next", 8), ("other", "next", 7):
        assert not workspace.note_endings(chair, live_boot, {"boot": journalled})
    assert [workspace.note_endings("chair", "next", {"boot": 7}) for _ in range(2)] == [["default"], []]
    assert (store.gaps(), store.lost_records(), store.results()[0].ending) == ([Gap("boot", 7, 7)], 1, "goal")
    workspace.take("chair", Records("boot", 0, 7, tuple(entries[7:])))
    assert not workspace.note_endings("chair", "next", {}) and not store.gaps()


def test_records_that_the_trainer_can_never_keep_hold_up_nothing(journal, workspace, monkeypatch, caplog):
    monkeypatch.setattr("trainer_host.store.workspace.MAX_ROUTES", 2)
    unlearnable = episode(1, route="odd")
    unlearnable[0] = replace(
        unlearnable[0], fact=replace(unlearnable[0].fact, task=Task("odd", observation="readings"))
    )
    journal.write(unlearnable + episode(1, first=4, route="one too many") + episode(2, first=8), {})
    deliver(journal, workspace)
    assert (len(stored(workspace, "odd")), len(stored(workspace))) == (4, 5)
    assert "records 4 to 7 of boot 'boot' are lost. They are of the route 'one too many'" in caplog.text


def test_a_write_that_fails_leaves_the_old_file_and_takes_no_room(tmp_path, monkeypatch):
    write_whole(tmp_path / "file", b"old")
    monkeypatch.setattr("os.fsync", mock.Mock(side_effect=OSError("full")))
    with pytest.raises(OSError, match="full"):
        write_whole(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("rot", ["x'c1'", "NULL", "(SELECT entry FROM entries WHERE seq = 3)"])
def test_row_14_a_damaged_journal_or_record_does_not_stop_the_chair(tmp_path, workspace, caplog, rot):
    (tmp_path / "journal.sqlite3").write_bytes(b"?" * 9999)
    with closing(Journal(tmp_path, 1000)) as journal:
        journal.write(episode(4), {})
        with closing(sqlite3.connect(journal.path)) as db, db:
            db.execute(f"UPDATE entries SET entry = {rot} WHERE seq = 2")
        deliver(journal, workspace)
    assert "damaged" in caplog.text
    assert (len(stored(workspace)), workspace.routes["default"].store.gaps()) == (6, [Gap("boot", 2, 3)])


def test_a_second_trainer_on_one_folder_is_refused_by_name(tmp_path):
    with locked(tmp_path), pytest.raises(UserError, match="Another trainer is using"), locked(tmp_path):
        pass


def test_a_run_keeps_its_plan_and_refuses_another(workspace):
    with pytest.raises(UserError, match="`preset` = 'fast', not 'thesis'"):
        Workspace(workspace.folder, Request("thesis"))


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / RUN_FILE)) as db:
        db.execute("PRAGMA user_version = 2")
    for opening in RunStore.for_reading, RunStore.for_writing:
        with pytest.raises(UserError, match="format 2"):
            opening(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [RUN_FILE]
