import math
from itertools import groupby

import numpy as np
import pytest

from pi_app.control.backup import BackupPolicy, make_rule
from pi_app.control.controller import Limits
from pi_app.control.motion import MotionModel, Odometer
from pi_app.control.pilot import Choice
from pi_app.control.rewards import backup_reward
from pi_app.records import CENTRE, CameraCalibration, End, MotionCalibration, Setup, Step, Stick
from pi_app.vision.sight import Sight
from tests.actors import PLAIN_TASK
from tests.control.bench import FORWARD, LEFT, OPEN_FLOOR, readings_of, wall_at
from trainer_host.sim.operator import Manner
from trainer_host.sim.rig import Rig
from trainer_host.sim.simulation import Simulation
from trainer_host.sim.trials import NOWHERE, drive_room, pass_doorway
from trainer_host.sim.world import Box, StartRanges, World

LARGE_FAST = Setup(motion=MotionCalibration(0.65, 0.55, 0.55, 0.0, top_speed_m_s=1.8, stopping_m=0.99))
NARROW_LENS = Setup(camera=CameraCalibration(fov_deg=70))
FULL_AHEAD = Stick(0, 0.8)


def drive(start, actions, obstacles=(), size=(8, 8), setup=Setup()):  # noqa: B008
    """The steps, the ending if there was one, and the least gap to anything."""
    rig = Rig(World(size, "tile", NOWHERE, StartRanges(*((v, v) for v in start)), obstacles), "geometry", 0, setup)
    simulation, gaps_m = Simulation(rig, PLAIN_TASK, Limits(), Manner(), 0), []
    rig.on_frame = lambda: gaps_m.extend(rig.chair.gap_m(rig.chair.pose, box) for box in rig.fixtures)
    for action in actions:
        if not simulation.run():
            break
        simulation.act(Choice(action))
    facts = [entry.fact for entry in simulation.entries]
    return [f for f in facts if isinstance(f, Step)], next((f for f in facts if isinstance(f, End)), None), min(gaps_m)


def verdict(readings, wanted=FULL_AHEAD, going=FULL_AHEAD, rule="corridor", age_s=0.0, may_steer=False, setup=Setup()):  # noqa: B008
    odometer = Odometer(setup.motion, 0)
    odometer.stick = going
    for tick in range(285, 301):
        odometer.advance(tick / 30)
    return BackupPolicy(make_rule(rule, setup), 0.8).check(wanted, Sight(readings, 10 - age_s), odometer, 10, may_steer)


def stops_within_m(**options):
    return next(cm for cm in range(130, 0, -2) if verdict(wall_at(cm / 100), **options).stick == CENTRE) / 100


def test_the_model_stops_in_the_calibrated_distance():
    model = MotionModel(MotionCalibration(top_speed_m_s=1.5, stopping_m=1.2))
    assert model.stopping_path(model.steady(Stick(0, 1)))[-1].place_m.real == pytest.approx(1.2, rel=0.02)


def test_it_slows_by_degrees_before_it_stops():
    sticks = [verdict(wall_at(cm / 100)).stick.y for cm in range(150, 0, -3)]
    assert sticks == sorted(sticks, reverse=True)
    assert (sticks[0], sticks[-1], len(set(sticks))) == (0.8, 0, 5)


def test_it_stops_earlier_for_speed_and_for_an_old_frame():
    braking_m, latency_m, margins_m = 0.36, 0.048, 0.12
    assert braking_m + latency_m + margins_m - 0.02 <= stops_within_m() <= 0.7
    assert stops_within_m(age_s=0.14) - stops_within_m() == pytest.approx(0.11, abs=0.03)
    assert margins_m + 0.01 <= stops_within_m(going=CENTRE) <= 0.25
    assert stops_within_m(setup=LARGE_FAST) >= 2 * (braking_m + latency_m) + margins_m


def test_the_corridor_is_as_wide_as_the_chair_and_its_margin_and_follows_the_curve():
    def leg_at(left_m, ahead_m=0.2):
        return readings_of(Box(ahead_m, left_m, ahead_m + 0.04, left_m + 0.04))

    assert verdict(leg_at(0.35)).state != "clear"
    assert verdict(leg_at(0.46)).state == "clear"
    left, right = Stick(-0.8, 0.8), Stick(0.8, 0.8)
    assert verdict(leg_at(0.5, 0.3), left, left).state != "clear"
    assert verdict(leg_at(0.5, 0.3), right, right).state == "clear"


