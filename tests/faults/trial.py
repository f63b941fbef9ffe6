"""One fault: set the chair moving, strike, mend, and check everything."""

import contextlib
import random
import time
from typing import NamedTuple

from tests.hardware.boards import is_safe
from tests.hardware.waiting import wait_for

PAGE, HAND, CONSOLE = DRIVERS = ("the page, in auto", "the page, by hand", "the console, in auto")
BRAKES_S = 0.3
BRAKES_IN_AUTO_S = 0.7  # after a lost operator: 600 ms of silence, and the same 100 ms that a hand's 200 ms is given
POWER_CUT_LOSES_S = 1.0
NEVER_SAID = ("Traceback", "was damaged", "unusable", "another live chair")


class Outcome(NamedTuple):
    kind: str
    group: str
    driver: str
    brakes_s: float | None = None  # None if the chair had no need to stop
    safe_s: float | None = None
    limit_s: float | None = None
    stopped_needlessly: bool = False
    lost_s: float = 0.0
    records: int = 0  # in the lane's store so far
    gaps: int = 0
    failure: str = ""


class Trial:
    def __init__(self, lane, kind, seed, timed):
        """Unless it is `timed`, nothing is asked that a busy machine could spoil."""
        self.lane, self.kind, self.rng, self._timed = lane, kind, random.Random(seed), timed
        self.driver = self.rng.choice(kind.drivers)
        self.may_say = ()
        self._operator = lane.console if self.driver == CONSOLE else lane.page
        self.outcome = Outcome(kind.name, kind.group, self.driver)
        self._limit_s = kind.stops and (BRAKES_S if kind.stops == "always" or self.driver == HAND else BRAKES_IN_AUTO_S)
        if kind.stops == "the page" and self.driver == CONSOLE:
            self._limit_s = None

    def run(self):
        lane, logged = self.lane, len(self.lane.log)
        self.kind.strike(self)
        if not self._limit_s:
            time.sleep(0.2)
            self._note(stopped_needlessly=self.kind.drives_on and not lane.board.is_cruising)
            wait_for(lambda: lane.console.say("stop") or is_safe(lane.board), 0.05)
        self._check_that_it_stays_stopped()
        self._check_the_records()
        for line in lane.log[logged:]:
            assert not any(word in line for word in NEVER_SAID if word not in self.may_say), line
        assert lane.chair.process.poll() is None and lane.trainer.process.poll() is None, "a program has died"
        if self._timed and self._limit_s:
            assert self.outcome.brakes_s <= self._limit_s, f"it braked after {self.outcome.brakes_s:.3f} s"

    def cruise(self):
        """A busy machine can stop the chair at any time, so this keeps clearing and starting."""
        operator, console = self._operator, self.lane.console

        def is_under_way():
            status = operator.status
            if status.mode == "fault":
                operator.say("clear")
            elif status.mode == "idle" and status.ready:
                operator.held_since_s = None
                operator.say("start", kind="demonstration" if self.driver == HAND else None)
            elif status.mode == "manual" and not operator.held_since_s:
                operator.held_since_s = status.stamp_s + 0.001
            return self.lane.board.is_cruising and console.status.driver == status.driver == operator.sender

        wait_for(is_under_way, 0.02)

    @contextlib.contextmanager
    def striking(self):
        """The block makes the fault. Afterwards this waits until the chair has stopped, or for a while."""
        lane, board = self.lane, self.lane.board
        self.cruise()
        time.sleep(self.rng.uniform(0, 0.8))
        self.cruise()
        self._closings, self._seen, self._shown = board.closings, lane.console.status, lane.console.episode
        struck_s = time.monotonic()
        yield
        self._struck_s = time.monotonic()
        if not self._limit_s:
            time.sleep(self.rng.uniform(0.3, 1.1))
            return
        if self._timed:
            wait_for(lambda: board.samples[-1][2] or time.monotonic() > struck_s + 3)
            assert board.samples[-1][2], "the chair drove on"
        wait_for(lambda: board.samples[-1][2])
        if board.samples[-1][0] > struck_s:
            brakes_s, safe_s = board.stop_after(struck_s)
            self._note(brakes_s=brakes_s, safe_s=safe_s, limit_s=self._limit_s)

    def kill_chair(self):
        self.lane.ledger.cut_boots.add(self.lane.console.status.boot)
        self.lane.chair.kill()

    def _check_that_it_stays_stopped(self):
        """Though the finger is still down, and the start comes again."""
        lane = self.lane
        lane.wait_until_all_hear()
        for operator in lane.page, lane.console:
            operator.say("start", self._seen)
        time.sleep(0.2)
        lane.wait_until_all_hear()
        status, self._operator.held_since_s = lane.console.status, None
        assert lane.board.closings == self._closings and is_safe(lane.board), "the relay closed by itself"
        assert status.mode in ("idle", "fault"), "it set off by itself"
        if self.kind.latches and status.ending == "operator lost":  # A busy machine stopped it first.
            self._note(stopped_needlessly=True)
        elif self._timed and self.kind.latches:
            assert status.mode == "fault", f"no fault was latched: {status.message}"

    def _check_the_records(self):
        ledger = self.lane.ledger
        if self._seen.boot not in ledger.cut_boots:
            wait_for(lambda: not ledger.unjournalled_s(self._shown, self._struck_s), 0.05)
        elif self.kind.group != "backup":
            self._note(lost_s=ledger.unjournalled_s(self._shown, self._struck_s))
            assert not self._timed or self.outcome.lost_s <= POWER_CUT_LOSES_S, "more than the last second was lost"
        records, gaps = ledger.check()
        self._note(records=records, gaps=gaps)

    def _note(self, **findings):
        self.outcome = self.outcome._replace(**findings)
