"""The `place` observation: where the chair is, how it moves, the room around it, and where each action heads."""

import cmath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pi_app.control import open_space
from pi_app.control.motion import GAINING_S, Motion, MotionModel
from pi_app.control.place import Place, wall_direction
from pi_app.control.surroundings import Points, Surroundings
from pi_app.records import Action, Arrival, Setup, Step, Stick
from pi_app.vision.sight import Floats

PLACE_UNIT_M = 10.0
AIM_M = 1.3
ONWARD_FADE = 0.04  # in each step
STEP_M, STEP_RAD = 0.27, 0.275  # about what a step at full stick adds


class Survey(NamedTuple):
    """Places are from the episode's start, along the building's nearest axis."""

    place_m: complex  # where the chair's momentum is taking it, since it answers late
    facing: complex
    pace: tuple[float, float]  # speed and turn rate, as shares of the most
    runs_m: Floats  # free on each of open_space.BEARINGS_RAD

    def features(self, actions: tuple[Action, ...]) -> NDArray[np.float32]:
        """First each action's aim, a point a little way along where it would leave the chair facing; then the place."""
        aims_m = [
            self.place_m + self.facing * cmath.rect(self._reach_m(action) + STEP_M * action.y, -STEP_RAD * action.x)
            for action in actions
        ]
        places = np.array([*aims_m, self.place_m]).view(float) / PLACE_UNIT_M
        room = 2 * self.runs_m / open_space.LONGEST_RUN_M - 1
        return np.concatenate([places, (self.facing.real, self.facing.imag, *self.pace), room], dtype=np.float32)

    def has_crossed(self, arrival: Arrival) -> bool:
        beyond_m = (self.place_m - complex(*arrival.place_m)) * cmath.rect(1, -arrival.heading_rad)
        return beyond_m.real >= 0 and abs(beyond_m) <= arrival.radius_m

    def _reach_m(self, action: Action) -> float:
        return min(float(self.runs_m[open_space.AHEAD + (action.x > 0) - (action.x < 0)]), AIM_M)


def survey_size(actions: tuple[Action, ...]) -> int:
    return 2 * len(actions) + 6 + len(open_space.BEARINGS_RAD)


class Surveyor:
    """For one episode."""

    def __init__(self, setup: Setup) -> None:
        self.onward = 1 + 0j  # the way that it has lately been facing; shorter, the more it has turned about
        self.camera_m = 0j
        self.seen_m: Points = np.zeros(0, complex)  # where the floor ended in the latest picture
        self._setup = setup
        self._model = MotionModel(setup.motion, GAINING_S)
        self._motion = Motion()
        self._place = Place()
        self._surroundings = Surroundings(setup, sight_m=open_space.LONGEST_RUN_M + 1, memory_m=2.5)

    def advance(self, step: Step) -> None:
        before = self._motion
        for sent in step.sent:
            self._motion = self._model.advance(self._motion, Stick(sent.x, sent.y), sent.duration_s)
        self._place.move(before, self._motion)
        self.onward += ONWARD_FADE * (cmath.rect(1, self._place.heading_rad) - self.onward)

    def survey(self, readings: Floats) -> Survey:
        chair, motion, place, late_s = self._setup.motion, self._motion, self._place, self._setup.camera.latency_s
        seen_m, camera_m = self._surroundings.in_view(readings), chair.front_m - self._setup.camera.behind_front_m
        if walls := wall_direction(seen_m - camera_m):
            place.sight_walls(walls[0] - motion.turn_rad_s * late_s, walls[1])
        taken_at = Motion(
            motion.place_m - cmath.rect(motion.speed_m_s * late_s, motion.heading_rad),
            motion.heading_rad - motion.turn_rad_s * late_s,
        )
        self._surroundings.see(seen_m, taken_at)

        to_building = cmath.rect(1, place.heading_rad - motion.heading_rad)
        looking = to_building * cmath.rect(1, taken_at.heading_rad)
        self.camera_m, self.seen_m = place.place_m + looking * camera_m, place.place_m + looking * seen_m
        committed = self._model.stopping_path(motion)[-1]
        return Survey(
            place.place_m + to_building * (committed.place_m - motion.place_m),
            to_building * cmath.rect(1, committed.heading_rad),
            (motion.speed_m_s / chair.top_speed_m_s, motion.turn_rad_s / chair.turn_rate_rad_s),
            open_space.free_runs_m(self._surroundings.around(committed), chair.width_m / 2),
        )
