import math

import numpy as np
import pytest

from pi_app.errors import UserError
from pi_app.records import CameraCalibration
from pi_app.vision.detectors import open_detector
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.known_floor import FLOOR_FILE
from trainer_host.sim import render
from trainer_host.sim.textures import FLOOR_TEXELS, floor_texture
from trainer_host.sim.world import Box, Pose

CAMERA = CameraCalibration()
RED = (56, 63, 126)


def drive(renderer, ahead=lambda pose: ()):
    poses = [Pose(2 + 0.13 * index, 3, 0.3 * math.sin(index / 5)) for index in range(100)]
    return [renderer.draw(pose, ahead(pose)) for pose in poses]


def nearest_m(detector, image):
    ahead_m, left_m = CameraGeometry(CAMERA).obstacles(detector.detect(image).readings)
    return ahead_m[abs(left_m) < 0.4].min(initial=9)


@pytest.fixture
def spotted(room, monkeypatch):
    """Concrete with red discs, where people wear the same red."""
    down, across = np.mgrid[:FLOOR_TEXELS, :FLOOR_TEXELS] % 256 - 128
    texture = floor_texture("concrete", np.random.default_rng(0))
    texture[np.hypot(down, across) < 45] *= np.divide(RED, 140).astype(np.float32)
    monkeypatch.setattr(render, "floor_texture", lambda *_: texture)
    monkeypatch.setattr(render, "CLOTHES", RED)
    return room("concrete")


def test_a_hard_floor_is_learned_and_obstacles_in_its_colours_are_still_seen(chair, record, spotted, tmp_path):
    result = chair("calibrate", "floor", record(drive(spotted)))
    assert result.returncode == 0, result.stderr
    before, after = open_detector("default", CAMERA), open_detector("default", CAMERA, tmp_path / "data")
    elsewhere = [spotted.draw(Pose(15 - 0.17 * index, 3.2, 3)) for index in range(20)]
    assert sum(nearest_m(before, image) < 0.8 for image in elsewhere) >= 8
    assert sum(nearest_m(after, image) < 0.8 for image in elsewhere) <= 1
    for x in np.arange(5, 6.2, 0.2):
        for width in 0.3, 0.04:
            assert (
                nearest_m(after, spotted.draw(Pose(x, 3, 0), [Box(x + 0.6, 3.1, x + 0.6 + width, 3.1 + width)])) < 0.7
            )

    assert chair("calibrate", "floor", "--forget").returncode == 0
    assert not (tmp_path / "data" / FLOOR_FILE).exists()


def test_an_easy_floor_is_usable_with_nothing_learned(chair, record, shared_room, tmp_path):
    assert "usable as it is" in chair("calibrate", "floor", record(drive(shared_room("tile")))).stdout
    assert not (tmp_path / "data" / FLOOR_FILE).exists()


def test_an_obstacle_that_is_always_there_is_not_learned_as_floor(chair, record, shared_room, tmp_path):
    frames = drive(shared_room("tile"), lambda pose: [Box(pose.x + 0.6, 2.8, pose.x + 0.9, 3.2)])
    result = chair("calibrate", "floor", record(frames))
    assert result.returncode == 1 and "not usable" in result.stderr
    assert not (tmp_path / "data" / FLOOR_FILE).exists()


@pytest.mark.parametrize(("light", "message"), [(1, "hardly moved"), (0, "saw nothing")])
def test_a_drive_that_shows_nothing_new_is_refused(chair, record, shared_room, light, message):
    frames = [shared_room("carpet").draw(Pose(5, 3, 0)) * light for _ in range(30)]
    result = chair("calibrate", "floor", record(frames))
    assert result.returncode == 1 and message in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "damaged"),
        ('{"format": 1, "risk": 0.9, "horizon_row": 0}', "damaged"),
        ('{"format": 2, "risk": 0.5, "horizon_row": 0}', "format 2"),
    ],
)
def test_a_bad_floor_file_is_refused(tmp_path, content, message):
    (tmp_path / FLOOR_FILE).write_text(content)
    with pytest.raises(UserError, match=message):
        open_detector("default", CAMERA, tmp_path)
