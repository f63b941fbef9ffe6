"""The backup policy's own decisions, over a rule that answers as each test says."""

import math
from types import SimpleNamespace

import pytest

from pi_app.control.backup import BackupPolicy, Verdict, make_rule
from pi_app.control.corridor_rule import CorridorRule
from pi_app.control.motion import Motion
from pi_app.control.thesis_rule import ThesisRule
from pi_app.records import CENTRE, Setup, Stick

AHEAD = Stick(0.0, 0.8)
RIGHT, LEFT = (Verdict(Stick(x, 0.0), "turning") for x in (0.8, -0.8))
STOPPING, GAVE_UP = Verdict(CENTRE, "stopping", False), Verdict(CENTRE, "stopping", True)


class Scene:
    """At first a wall is ahead, and there is more room on the right."""

    def __init__(self, max_stick=0.8):
        self.ahead, self.pivot, self.side, self.gap = 0.0, 1.0, 1.0, None
        self.open_m, self.seen, self.curving = -1.0, None, None
        self.policy = BackupPolicy(self, max_stick)

    def look(self, sight, odometer, curving):
        self.seen, self.curving = sight, curving

    def safe_share(self, stick):
        return self.ahead if stick.y else self.pivot

    def way_is_open(self, length_m=0.5):
        assert length_m in (0, 0.5)
        return length_m <= self.open_m

    def turn_into_gap_rad(self):
        return self.gap

    def open_side(self):
        return self.side

    def at(self, after_s, wanted=AHEAD, may_steer=True, place_m=0.0, turned_rad=0.0):
        odometer, sight = SimpleNamespace(motion=Motion(5 + place_m, 1 + turned_rad)), object()
        verdict = self.policy.check(wanted, sight, odometer, 100 + after_s, may_steer)
        assert self.seen is sight
        return verdict


def test_each_rule_is_made_by_its_name():
    assert [type(make_rule(name, Setup())) for name in ("corridor", "thesis")] == [CorridorRule, ThesisRule]


@pytest.mark.parametrize(
    ("wanted", "share", "sent"),
    [
        (Stick(0.25, 0.5), 1.0, Verdict(Stick(0.25, 0.5), "clear")),
        (Stick(0.25, 0.5), 0.5, Verdict(Stick(0.125, 0.25), "slowing")),
        (Stick(-1, 0.5), 1.0, Verdict(Stick(-0.5, 0.25), "clear")),
        (Stick(0.5, -1), 1.0, Verdict(Stick(0.25, -0.5), "clear")),
        (CENTRE, 0.5, Verdict(CENTRE, "clear")),
    ],
)
def test_it_sends_the_safe_share_of_the_capped_stick(wanted, share, sent):
    scene = Scene(max_stick=0.5)
    scene.ahead = scene.pivot = share
    assert (scene.at(0, wanted), scene.policy.escaping) == (sent, False)


def test_it_only_stops_for_a_hand_or_while_braking_will_leave_the_way_open():
    scene = Scene()
    assert scene.at(0, may_steer=False) == STOPPING
    scene.open_m = 0.5
    assert (scene.at(1), scene.policy.escaping) == (STOPPING, False)


def test_a_turn_lasts_until_the_way_is_open_or_a_hand_takes_over():
    scene = Scene()
    assert (scene.at(0), scene.policy.escaping) == (RIGHT, True)
    assert (scene.at(1, may_steer=False), scene.policy.escaping) == (STOPPING, False)
    scene.at(2)
    scene.ahead, scene.pivot, scene.open_m = 1.0, 0.5, 0.4
    assert scene.at(3) == Verdict(Stick(0.4, 0), "turning")
    scene.open_m = 0.5
    assert scene.at(4) == Verdict(AHEAD, "clear")
    assert Scene(max_stick=0.2).at(0).stick == (0.2, 0)


@pytest.mark.parametrize(("place_m", "verdict"), [(0.69, RIGHT), (0.71, LEFT), (-0.71, LEFT)])
def test_it_keeps_to_one_side_until_it_has_got_away(place_m, verdict):
    scene = Scene()
    scene.at(0)
    scene.side = -1.0
    scene.at(1, may_steer=False)
    assert scene.at(2, place_m=place_m) == verdict


def test_it_lines_up_with_a_gap_slowly_and_for_a_short_time():
    scene = Scene()
    scene.gap = 0.1
    assert scene.at(0).stick == (-0.4, 0)
    scene.gap = None
    assert scene.at(1) == STOPPING
    scene.gap, scene.open_m = -0.1, 0.5
    assert [scene.at(after_s).stick for after_s in (2.49, 2.5)] == [(0.4, 0)] * 2
    scene.open_m = 0.0
    assert scene.at(2.6) == RIGHT


def test_once_lined_up_it_needs_only_room_to_creep():
    scene = Scene()
    scene.gap = 0.1
    scene.at(0)
    scene.gap, scene.ahead = 0.0, 0.25
    assert scene.at(0.5) == STOPPING
    scene.open_m = 0.0
    assert scene.at(1) == Verdict(Stick(0, 0.2), "slowing")


def test_the_rule_is_told_of_a_curve_but_not_of_its_own_pivot():
    scene, told = Scene(), []
    for wanted, may_steer in (AHEAD, False), (Stick(0.8, 0.2), True), (Stick(0.8, 0.2), True):
        scene.at(0, wanted, may_steer)
        told.append(scene.curving)
    assert told == [False, True, False]


@pytest.mark.parametrize("way", [1, -1])
def test_it_gives_up_after_a_full_turn(way):
    scene = Scene()
    assert [scene.at(0, turned_rad=way * rad) for rad in (0, math.pi, 6.28, math.tau)] == [RIGHT] * 3 + [GAVE_UP]


def test_it_gives_up_after_45_seconds_of_turning():
    scene = Scene()
    assert [scene.at(after_s) for after_s in (*range(46), 45.01)] == [RIGHT] * 46 + [GAVE_UP]


def test_with_no_room_to_turn_it_tries_the_other_way_once_and_gives_up_after_four_seconds():
    scene = Scene()
    for began_s, waited_s, then in (0, 1.3, RIGHT), (2, 1.4, LEFT), (4, 3, LEFT):
        scene.at(began_s)
        scene.pivot = 0.0
        assert scene.at(began_s + waited_s) == STOPPING
        scene.pivot = 1.0
        assert scene.at(began_s + waited_s) == then
    scene.pivot = 0.0
    assert (scene.at(11), scene.at(11.01)) == (STOPPING, GAVE_UP)


@pytest.mark.parametrize(("gap", "open_m", "escaping"), [(0.0, 0.0, False), (0.1, 0.0, True), (0.0, -1.0, True)])
def test_a_chair_already_lined_up_is_only_stopped_so_that_its_step_can_end(gap, open_m, escaping):
    scene = Scene()
    scene.gap, scene.open_m = gap, open_m
    verdict = scene.at(0, Stick(0.8, 0.2))
    assert (scene.policy.escaping, verdict == STOPPING) == (escaping, not gap)
