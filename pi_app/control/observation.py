"""Facts to observations. Both ends use this, so a stored run outlives a change of features."""

import cmath
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pi_app.control import open_space
from pi_app.control.mixing import mix
from pi_app.control.motion import GAINING_S, Motion, MotionModel
from pi_app.control.place import Place, wall_direction
from pi_app.control.surroundings import Surroundings
from pi_app.records import READINGS, Readings, Setup, Step, Stick, Task
from pi_app.vision.sight import Floats

Advisor = Callable[[NDArray[np.float32]], NDArray[np.float32]]

PLACE_UNIT_M = 10.0
ONWARD_FROM_M = 8.0


class Observation(NamedTuple):
    features: NDArray[np.float32]
    advice: Floats
    mask: NDArray[np.bool_]


def observation_size(task: Task) -> int:
    return READINGS if task.observation == "readings" else 6 + len(open_space.BEARINGS_RAD)


class Observer:
    """For one episode: `observe` before each step, and `advance` after it."""

    def __init__(self, task: Task, setup: Setup, advisor: Advisor | None = None) -> None:
        self._task, self._setup, self._advisor = task, setup, advisor
        self._mask = np.ones(len(task.actions), bool)
        self._model = MotionModel(setup.motion, GAINING_S)
        self._motion = Motion()
        self._place = Place()
        self._surroundings = Surroundings(setup, sight_m=open_space.LONGEST_RUN_M + 1, memory_m=2.5)
        self._trail_m = deque([0j])

    def advance(self, step: Step) -> None:
        before = self._motion
        for sent in step.sent:
            self._motion = self._model.advance(self._motion, Stick(sent.x, sent.y), sent.duration_s)
        self._place.move(before, self._motion)

    def observe(self, readings: Readings) -> Observation:
        task = self._task
        if task.observation == "place" or task.advice == "open space":
            features, advice = self._survey(np.array(readings))
        if task.observation == "readings":
            features = np.array(readings, np.float32)
        if isinstance(task.advice, tuple):
            advice = np.array(task.advice) / sum(task.advice)
        if self._advisor:
            advice = mix(self._advisor(features), advice, self._mask)
        return Observation(features, advice, self._mask)

    def _survey(self, readings: Floats) -> tuple[NDArray[np.float32], Floats]:
        chair, motion, place, late_s = self._setup.motion, self._motion, self._place, self._setup.camera.latency_s
        seen_m = self._surroundings.in_view(readings)
        if walls := wall_direction(seen_m - (chair.front_m - self._setup.camera.behind_front_m)):
            place.sight_walls(walls[0] - motion.turn_rad_s * late_s, walls[1])
        taken_at = Motion(
            motion.place_m - cmath.rect(motion.speed_m_s * late_s, motion.heading_rad),
            motion.heading_rad - motion.turn_rad_s * late_s,
        )
        self._surroundings.see(seen_m, taken_at)

        # The chair answers late, so decide from where its momentum is taking it.
        committed = self._model.stopping_path(motion)[-1]
        heading_rad = place.heading_rad + committed.heading_rad - motion.heading_rad
        runs_m = open_space.free_runs_m(self._surroundings.around(committed), chair.width_m / 2)
        advice = open_space.advise(self._task.actions, runs_m, self._onward_rad() - heading_rad, -motion.ramped_x)
        place_units, facing = place.place_m / PLACE_UNIT_M, cmath.rect(1, heading_rad)
        pace = motion.speed_m_s / chair.top_speed_m_s, motion.turn_rad_s / chair.turn_rate_rad_s
        room = 2 * runs_m / open_space.LONGEST_RUN_M - 1
        return np.array(
            [place_units.real, place_units.imag, facing.real, facing.imag, *pace, *room], np.float32
        ), advice

    def _onward_rad(self) -> float:
        here_m = self._place.place_m
        self._trail_m.append(here_m)
        while len(self._trail_m) > 1 and abs(here_m - self._trail_m[1]) > ONWARD_FROM_M:
            self._trail_m.popleft()
        behind_m = self._trail_m[0]
        return cmath.phase(here_m - behind_m + (3 if behind_m == 0 else 0))
