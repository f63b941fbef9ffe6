"""The backup policy, which has the last word on every frame (thesis §5.4.1)."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pi_app.control.corridor_rule import OPEN_WAY_M, CorridorRule
from pi_app.control.motion import Odometer
from pi_app.control.thesis_rule import ThesisRule
from pi_app.records import CENTRE, BackupState, Setup, Stick
from pi_app.vision.sight import Sight

RuleName = Literal["corridor", "thesis"]
Rule = CorridorRule | ThesisRule

ESCAPE_STICK = 0.8
LINING_UP_STICK, LINING_UP_S = 0.4, 2.5
ESCAPED_M = 0.7  # until it has come this far, a new escape carries on the last one
LONGEST_TURN_S = 45.0  # enough for a full turn at the slowest
PATIENCE_S = 4.0  # with no room to turn, wait this long for someone to step aside


class Verdict(NamedTuple):
    stick: Stick
    state: BackupState
    gave_up: bool = False


def make_rule(name: RuleName, setup: Setup) -> Rule:
    return ThesisRule() if name == "thesis" else CorridorRule(setup)


@dataclass
class Escape:
    """One attempt to get clear, which may take several turns."""

    side: float  # -1 for left, 1 for right
    from_m: complex
    turned_rad: float = 0.0
    may_change_side: bool = True


@dataclass
class Turn:
    began_s: float
    moved_s: float
    heading_rad: float
    lining_up: bool  # with a gap, before it resorts to turning away


class BackupPolicy:
    """For one drive. The rule says what is safe; this slows, stops and turns away by it."""

    def __init__(self, rule: Rule, max_stick: float) -> None:
        self._rule = rule
        self._max_stick = max_stick
        self._escape: Escape | None = None
        self._turn: Turn | None = None

    @property
    def escaping(self) -> bool:
        return self._turn is not None

    def check(self, wanted: Stick, sight: Sight, odometer: Odometer, now_s: float, may_steer: bool) -> Verdict:
        rule, motion, wanted = self._rule, odometer.motion, self._capped(wanted)
        rule.look(sight, odometer, curving=bool(wanted.x) and not self._turn)
        gap_rad = rule.turn_into_gap_rad() if self._turn and self._turn.lining_up else None
        if self._turn and (not may_steer or (not gap_rad and rule.way_is_open(0.0 if gap_rad == 0 else OPEN_WAY_M))):
            self._turn = None
        if not self._turn:
            if wanted == CENTRE:
                return Verdict(CENTRE, "clear")
            if share := rule.safe_share(wanted):
                return Verdict(Stick(wanted.x * share, wanted.y * share), "clear" if share == 1 else "slowing")
            if not may_steer or rule.way_is_open():
                return Verdict(CENTRE, "stopping")
            gap_rad = rule.turn_into_gap_rad()
            if gap_rad == 0 and rule.way_is_open(0.0):  # Already lined up: a turn would end and begin again for ever.
                return Verdict(CENTRE, "stopping")
            self._turn = Turn(now_s, now_s, motion.heading_rad, gap_rad is not None)
            if self._escape and abs(motion.place_m - self._escape.from_m) > ESCAPED_M:
                self._escape = None
        self._escape = self._escape or Escape(rule.open_side(), motion.place_m)
        return self._turn_away(self._escape, self._turn, gap_rad, motion.heading_rad, now_s)

    def _capped(self, stick: Stick) -> Stick:
        """Scaled as a whole, so that it keeps to the same curve."""
        share = self._max_stick / max(abs(stick.x), abs(stick.y), self._max_stick)
        return Stick(stick.x * share, stick.y * share)

    def _turn_away(
        self, escape: Escape, turn: Turn, gap_rad: float | None, heading_rad: float, now_s: float
    ) -> Verdict:
        escape.turned_rad += abs(heading_rad - turn.heading_rad)
        turn.heading_rad, waited_s = heading_rad, now_s - turn.moved_s
        if escape.turned_rad >= math.tau or waited_s > PATIENCE_S or now_s - turn.began_s > LONGEST_TURN_S:
            return Verdict(CENTRE, "stopping", gave_up=True)
        if turn.lining_up:
            turn.lining_up = now_s - turn.began_s < LINING_UP_S
            if not gap_rad:  # What blocks the gap may be a flicker.
                return Verdict(CENTRE, "stopping")
        pivot = self._capped(
            Stick(-math.copysign(LINING_UP_STICK, gap_rad) if gap_rad else escape.side * ESCAPE_STICK, 0)
        )
        if share := self._rule.safe_share(pivot):
            turn.moved_s = now_s
            return Verdict(Stick(pivot.x * share, 0.0), "turning")
        # A long chair can run out of room to turn. It may try the other way, but only once.
        if waited_s > PATIENCE_S / 3 and escape.may_change_side:
            escape.side, escape.may_change_side = -escape.side, False
        return Verdict(CENTRE, "stopping")
