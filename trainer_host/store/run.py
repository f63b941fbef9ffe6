"""One route's run folder: an append-only log of facts, and the files derived from it."""

import functools
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import msgspec

from pi_app.database import check_version, connect_to_read, open_database
from pi_app.errors import UserError
from pi_app.link.messages import MALFORMED
from pi_app.records import AnyFact, Entry, Start, Step
from trainer_host.store.story import Result, Story

RUN_FORMAT = 1
RUN_FILE = "run.sqlite3"
SCHEMA = """
CREATE TABLE IF NOT EXISTS notes (key TEXT UNIQUE, value TEXT);
CREATE TABLE IF NOT EXISTS records (
    id INTEGER PRIMARY KEY, chair TEXT, boot TEXT, seq INTEGER, episode INTEGER, kind TEXT, fact TEXT,
    UNIQUE (boot, seq)
);
CREATE INDEX IF NOT EXISTS records_by_episode ON records (boot, episode, seq);
CREATE INDEX IF NOT EXISTS records_by_kind ON records (kind);
CREATE TABLE IF NOT EXISTS gaps (boot TEXT, first INTEGER, until INTEGER, lost INTEGER, UNIQUE (boot, first));
CREATE TABLE IF NOT EXISTS episodes (
    number INTEGER PRIMARY KEY, boot TEXT, episode INTEGER, result TEXT, UNIQUE (boot, episode)
)
"""
CUT_OFF = "SELECT number FROM episodes WHERE result IS NULL AND number < (SELECT max(number) FROM episodes)"

T = TypeVar("T")
_fact = msgspec.json.Decoder(AnyFact)
log = logging.getLogger(__name__)


class Gap(NamedTuple):
    """The records of one boot from `first` up to `until`, which this run lacks. The two are equal for the tail of a
    boot that ended in mid-episode, since nobody knows how long it was."""

    boot: str
    first: int
    until: int

    def __str__(self) -> str:
        if self.first == self.until:
            return f"boot {self.boot!r} was cut off in mid-episode, and its records from {self.first} on are lost"
        return f"records {self.first} to {self.until - 1} of boot {self.boot!r} are lost"


class Row(NamedTuple):
    id: int
    number: int  # of its episode
    seq: int
    fact: AnyFact


@functools.cache
def _warn_of_damage(folder: Path, number: int) -> None:
    log.warning("%s: a record of episode %d is damaged, so it is left out.", folder, number)


