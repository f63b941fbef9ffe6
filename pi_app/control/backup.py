"""The backup policy, which has the last word on every frame (thesis §5.4.1)."""

import math
from typing import Literal, NamedTuple

from pi_app.control.corridor_rule import CorridorRule
from pi_app.control.motion import Odometer
from pi_app.control.thesis_rule import ThesisRule
from pi_app.records import CENTRE, BackupState, Setup, Stick
from pi_app.vision.sight import Sight

RuleName = Literal["corridor", "thesis"]
Rule = CorridorRule | ThesisRule

ESCAPE_STICK = 0.8
ESCAPED_M = 0.7  # until it has come this far, a new escape carries on the last one
LONGEST_ESCAPE_S = 45.0  # enough for a full turn at the slowest
PATIENCE_S = 4.0  # with no room to turn, wait this long for someone to step aside


class Verdict(NamedTuple):
    stick: Stick
    state: BackupState
    gave_up: bool = False


def make_rule(name: RuleName, setup: Setup) -> Rule:
    return ThesisRule() if name == "thesis" else CorridorRule(setup)


class BackupPolicy:
    """For one drive. The rule says what is safe; this slows, stops and turns away by it."""

    def __init__(self, rule: Rule, max_stick: float) -> None:
        self._rule = rule
        self._max_stick = max_stick
        self.escaping = False
        self._side = 0.0  # of the latest escape: -1 left, 1 right, 0 if there is none to carry on
        self._changed_side = False
        self._from_m = 0j
        self._from_rad = 0.0
        self._began_s = self._turning_at_s = 0.0

    def check(self, wanted: Stick, sight: Sight, odometer: Odometer, now_s: float, may_steer: bool) -> Verdict:
        self._rule.look(sight, odometer)
        wanted = self._capped(wanted)
        if not self.escaping and abs(odometer.motion.place_m - self._from_m) > ESCAPED_M:
            self._side = 0.0
        self.escaping = self.escaping and may_steer and not self._rule.way_is_open()
        if self.escaping:
            return self._escape(odometer, now_s)
        if wanted == CENTRE:
            return Verdict(CENTRE, "clear")
        if share := self._rule.safe_share(wanted):
            return Verdict(Stick(wanted.x * share, wanted.y * share), "clear" if share == 1 else "slowing")
        if not may_steer or self._rule.way_is_open():
            return Verdict(CENTRE, "stopping")
        self.escaping, self._began_s, self._turning_at_s = True, now_s, now_s
        if not self._side:
            self._side, self._changed_side = self._rule.open_side(), False
            self._from_m, self._from_rad = odometer.motion.place_m, odometer.motion.heading_rad
        return self._escape(odometer, now_s)

    def _capped(self, stick: Stick) -> Stick:
        """Scaled as a whole, so that it keeps to the same curve."""
        share = self._max_stick / max(abs(stick.x), abs(stick.y), self._max_stick)
        return Stick(stick.x * share, stick.y * share)

    def _escape(self, odometer: Odometer, now_s: float) -> Verdict:
        if abs(odometer.motion.heading_rad - self._from_rad) >= math.tau or now_s - self._began_s > LONGEST_ESCAPE_S:
            return Verdict(CENTRE, "stopping", gave_up=True)
        turn = self._capped(Stick(self._side * ESCAPE_STICK, 0.0))
        if share := self._rule.safe_share(turn):
            self._turning_at_s = now_s
            return Verdict(Stick(turn.x * share, 0.0), "turning")
        waited_s = now_s - self._turning_at_s
        # A long chair can run out of room to turn. It may try the other way, but only once.
        if waited_s > PATIENCE_S / 3 and not self._changed_side:
            self._side, self._changed_side = -self._side, True
        return Verdict(CENTRE, "stopping", gave_up=waited_s > PATIENCE_S)
