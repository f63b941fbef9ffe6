"""The routes that the chair knows, and which one is chosen."""

from collections import defaultdict
from typing import NamedTuple

from pi_app.control.actor import OnnxActor
from pi_app.control.instincts import Clusters
from pi_app.control.observation import Observation
from pi_app.records import DEFAULT_ROUTE, Task

BACKUP_ALLOWANCE = 5  # Backup manoeuvres lengthen steps, so an episode may last this many times its steps' time.


class Route(NamedTuple):
    task: Task
    actor: OnnxActor | None = None
    deployed: bool = False
    advisor: OnnxActor | None = None  # another route's actor

    @property
    def time_limit_s(self) -> float:
        if self.deployed and self.actor and self.actor.card.arrival:
            return self.actor.card.arrival.time_limit_s
        return self.task.episode_steps * self.task.step_s * BACKUP_ALLOWANCE

    def has_arrived(self, observation: Observation, steps: int) -> bool:
        """For a deployed route, after `steps` of its own."""
        arrival, survey = self.actor.card.arrival if self.actor else None, observation.survey
        return bool(arrival and survey and steps >= arrival.earliest_step and survey.has_crossed(arrival))


class Routes:
    """`put` may be called from beside the loop: each change is one assignment."""

    def __init__(self) -> None:
        self.known: dict[str, Route] = {DEFAULT_ROUTE: Route(Task())}
        self.name = DEFAULT_ROUTE
        self.clusters: defaultdict[str, Clusters] = defaultdict(Clusters)  # of each route that uses `discovery`

    @property
    def chosen(self) -> Route:
        return self.known[self.name]

    def unfit_leg(self, task: Task) -> str:
        """Why an errand cannot be run, or nothing."""
        for option in task.options:
            leg = self.known.get(option.route)
            if not (leg and leg.deployed and leg.actor and leg.task.needs_arrival):
                return f"This errand needs the route {option.route!r}. Teach it to a goal, and deploy it."
            if (leg.task.actions, leg.task.step_s) != (task.actions, task.step_s):
                return (
                    f"The route {option.route!r} has other `actions` or `step_s` than this errand. Make them the same."
                )
        return ""

    def put(self, route: Route) -> None:
        self.known = dict(sorted({**self.known, route.task.route: route}.items()))

    def choose(self, name: str | None) -> None:
        """With no name, the next one."""
        names = list(self.known)
        if name is None:
            self.name = names[(names.index(self.name) + 1) % len(names)]
        elif name in names:
            self.name = name
