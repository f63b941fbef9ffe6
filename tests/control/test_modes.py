"""Safety rules 1 and 6, at their boundaries."""

import pytest

from pi_app.control.modes import Modes, Prospect
from pi_app.records import BUTTONS, CENTRE, Command, Stick

FREE = Prospect(hindrance="", deployed=False, has_actor=True, time_limit_s=50.0, actions=4)
AHEAD = Stick(0.0, 0.5)


def obey(modes, now_s, verb, sender="page", age_s=0.0, prospect=FREE, boot="boot", **details):
    modes.obey(Command(verb, sender, boot, now_s - age_s, **details), now_s, prospect)
    return modes.mode


def mode_at(modes, now_s):
    modes.enforce(now_s)
    return modes.mode


@pytest.fixture
def modes():
    return Modes("boot", 1.0)


def test_it_boots_idle_and_a_fresh_start_begins_training(modes):
    assert (modes.mode, modes.moving, modes.free_stick(1), modes.message) == ("idle", False, CENTRE, "")
    assert obey(modes, 10, "start", age_s=0.59) == "auto"
    assert (modes.kind, modes.driver, modes.moving) == ("training", "page", True)


@pytest.mark.parametrize(
    "flaw", [{"age_s": 0.61}, {"age_s": -0.01}, {"boot": "earlier"}, {"prospect": FREE._replace(hindrance="no")}]
)
def test_a_start_that_is_late_early_foreign_or_hindered_is_dropped(modes, flaw):
    assert obey(modes, 10, "start", **flaw) == "idle"
    assert obey(modes, 10, "drive", stick=AHEAD, held_since_s=9, **flaw) == "idle"


@pytest.mark.parametrize(
    "verb", ["stop", "good", "bad", "undo", "goal", "discard", "clear", "route", "release", "here"]
)
def test_nothing_but_start_and_drive_moves_it(modes, verb):
    assert obey(modes, 10, verb, stick=AHEAD, held_since_s=10) == "idle"


def test_a_start_from_before_the_boot_is_dropped(modes):
    assert obey(modes, 1.2, "start", age_s=0.2) == "idle"


@pytest.mark.parametrize("moving", [True, False])
def test_a_stop_cancels_a_start_that_is_still_on_its_way(modes, moving):
    if moving:
        obey(modes, 9.9, "start")
    obey(modes, 10, "stop", "viewer")
    assert obey(modes, 10.25, "start", age_s=0.25) == "idle"
    assert obey(modes, 10.25, "start", age_s=0.2) == "auto"


@pytest.mark.parametrize(("verb", "ending"), [("stop", "stop"), ("goal", "stop")])
def test_anyone_stops_it_with_a_message_of_any_age(modes, verb, ending):
    obey(modes, 10, "start", BUTTONS)
    assert obey(modes, 20, verb, "viewer", age_s=15, boot="earlier") == "idle"
    assert (modes.ending, modes.kind, modes.driver) == (ending, None, None)


def test_goal_ends_an_episode_as_such(modes):
    obey(modes, 10, "start", BUTTONS)
    assert (obey(modes, 20, "goal", age_s=10), modes.ending) == ("idle", "goal")
    obey(modes, 21, "drive", stick=AHEAD, held_since_s=21)
    assert (obey(modes, 21.1, "goal"), modes.ending) == ("idle", "stop")


def test_only_the_driver_is_heard_before_seeing_that_the_chair_has_started(modes):
    obey(modes, 10, "start", age_s=0.2)
    assert [modes.is_fresh(Command("here", who, "boot", 9.9), 10.1) for who in ("page", "other")] == [True, False]


def test_a_finger_that_went_down_on_the_very_tick_of_a_stop_must_lift(modes):
    obey(modes, 10, "stop")
    assert obey(modes, 10.1, "drive", stick=AHEAD, held_since_s=10) == "idle"


def test_a_hand_may_take_over_and_change_its_mind_without_a_newer_stamp(modes):
    obey(modes, 10, "start")
    obey(modes, 10.25, "here")
    for action in 0, 1:
        obey(modes, 10.5, "drive", action=action, held_since_s=10.25, age_s=0.25)
    assert (mode_at(modes, 10.69), modes.hand.action) == ("manual", 1)


def test_a_fault_stays_until_a_fresh_clear_and_then_needs_a_fresh_start(modes):
    obey(modes, 10, "start")
    modes.fail("camera", "why", 10.1)
    assert (modes.driver, modes.kind, modes.message) == (None, None, "why")
    assert obey(modes, 10.2, "clear", age_s=0.15) == "fault"
    for verb in "start", "drive", "stop", "goal", "here":
        assert obey(modes, 11, verb, stick=AHEAD, held_since_s=11) == "fault"
    assert mode_at(modes, 1e6) == "fault"
    assert (obey(modes, 2e6, "clear"), modes.fault) == ("idle", None)
    assert obey(modes, 2e6 + 0.25, "start", age_s=0.25) == "idle"
    assert obey(modes, 2e6 + 0.3, "start") == "auto"


