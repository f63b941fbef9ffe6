"""The safety rules through the whole loop, down to the DAC's codes and the relay."""

import pytest

from pi_app.config import CameraConfig, ChairConfig, SafetyConfig
from pi_app.control.controller import Limits
from pi_app.control.routes import Route
from pi_app.real_time import real_limits
from pi_app.records import CENTRE, Arrival, End, Step, Stick, Task
from tests.actors import PLAIN_TASK, actor_of
from tests.control.bench import FORWARD, LEFT, TICK_S, Bench, wall_at


def is_braking(bench):
    return lambda: bench.sent[-1][1] == CENTRE


def test_it_does_nothing_until_a_person_starts_it():
    bench = Bench()
    bench.run(5)
    assert bench.status.ready
    assert bench.is_at_rest
    assert not bench.sent


def test_an_episode_ends_idle_with_the_relay_open_after_its_steps():
    bench = Bench(route=Route(Task(episode_steps=6))).cruise()
    bench.run(2)
    assert (bench.status.mode, bench.status.ending, len(bench.facts(Step))) == ("idle", "time limit", 6)
    assert bench.is_at_rest


def test_a_stop_needs_no_frame():
    bench = Bench().cruise()
    bench.filming = False
    bench.say("stop", "viewer")
    assert bench.status.mode == "idle"
    assert bench.seconds_until(lambda: bench.is_at_rest) < 0.45


@pytest.mark.parametrize(
    ("failure", "value", "within_s"),
    [("blind", True, 4 * TICK_S), ("late_s", 0.151, 4 * TICK_S), ("filming", False, 10 * TICK_S)],
)
def test_not_seeing_brakes_at_once_and_half_a_second_of_it_is_a_fault(failure, value, within_s):
    bench = Bench().cruise()
    setattr(bench, failure, value)
    assert bench.seconds_until(is_braking(bench)) <= within_s + 1e-6
    braked = len(bench.sent)
    assert bench.seconds_until(lambda: bench.status.mode == "fault") == pytest.approx(0.5, abs=1.1 * TICK_S)
    assert {stick for _, stick in bench.sent[braked:]} == {CENTRE}
    bench.blind, bench.late_s, bench.filming = False, 0, True
    bench.run(2)
    assert bench.status.fault == "camera"
    assert bench.is_at_rest


def test_a_blink_is_no_fault_but_its_step_is_marked():
    bench = Bench().cruise()
    for _ in range(3):
        bench.blind = True
        bench.run(0.3)
        bench.blind = False
        bench.run(0.8)
    assert bench.status.mode == "auto"
    assert {step.sighted for step in bench.facts(Step)} == {True, False}


def test_motion_is_sent_only_on_a_fresh_frame():
    bench = Bench().cruise()
    assert all(tick % bench.ticks_per_frame == 0 for tick, stick in bench.sent if stick != CENTRE)


@pytest.mark.parametrize(("ticks_per_frame", "mode"), [(6, "auto"), (7, "idle")])
def test_under_ten_frames_a_second_it_will_not_start(ticks_per_frame, mode):
    bench = Bench(ticks_per_frame=ticks_per_frame)
    bench.say("start")
    assert bench.status.mode == mode
    assert mode == "auto" or "10 frames a second" in bench.status.message


@pytest.mark.parametrize(("failure", "value"), [("blind", True), ("filming", False), ("problem", "The card is full.")])
def test_trouble_at_rest_refuses_a_start_and_latches_nothing(failure, value):
    bench = Bench()
    setattr(bench, failure, value)
    bench.run(0.7)
    bench.say("start")
    assert (bench.status.mode, bench.status.ready) == ("idle", False)
    assert bench.status.message


def test_the_cameras_own_reason_for_giving_no_frames_is_shown():
    bench = Bench().cruise()
    bench.filming, bench.camera.problem = False, "The camera is busy."
    bench.run(1)
    assert (bench.status.fault, bench.status.message) == ("camera", "The camera is busy.")


@pytest.mark.parametrize("ticks_after_start", [1, 90])
@pytest.mark.parametrize("sender", ["page", "buttons"])
def test_a_loop_that_froze_is_a_fault_even_if_the_arduino_had_not_heard_the_start(ticks_after_start, sender):
    bench = Bench()
    bench.queue("start", sender)
    bench.repeating = {"verb": "here", "sender": sender}
    bench.run(ticks_after_start * TICK_S)
    bench.ticks += 59
    bench.run(TICK_S)
    assert bench.status.fault == "drive"


@pytest.mark.parametrize("phase", range(6))
def test_lost_replies_brake_within_250_ms_at_the_lowest_frame_rate(phase):
    bench = Bench(ticks_per_frame=6).cruise()
    bench.run(phase * TICK_S)
    bench.arduino.read = bytes
    cruising = bench.arduino.stick
    assert bench.seconds_until(lambda: bench.arduino.stick != cruising) < 0.251


def test_the_stop_loop_is_a_fault_that_closing_it_does_not_clear():
    bench = Bench().cruise()
    bench.arduino.stop_loop_closed = False
    bench.run(0.2)
    bench.say("clear")
    bench.say("start")
    assert bench.status.mode == "idle"
    bench.arduino.stop_loop_closed = True
    bench.run(0.3)
    bench.cruise().arduino.stop_loop_closed = False
    bench.run(0.1)
    bench.arduino.stop_loop_closed = True
    bench.say("start")
    bench.run(1)
    assert bench.status.fault == "stop loop"
    assert bench.is_at_rest


