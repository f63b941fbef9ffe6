"""The routes that the chair knows, and which one is chosen."""

from typing import NamedTuple

from pi_app.control.actor import OnnxActor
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


class Routes:
    """`put` may be called from beside the loop: each change is one assignment."""

    def __init__(self) -> None:
        self.known: dict[str, Route] = {DEFAULT_ROUTE: Route(Task())}
        self.name = DEFAULT_ROUTE

    @property
    def chosen(self) -> Route:
        return self.known[self.name]

    def put(self, route: Route) -> None:
        self.known = dict(sorted({**self.known, route.task.route: route}.items()))

    def choose(self, name: str | None) -> None:
        """With no name, the next one."""
        names = list(self.known)
        if name is None:
            self.name = names[(names.index(self.name) + 1) % len(names)]
        elif name in names:
            self.name = name
