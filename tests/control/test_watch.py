"""Safety rule 3, and noticing that the chair does not move, at their boundaries."""

import numpy as np
import pytest

from pi_app.control.motion import Motion
from pi_app.control.watch import CameraWatch, StuckWatch
from pi_app.vision.sight import Sight

FLOOR = np.full(40, 0.75)


def filmed(frames, per_s=16, last_s=0.0):
    watch = CameraWatch()
    for back in reversed(range(frames)):
        watch.update(Sight(FLOOR, last_s - back / per_s), last_s - back / per_s)
    return watch


def test_before_any_frame_it_sees_nothing():
    watch = CameraWatch()
    assert (watch.sighted, watch.failed, watch.frames_per_s) == (False, False, 0)
    assert "no pictures" in watch.problem


def test_a_frame_is_fit_to_drive_by_once_and_for_under_150_ms():
    watch, sight = filmed(20), Sight(FLOOR, 0.0)
    assert watch.update(sight, 0.149) is sight
    assert (watch.update(None, 0.149), watch.sighted, watch.problem) == (None, True, "")
    assert (watch.update(sight, 0.15), watch.sighted) == (None, False)
    assert "no pictures" in watch.problem
    watch = filmed(20, last_s=50)
    assert (watch.sighted, watch.problem) == (True, "")


def test_half_a_second_without_sight_is_a_failure_and_each_good_frame_starts_it_afresh():
    watch = filmed(20)
    for began_s in 1, 2:
        for after_s, failed in (0, False), (0.49, False), (0.5, True):
            assert watch.update(Sight(FLOOR, began_s + after_s, blind=True), began_s + after_s) is None
            assert watch.failed == failed
        assert "sees nothing" in watch.problem
        watch.update(Sight(FLOOR, began_s + 0.6), began_s + 0.6)
        assert not watch.failed


@pytest.mark.parametrize(
    ("frames", "per_s", "fit"), [(20, 10, True), (20, 9.985, False), (8, 30, True), (7, 30, False)]
)
def test_it_needs_ten_frames_a_second_over_eight_frames(frames, per_s, fit):
    watch = filmed(frames, per_s, last_s=5)
    assert watch.frames_per_s == pytest.approx(per_s if frames > 7 else 0)
    assert watch.problem == "" if fit else "under 10 frames" in watch.problem


def test_the_rate_is_of_the_last_15_frames_and_lapses_a_second_after_them():
    watch = filmed(14, last_s=7)
    for now_s in 7.25, 7.5:
        watch.update(Sight(FLOOR, now_s), now_s)
    watch.update(None, 8.5)
    assert watch.frames_per_s == pytest.approx(14 / 1.25)
    watch.update(None, 8.51)
    assert watch.frames_per_s == 0


def test_frames_that_arrive_together_give_a_finite_rate():
    assert filmed(8, per_s=1e9).frames_per_s == 7000


@pytest.mark.parametrize(
    ("speed_m_s", "turn_rad_s", "stuck"),
    [(0.061, 0, True), (-0.061, 0, True), (0, 0.101, True), (0, -0.101, True), (0.06, 0.1, False)],
)
def test_two_seconds_of_unseen_motion_is_being_stuck(speed_m_s, turn_rad_s, stuck):
    watch, motion = StuckWatch(), Motion(speed_m_s=speed_m_s, turn_rad_s=turn_rad_s)
    for began_s in 10, 20:
        for eighth in range(17):
            assert not watch.stuck or (began_s, eighth) == (20, 0)
            watch.update(Sight(FLOOR, began_s + eighth / 8, still=bool(eighth) or began_s == 10), motion)
        assert (watch.stuck, watch.since_s) == ((True, began_s) if stuck else (False, None))
