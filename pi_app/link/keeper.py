"""All of the chair's disk work, on a thread beside the loop."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from pi_app.files import write_whole
from pi_app.link.cultures import Cultures
from pi_app.link.journal import Journal
from pi_app.link.messages import MALFORMED, Offer
from pi_app.link.shelf import Shelf
from pi_app.records import DEFAULT_ROUTE, Command, Entry, Fault, Record, Setup, Status
from pi_app.vision.sight import Image

WRITE_EVERY_S = 0.2
SAVE_ACTORS_EVERY_S = 30.0
STALLED_S = 5.0
DIED_DRIVING = "The chair's program stopped while it was driving. Check the chair, then clear the fault."
ROUTE_LOST = "A saved route was damaged, so the chair may explore. Connect the trainer, then clear the fault."
log = logging.getLogger(__name__)


class State(Record):
    """What the next start of the process must know."""

    format: Literal[1] = 1
    route: str = DEFAULT_ROUTE
    fault: Fault | None = None
    message: str = ""


def read_state(path: Path) -> State:
    try:
        return msgspec.json.decode(path.read_bytes(), type=State) if path.exists() else State()
    except (OSError, *MALFORMED):
        return State(
            fault="storage", message="The chair's saved state was damaged. Check the chair, then clear the fault."
        )


class Keeper:
    """A Panel that only listens, and tells the loop of the storage's health."""

    def __init__(self, data_dir: Path, max_records: int, setup: Setup) -> None:
        self.journal = Journal(data_dir, max_records)
        self.shelf = Shelf(data_dir, setup)
        self._cultures = Cultures(data_dir, self.shelf.routes)
        self.deliveries: dict[tuple[str, str], int] = {}
        self._state_path = data_dir / "state.json"
        self.state = self._saved_state = read_state(self._state_path)
        self.shelf.routes.choose(self.state.route)
        if self.shelf.damaged and not self.state.fault:  # It may be the deployed one, which the next start expects.
            self.state = State(route=self.state.route, fault="storage", message=ROUTE_LOST)
        self._entries: deque[Entry] = deque()
        self._offers: deque[tuple[Offer, Mapping[str, bytes]]] = deque(maxlen=256)
        self._saved_deliveries: dict[tuple[str, str], int] = {}
        self._error = ""
        self._turned_s = self._saved_actors_s = time.monotonic()
        self._wake, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="keeper", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str:
        if time.monotonic() - self._turned_s > STALLED_S:
            return "The chair's card does not answer. Check it, and restart the Pi."
        return self._error

    @property
    def unwritten(self) -> int:
        return len(self._entries)

    def record(self, entry: Entry) -> None:
        self._entries.append(entry)

    def offer(self, offer: Offer, models: Mapping[str, bytes]) -> None:
        self._offers.append((offer, models))
        self._wake.set()

    def commands(self) -> list[Command]:
        return []

    def show(self, status: Status, image: Image | None) -> None:
        # Motion is saved as a fault, which only a proper stop takes back: no crash can then lose one.
        if status.mode in ("auto", "manual"):
            state = State(route=status.route, fault="restart", message=DIED_DRIVING)
        else:
            state = State(route=status.route, fault=status.fault, message=status.message if status.fault else "")
        if state != self.state:
            self.state = state
            self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(STALLED_S)

    def _run(self) -> None:
        closing = False
        while not closing or self._offers:
            self._wake.wait(WRITE_EVERY_S)
            self._wake.clear()
            closing = self._closing
            if self._offers:  # Checking one can take seconds, so the journal has a turn after each.
                self.shelf.take(*self._offers.popleft())
                self._wake.set()
            try:
                self._write(closing)
                self._error = ""
            except (OSError, sqlite3.Error) as error:  # What is unwritten stays in memory for the next try.
                if not self._error:
                    log.error("Cannot write to %s: %s", self._state_path.parent, error)
                self._error = f"The chair cannot write to its card ({error}). Make room on it, or replace it."
            self._turned_s = time.monotonic()
        self.journal.close()

    def _write(self, closing: bool) -> None:
        if (state := self.state) != self._saved_state:
            write_whole(self._state_path, msgspec.json.encode(state))
            self._saved_state = state
        entries, deliveries = list(self._entries.copy()), self.deliveries.copy()
        if entries or deliveries != self._saved_deliveries:
            self.journal.write(entries, dict(deliveries.items() - self._saved_deliveries.items()))
            self._saved_deliveries = deliveries
            for _ in entries:
                self._entries.popleft()
        is_due = closing or time.monotonic() - self._saved_actors_s > SAVE_ACTORS_EVERY_S
        self.shelf.save(everything=is_due)
        if is_due:
            self._cultures.save()
            self._saved_actors_s = time.monotonic()
