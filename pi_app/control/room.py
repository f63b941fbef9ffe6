"""The `room` observation, for a chair that roams: the space around it, and no place.

It begins with a few numbers for each action, as that action sees them. One small set of weights can then score every
action, and what it learns of turning left holds for turning right.
"""

import numpy as np
from numpy.typing import NDArray

from pi_app.control.open_space import AHEAD, BEARINGS_RAD
from pi_app.control.survey import Survey
from pi_app.records import Action

PER_ACTION = 7
NEAR_M = 3.0
FULL_STICK = 0.8
INNER = 3  # bearings on each side of straight ahead


def room_size(actions: tuple[Action, ...]) -> int:
    return PER_ACTION * len(actions) + 2 + len(BEARINGS_RAD)


def room_features(survey: Survey, actions: tuple[Action, ...]) -> NDArray[np.float32]:
    nearness = np.maximum(1 - survey.runs_m / NEAR_M, 0)
    ahead = 2 * nearness[AHEAD] - 1
    freer_left = 4 * (nearness[AHEAD + 1 :] - nearness[AHEAD - 1 :: -1])
    inner, outer = freer_left[:INNER].mean(), freer_left[INNER:].mean()
    rows = []
    for action in actions:
        left = -action.x / FULL_STICK
        onward = (1 - abs(left)) * action.y / FULL_STICK
        rows += [
            abs(left),
            abs(left) * ahead,
            left * inner,
            left * outer,
            left * survey.pace[1],
            onward,
            onward * ahead,
        ]
    return np.concatenate([rows, survey.pace, 2 * nearness - 1], dtype=np.float32)
