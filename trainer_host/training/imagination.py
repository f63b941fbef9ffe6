"""Optimism about floor that has been seen and never driven, as imagined steps.

Each one ends at such a place, and pays a little more than the presses had added up to when it was seen. On a route that
leads somewhere, real steps are worth more than that. Where the presses have dried up they are worth less, so the
critics draw the chair through each opening in turn, those nearest the last good press first.
"""

import itertools
from collections.abc import Iterable

import numpy as np

from pi_app.control import open_space
from pi_app.control.surroundings import Points
from pi_app.control.survey import AIM_M, STEP_M, Survey, Surveyor
from pi_app.records import Action
from pi_app.vision.sight import Floats
from trainer_host.learning.interface import Episode, Float32s

RANGES_M = np.array([1.0, 1.6, 2.3, 3.2, 4.2, 5.4])[:, None]
CLEARANCE_M = 0.4  # from any obstacle
SPACING_M = 0.9  # from any place driven, and from any imagined in the last FRESH_STEPS
FRESH_STEPS = 30
PRESS_LAG_STEPS = 3
CELL_M = 0.3
_REACH = round(SPACING_M / CELL_M)
_AROUND = [
    complex(*cell) for cell in itertools.product(range(-_REACH, _REACH + 1), repeat=2) if abs(complex(*cell)) <= _REACH
]
_ALL_ROOM = np.full(len(open_space.BEARINGS_RAD), open_space.LONGEST_RUN_M)


class DrivenFloor:
    """Where the chair has been, over a whole run."""

    def __init__(self, cells: Iterable[tuple[int, int]] = ()) -> None:
        self.cells: set[tuple[int, int]] = set()
        self._near: set[complex] = set()
        for cell in cells:
            self.add(complex(*cell) * CELL_M)

    def add(self, place_m: complex) -> None:
        if (cell := (round(place_m.real / CELL_M), round(place_m.imag / CELL_M))) not in self.cells:
            self.cells.add(cell)
            self._near.update(complex(*cell) + offset for offset in _AROUND)

    def far_from(self, places_m: Points) -> Points:
        return places_m[[cell not in self._near for cell in np.round(places_m / CELL_M).tolist()]]


class Imagination:
    """For one episode."""

    def __init__(self, actions: tuple[Action, ...], driven: DrivenFloor) -> None:
        self._actions, self._driven = actions, driven
        self._forward = max(range(len(actions)), key=lambda index: actions[index].y - abs(actions[index].x))
        self._steps: list[int] = []
        self._places_m: list[complex] = []
        self._observations: list[Float32s] = []

    def look(self, step: int, surveyor: Surveyor) -> None:
        """Imagine a step to the least known place in view, if there is one."""
        camera_m, seen_m = surveyor.camera_m, surveyor.seen_m
        self._driven.add(camera_m)
        ranges_m = abs(seen_m - camera_m) + 1e-6
        in_view_m = (camera_m + RANGES_M * (seen_m - camera_m) / ranges_m)[ranges_m > RANGES_M + CLEARANCE_M]
        places_m = self._driven.far_from(in_view_m)
        places_m = places_m[abs(places_m[:, None] - seen_m).min(axis=1) > CLEARANCE_M]
        fresh_m = [place_m for place_m, at in zip(self._places_m, self._steps, strict=True) if step - at < FRESH_STEPS]
        newness_m = abs(places_m[:, None] - np.array([camera_m, *fresh_m])).min(axis=1)
        if newness_m.max(initial=0) > SPACING_M:
            place_m = complex(places_m[newness_m.argmax()])
            facing = (place_m - camera_m) / abs(place_m - camera_m)
            start_m = place_m - facing * (AIM_M + STEP_M * self._actions[self._forward].y)
            self._steps.append(step)
            self._places_m.append(place_m)
            self._observations.append(Survey(start_m, facing, (0.0, 0.0), _ALL_ROOM).features(self._actions))

    def episode(self, real: Episode, worth: Floats) -> Episode | None:
        """`worth` is what a place seen on each real step is hoped to be worth."""
        steps = np.array([step for step in self._steps if step < len(worth)], int)
        count, actions = len(steps), len(self._actions)
        if not count:
            return None
        return Episode(
            number=-1 - real.number,
            observations=np.array([*self._observations[:count], self._observations[0]]),
            advice=np.full((count + 1, actions), 1 / actions, np.float32),
            masks=np.ones((count + 1, actions), bool),
            actions=np.full(count, self._forward, np.int32),
            rewards=worth[np.minimum(steps + PRESS_LAG_STEPS, len(worth) - 1)].astype(np.float32),
            discounts=np.zeros(count, np.float32),
            usable=real.usable[steps],
            finished=real.finished,
            imagined=True,
        )
