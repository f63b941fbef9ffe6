"""The chair's own copy of every fact, kept whether or not a trainer is there."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from pi_app.database import connect, open_database
from pi_app.link.messages import MALFORMED, MAX_MESSAGE_BYTES, Records
from pi_app.records import Entry

JOURNAL_FORMAT = 1
JOURNAL_FILE = "journal.sqlite3"
BATCH_BYTES = 64_000
LARGEST_ENTRY_BYTES = MAX_MESSAGE_BYTES - 1000
SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, boot TEXT, seq INTEGER, entry BLOB, UNIQUE (boot, seq));
CREATE TABLE IF NOT EXISTS boots (id INTEGER PRIMARY KEY, boot TEXT UNIQUE, written INTEGER);
CREATE TABLE IF NOT EXISTS deliveries (run TEXT, boot TEXT, stands INTEGER, UNIQUE (run, boot))
"""

_entry = msgspec.msgpack.Decoder(Entry)


class Journal:
    """Past `max_records` the oldest are dropped, delivered or not. The trainer reports any that it lacks as a gap."""

    def __init__(self, data_dir: Path, max_records: int) -> None:
        self.path = data_dir / JOURNAL_FILE
        self._db = open_database(self.path, SCHEMA, JOURNAL_FORMAT)
        self._max_records = max_records
        with self._db:  # After a salvage, `boots` may have been what was lost.
            self._db.execute(
                "INSERT OR IGNORE INTO boots (boot, written)"
                " SELECT boot, max(seq) + 1 FROM entries GROUP BY boot ORDER BY min(id)"
            )

    def write(self, entries: Sequence[Entry], deliveries: Mapping[tuple[str, str], int]) -> None:
        """`deliveries` says how far each run, by its id, has stored each boot."""
        rows = [(entry.boot, entry.seq, msgspec.msgpack.encode(entry)) for entry in entries]
        with self._db as db:
            db.executemany("INSERT OR IGNORE INTO entries (boot, seq, entry) VALUES (?, ?, ?)", rows)
            db.executemany(
                "INSERT INTO boots (boot, written) VALUES (?, ?)"
                " ON CONFLICT (boot) DO UPDATE SET written = excluded.written",
                {entry.boot: entry.seq + 1 for entry in entries}.items(),
            )
            db.executemany(
                "REPLACE INTO deliveries VALUES (?, ?, ?)", [(*key, stands) for key, stands in deliveries.items()]
            )
            db.execute("DELETE FROM entries WHERE id <= (SELECT max(id) FROM entries) - ?", (self._max_records,))

    def close(self) -> None:
        self._db.close()


def _sound_entry(content: bytes, boot: str, seq: int) -> Entry | None:
    try:
        entry = _entry.decode(content)
    except MALFORMED:
        return None
    return entry if (entry.boot, entry.seq) == (boot, seq) and len(content) < LARGEST_ENTRY_BYTES else None


class Outbox:
    """What one run still lacks. It reads the journal, so nothing is sent that a power cut could take back."""

    def __init__(self, path: Path) -> None:
        self._db = connect(path)
        self._stands: dict[str, int] = {}
        self._elsewhere: dict[str, int] = {}

    def boots(self) -> dict[str, int]:
        """How many records each boot has written, oldest first."""
        return dict(self._db.execute("SELECT boot, written FROM boots ORDER BY id DESC LIMIT 10000").fetchall()[::-1])

    def open(self, run: str, stands: Mapping[str, int]) -> None:
        """A new run does not inherit what was taught to another."""
        self._stands = dict(stands)
        self._elsewhere = dict(
            self._db.execute("SELECT boot, max(stands) FROM deliveries WHERE run != ? GROUP BY boot", (run,))
        )

    def stored(self, boot: str, stands: int) -> None:
        self._stands[boot] = stands

    def unsent(self) -> dict[str, int]:
        return {boot: count for boot, written in self.boots().items() if (count := written - self._next(boot)) > 0}

    def next_records(self, boot: str) -> Records:
        entries: list[Entry] = []
        size, first = 0, self._next(boot)
        rows = self._db.execute(
            "SELECT seq, CAST(ifnull(entry, '') AS BLOB) FROM entries"
            " WHERE boot = ? AND seq >= ? ORDER BY seq LIMIT 200",
            (boot, first),
        ).fetchall()
        if not rows:
            first = self.boots()[boot]
        for seq, content in rows:
            if entries and (size + len(content) > BATCH_BYTES or seq != entries[-1].seq + 1):
                break
            if entry := _sound_entry(content, boot, seq):
                entries.append(entry)
                size += len(content)
            else:
                first = seq + 1  # It becomes a gap. Sent as it is, it would be refused for ever.
        return Records(boot, self._elsewhere.get(boot, 0), entries[0].seq if entries else first, tuple(entries))

    def _next(self, boot: str) -> int:
        return max(self._stands.get(boot, 0), self._elsewhere.get(boot, 0))

    def close(self) -> None:
        self._db.close()
