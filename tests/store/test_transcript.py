import numpy as np
import pytest

from pi_app.records import Discard
from tests.facts import episode
from trainer_host.presets import Request, make_plan
from trainer_host.store.story import Story
from trainer_host.training.imagination import DrivenFloor
from trainer_host.training.transcript import Transcript

UNSHAPED = {"levels": False, "optimism": 0, "goal": 0}


def transcribe(entries, shaping=UNSHAPED, driven=None):
    story = Story(1)
    for entry in entries:
        story.add(entry.seq, entry.fact)
    return Transcript(story, make_plan(Request(shaping=shaping), "test"), driven or DrivenFloor()).episodes()


@pytest.mark.parametrize(("ending", "last"), [("goal", 0), ("time limit", 1), ("stop", 1), ("operator lost", 1)])
def test_row_25_only_the_goal_is_terminal(ending, last):
    (real,) = transcribe(episode(3, presses=[(1, True), (2, False)], ending=ending))
    assert (real.discounts.tolist(), real.rewards.tolist(), len(real.observations)) == ([1, 1, last], [0, 10, -10], 4)


def test_row_25_nothing_after_a_gap_is_learned_from():
    entries = episode(6)
    (real,) = transcribe(entries[:4] + entries[5:])
    assert real.discounts.tolist() == [1, 1]


def test_steps_that_a_fault_spoiled_and_discarded_episodes_are_not_learned_from():
    assert transcribe(episode(4, ending="fault", unsound_from_s=2.5))[0].usable.tolist() == [True, True, False, False]
    assert not any(part.usable.any() for part in transcribe(episode(4, extra=[Discard(9)]), {}))


def test_levels_add_the_presses_so_far_to_each_return_and_nothing_else():
    entries = episode(8, presses=[(1, True), (3, True), (5, False), (7, True)])
    (plain,), (shaped,) = transcribe(entries), transcribe(entries, UNSHAPED | {"levels": True})
    weights = make_plan(Request(), "test").settings.discount ** np.arange(8)
    for step in range(8):
        gain = (shaped.rewards - plain.rewards)[step:] @ weights[: 8 - step]
        assert gain == pytest.approx(plain.rewards[:step].sum(), abs=1e-4)


def test_only_floor_that_was_never_driven_is_imagined():
    real, imagined = transcribe(episode(6, presses=[(0, True)]), {"optimism": 6})
    assert (imagined.imagined, real.imagined, set(imagined.rewards), imagined.discounts.any()) == (
        True,
        False,
        {16},
        False,
    )
    everywhere = DrivenFloor((x, y) for x in range(-5, 40, 2) for y in range(-20, 20, 2))
    assert len(transcribe(episode(6), {"optimism": 6}, everywhere)) == 1
