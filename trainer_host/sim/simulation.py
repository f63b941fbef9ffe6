"""The chair's own loop on a simulated rig, with a scripted operator and the link in memory."""

from pi_app.control.controller import Controller, Limits
from pi_app.control.pilot import Choice, Decision
from pi_app.control.routes import Route, Routes
from pi_app.errors import UserError
from pi_app.loop import Loop
from pi_app.records import Close, Entry, Task
from trainer_host.sim.operator import Manner, ScriptedOperator
from trainer_host.sim.rig import Rig

STEP_S = 1 / 3
IDLE_LIMIT_S = 30.0


class Simulation:
    def __init__(self, rig: Rig, task: Task, limits: Limits, manner: Manner, seed: int, episodes: int = 0) -> None:
        """`episodes` is how many the run already has."""
        if abs(task.step_s - STEP_S) > 1e-3:
            raise UserError("The benchmark counts steps of a third of a second. Leave `task.step_s` out.")
        self.rig = rig
        self.entries: list[Entry] = []  # The caller takes them away.
        self.routes = Routes()
        self.routes.put(Route(task))
        self.routes.choose(task.route)
        self.controller = Controller(
            f"sim-{seed}-{episodes}", rig.now_s, rig.setup, limits, self.routes, self.entries.append
        )
        self.operator = ScriptedOperator(rig, manner, task.actions, seed, episodes)
        self.operator.on_witness = self.controller.episodes.witness
        self.loop = Loop(self.controller, rig.sensor, rig.drive, [self.operator])

    def run(self) -> Decision | None:
        """Until a decision is due, which `act` must answer; or until an episode closes."""
        known, moved_s = len(self.entries), self.rig.now_s
        while not (decision := self.loop.sense(self.rig.advance())):
            self.loop.act(self.rig.now_s, None)
            if any(isinstance(entry.fact, Close) for entry in self.entries[known:]):
                return None
            if self.controller.drive:
                moved_s = self.rig.now_s
            elif self.rig.now_s - moved_s > IDLE_LIMIT_S:
                raise UserError(f"The simulated chair will not start: {self.controller.status(self.rig.now_s).message}")
        return decision

    def act(self, choice: Choice) -> None:
        self.loop.act(self.rig.now_s, choice)
