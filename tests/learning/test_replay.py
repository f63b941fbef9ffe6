import numpy as np
import pytest

from trainer_host.learning.replay import Replay
from trainer_host.learning.settings import preset_settings


def make_replay(**changes):
    usual = {"discount": 0.5, "return_steps": 3, "batch": 2000, "start_steps": 1, "capacity": 100}
    return Replay(preset_settings("fast", usual, changes), (2,), 3)


def contents(replay):
    """(episode, step) -> (return, discount, the step that it bootstraps from)."""
    batch = replay.sample(np.random.default_rng(0))
    assert (batch.observations[:, 0] == batch.next_observations[:, 0]).all()
    rows = zip(batch.rewards.tolist(), batch.discounts.tolist(), batch.next_observations[:, 1].tolist(), strict=True)
    return dict(zip(map(tuple, batch.observations.tolist()), rows, strict=True))


def test_row_25_a_time_out_or_stop_bootstraps_and_a_true_end_does_not(episode):
    replay = make_replay()
    replay.observe(episode([1, 2], finished=True))
    replay.observe(episode([4, 8], number=1, discounts=[1, 0], finished=True))
    assert contents(replay) == {(0, 0): (2, 0.25, 2), (0, 1): (2, 0.5, 2), (1, 0): (8, 0, 2), (1, 1): (8, 0, 2)}


def test_row_25_no_return_spans_a_gap(episode):
    replay = make_replay()
    replay.observe(episode([1, 2, 100, 4, 4, 4, 4], usable=[1, 1, 0, 1, 1, 1, 1]))
    rows = contents(replay)
    assert (rows[0, 0], rows[0, 1], rows[0, 3]) == ((2, 0.25, 2), (2, 0.5, 2), (7, 0.125, 6))
    assert (0, 2) not in rows


def test_time_limits_can_be_learned_as_ends(episode):
    replay = make_replay(bootstrap_time_limits=False, return_steps=1)
    replay.observe(episode([1, 2], finished=True))
    assert contents(replay) == {(0, 0): (1, 0.5, 1), (0, 1): (2, 0, 2)}


def test_steps_that_are_not_numbers_are_never_learned_from(episode):
    replay = make_replay()
    replay.observe(episode([1, np.nan, 2, 3], observations=[[0, 0], [0, 1], [0, 2], [0, 3], [0, np.inf]]))
    assert contents(replay) == {(0, 0): (1, 0.5, 1), (0, 2): (2, 0.5, 3)}


@pytest.mark.parametrize("capacity", [100, 25])
def test_growing_and_amending_ends_as_if_seen_whole(episode, capacity):
    rng = np.random.default_rng(1)
    grown, whole = make_replay(capacity=capacity, novelty=1), make_replay(capacity=capacity, novelty=1)
    for number in range(3):
        rewards, usable = rng.integers(-3, 4, 14), np.ones(14, bool)
        for steps in range(15):
            if steps % 4 == 3:
                rewards[rng.integers(steps)] += 10  # A late press.
                usable[rng.integers(steps)] ^= True
            grown.observe(episode(rewards[:steps], number, usable=usable[:steps]))
        whole.observe(episode(rewards, number, usable=usable))
    for ours, expected in zip(*(replay.sample(np.random.default_rng(0)) for replay in (grown, whole)), strict=True):
        np.testing.assert_array_equal(ours, expected)


def test_an_old_episode_can_be_amended_or_discarded(episode):
    replay = make_replay(return_steps=1)
    for number in range(3):
        replay.observe(episode([0, 0], number, finished=True))
    replay.observe(episode([0, 10], 0, finished=True))
    replay.observe(episode([0, 0], 1, usable=[0, 0], finished=True))
    assert {key: row[0] for key, row in contents(replay).items()} == {(0, 0): 0, (0, 1): 10, (2, 0): 0, (2, 1): 0}
    assert replay.usable == 4


def test_amending_what_has_left_the_buffer_harms_nothing_in_it(episode):
    replay = make_replay(capacity=4, return_steps=1)
    replay.observe(episode([1] * 6, 0))
    replay.observe(episode([2] * 3, 1))
    replay.observe(episode([9] * 6, 0))
    assert {key: row[0] for key, row in contents(replay).items()} == {(0, 5): 9, (1, 0): 2, (1, 1): 2, (1, 2): 2}


def test_balance_replays_a_rare_step_as_often_as_a_common_one_and_novelty_favours_the_untried(episode):
    replay = make_replay(balance=1, novelty=1, return_steps=1)
    replay.observe(episode([0] * 10, observations=[[0, 0]] * 11, actions=[0] * 9 + [1]))
    batch = replay.sample(np.random.default_rng(0))
    assert batch.actions.mean() == pytest.approx(0.5, abs=0.05)
    common, rare, untried = batch.bonuses[0, 0]
    assert common < rare < untried