@pytest.mark.parametrize("side", [-1, 1])
def test_an_escape_turns_to_the_open_side(side):
    beside = Box(-1, 0.6, 5, 2) if side > 0 else Box(-1, -2, 5, -0.6)
    assert verdict(readings_of(Box(0.1, -5, 1, 5), beside), going=CENTRE, may_steer=True).stick == (0.8 * side, 0)


def test_an_escape_is_one_long_step_that_costs_by_its_length():
    steps, _, gap_m = drive((6, 4, 0), [FORWARD] * 18)
    escape = max(steps, key=lambda step: step.duration_s)
    assert (escape.action, max(escape.sent).by) == (FORWARD, "backup")
    assert escape.duration_s > 1.5
    assert backup_reward(escape) == pytest.approx(-6 * escape.backup_s)
    slowed = [step for step in steps if not step.backup_s and any(sent.by == "backup" for sent in step.sent)]
    assert slowed
    assert not any(map(backup_reward, slowed))
    assert gap_m > 0.05


def test_it_leaves_a_corner_without_dithering():
    steps, end, _ = drive((6.5, 6.5, math.pi / 4), [FORWARD] * 30)
    sides = [np.sign(sent.x) for step in steps for sent in step.sent if sent.x]
    assert len(list(groupby(sides))) == 1
    assert end is None
    assert any(sent.y == 0.8 for step in steps[15:] for sent in step.sent)


def test_it_gives_up_after_one_full_turn():
    (step,), end, gap_m = drive((0.5, 0.5, 0), [FORWARD] * 5, size=(1, 1))
    assert end.ending == "boxed in"
    assert abs(sum(sent.x * sent.duration_s for sent in step.sent)) == pytest.approx(math.tau, abs=0.6)
    assert gap_m > 0.1


def test_a_long_chair_with_no_room_to_turn_gives_up_untouched():
    steps, end, gap_m = drive((1, 0.5, 0), [FORWARD] * 30, size=(4, 1), setup=LARGE_FAST)
    assert (end.ending, gap_m > 0.01) == ("boxed in", True)
    assert steps[-1].duration_s < 10


def test_it_remembers_a_leg_that_has_slid_out_of_view():
    leg = Box(3.0, 4.48, 3.04, 4.52)
    steps, _, gap_m = drive((1.5, 4, 0), [FORWARD] * 6 + [LEFT] * 12, (leg,), setup=LARGE_FAST)
    assert gap_m > 0.01
    steps, _, gap_m = drive((1.5, 4, 0), [FORWARD] * 6 + [LEFT] * 12, (leg,), setup=NARROW_LENS)
    assert gap_m > 0.01
    assert any(sent.by == "backup" for step in steps for sent in step.sent)


@pytest.mark.parametrize("setup", [Setup(), LARGE_FAST, NARROW_LENS])
def test_a_hostile_driver_touches_nothing(setup):
    tally = drive_room(2, "wall-seeking", 120, setup, "corridor", "geometry")
    assert tally["contacts"] == 0
    assert tally["overruled"] > 5


def test_the_same_trial_catches_the_thesis_rule():
    assert drive_room(2, "wall-seeking", 120, LARGE_FAST, "thesis", "geometry")["contacts"] > 0


def test_it_passes_a_doorway():
    assert all(pass_doorway(seed, Setup(), "corridor", "geometry")["passed"] for seed in range(4))


@pytest.mark.parametrize(
    ("bins", "wanted", "sent"),
    [
        (slice(0), (0, 0.8), (0, 0.8)),
        (slice(20, 21), (-0.8, 0), (0.8, 0)),
        (slice(0, 5), (-0.8, 0), (0, 0)),
        (slice(0, 5), (0.8, 0), (0.8, 0)),
        (slice(35, 40), (0.8, 0), (0, 0)),
        (slice(35, 40), (0, 0.8), (0, 0.8)),
    ],
)
def test_the_thesis_rule(bins, wanted, sent):
    readings = OPEN_FLOOR.copy()
    readings[bins] = 0.39
    assert verdict(readings, Stick(*wanted), rule="thesis", may_steer=True).stick == sent