def test_a_card_that_cannot_be_written_is_a_fault():
    bench = Bench().cruise()
    bench.problem = "The card is full."
    bench.run(TICK_S)
    assert (bench.status.fault, bench.status.message) == ("storage", bench.problem)


@pytest.mark.parametrize("answer", [(0, 0, 1, 0), (1, 0, 0, 0)])
def test_two_seconds_of_commanded_motion_with_a_still_picture_is_a_fault(answer):
    bench = Bench(route=Route(PLAIN_TASK, actor_of(answer)))
    bench.say("start")
    bench.run(1.5)
    bench.still, since_s = True, bench.now_s
    assert bench.seconds_until(lambda: bench.status.fault == "stuck") == pytest.approx(2, abs=0.1)
    assert bench.facts(End)[0].unsound_from_s == pytest.approx(since_s, abs=0.1)


def test_standing_still_on_purpose_or_briefly_is_not_being_stuck():
    bench = Bench()
    bench.still = True
    bench.start_from("page", kind="demonstration")
    bench.run(4)
    bench.hold(action=FORWARD)
    for bench.still in (False, True) * 3:
        bench.run(1.5)
    assert bench.status.mode == "manual"


@pytest.mark.parametrize("rule", ["corridor", "thesis"])
def test_by_hand_the_backup_policy_stops_and_never_steers(rule):
    bench = Bench(Limits(rule))
    bench.hold(stick=Stick(0, 1))
    bench.run(1)
    assert bench.status.stick == Stick(0, 0.8)
    bench.readings = wall_at(0.12)
    assert bench.seconds_until(is_braking(bench)) <= 4 * TICK_S + 1e-6
    bench.run(3)
    assert {stick.x for _, stick in bench.sent} == {0}
    assert (bench.status.stick, bench.status.backup) == (CENTRE, "stopping")


def test_by_hand_it_can_back_away_from_a_wall():
    bench = Bench()
    bench.readings = wall_at(0.03)
    bench.hold(stick=Stick(0, -1))
    bench.run(0.2)
    assert bench.status.stick == Stick(0, -0.2)


def test_a_takeover_ends_an_escape_and_a_release_stands_still():
    bench = Bench()
    bench.readings = wall_at(0.12)
    bench.start_from("page")
    bench.seconds_until(lambda: bench.status.backup == "turning")
    bench.hold(action=FORWARD)
    bench.run(0.2)
    assert bench.status.stick == CENTRE
    bench.readings = wall_at(8)
    bench.hold(action=LEFT)
    bench.run(3)
    assert bench.status.stick == Stick(-0.8, 0.2)
    bench.repeating = {"verb": "here", "sender": "page"}
    bench.say("release", "page")
    assert (bench.status.mode, bench.status.stick) == ("manual", CENTRE)
    bench.run(2)
    assert bench.arduino.stick == CENTRE


def test_the_stick_is_capped_along_its_own_curve():
    bench = Bench(Limits(max_stick=0.4), Route(PLAIN_TASK, actor_of((1, 0, 0, 0))))
    bench.say("start")
    bench.run(1)
    assert bench.status.stick == Stick(-0.4, 0.1)
    bench = Bench(Limits(max_stick=0.4)).cruise()
    bench.readings = wall_at(0.12)
    bench.run(3)
    assert max(abs(axis) for _, stick in bench.sent for axis in stick) == 0.4


@pytest.mark.parametrize(
    ("config", "calibrated", "cap"),
    [
        (ChairConfig(), True, 0.8),
        (ChairConfig(), False, 0.4),
        (ChairConfig(camera=CameraConfig(detector="thesis")), True, 0.4),
        (ChairConfig(safety=SafetyConfig(rule="thesis")), True, 0.4),
        (ChairConfig(safety=SafetyConfig(max_stick=0.3)), False, 0.3),
    ],
)
def test_real_devices_are_capped_until_they_are_trusted(config, calibrated, cap):
    assert real_limits(config, calibrated).max_stick == cap


def deployed(place_m=(3, 0), earliest_step=0, time_limit_s=20):
    arrival = Arrival(place_m, 0.0, 2.0, earliest_step, time_limit_s)
    return Route(PLAIN_TASK, actor_of((0.25, 0.2, 0.3, 0.25), arrival=arrival), deployed=True)


def test_a_deployed_route_does_not_explore_and_stops_where_it_arrives():
    bench = Bench(route=deployed()).cruise()
    bench.seconds_until(lambda: bench.status.mode == "idle")
    assert bench.status.ending == "arrived"
    assert {step.action for step in bench.facts(Step)} == {FORWARD}
    assert 12 <= len(bench.facts(Step)) <= 16  # 3 m at 0.72 m/s, and the time to get going


@pytest.mark.parametrize("miss", [{"place_m": (3, 2.5)}, {"earliest_step": 28}])
def test_a_deployed_route_that_does_not_arrive_runs_out_of_time(miss):
    bench = Bench(route=deployed(time_limit_s=11, **miss))
    bench.say("start")
    assert bench.seconds_until(lambda: bench.status.mode == "idle") == pytest.approx(11, abs=0.05)
    assert bench.status.ending == "time limit"


def test_the_route_cannot_change_under_a_moving_chair():
    bench = Bench()
    bench.routes.put(Route(Task(route="kitchen")))
    bench.cruise().say("route")
    assert bench.status.route == "default"
    bench.say("stop")
    bench.say("route")
    assert bench.status.route == "kitchen"
