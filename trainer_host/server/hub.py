"""The running trainer: joins the chair, the store and the learner, and is all that a display needs to read."""

import asyncio
import logging
import sqlite3
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from pi_app.control.actor import digest_of
from pi_app.errors import UserError
from pi_app.link.messages import (
    PART_BYTES,
    Fetch,
    Hello,
    Offer,
    Order,
    Part,
    Pulse,
    Records,
    Report,
    Stored,
    Video,
    Welcome,
)
from pi_app.link.shelf import blob_of
from pi_app.records import Command, Step
from trainer_host.presets import Plan
from trainer_host.server.gate import Gate, Session
from trainer_host.server.learner import LearnerProcess, Progress
from trainer_host.store.story import Result
from trainer_host.store.workspace import Workspace

PULSE_EVERY_S = 0.25
log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass
class RouteView:
    plan: Plan
    steps: int = 0
    learned_steps: int | None = None  # None until the learner has opened the route
    results: list[Result] = field(default_factory=list)
    lost_records: int = 0
    actor: bytes | None = None
    advisor: bytes | None = None


class Hub:
    def __init__(self, workspace: Workspace, gate: Gate) -> None:
        self.workspace, self.gate = workspace, gate
        self.routes: dict[str, RouteView] = {}
        self.on_report: list[Callable[[Report], None]] = []
        self.on_video: list[Callable[[Video], None]] = []  # The chair sends video only while this holds a listener.
        self._report: Report | None = None
        self._learner = LearnerProcess(self._on_progress)
        self._disk = ThreadPoolExecutor(1, "store")
        self._chores: asyncio.Queue[tuple[Session, Hello | Records]] = asyncio.Queue(8)
        self._offered: deque[tuple[str, bytes]] = deque(maxlen=64)
        self._fetching: tuple[str, bytes] = ("", b"")
        self._disk_problem = ""
        for name in workspace.routes:
            self.routes[name] = self._read_route(name)

    @property
    def chair(self) -> str | None:
        session = self.gate.session
        return session.chair if session and session.is_live else None

    @property
    def report(self) -> Report | None:
        return self._report if self.chair else None

    @property
    def behind_steps(self) -> int:
        return sum(
            max(0, view.steps - view.learned_steps) for view in self.routes.values() if view.learned_steps is not None
        )

    @property
    def waiting_for(self) -> str:
        """What the trainer is doing, or what keeps it from learning."""
        report = self.report
        if problem := self._disk_problem or self._learner.problem:
            return problem
        if not report:
            return self.gate.refusal or f"Waiting for a paired chair on port {self.gate.port}."
        view = self.routes.get(report.status.route)
        if report.refusal:
            return report.refusal
        if view is None:
            return f"The route {report.status.route!r} is not from this folder. Choose another."
        if view.actor is None and (missing := view.plan.settings.start_steps - view.steps) > 0:
            return f"Exploring by the advice alone. Learning starts in {missing} steps."
        if self.behind_steps > 30:
            return f"Learning, {self.behind_steps} steps behind."
        return "Learning." if report.status.kind else "Waiting for the operator to start an episode."

    def order(self, command: Command) -> None:
        self.gate.send(Order(command))

    async def on_disk(self, work: Callable[..., T], *arguments: object) -> T:
        """All store work goes through one thread, so the disk never delays a stop."""
        return await asyncio.get_running_loop().run_in_executor(self._disk, work, *arguments)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                for work in self.gate.authenticate, self._listen, self._do_chores, self._pulse, self._learner.run:
                    tasks.create_task(work())
        finally:
            self._disk.shutdown()

    def offer(self, name: str, purpose: Literal["train", "deploy", "withdraw"] = "train") -> None:
        view = self.routes[name]
        for model in filter(None, (view.actor, view.advisor)):
            self._offered.append((digest_of(model), model))
        self.gate.send(Offer(purpose, view.plan.task, blob_of(view.actor), blob_of(view.advisor)))

    async def _listen(self) -> None:
        async for session, message in self.gate.receive():
            match message:
                case Report():
                    self._report = message
                    for tell in list(self.on_report):
                        tell(message)
                case Video():
                    for show in list(self.on_video):
                        show(message)
                    self._send_pulse()
                case Fetch(digest, offset):
                    held = [(digest_of(m), m) for view in self.routes.values() for m in (view.actor, view.advisor) if m]
                    self._fetching = next(
                        (m for m in (self._fetching, *self._offered, *held) if m[0] == digest), ("", b"")
                    )
                    self.gate.send(Part(digest, offset, self._fetching[1][offset : offset + PART_BYTES]))
                case _ if not self._chores.full():  # The chair asks again for whatever is dropped here.
                    self._chores.put_nowait((session, message))

    async def _do_chores(self) -> None:
        while True:
            session, message = await self._chores.get()
            try:
                await (self._welcome(session, message) if isinstance(message, Hello) else self._store(session, message))
            except UserError as error:
                self.gate.refuse(session.identity, str(error).rstrip("."))
            except (OSError, sqlite3.Error) as error:
                self._disk_problem = (
                    f"Cannot write to {self.workspace.folder} ({error}). Make room: the chair keeps its steps."
                )
                self.gate.refuse(session.identity, self._disk_problem.rstrip("."))

    async def _welcome(self, session: Session, hello: Hello) -> None:
        stands = await self.on_disk(lambda: {boot: self.workspace.stands(boot) for boot in (*hello.boots, hello.boot)})
        if self.gate.session is session:
            self._report = None
            self.gate.send(Welcome(self.workspace.id, stands))
            for name in self.routes:
                self.offer(name)

    async def _store(self, session: Session, records: Records) -> None:
        grown = await self.on_disk(self.workspace.take, session.chair, records)
        self._disk_problem = ""
        only_steps = all(isinstance(entry.fact, Step) for entry in records.entries)
        for name in grown or list(self.routes):
            store = self.workspace.routes[name].store
            view = self.routes[name] = self.routes.get(name) or await self.on_disk(self._read_route, name)
            view.steps = await self.on_disk(store.step_count)
            if not (only_steps and records.entries):
                view.results = await self.on_disk(store.results)
            view.lost_records = sum(gap.until - gap.first for gap in await self.on_disk(store.gaps))
            if grown:
                view.learned_steps = view.learned_steps or 0
                self._learner.wake(store.folder)
        if self.gate.session is session:
            self._send_pulse()
            self.gate.send(Stored(records.boot, await self.on_disk(self.workspace.stands, records.boot)))

    async def _on_progress(self, progress: Progress) -> None:
        view, store = self.routes[progress.route], self.workspace.routes[progress.route].store
        view.learned_steps = progress.learned_steps
        if progress.new_actor and store.actor_path.exists():
            view.actor = await self.on_disk(store.actor_path.read_bytes)
            self.offer(progress.route)
        self._send_pulse()

    async def _pulse(self) -> None:
        for name, view in self.routes.items():
            if view.steps:  # It may have been stopped before it had learned from everything.
                self._learner.wake(self.workspace.routes[name].store.folder)
        while True:
            self._send_pulse()
            await asyncio.sleep(PULSE_EVERY_S)

    def _send_pulse(self) -> None:
        if self.chair:
            self.gate.send(Pulse(bool(self.on_video), self.behind_steps))

    def _read_route(self, name: str) -> RouteView:
        store, plan = self.workspace.routes[name]
        actor, advisor = (
            path.read_bytes() if path.exists() else None for path in (store.actor_path, store.advisor_path)
        )
        lost = sum(gap.until - gap.first for gap in store.gaps())
        return RouteView(plan, store.step_count(), None, store.results(), lost, actor, advisor)
