"""The running trainer: joins the chair, the store and the learner, and is all that a display needs to read."""

import asyncio
import logging
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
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
from pi_app.records import DEFAULT_ROUTE, Command, Step
from trainer_host.presets import Plan, Table
from trainer_host.server import deployment
from trainer_host.server.deployment import Standing, read_model
from trainer_host.server.gate import Gate, Session
from trainer_host.server.learner import LearnerProcess, Progress
from trainer_host.store.run import RunStore
from trainer_host.store.story import Result
from trainer_host.store.workspace import Workspace
from trainer_host.tensorboard import write_events
from trainer_host.training.ranking import best_episode

PULSE_EVERY_S = 0.25
BETWEEN_FRAMES_S = 0.04
RETRY_DISK_S = 0.5
READ_BACKLOG_EVERY_S = 2.0
log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass
class RouteView:
    plan: Plan
    steps: int = 0
    learned_steps: int | None = None  # None until the learner has opened the route
    results: list[Result] = field(default_factory=list)
    lost_records: int = 0
    actor: bytes | None = None  # the learner's newest
    advisor: bytes | None = None
    standing: Standing = field(default_factory=Standing)
    chosen_actor: bytes | None = None  # deployed or rolled back to, and offered in place of the newest
    kept: list[int] = field(default_factory=list)  # the episodes whose actor is kept
    best: int | None = None


