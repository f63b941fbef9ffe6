"""A slice of `make faults`. It leaves out the times, which on a busy machine would measure the scheduler."""

from collections import Counter
from contextlib import ExitStack

from tests.faults.campaign import deal
from tests.faults.kinds import KINDS
from tests.faults.lane import Lane
from tests.faults.trial import Trial

SLICE = [
    "camera covered",
    "serial garbled both ways",
    "link stalled",
    "card turns read only",
    "chair killed",
    "trainer killed in a checkpoint",
]


def test_row_15_whatever_is_killed_or_cut_the_run_reopens_whole_and_the_chair_stays_stopped(tmp_path):
    with ExitStack() as stack:
        lane = Lane(tmp_path, stack, seed=0)
        stack.callback(lambda: print(*lane.log, sep="\n"))
        for seed, name in enumerate(SLICE):
            (trial := Trial(lane, KINDS[name], seed, timed=False)).run()
    assert trial.outcome.records > 2 * len(SLICE)


def test_the_campaign_is_fixed_by_its_seed_and_draws_every_kind():
    hands = [deal(list(KINDS.values()), 540, 3, seed) for seed in (0, 0, 1)]
    assert hands[0] == hands[1] != hands[2]
    drawn = Counter(name for hand in hands[0] for name, _ in hand)
    assert drawn.total() == 540 and drawn.keys() == KINDS.keys() and min(drawn.values()) >= 5
