"""The simulator against the benchmark's definition."""

import math

import numpy as np
import pytest

from pi_app.records import CENTRE, CameraCalibration, MotionCalibration, Stick
from pi_app.vision.geometry import CameraGeometry
from trainer_host.sim.chair import Chair
from trainer_host.sim.exact_readings import ExactReadings
from trainer_host.sim.score import judge
from trainer_host.sim.world import WORLDS, Box, Pose, load_world
from trainer_host.store.story import Result


def chair_after(ticks, aim, boxes=(), body=MotionCalibration()):  # noqa: B008
    chair = Chair(body, Pose(0, 0, 0), np.random.default_rng(0))
    for tick in range(1, ticks + 1):
        chair.tick(Stick(*(math.copysign(min(abs(axis), tick / 15), axis) for axis in aim)), True, boxes)
    return chair


def test_speed_and_turn_rate_follow_the_stick():
    assert 0.9 * 0.72 <= chair_after(300, (0, 0.8)).speed_m_s <= 0.72
    assert -0.8 <= chair_after(300, (0.8, 0)).turn_rad_s <= -0.72
    assert chair_after(30, (0, 0.8)).speed_m_s / chair_after(300, (0, 0.8)).speed_m_s == pytest.approx(0.64, abs=0.02)


def test_a_jump_of_the_stick_locks_the_chair_until_the_relay_opens():
    chair = chair_after(0, CENTRE)
    for _ in range(30):
        chair.tick(Stick(0, 0.26), True, ())
    assert (chair.locked, chair.speed_m_s) == (True, 0)
    chair.tick(CENTRE, False, ())
    assert not chair.locked


@pytest.mark.parametrize(
    ("ahead_m", "stick", "ticks", "contacts"), [(1, 0.8, 62, 1), (0.3201, 0.04, 12, 0), (0.3201, 0.04, 150, 1)]
)
def test_a_hit_or_a_long_push_is_a_contact(ahead_m, stick, ticks, contacts):
    chair = chair_after(ticks, (0, stick), [Box(ahead_m, -5, 9, 5)])
    assert min(chair.contacts, 1) == contacts
    assert chair.pose.x <= ahead_m - 0.32


def test_a_corner_that_swings_into_a_leg_is_a_contact():
    leg, long_chair = [Box(0, 0.45, 0.04, 0.49)], MotionCalibration(0.65, 0.55, 0.55, 0)
    assert chair_after(90, (0.8, 0), leg).contacts == 0
    assert chair_after(90, (0.8, 0), leg, long_chair).contacts > 0


def test_a_reading_of_0_4_is_0_4_m_ahead():
    assert ExactReadings(CameraCalibration()).read(Pose(0, 0, 0), [Box(0.4, -9, 1, 9)]) == pytest.approx(
        [0.4] * 40, abs=0.003
    )


@pytest.mark.parametrize("camera", [CameraCalibration(), CameraCalibration(0.7, 45, 70)])
def test_exact_readings_match_a_ray_through_every_pixel(camera):
    world, rng = load_world("flat"), np.random.default_rng(0)
    boxes = [*world.obstacles, *world.walls(), Box(2, 2, 2.04, 2.04)]
    ahead_m, left_m = CameraGeometry(camera).to_floor(*np.meshgrid(np.arange(320) + 0.5, np.arange(240)[::-1] + 0.5))
    poses = [Pose(*rng.uniform((0, 0, -3), (10, 4, 3))) for _ in range(12)]
    for pose in (pose for pose in poses if min(box.distance_m(*pose[:2]) for box in boxes) > 0.05):
        ray = (ahead_m + 1j * left_m) * np.exp(1j * pose.heading)
        hidden = np.zeros(ray.shape, bool)
        for x0, y0, x1, y1 in boxes:
            xs = np.sort([(x0 - pose.x) / ray.real, (x1 - pose.x) / ray.real], axis=0)
            ys = np.sort([(y0 - pose.y) / ray.imag, (y1 - pose.y) / ray.imag], axis=0)
            hidden |= np.maximum(np.maximum(xs[0], ys[0]), 0) <= np.minimum(np.minimum(xs[1], ys[1]), 1)
        expected = np.where(hidden.any(axis=0), hidden.argmax(axis=0), 240).reshape(40, 8).min(axis=1) / 240
        assert np.quantile(abs(ExactReadings(camera).read(pose, boxes) - expected), 0.97) < 1 / 240


@pytest.mark.parametrize("path", sorted(WORLDS.rglob("*.toml")), ids=lambda path: path.stem)
def test_every_world_has_five_zones_and_starts_outside_them(path):
    world = load_world(path.stem)
    assert (len(world.zones), world.zone(world.start.x[1], world.start.y[1])) == (5, 0)


def results(*totals, demos=0):
    kinds = ["demonstration"] * demos + ["training"] * len(totals)
    return [
        Result(n + 1, 500 * (n + 1), 500, kinds[n], "goal", 0, total - 50, 1, None, zones=5)
        for n, total in enumerate(totals)
    ]


@pytest.mark.parametrize(
    ("run", "verdict"),
    [
        (results(50, 50, 50, 50, 24), (None, None)),
        (results(0, 50, 50, 50, 50, 25), (3000, None)),
        (results(*[50] * 7, demos=2), (3500, None)),
        (results(*[50] * 5, *[40] * 6, 0), (2500, True)),
        (results(*[50] * 5, *[39] * 6), (2500, False)),
    ],
)
def test_learned_and_holds(run, verdict):
    assert judge(run) == verdict
