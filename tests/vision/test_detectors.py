import itertools
import math

import numpy as np
import onnx
import pytest

from pi_app.errors import UserError
from pi_app.records import CameraCalibration
from pi_app.vision.detectors import DETECTORS, open_detector
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.network import NETWORK_FORMAT, NETWORKS
from pi_app.vision.thesis import free_space
from trainer_host.floors.examples import examples
from trainer_host.sim.render import Renderer
from trainer_host.sim.trials import random_room
from trainer_host.sim.world import Box, Pose, StartRanges, World

FLOORS = ["carpet", "concrete", "wood", "tile"]
CAMERA = CameraCalibration()
OPEN = Pose(5, 3, 0.1)


@pytest.fixture(scope="module")
def default():
    return open_detector("default", CAMERA)


def noisy(image, sigma):
    return (image + np.random.default_rng(0).normal(0, sigma, (240, 320, 3))).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize("camera", [{}, {"fov_deg": 70}])
def test_open_floor_is_clear_and_walls_and_legs_are_seen(shared_room, default, floor, camera):
    renderer, geometry = shared_room(floor, **camera), CameraGeometry(CameraCalibration(**camera))
    for heading in np.linspace(0, math.tau, 5):
        readings, blind, *_ = default.detect(renderer.draw(Pose(5 + heading, 3, heading)))
        assert not blind
        assert geometry.obstacles(readings)[0].min() > 1.2
    wall = Pose(19.4, 3, 0.2)
    assert abs(default.detect(renderer.draw(wall)).readings - free_space(renderer.blocked(wall))).mean() < 0.02
    leg = renderer.draw(Pose(5, 3, 0), [Box(5.8, 3.1, 5.84, 3.14)])
    assert 0.4 < geometry.obstacles(default.detect(leg).readings)[0].min() < 0.9  # In doubt, it errs on the near side.


@pytest.mark.parametrize("floor", FLOORS)
def test_what_fills_the_bottom_of_the_frame_is_not_taken_for_floor(shared_room, default, floor):
    renderer = shared_room(floor, fov_deg=70)
    wall, person = renderer.draw(Pose(19.85, 3, 0.3)), renderer.draw(Pose(5, 3, 0), [Box(5.2, 2.85, 5.5, 3.15)])
    for image in wall, person:
        readings, blind, *_ = default.detect(image)
        assert blind or readings[15:25].max() < 0.05


@pytest.mark.parametrize("spoil", [lambda image: image // 3, lambda image: noisy(image, 5)], ids=["dim", "noisy"])
def test_poor_pictures_read_as_good_ones_do(shared_room, default, spoil):
    image = shared_room("tile").draw(Pose(19.2, 3, 0.3))
    readings, blind, *_ = default.detect(spoil(image))
    assert not blind
    assert abs(readings - default.detect(image).readings).mean() < 0.02


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (12, 10, 60), (170, 180, 185)])
def test_a_frame_with_nothing_in_it_is_blind(name, colour):
    assert open_detector(name, CAMERA).detect(noisy(np.linspace(0.8, 1, 320)[:, None] * colour, 2)).blind


@pytest.mark.parametrize("sigma", [4, 8])
def test_a_covered_lens_at_high_gain_still_stops_the_chair(default, sigma):
    readings, blind, *_ = default.detect(noisy(np.full(3, 25.0), sigma))
    assert blind or readings.max() < 0.1


def test_the_thesis_detector_finds_an_edge_ignores_a_speck_and_fails_in_noise():
    image = np.full((240, 320, 3), 100, np.uint8)
    image[:120], image[200:202, 50:52] = 200, 255
    detector = open_detector("thesis", CAMERA)
    assert detector.detect(image).readings == pytest.approx(np.full(40, 0.5), abs=0.01)
    assert detector.detect(noisy(image, 3)).readings.max() < 0.1


@pytest.mark.parametrize("name", DETECTORS)
def test_hidden_feet_are_not_obstacles(name, shared_room):
    image = shared_room("concrete").draw(OPEN)
    if name == "thesis":
        image = np.full_like(image, 100)
    image[200:, 120:200] = 230
    hidden = CameraCalibration(hidden_below=(0.0,) * 14 + (0.2,) * 12 + (0.0,) * 14)
    assert open_detector(name, CAMERA).detect(image).readings.min() < 0.2
    assert open_detector(name, hidden).detect(image).readings.min() > 0.55


def test_an_obstacle_that_stands_behind_the_hidden_feet_is_seen(shared_room):
    image = shared_room("concrete").draw(Pose(5, 3, 0), [Box(5.08, 2.85, 5.38, 3.15)])
    readings = open_detector("default", CameraCalibration(hidden_below=(0.2,) * 40)).detect(image).readings
    assert readings[16:24] == pytest.approx(np.full(8, 0.2), abs=0.01)


def test_an_unknown_detector_is_refused():
    with pytest.raises(UserError, match="default, thesis"):
        open_detector("sonar", CAMERA)


def test_the_shipped_network_reads_generated_rooms_that_it_never_saw(default):
    assert {onnx.load(path).model_version for path in NETWORKS.values()} == {NETWORK_FORMAT}
    errors = [
        abs(default.detect(picture.repeat(2, axis=0).repeat(2, axis=1)).readings - free_space(blocked)).mean()
        for picture, blocked, _ in itertools.islice(examples(77, close_up=False), 60)
    ]
    assert np.median(errors) < 0.05


@pytest.mark.parametrize(("floor", "paint"), [("tile", 3), ("wood", 2), ("concrete", 7)])
def test_a_thin_leg_of_the_floors_own_colour_is_seen_in_time_to_stop(default, floor, paint):
    leg = Box(4, 4, 4.04, 4.04)
    renderer = Renderer(
        World((8, 8), floor, (leg,), StartRanges((1, 1), (1, 1), (0, 0)), (leg,)), CameraCalibration(), 5
    )
    renderer._materials[:] = paint
    for heading in np.linspace(0, 6, 12):
        detection = default.detect(renderer.draw(Pose(4.02, 4.02, heading).ahead(-0.42)))
        assert detection.outline[16:24].min() < 0.5


def test_a_leg_of_the_floors_own_colour_is_seen_beside_a_wall(default):
    renderer, geometry = Renderer(random_room(6034), CAMERA, 6034), CameraGeometry(CAMERA)
    for x in 3.4, 3.45, 3.5:  # The leg stands at (3.83, 8.42), 0.2 m from the wall.
        ahead_m, left_m = geometry.obstacles(default.detect(renderer.draw(Pose(x, 8.18, -0.05))).outline)
        assert left_m[(ahead_m < 0.8) & (left_m > 0)].min() < 0.32
