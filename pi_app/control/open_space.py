"""Advice that knows no route: keep going, and head for where there is room."""

import numpy as np

from pi_app.control.surroundings import Points
from pi_app.records import Action
from pi_app.vision.sight import Floats

BEARINGS_RAD = np.linspace(1.54, -1.54, 15)  # left to right, one step's turn apart
LONGEST_RUN_M = 3.0
TIGHT_M, ROOMY_M = 0.1, 0.35  # clearance beside the chair
_TURNED_BACK = np.exp(-1j * BEARINGS_RAD)[:, None]
_UNSEEN_RUN_M = np.interp(abs(BEARINGS_RAD), [0.9, 1.3], [LONGEST_RUN_M, 1.2])

TURN, ONWARD, BETA = 0.15, 0.5, 20


def free_runs_m(points_m: Points, half_width_m: float) -> Floats:
    """How far the chair could go on each bearing: the mean of a tight squeeze and a roomy passage."""
    if not len(points_m):
        return _UNSEEN_RUN_M
    local_m = points_m * _TURNED_BACK
    radii_m = np.minimum(half_width_m + np.array([TIGHT_M, ROOMY_M]), abs(points_m).min() - 0.01)[:, None, None]
    bite_m2 = radii_m**2 - local_m.imag**2
    runs_m = np.where((bite_m2 > 0) & (local_m.real > 0), local_m.real - np.sqrt(abs(bite_m2)), np.inf).min(axis=2)
    mean_m: Floats = np.minimum(runs_m, _UNSEEN_RUN_M).mean(axis=0)
    return mean_m


def advise(actions: tuple[Action, ...], runs_m: Floats, onward_rad: float, turning: float) -> Floats:
    """`onward_rad` is the bearing that leads away from where the chair has been."""
    scores = (
        np.sqrt(runs_m / LONGEST_RUN_M)
        - TURN * abs(BEARINGS_RAD)
        + ONWARD * np.cos(BEARINGS_RAD - onward_rad) * np.minimum(runs_m / 1.5, 1)
    )
    ahead = len(scores) // 2
    left, right = scores[:ahead].max() + 0.05 * turning, scores[ahead + 1 :].max() - 0.05 * turning
    fastest = max(action.y for action in actions)
    forward = scores[ahead] + 0.06 - 0.6 * max(0, 1 - runs_m[ahead] / 0.8)
    logits = BETA * np.array(
        [left if a.x < 0 else right if a.x > 0 else forward - 0.3 * (a.y < fastest) for a in actions]
    )
    advice: Floats = np.exp(logits - logits.max()) + 1e-5
    advice /= advice.sum()
    return advice