def test_clear_does_nothing_while_it_moves(modes):
    obey(modes, 10, "start")
    assert obey(modes, 10.1, "clear") == "auto"


def test_every_start_has_a_time_limit_that_a_second_start_does_not_renew(modes):
    obey(modes, 10, "start", BUTTONS)
    obey(modes, 40, "start", BUTTONS)
    assert mode_at(modes, 59.99) == "auto"
    assert (mode_at(modes, 60), modes.ending) == ("idle", "time limit")


def test_a_hold_has_a_time_limit_and_must_then_be_made_afresh(modes):
    for tenth in range(100, 1400):
        mode = obey(modes, tenth / 10, "drive", stick=AHEAD, held_since_s=10)
        assert mode == ("manual" if tenth < 1300 else "idle")


def test_600_ms_of_silence_from_the_starter_stops_auto(modes):
    obey(modes, 10, "start")
    obey(modes, 10.5, "here")
    obey(modes, 11.0, "here", "someone else")
    obey(modes, 11.0, "here", age_s=0.5)  # The same stamp again proves nothing.
    assert mode_at(modes, 11.09) == "auto"
    assert (mode_at(modes, 11.11), modes.ending) == ("idle", "operator lost")


def test_silence_counts_from_the_start_and_a_late_word_does_not_hide_it(modes):
    obey(modes, 10, "start")
    assert mode_at(modes, 10.59) == "auto"
    assert obey(modes, 10.61, "here") == "idle"


def test_200_ms_of_silence_from_a_hand_stops_it_and_the_same_hold_cannot_resume(modes):
    obey(modes, 10, "drive", stick=AHEAD, held_since_s=10)
    assert modes.free_stick(10) == AHEAD
    obey(modes, 10.1, "drive", stick=AHEAD, held_since_s=10)
    obey(modes, 10.2, "here")
    obey(modes, 10.25, "drive", stick=AHEAD, held_since_s=10, age_s=0.15)
    assert mode_at(modes, 10.29) == "manual"
    assert (mode_at(modes, 10.31), modes.free_stick(10.31)) == ("idle", CENTRE)
    assert obey(modes, 10.4, "drive", stick=AHEAD, held_since_s=10) == "idle"
    assert obey(modes, 10.5, "drive", stick=AHEAD, held_since_s=10.5) == "manual"


@pytest.mark.parametrize(("verb", "silence_s"), [("drive", 0.2), ("start", 0.6)])
def test_a_word_that_was_slow_on_its_way_does_not_put_off_the_stop(modes, verb, silence_s):
    obey(modes, 10, verb, stick=AHEAD, held_since_s=10)
    obey(modes, 10.19, verb, stick=AHEAD, held_since_s=10, age_s=0.18)
    assert [mode_at(modes, 10.05 + silence_s + error_s) == "idle" for error_s in (-0.001, 0.001)] == [False, True]


def test_a_late_overtaken_or_senseless_drive_is_dropped(modes):
    assert obey(modes, 10, "drive", stick=AHEAD, held_since_s=9, age_s=0.26) == "idle"
    assert obey(modes, 10, "drive", stick=AHEAD, held_since_s=11) == "idle"
    assert obey(modes, 10, "drive", action=2, held_since_s=9) == "idle"
    assert obey(modes, 10, "drive", BUTTONS, stick=AHEAD, held_since_s=9) == "idle"
    assert obey(modes, 10, "drive", stick=Stick(0, 0.1), held_since_s=9, age_s=0.25) == "manual"
    obey(modes, 10.1, "drive", stick=AHEAD, held_since_s=9)
    obey(modes, 10.1, "drive", stick=Stick(1, 1), held_since_s=9, age_s=0.05)
    assert modes.free_stick(10.1) == AHEAD


def test_one_client_drives(modes):
    obey(modes, 10, "drive", stick=AHEAD, held_since_s=10)
    for verb in "drive", "start", "release":
        assert obey(modes, 10.1, verb, "other", stick=Stick(1, 0), held_since_s=10.1) == "manual"
    assert (modes.driver, modes.free_stick(10.1)) == ("page", AHEAD)
    assert obey(modes, 10.15, "release", age_s=5) == "idle"
    obey(modes, 11, "start")
    assert obey(modes, 11.1, "drive", "other", action=0, held_since_s=11.1) == "auto"