class Hub:
    def __init__(self, workspace: Workspace, gate: Gate) -> None:
        self.workspace, self.gate = workspace, gate
        self.routes: dict[str, RouteView] = {}
        self.revision = 0  # counts changes to the routes, their results and their kept actors
        self.on_report: list[Callable[[Report], None]] = []
        self.on_video: list[Callable[[Video], None]] = []  # The chair sends video only while this holds a listener.
        self._report: Report | None = None
        self._learner = LearnerProcess(self._on_progress)
        self._disk = ThreadPoolExecutor(1, "store")
        self._chores: asyncio.Queue[tuple[Session, Hello | Records]] = asyncio.Queue(8)
        self._offered: deque[tuple[str, bytes]] = deque(maxlen=64)
        self._fetching: tuple[str, bytes] = ("", b"")
        self._disk_problem = ""
        self._unread: dict[str, bool] = {}  # the routes that have outgrown their views, and whether by more than steps
        self._read_s = 0.0
        self._wants_frame = True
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
        if report.status.deployed:
            return "This route is deployed, so the chair keeps its actor."
        if (
            view.actor is None
            and not view.plan.task.options
            and (missing := view.plan.settings.start_steps - view.steps) > 0
        ):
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

    def view_of(self, name: str) -> RouteView:
        if name not in self.routes:
            raise UserError(f"This folder has no route {name!r}. Create it first.")
        return self.routes[name]

    async def add_route(self, name: str, task: Table, advised_by: str | None, learner: str | None = None) -> None:
        advisor = None
        if advised_by is not None:
            advising = self.view_of(advised_by).plan.task
            if advising.options or advising.roams != (task.get("reward", advising.reward) != "operator"):
                raise UserError(f"{advised_by!r} is another kind of task, so it cannot advise this one. Choose none.")
            _, advisor = await self.on_disk(deployment.trusted_actor, self.workspace.routes[advised_by].store)
        await self.on_disk(self.workspace.add_route, name, task, advisor, learner)
        self.routes[name] = await self.on_disk(self._read_route, name)
        self.revision += 1
        self.offer(name)

    async def change_standing(self, name: str, change: Callable[..., None], *arguments: object) -> None:
        """`change` is one of `deployment`'s. A chair that is away hears of it when it comes back."""
        view, store = self.view_of(name), self.workspace.routes[name].store
        await self.on_disk(change, store, *arguments)
        view.standing, view.chosen_actor = await self.on_disk(_read_choice, store)
        self.revision += 1
        self.offer(name)

    def offer(self, name: str) -> None:
        view = self.routes[name]
        actor, standing = view.chosen_actor or view.actor, view.standing
        purpose: Literal["train", "deploy", "withdraw"] = (
            "deploy" if standing.deployed else "withdraw" if standing.withdrawing else "train"
        )
        for model in filter(None, (actor, view.advisor)):
            self._offered.append((digest_of(model), model))
        choice = "" if purpose == "train" else standing.choice
        self.gate.send(Offer(purpose, view.plan.task, blob_of(actor), blob_of(view.advisor), choice))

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
                    if self._wants_frame:
                        self._wants_frame = False
                        asyncio.get_running_loop().call_later(BETWEEN_FRAMES_S, self._ask_for_frame)
                case Fetch(digest, offset):
                    models = [m for v in self.routes.values() for m in (v.actor, v.advisor, v.chosen_actor) if m]
                    known = chain([self._fetching], self._offered, ((digest_of(m), m) for m in models))
                    self._fetching = next((model for model in known if model[0] == digest), ("", b""))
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
                await asyncio.sleep(RETRY_DISK_S)  # The link stays up meanwhile, since it carries the stops.
            if isinstance(message, Records):
                stands = await self.on_disk(self.workspace.stands, message.boot)
                if self.gate.session is session:
                    self._send_pulse()
                    self.gate.send(Stored(message.boot, stands))

    async def _welcome(self, session: Session, hello: Hello) -> None:
        stands = await self.on_disk(lambda: {boot: self.workspace.stands(boot) for boot in (*hello.boots, hello.boot)})
        if self.gate.session is session:
            self._report = None
            self.gate.send(Welcome(self.workspace.id, stands))
            for name in self.routes:
                self.offer(name)
        await self._note_endings(session)

    async def _note_endings(self, session: Session) -> None:
        hello = session.hello
        for name in await self.on_disk(self.workspace.note_endings, session.chair, hello.boot, hello.boots):
            await self._refresh(name, has_news=True)

    async def _store(self, session: Session, records: Records) -> None:
        grown = await self.on_disk(self.workspace.take, session.chair, records)
        self._disk_problem = ""
        only_steps = all(isinstance(entry.fact, Step) for entry in records.entries)
        for name in grown or [DEFAULT_ROUTE]:  # That is where a gap with no records after it is kept.
            self._unread[name] = self._unread.get(name) or not (only_steps and records.entries)
        backlog = session.hello.boots.get(records.boot, 0) - records.first - len(records.entries)
        if backlog > 0 and time.monotonic() - self._read_s < READ_BACKLOG_EVERY_S:
            return  # Working out the results costs more than storing a batch.
        self._read_s = time.monotonic()
        for name, has_news in list(self._unread.items()):
            view = self.routes[name] = self.routes.get(name) or await self.on_disk(self._read_route, name)
            view.learned_steps = view.learned_steps or 0
            self._learner.wake(self.workspace.routes[name].store.folder)
            await self._refresh(name, has_news)
            del self._unread[name]
            report = self.report
            if view.standing.withdrawing and report and (report.status.route, report.status.deployed) == (name, False):
                await self.change_standing(name, deployment.note_withdrawn)
        if backlog == 0:
            await self._note_endings(session)

    async def _refresh(self, name: str, has_news: bool) -> None:
        """`has_news` if more than steps has been stored."""
        view, store = self.routes[name], self.workspace.routes[name].store
        view.steps = await self.on_disk(store.step_count)
        view.lost_records = await self.on_disk(store.lost_records)
        if has_news and (results := await self.on_disk(store.results)) != view.results:
            view.results = results
            await self._rank(view, store)
            await self.on_disk(write_events, store.folder, results)

    async def _on_progress(self, progress: Progress) -> None:
        view, store = self.routes[progress.route], self.workspace.routes[progress.route].store
        view.learned_steps = progress.learned_steps
        if progress.new_actor and store.actor_path.exists():
            view.actor = await self.on_disk(store.actor_path.read_bytes)
            if not view.chosen_actor:
                self.offer(progress.route)
            if view.kept != await self.on_disk(deployment.kept_episodes, store):
                await self._rank(view, store)
        self._send_pulse()

    async def _rank(self, view: RouteView, store: RunStore) -> None:
        view.kept = await self.on_disk(deployment.kept_episodes, store)
        view.best = await self.on_disk(best_episode, store)
        self.revision += 1

    async def _pulse(self) -> None:
        for name, view in self.routes.items():
            if view.steps:  # It may have been stopped before it had learned from everything.
                self._learner.wake(self.workspace.routes[name].store.folder)
        while True:
            self._send_pulse()
            await asyncio.sleep(PULSE_EVERY_S)

    def _ask_for_frame(self) -> None:
        self._wants_frame = True
        self._send_pulse()

    def _send_pulse(self) -> None:
        if self.chair:
            self.gate.send(Pulse(bool(self.on_video) and self._wants_frame, self.behind_steps))

    def _read_route(self, name: str) -> RouteView:
        store, plan = self.workspace.routes[name]
        standing, chosen_actor = _read_choice(store)
        return RouteView(
            plan,
            steps=store.step_count(),
            results=store.results(),
            lost_records=store.lost_records(),
            actor=read_model(store.actor_path),
            advisor=read_model(store.advisor_path),
            standing=standing,
            chosen_actor=chosen_actor,
            kept=deployment.kept_episodes(store),
            best=best_episode(store),
        )


def _read_choice(store: RunStore) -> tuple[Standing, bytes | None]:
    return deployment.read_standing(store), deployment.chosen_actor(store)
