"""One route's run folder: an append-only log of facts, and the files derived from it."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import msgspec

from pi_app.database import check_version, connect, open_database
from pi_app.errors import UserError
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


class Gap(NamedTuple):
    """The records of one boot from `first` up to `until`, which this run will never have."""

    boot: str
    first: int
    until: int


class Row(NamedTuple):
    id: int
    number: int  # of its episode
    seq: int
    fact: AnyFact


class RunStore:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self.checkpoint_path = folder / "checkpoint.safetensors"
        self.actor_path = folder / "actor.onnx"
        self.best_path = folder / "best.onnx"
        self.advisor_path = folder / "advisor.onnx"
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
            connection = connect(path)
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
        row = self._db.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return msgspec.json.decode(row[0], type=kind) if row else None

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
        rows = self._db.execute(
            "SELECT id, number, seq, fact FROM records CROSS JOIN episodes USING (boot, episode)"
            " WHERE id > ? ORDER BY id LIMIT ?",
            (last_id, limit),
        )
        return [Row(id, number, seq, _fact.decode(fact)) for id, number, seq, fact in rows]

    def story(self, number: int, last_id: int = 1 << 62) -> Story:
        story = Story(number)
        for seq, fact in self._db.execute(
            "SELECT seq, fact FROM episodes CROSS JOIN records USING (boot, episode)"
            " WHERE number = ? AND id <= ? ORDER BY seq",
            (number, last_id),
        ):
            story.add(seq, _fact.decode(fact))
        return story

    def facts(self, kind: type[T]) -> Iterator[tuple[int, T]]:
        """Every fact of one kind, with its episode's number."""
        query = "SELECT number, fact FROM records CROSS JOIN episodes USING (boot, episode) WHERE kind = ? ORDER BY id"
        for number, fact in self._db.execute(query, (kind.__name__.lower(),)):
            yield number, msgspec.json.decode(fact, type=kind)

    def latest_start(self) -> Start | None:
        row = self._db.execute("SELECT fact FROM records WHERE kind = 'start' ORDER BY id DESC LIMIT 1").fetchone()
        return msgspec.json.decode(row[0], type=Start) if row else None

    def results(self) -> list[Result]:
        """The finished episodes that count. The steps of the others are still in the run's total."""
        results, steps = [], 0
        for (text,) in self._db.execute("SELECT result FROM episodes WHERE result IS NOT NULL ORDER BY number"):
            result = msgspec.json.decode(text, type=Result)
            steps += result.length
            if result.counts:
                results.append(msgspec.structs.replace(result, steps=steps))
        return results

    def _conclude(self, query: str, parameters: Sequence[object] = ()) -> None:
        for (number,) in self._db.execute(query, parameters).fetchall():
            result = msgspec.json.encode(self.story(number).result()).decode()
            self._db.execute("UPDATE episodes SET result = ? WHERE number = ?", (result, number))
