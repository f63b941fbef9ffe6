import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_app.errors import UserError
from pi_app.link.journal import Journal, Outbox
from pi_app.link.messages import Records
from pi_app.records import Discard, Press, Undo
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
        if damage in ("page", "cut short"):
            assert len(stored(workspace)) > len(entries) * (0.9 if damage == "page" else 0.2)
            deliver(journal, workspace)
            store = workspace.routes["default"].store
            assert [result.length for result in store.results()] == [50] * 8
            assert len(stored(workspace)) == len(entries)


def test_row_14_a_damaged_journal_or_record_does_not_stop_the_chair(tmp_path, workspace, caplog):
    (tmp_path / "journal.sqlite3").write_bytes(b"?" * 9999)
    with closing(Journal(tmp_path, 1000)) as journal:
        journal.write(episode(4), {})
        with closing(sqlite3.connect(journal.path)) as db, db:
            db.execute("UPDATE entries SET entry = x'c1' WHERE seq = 2")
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
