"""Which page is in control, and what each may do. Whether the chair moves is for the Pi alone to decide."""

import secrets
import sqlite3
import time
import unicodedata
from dataclasses import dataclass, field
from typing import Protocol

import msgspec

from pi_app.errors import UserError
from pi_app.records import Command, Record
from trainer_host.dashboard.access import Role
from trainer_host.dashboard.protocol import Create, Deploy, RollBack, RouteAsk, Withdraw
from trainer_host.server import deployment
from trainer_host.server.hub import Hub

SILENT_S = 2.0  # A page that has been silent this long gives way to a new one.


class Simulator(Protocol):
    """The demo's chair."""

    @property
    def world(self) -> Record: ...

    @property
    def scene(self) -> Record | None: ...

    @property
    def hindrance(self) -> str:
        """Why a person cannot move the chair just now."""
        ...

    def set_teaching(self, on: bool) -> None: ...


@dataclass(eq=False)
class Guest:
    """One connection. A page that reconnects is a new sender, so it cannot carry on an earlier motion."""

    role: Role
    sender: str = field(default_factory=lambda: f"page {secrets.token_hex(6)}")
    heard_s: float = field(default_factory=time.monotonic)


class Desk:
    def __init__(self, hub: Hub, simulator: Simulator | None) -> None:
        self.hub, self.simulator = hub, simulator
        self.guests: set[Guest] = set()
        self.operator: Guest | None = None

    def admit(self, guest: Guest) -> None:
        self.guests.add(guest)
        if guest.role == "operator" and (not self.operator or time.monotonic() - self.operator.heard_s > SILENT_S):
            self.operator = guest

    def dismiss(self, guest: Guest) -> None:
        self.guests.discard(guest)
        if self.operator is guest:
            self.operator = None

    def take_control(self, guest: Guest) -> None:
        if guest.role != "operator":
            raise UserError("This is the viewer's link: it can only watch and stop.")
        report = self.hub.report
        if self.operator and self.operator is not guest and report and report.status.driver == self.operator.sender:
            raise UserError("Another operator is driving. Stop the chair first.")
        self.operator = guest

    def stop(self) -> None:
        """Anyone may, and the chair obeys a stop of any age."""
        self.hub.order(Command("stop", "dashboard", "", 0.0))
        if self.simulator:
            self.simulator.set_teaching(False)

    def say(self, guest: Guest, command: Command) -> None:
        if command.verb == "stop":
            self.stop()
            return
        self._require_control(guest)
        if self.simulator and self.simulator.hindrance and command.verb in ("start", "drive"):
            raise UserError(self.simulator.hindrance)
        self.hub.order(msgspec.structs.replace(command, sender=guest.sender))

    def simulate(self, guest: Guest, on: bool) -> None:
        self._require_control(guest)
        if not self.simulator:
            raise UserError("Only the demo has a simulated operator.")
        if on and self.hub.report and self.hub.report.status.deployed:
            raise UserError("This route is deployed, so it cannot be taught. Withdraw it first.")
        self.simulator.set_teaching(on)

    async def change_route(self, guest: Guest, ask: RouteAsk) -> None:
        self._require_control(guest)
        hub = self.hub
        if hub.report and hub.report.status.mode in ("auto", "manual"):
            raise UserError("Stop the chair before changing a route.")
        try:
            match ask:
                case Create():
                    task = {"episode_steps": ask.episode_steps} | ({"reward": ask.reward} if ask.reward else {})
                    await hub.add_route(ask.route, task, ask.advised_by, ask.learner)
                case RollBack():
                    await hub.change_standing(ask.route, deployment.roll_back, ask.episode)
                case Deploy():
                    await hub.change_standing(ask.route, deployment.deploy)
                case Withdraw():
                    await hub.change_standing(ask.route, deployment.withdraw)
        except (OSError, sqlite3.Error) as error:
            raise UserError(f"The trainer cannot write to its folder ({error}). Make room, and try again.") from None

    def _require_control(self, guest: Guest) -> None:
        if guest is not self.operator:
            raise UserError("Only the page in control can do that. Any page can stop the chair.")


def route_name(typed: str) -> str:
    """Names also reach terminals and logs, where a control character would be obeyed."""
    name = unicodedata.normalize("NFC", " ".join(typed.split()))
    if not name or any(unicodedata.category(character) == "Cc" for character in name):
        raise UserError("A route's name needs at least one visible character, and no control characters.")
    return name
