import math

import numpy as np
import pytest

from pi_app.vision.motion import PictureMotion
from trainer_host.sim.world import Box, Pose

FLOORS = ["carpet", "concrete", "wood", "tile"]


def stills(frames):
    motion = PictureMotion()
    return [motion.update(frame)[1] for frame in frames][1:]


def test_only_a_repeated_frame_is_frozen(shared_room):
    first, second = (shared_room("carpet").draw(Pose(5, 3, 0)) for _ in range(2))
    motion = PictureMotion()
    assert [motion.update(frame)[0] for frame in (first, second, second.copy(), first)] == [False, False, True, False]


@pytest.mark.parametrize("floor", FLOORS)
def test_a_parked_chair_is_still_through_noise_flicker_and_a_passer_by(shared_room, floor):
    rng = np.random.default_rng(0)

    def frame(index):
        image = shared_room(floor).draw(Pose(5, 3, 0), [Box(6.2, 2 + index / 5, 6.5, 2.3 + index / 5)])
        bands = 0.9 + 0.1 * np.sin(2 * index + np.arange(240) / 20)[:, None, None]
        return (image * bands + 4 * rng.standard_normal(image.shape, np.float32)).clip(0, 255).astype(np.uint8)

    assert all(stills(map(frame, range(10))))


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize(
    "pose_at",
    [
        lambda s: Pose(5 + 0.1 * s, 3, 0),
        lambda s: Pose(5, 3, 0.1 * s).ahead(0.32),
        lambda s: Pose(5, 0.38, 0.2 * s - math.pi / 2).ahead(0.32),
    ],
    ids=["creeping", "pivoting", "pivoting at a plain wall"],
)
def test_slow_motion_shows_within_a_second(shared_room, floor, pose_at):
    assert not all(stills(shared_room(floor).draw(pose_at(index / 15)) for index in range(15)))
