import numpy as np
import pytest

from pi_app.records import CameraCalibration
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.thesis import free_space
from trainer_host.sim.world import Box, Pose

POSE = Pose(5, 3, 0)


def test_one_seed_gives_one_picture(room):
    first, again, other = (room("concrete", seed).draw(POSE) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_every_frame_has_fresh_noise_of_sigma_two(shared_room):
    renderer = shared_room("concrete")
    difference = renderer.draw(POSE).astype(float) - renderer.draw(POSE)
    assert difference.std() / np.sqrt(2) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("camera", [{}, {"fov_deg": 70}, {"height_m": 1.4, "pitch_deg": 55}])
def test_a_box_stands_where_the_camera_geometry_puts_it(shared_room, camera):
    renderer, box = shared_room("concrete", **camera), Box(5.9, 3.1, 6.2, 3.5)
    column, row = CameraGeometry(CameraCalibration(**camera)).to_picture(np.array(0.9), np.array(0.3))
    assert free_space(renderer.blocked(POSE, [box]))[int(column // 8)] == pytest.approx(1 - row / 240, abs=0.005)
    change = abs(renderer.draw(POSE, [box]).astype(int) - renderer.draw(POSE))[:, int(column)].max(axis=1)
    assert np.flatnonzero(change > 20).max() == pytest.approx(row, abs=2)


def test_a_high_camera_sees_the_floor_beyond_a_box(shared_room):
    middle = shared_room("concrete", height_m=1.4, pitch_deg=55).blocked(POSE, [Box(5.5, 2.8, 5.6, 3.2)])[:, 160]
    assert np.count_nonzero(np.diff(middle[60:])) == 2
