"""An errand: deployed routes run one after another, as options (thesis chapter 4)."""

import numpy as np

from pi_app.control.initiation import allowed_after
from pi_app.control.observation import Observation
from pi_app.control.routes import Route
from pi_app.records import START, Readings, Task

REST_S = 1.5  # A route was taught from a standstill.


class Crossroads:
    """What an errand's actor has to go on between two legs: the view, and which options may follow the last."""

    def __init__(self, task: Task) -> None:
        self._allowed = allowed_after([(option.name, option.after) for option in task.options])
        self._options = task.options

    def observe(self, readings: Readings, ended: int | None) -> Observation:
        mask = self._allowed[START if ended is None else self._options[ended].name]
        return Observation(np.array(readings, np.float32), np.full(len(mask), 1 / len(mask)), mask, None)


class Errand:
    """For one episode. It keeps the routes as they were at its start."""

    def __init__(self, task: Task, routes: dict[str, Route]) -> None:
        self.crossroads = Crossroads(task)
        self.option: int | None = None  # the latest
        self.leg: Route | None = None  # None between two
        self.first_step = 0
        self.until_s = 0.0  # the leg's time limit, or the end of the rest after it
        self._legs = [routes[option.route] for option in task.options]

    def begin(self, option: int, step: int, now_s: float) -> Route:
        self.option, self.leg, self.first_step = option, self._legs[option], step
        self.until_s = now_s + self.leg.time_limit_s
        return self.leg

    def is_overdue(self, now_s: float) -> bool:
        return self.leg is not None and now_s >= self.until_s

    def rest(self, now_s: float) -> None:
        self.leg, self.until_s = None, now_s + REST_S
