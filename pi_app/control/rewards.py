"""What each step was worth."""

import bisect
from collections.abc import Sequence

import numpy as np

from pi_app.records import PRESS_REWARD, Press, Step
from pi_app.vision.sight import Floats

BACKUP_COST = 2.0
BACKUP_COST_S = 1 / 3


def backup_reward(step: Step) -> float:
    """-2 for each third of a second that the backup policy stopped or steered, and at least -2 (thesis §5.4.3)."""
    return -BACKUP_COST * max(1.0, step.backup_s / BACKUP_COST_S) if step.backup_s else 0.0


def press_rewards(steps: Sequence[Step], presses: Sequence[Press]) -> Floats:
    """Each press lands on the step during which it was made, and a late one on the last."""
    rewards = np.zeros(len(steps))
    for press in presses if steps else ():
        index = max(0, bisect.bisect_right(steps, press.at_s, key=lambda step: step.at_s) - 1)
        rewards[index] += PRESS_REWARD if press.good else -PRESS_REWARD
    return rewards
