"""Advice that knows no route: keep going, and head for where there is room.

It is firm against driving at an obstacle, and mild about which way to go, so that the actor can overrule it there.
"""

import numpy as np

from pi_app.control.surroundings import Points
from pi_app.records import Action
from pi_app.vision.sight import Floats

BEARINGS_RAD = np.linspace(1.54, -1.54, 15)  # left to right, one step's turn apart
AHEAD = len(BEARINGS_RAD) // 2
LONGEST_RUN_M = 6.0
CLEARANCES_M = np.array([0.1, 0.35])  # beside the chair: a tight squeeze, and a roomy passage
UNSEEN_RUNS_M = np.interp(abs(BEARINGS_RAD), [0.7, 1.2], [LONGEST_RUN_M, 1.5])  # what lies outside the picture

# A bearing scores up to 1 for its room. These are in the same units.
ONWARD = 0.25  # for leading on the way that the chair has been going
PER_RAD = 0.05
SAME_TURN = 0.1  # for carrying on a turn, which keeps the chair from dithering
STRAIGHT = 0.05
CROWDED, CROWDED_M = 0.8, 1.4  # against going straight, as the room ahead runs out

# Log-odds.
PER_SCORE = 25.0
MOST_PREFERENCE = 3.0
BLOCKED, BLOCKED_M = 15.0, 1.1
DAWDLING = 7.0

_TURNED_BACK = np.exp(-1j * BEARINGS_RAD)


def free_runs_m(points_m: Points, half_width_m: float) -> Floats:
    """How far the chair could go on each bearing, as the mean over its clearances."""
    if not len(points_m):
        return UNSEEN_RUNS_M
    local_m = points_m * _TURNED_BACK[:, None]
    radii_m = np.minimum(half_width_m + CLEARANCES_M, abs(points_m).min() - 0.01)[:, None, None]
    bite_m2 = radii_m**2 - local_m.imag**2
    runs_m = np.where((bite_m2 > 0) & (local_m.real > 0), local_m.real - np.sqrt(abs(bite_m2)), np.inf).min(axis=2)
    mean_m: Floats = np.minimum(np.maximum(runs_m, 0), UNSEEN_RUNS_M).mean(axis=0)
    return mean_m


def advise(actions: tuple[Action, ...], runs_m: Floats, onward: complex, turning_left: float) -> Floats:
    """`onward` is in the chair's frame, and `turning_left` is a share of the fastest turn."""
    scores = np.sqrt(runs_m / LONGEST_RUN_M) * (1 + ONWARD * ((onward * _TURNED_BACK).real - 1))
    scores += SAME_TURN * turning_left * np.sign(BEARINGS_RAD.round(6)) - PER_RAD * abs(BEARINGS_RAD)
    scores[AHEAD] += STRAIGHT - CROWDED * max(0, 1 - runs_m[AHEAD] / CROWDED_M)
    best, fastest = scores.max(), max(action.y for action in actions)

    def log_odds(action: Action) -> float:
        side = slice(AHEAD) if action.x < 0 else slice(AHEAD + 1, None) if action.x > 0 else slice(AHEAD, AHEAD + 1)
        preference = max(PER_SCORE * (scores[side].max() - best), -MOST_PREFERENCE)
        blocked = max(0, 1 - runs_m[side].max() / BLOCKED_M)
        return float(preference - BLOCKED * blocked - DAWDLING * (not action.x and action.y < fastest))

    odds: Floats = np.exp([log_odds(action) for action in actions])
    odds /= odds.sum()
    return odds
