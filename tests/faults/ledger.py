"""Everything that the chair has ever journalled, and whether the trainer's store bears it out."""

import sqlite3
from collections import Counter
from contextlib import closing
from itertools import pairwise

import msgspec

from pi_app.link.journal import JOURNAL_FILE
from pi_app.records import AnyFact, Close, Entry, Press, Start, Step
from tests.hardware.waiting import wait_for
from trainer_host.store.run import RUN_FILE


def query(path, text):
    """Read-only, so that it never does a recovery that is the product's to do."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=60)) as db:
        return db.execute(text).fetchall()


class Ledger:
    def __init__(self, data_dir, run_dir):
        self.entries = {}
        self.cut_boots = set()  # those that were not shut down
        self._journal, self._store = data_dir / JOURNAL_FILE, run_dir / RUN_FILE

    def read_journal(self):
        rows = {(boot, seq): entry for boot, seq, entry in query(self._journal, "SELECT boot, seq, entry FROM entries")}
        for key in sorted(rows.keys() - self.entries.keys()):
            self.entries[key] = msgspec.msgpack.decode(rows[key], type=Entry)
        return rows.keys()

    def wait_until_stored(self):
        journalled = self.read_journal()
        wait_for(lambda: journalled <= set(query(self._store, "SELECT boot, seq FROM records")), every_s=0.05)

    def unjournalled_s(self, shown, died_s):
        """How long before `died_s` the chair showed a step or a press of this episode that its journal lacks."""
        self.read_journal()
        own = [entry for entry in self.entries.values() if entry.boot == shown[-1].boot]
        start = next((e.seq for e in own if isinstance(e.fact, Start) and e.fact.at_s > shown[0].stamp_s), None)
        kept = Counter(type(entry.fact) for entry in own if entry.episode == start)
        for before, status in pairwise(shown):
            if status.step > kept[Step] or status.good + status.bad > kept[Press]:
                return max(died_s - before.stamp_s, 1e-6)
        return 0.0

    def check(self):
        """Returns how many records are stored, and how many gaps are reported."""
        self.wait_until_stored()
        rows = query(self._store, "SELECT boot, seq, fact FROM records ORDER BY id")
        self.read_journal()
        stored, closed = Counter(), set()
        for boot, seq, text in rows:
            entry = self.entries[boot, seq]
            assert seq == stored[boot], f"record {seq} of {boot} is repeated, out of order or after a hole"
            assert msgspec.json.decode(text, type=AnyFact) == entry.fact, f"record {seq} of {boot} has changed"
            stored[boot] += 1
            if isinstance(entry.fact, Close):
                closed.add((boot, entry.episode))
        tails = {
            (boot, stored[boot], stored[boot])
            for boot in self.cut_boots
            if (boot, stored[boot]) in self.entries
            or (stored[boot] and (boot, self.entries[boot, stored[boot] - 1].episode) not in closed)
        }
        wait_for(lambda: set(query(self._store, "SELECT boot, first, until FROM gaps WHERE lost")) == tails, 0.05)
        return len(rows), len(tails)
