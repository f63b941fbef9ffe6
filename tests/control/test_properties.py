"""The safety rules under any order of events."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from pi_app.control.backup import BackupPolicy, make_rule
from pi_app.control.motion import Odometer
from pi_app.records import BUTTONS, CENTRE, End, Setup, Start, Stick, Verb
from pi_app.vision.sight import Sight
from tests.control.bench import OPEN_FLOOR, TICK_S, Bench, wall_at

AXES = st.floats(-1, 1)
STICKS = st.builds(Stick, AXES, AXES)
SENDERS = st.sampled_from([BUTTONS, "page", "other"])


class AnyOrder(RuleBasedStateMachine):
    """Checks every tick against what the test itself knows, never against the modes' own state."""

    def __init__(self):
        super().__init__()
        self.bench = Bench()
        self.asked, self.heard_s = [], {}
        self.seen_s = self.moving_s = self.bench.now_s

    @rule(verb=st.sampled_from([*Verb.__args__, "start", "start", "drive", "drive", "clear"]), sender=SENDERS,
          age_s=st.sampled_from([0, 0, 0, 0.1, 0.7]), stick=STICKS, action=st.integers(0, 4),
          kind=st.sampled_from([None, None, "demonstration", "evaluation", "deployed"]))  # fmt: skip
    def command(self, verb, sender, age_s, stick, action, kind):
        stamp_s = self.bench.now_s - age_s
        self.bench.queue(verb, sender, stamp_s=stamp_s, held_since_s=stamp_s, stick=stick, action=action, kind=kind)
        self.asked.append((verb, age_s < 0.6))
        self.heard_s[sender] = self.bench.now_s + TICK_S
        self.wait(5)

    @rule(
        state=st.sampled_from(["well", "well", "well", "blind", "gone", "wall", "still", "loop open", "reset", "full"])
    )
    def change_the_world(self, state):
        bench = self.bench
        bench.blind, bench.filming, bench.still = state == "blind", state != "gone", state == "still"
        bench.readings = wall_at(0.05) if state == "wall" else OPEN_FLOOR
        bench.arduino.stop_loop_closed, bench.problem = state != "loop open", "full" * (state == "full")
        if state == "reset":
            bench.arduino.reset()

    @rule(ticks=st.sampled_from([1, 4, 10, 40]))
    def wait(self, ticks):
        bench = self.bench
        for _ in range(ticks):
            before, known = bench.status, len(bench.sent)
            bench.run(TICK_S)
            self.check(before, bench.status, [stick for _, stick in bench.sent[known:] if stick != CENTRE])
            self.asked = []

    def check(self, before, after, sticks):
        bench, now_s = self.bench, self.bench.now_s
        moving = after.mode in ("auto", "manual")
        self.moving_s = now_s if moving else self.moving_s
        if moving and before.mode in ("idle", "fault"):
            assert before.mode == "idle"
            assert {("start", True), ("drive", True)} & set(self.asked)
        if after.mode == "auto" != before.mode:
            assert ("start", True) in self.asked
        if before.mode == "fault" != after.mode:
            assert ("clear", True) in self.asked
        if any(verb == "stop" for verb, _ in self.asked):
            assert not moving
        if moving and after.driver != BUTTONS:
            assert now_s - self.heard_s[after.driver] < (0.2 if sticks and after.mode == "manual" else 0.6) + 1e-6
        if now_s - self.moving_s > 0.5:
            assert not bench.arduino.relay_closed
        for stick in sticks:
            assert moving and bench.has_frame and not bench.blind and not bench.problem
            assert max(abs(stick.x), abs(stick.y)) <= 0.8 + 1e-9
            assert stick.y >= (-0.2 if after.mode == "manual" and not after.kind else 0)
        assert [entry.seq for entry in bench.entries] == list(range(len(bench.entries)))
        assert len(bench.facts(Start)) - len(bench.facts(End)) == bool(after.kind)


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=60, stateful_step_count=40)


@settings(max_examples=100)
@given(
    st.lists(st.tuples(STICKS, st.floats(0, 0.8), st.integers(0, 39), st.integers(1, 40)), min_size=1, max_size=30),
    st.sampled_from(["corridor", "thesis"]),
    st.booleans(),
)
def test_the_backup_policy_only_ever_takes_away_or_pivots(frames, rule_name, may_steer):
    policy, odometer = BackupPolicy(make_rule(rule_name, Setup()), 0.6), Odometer(Setup().motion, 0)
    for index, (wanted, reading, first, width) in enumerate(frames, 1):
        readings = OPEN_FLOOR.copy()
        readings[first : first + width] = reading
        odometer.advance(index / 15)
        odometer.stick, state, _ = policy.check(wanted, Sight(readings, index / 15), odometer, index / 15, may_steer)
        x, y = odometer.stick
        assert max(abs(x), abs(y)) <= 0.6 + 1e-9
        if state == "turning":
            assert may_steer and y == 0
        else:
            assert abs(x) <= abs(wanted.x) and abs(y) <= abs(wanted.y) and np.dot(wanted, (x, y)) >= 0
            assert abs(x * wanted.y - y * wanted.x) < 1e-9