@pytest.mark.parametrize("starter", ["page", BUTTONS])
def test_a_release_never_hands_back_to_the_actor_and_a_fresh_start_does(modes, starter):
    obey(modes, 10, "start", starter)
    assert obey(modes, 10.1, "drive", action=4, held_since_s=10.1) == "auto"
    assert obey(modes, 10.5, "drive", action=0, held_since_s=10.5) == "manual"
    assert obey(modes, 10.6, "start") == "manual"
    assert (obey(modes, 10.625, "release"), modes.hand) == ("manual", None)
    obey(modes, 10.7, "drive", action=0, held_since_s=10.5)
    assert modes.hand is None
    assert obey(modes, 10.75, "start", age_s=0.125) == "manual"
    assert obey(modes, 10.8, "start", "other") == "manual"
    assert obey(modes, 10.9, "start") == "auto"
    assert mode_at(modes, 11.51) == "idle"  # Whoever took over must now be there.


def test_a_demonstration_waits_for_a_hand_and_never_goes_to_the_actor(modes):
    assert (obey(modes, 10, "start", kind="demonstration"), modes.hand) == ("manual", None)
    assert obey(modes, 10.1, "start") == "manual"


@pytest.mark.parametrize(
    ("kind", "deployed", "has_actor", "begun"),
    [
        (None, True, True, "deployed"),
        (None, True, False, None),
        ("training", True, True, None),
        ("deployed", False, True, None),
        ("evaluation", False, False, None),
        ("evaluation", False, True, "evaluation"),
        (None, False, False, "training"),
    ],
)
def test_a_deployed_route_never_explores(modes, kind, deployed, has_actor, begun):
    obey(modes, 10, "start", kind=kind, prospect=FREE._replace(deployed=deployed, has_actor=has_actor))
    assert (modes.kind, modes.moving, bool(modes.message)) == (begun, bool(begun), not begun)


def test_reverse_is_slow_and_lasts_two_seconds_a_press(modes):
    for press_s in 10, 20:
        for tenth in range(25):
            now_s = press_s + tenth / 10
            obey(modes, now_s, "drive", stick=Stick((-1) ** tenth, -1), held_since_s=press_s)
            assert modes.free_stick(now_s) == (Stick(0.2 * (-1) ** tenth, -0.2) if tenth < 20 else CENTRE)
        obey(modes, now_s, "release")


def test_a_resting_thumb_does_not_creep(modes):
    obey(modes, 10, "drive", stick=Stick(0.5, 0.04), held_since_s=10)
    assert modes.free_stick(10) == Stick(0.5, 0)
    obey(modes, 10.1, "drive", stick=Stick(0.5, 0.05), held_since_s=10)
    assert modes.free_stick(10.1) == Stick(0.5, 0.05)


@pytest.mark.parametrize(("roams", "for_s", "limit_s"), [(True, 9.0, 9), (True, None, 50), (False, 9.0, 50)])
def test_only_a_chair_that_roams_takes_its_time_limit_from_the_person(roams, for_s, limit_s):
    modes = Modes("boot", 0.0)
    assert modes.left_s(0.0) is None
    modes.obey(Command("start", BUTTONS, "boot", 1.0, for_s=for_s), 1.0, FREE._replace(roams=roams))
    assert [modes.left_s(3.0), modes.left_s(11.0)] == ([7, 0] if limit_s == 9 else [None, None])
    modes.enforce(limit_s + 0.99)
    assert modes.moving
    modes.enforce(limit_s + 1.0)
    assert (modes.moving, modes.follows_on, "back to the start" in modes.message) == (False, False, not roams)


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        ({"unfit_leg": "Deploy it."}, None, "Deploy it."),
        ({"is_errand": True}, "demonstration", "An errand cannot be demonstrated. Train it, and press good and bad."),
        ({"is_errand": True}, None, ""),
    ],
)
def test_an_errand_starts_only_with_its_routes_and_never_by_hand(changes, kind, message):
    modes = Modes("boot", 0.0)
    modes.obey(Command("start", BUTTONS, "boot", 1.0, kind), 1.0, FREE._replace(**changes))
    assert (modes.moving, modes.message) == (not message, message)


def test_a_stop_while_roaming_says_so():
    modes = Modes("boot", 0.0)
    modes.obey(Command("start", BUTTONS, "boot", 1.0), 1.0, FREE._replace(roams=True))
    modes.halt("stop", 2.0)
    assert modes.message == "Stopped by the operator."


def test_an_ordinary_route_can_be_demonstrated_and_never_follows_on(modes):
    ordinary = Prospect(hindrance="", deployed=False, has_actor=True, time_limit_s=50.0, actions=4)
    assert obey(modes, 10, "start", prospect=ordinary, kind="demonstration", for_s=9.0) == "manual"
    assert not modes.follows_on


def test_a_halt_that_gives_its_own_reason_shows_that_one(modes):
    obey(modes, 10, "start")
    modes.halt("time limit", 11, "The leg took too long.")
    assert modes.message == "The leg took too long."