class RunStore:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self.checkpoint_path = folder / "checkpoint.safetensors"
        self.actor_path = folder / "actor.onnx"
        self.best_path = folder / "best.onnx"
        self.advisor_path = folder / "advisor.onnx"
        self.start_path = folder / "start.onnx"
        self._db = connection

    @classmethod
    def for_writing(cls, folder: Path) -> Self:
        """The caller holds the folder's lock."""
        store = cls(folder, open_database(folder / RUN_FILE, SCHEMA, RUN_FORMAT))
        with store._db as db:  # `episodes` is derived, so a salvage that lost part of it loses nothing.
            db.execute(
                "INSERT OR IGNORE INTO episodes (boot, episode)"
                " SELECT boot, episode FROM records WHERE kind = 'start' ORDER BY id"
            )
            store._conclude(CUT_OFF)
        return store

    @classmethod
    def for_reading(cls, folder: Path) -> Self:
        path = folder / RUN_FILE
        if not path.is_file():
            raise UserError(
                f"{folder} holds no run. Give a folder made by `chair-trainer serve`, `demo` or `sim --run`."
            )
        try:
            connection = connect_to_read(path)
            check_version(connection, path, RUN_FORMAT)
            connection.execute("SELECT count(*) FROM episodes")
        except sqlite3.DatabaseError as error:
            raise UserError(f"{path} cannot be read ({error}). Resume the run: that keeps whatever is whole.") from None
        return cls(folder, connection)

    def outlive_kills_only(self) -> None:
        """Stop waiting for the disk: a power cut may then take the last commits, which a simulation can run again."""
        self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()

    def episode_actor_path(self, number: int) -> Path:
        """The actor as it stood once episode `number` had been learned from."""
        return self.folder / "actors" / f"{number:05}.onnx"

    def note(self, key: str, kind: type[T]) -> T | None:
        row = self._db.execute("SELECT CAST(value AS BLOB) FROM notes WHERE key = ?", (key,)).fetchone()
        try:
            return msgspec.json.decode(row[0] or b"", type=kind) if row else None
        except msgspec.ValidationError as error:
            raise UserError(
                f"{self.folder}: its {key} is from another release ({error})."
                f" Keep its steps with `chair-trainer retrain {self.folder} NEW_DIR`."
            ) from None
        except MALFORMED:
            raise UserError(
                f"{self.folder}: its {key} is damaged. Restore it, or move {RUN_FILE} away for the chair to refill."
            ) from None

    def set_note(self, key: str, value: object) -> None:
        with self._db:
            self._db.execute("REPLACE INTO notes VALUES (?, ?)", (key, msgspec.json.encode(value).decode()))

    def append(self, chair: str, entries: Sequence[Entry]) -> None:
        """All or nothing. A record that is already here is left as it is."""
        rows = [
            (chair, e.boot, e.seq, e.episode, e.fact.__struct_config__.tag, msgspec.json.encode(e.fact).decode())
            for e in entries
        ]
        with self._db as db:
            db.executemany("INSERT OR IGNORE INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
            for key in dict.fromkeys((entry.boot, entry.episode) for entry in entries):
                db.execute("INSERT OR IGNORE INTO episodes (boot, episode) VALUES (?, ?)", key)
                db.execute(  # A tail that was given up can still come, from another copy of the chair's card.
                    "DELETE FROM gaps WHERE boot = ?1 AND first = until"
                    " AND first <= (SELECT max(seq) FROM records WHERE boot = ?1)",
                    key[:1],
                )
                self._conclude(  # It is closed, or it was reported and has been amended.
                    "SELECT number FROM episodes WHERE boot = ?1 AND episode = ?2 AND (result IS NOT NULL OR ?3)",
                    (*key, any(row[4] == "close" and (row[1], row[3]) == key for row in rows)),
                )
            if any(
                not isinstance(entry.fact, Step) for entry in entries
            ):  # A later episode ends one cut off by a crash.
                self._conclude(CUT_OFF)

    def add_gap(self, gap: Gap, lost: bool) -> None:
        """One that is not `lost` went to another run."""
        with self._db:
            self._db.execute("REPLACE INTO gaps VALUES (?, ?, ?, ?)", (*gap, lost))

    def open_ends(self, chair: str) -> list[tuple[str, int, int]]:
        """Each boot whose last episode here is not closed and has no gap after it, as (boot, episode, next record)."""
        return self._db.execute(
            "SELECT boot, last.episode, max(seq) + 1 AS next"
            " FROM (SELECT boot, max(episode) AS episode FROM episodes GROUP BY boot) AS last"
            " CROSS JOIN records USING (boot, episode) WHERE chair = ? GROUP BY boot HAVING NOT max(kind = 'close')"
            " EXCEPT SELECT boot, max(episode), first FROM gaps JOIN episodes USING (boot) GROUP BY boot, first",
            (chair,),
        ).fetchall()

    def cut_off(self, tail: Gap, episode: int) -> None:
        """Report the loss, and the episode as far as it got."""
        with self._db:
            self._conclude("SELECT number FROM episodes WHERE boot = ? AND episode = ?", (tail.boot, episode))
            self.add_gap(tail, lost=True)

    def lost_records(self) -> int:
        """At least: a tail counts as one."""
        return sum(max(1, gap.until - gap.first) for gap in self.gaps())

    def gaps(self) -> list[Gap]:
        return [Gap(*row) for row in self._db.execute("SELECT boot, first, until FROM gaps WHERE lost")]

    def spans(self) -> list[tuple[str, int, int]]:
        """Each unbroken stretch of a boot that is accounted for, as (boot, first, until)."""
        return self._db.execute(
            "SELECT boot, min(seq), max(seq) + 1 FROM"
            " (SELECT boot, seq, seq - row_number() OVER (PARTITION BY boot ORDER BY seq) AS island FROM records)"
            " GROUP BY boot, island UNION ALL SELECT boot, first, until FROM gaps"
        ).fetchall()

    def step_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM records WHERE kind = 'step'").fetchone()[0])

    def episode_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM episodes").fetchone()[0])

    def fingerprint(self, last_id: int) -> str:
        """Tells whether the log up to `last_id` is the one that a checkpoint was made from."""
        count = self._db.execute("SELECT count(*) FROM records WHERE id <= ?", (last_id,)).fetchone()
        last = self._db.execute(
            "SELECT boot, seq, number FROM records JOIN episodes USING (boot, episode) WHERE id = ?", (last_id,)
        ).fetchone()
        return msgspec.json.encode([count, last]).decode()

    def rows_after(self, last_id: int, limit: int) -> list[Row]:
        return list(islice(self._rows("records CROSS JOIN episodes", "id > ? ORDER BY id", last_id), limit))

    def story(self, number: int, last_id: int = 1 << 62) -> Story:
        story = Story(number)
        for row in self._rows("episodes CROSS JOIN records", "number = ? AND id <= ? ORDER BY seq", number, last_id):
            story.add(row.seq, row.fact)
        return story

    def facts(self, kind: type[T]) -> Iterator[tuple[int, T]]:
        """Every fact of one kind, with its episode's number."""
        rows = self._rows("records CROSS JOIN episodes", "kind = ? ORDER BY id", kind.__name__.lower())
        return ((row.number, row.fact) for row in rows if isinstance(row.fact, kind))

    def latest_start(self) -> Start | None:
        rows = self._rows("records CROSS JOIN episodes", "kind = 'start' ORDER BY id DESC")
        return next((row.fact for row in rows if isinstance(row.fact, Start)), None)

    def results(self) -> list[Result]:
        """The finished episodes that count. The steps of the others are still in the run's total."""
        results, steps = [], 0
        query = "SELECT number, CAST(result AS BLOB) FROM episodes WHERE result IS NOT NULL ORDER BY number"
        for number, text in self._db.execute(query).fetchall():
            try:
                result = msgspec.json.decode(text, type=Result)
            except MALFORMED:
                result = self.story(number).result()
            steps += result.length
            if result.counts:
                results.append(msgspec.structs.replace(result, steps=steps))
        return results

    def _rows(self, tables: str, condition: str, *parameters: object) -> Iterator[Row]:
        """SQLite does not notice damage within a row. One that cannot be read is left out, as if it were a gap."""
        columns = "id, number, seq, CAST(ifnull(fact, '') AS BLOB)"
        query = f"SELECT {columns} FROM {tables} USING (boot, episode) WHERE {condition}"
        for id, number, seq, fact in self._db.execute(query, parameters):
            try:
                yield Row(id, number, seq, _fact.decode(fact))
            except MALFORMED:
                _warn_of_damage(self.folder, number)

    def _conclude(self, query: str, parameters: Sequence[object] = ()) -> None:
        for (number,) in self._db.execute(query, parameters).fetchall():
            result = msgspec.json.encode(self.story(number).result()).decode()
            self._db.execute("UPDATE episodes SET result = ? WHERE number = ?", (result, number))
