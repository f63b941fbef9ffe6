"""Facts to observations. Both ends use this, so a stored run outlives a change of features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pi_app.control import open_space
from pi_app.control.mixing import mix
from pi_app.control.room import room_features, room_size
from pi_app.control.survey import Survey, Surveyor, survey_size
from pi_app.records import READINGS, Readings, Setup, Step, Task
from pi_app.vision.sight import Floats

Advisor = Callable[[NDArray[np.float32]], NDArray[np.float32]]


class Observation(NamedTuple):
    features: NDArray[np.float32]
    advice: Floats
    mask: NDArray[np.bool_]
    survey: Survey | None  # None for an errand's choice of a leg


def observation_size(task: Task) -> int:
    return {"place": survey_size(task.actions), "room": room_size(task.actions), "readings": READINGS}[task.observation]


class Observer:
    """For one episode: `observe` before each step, and `advance` after it."""

    def __init__(self, task: Task, setup: Setup, advisor: Advisor | None = None) -> None:
        self.surveyor = Surveyor(setup)
        self._task, self._advisor = task, advisor
        self._mask = np.ones(len(task.actions), bool)

    def advance(self, step: Step) -> None:
        self.surveyor.advance(step)

    def observe(self, readings: Readings) -> Observation:
        task, survey = self._task, self.surveyor.survey(np.array(readings))
        if task.observation == "place":
            features = survey.features(task.actions)
        else:
            features = room_features(survey, task.actions) if task.observation == "room" else np.array(readings, "f4")
        if task.advice == "open space":
            advice = open_space.advise(
                task.actions, survey.runs_m, self.surveyor.onward / survey.facing, survey.pace[1]
            )
        else:
            weights = np.ones(len(task.actions)) if task.advice == "none" else np.array(task.advice)
            advice = weights / weights.sum()
        if self._advisor:
            advice = mix(self._advisor(features), advice, self._mask)
        return Observation(features, advice, self._mask, survey)
