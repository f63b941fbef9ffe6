"""The folder that `serve` keeps. It is the default route's run folder, and holds the other routes' in `routes/`."""

import logging
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import msgspec

from pi_app.control.actor import digest_of
from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.link.messages import Records
from pi_app.link.shelf import MAX_ROUTES
from pi_app.records import DEFAULT_ROUTE, Entry, Start
from trainer_host.presets import Plan, Request, Table, make_plan
from trainer_host.store.folder import settle_plan, take_plan
from trainer_host.store.run import RUN_FILE, Gap, RunStore

log = logging.getLogger(__name__)


class StoredRoute(NamedTuple):
    store: RunStore
    plan: Plan


@contextmanager
def read_routes(folder: Path, only: str | None = None) -> Iterator[dict[str, RunStore]]:
    """A folder's routes by name, its own first. A trainer may be running there."""
    with ExitStack() as stack:
        stores = {}
        for path in folder, *(path.parent for path in sorted(folder.glob(f"routes/*/{RUN_FILE}"))):
            store = stack.enter_context(closing(RunStore.for_reading(path)))
            if (plan := store.note("plan", dict)) or path == folder:  # Results outlive a change of the settings' keys.
                stores[plan["task"]["route"] if plan else DEFAULT_ROUTE] = store
        if only is not None and only not in stores:
            raise UserError(f"{folder} has no route {only!r}. Use one of: {', '.join(map(repr, stores))}.")
        yield stores if only is None else {only: stores[only]}


def _run_id(path: Path) -> str:
    """It is kept apart from the log, so that the chair refills a log that was destroyed."""
    if not (path.exists() and re.fullmatch(rb"[0-9a-f]{16}", path.read_bytes())):
        write_whole(path, secrets.token_hex(8).encode())
    return path.read_text()


class Workspace:
    """The caller holds the folder's lock."""

    def __init__(self, folder: Path, request: Request) -> None:
        self.folder = folder
        root = RunStore.for_writing(folder)
        self.routes = {DEFAULT_ROUTE: StoredRoute(root, settle_plan(root, make_plan(request, "the config")))}
        self.id = _run_id(folder / "id")
        for path in sorted(folder.glob(f"routes/*/{RUN_FILE}")):
            store = RunStore.for_writing(path.parent)
            if plan := store.note("plan", Plan):
                self.routes[plan.task.route] = StoredRoute(store, plan)
            else:
                store.close()
        self._spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for store, _ in self.routes.values():
            for boot, first, until in store.spans():
                self._spans[boot].append((first, until))

    def close(self) -> None:
        for store, _ in self.routes.values():
            store.close()

    def settle_route(self, name: str, request: Request) -> None:
        """One that the config names: it is made the first time, and held to its request once it has been driven."""
        plan = make_plan(request, f"the route {name!r}", name)
        if name not in self.routes:
            self._create(plan, None)
        elif (known := self.routes[name]).plan.request != request:
            if known.store.episode_count():
                raise UserError(
                    f"The route {name!r} has been driven with other settings. Restore them, or give it a new name."
                )
            known.store.checkpoint_path.unlink(missing_ok=True)
            self.routes[name] = StoredRoute(known.store, take_plan(known.store, plan))

    def add_route(
        self, name: str, task: Table, advisor: bytes | None = None, learner: str | None = None
    ) -> StoredRoute:
        """Like the default route, with these changes to its task. `advisor` is another route's actor."""
        if name in self.routes:
            raise UserError(f"There is already a route {name!r}. Choose another name.")
        default = self.routes[DEFAULT_ROUTE].plan
        request = msgspec.structs.replace(default.request, start_from=None, learner=learner or default.request.learner)
        if (
            default.task.options
            or task.get("options")
            or task.get("reward", default.task.reward) != default.task.reward
        ):
            request = Request(
                request.preset, request.learner, request.seed
            )  # Its changes were for another kind of task.
        plan = make_plan(msgspec.structs.replace(request, task=request.task | task), "the new route", name)
        return self._create(plan, advisor)

    def _create(self, plan: Plan, advisor: bytes | None) -> StoredRoute:
        name = plan.task.route
        if len(self.routes) >= MAX_ROUTES:
            raise UserError(f"A folder holds at most {MAX_ROUTES} routes. Serve another folder.")
        store = RunStore.for_writing(self.folder / "routes" / digest_of(name.encode())[:12])  # A name is never a path.
        store.advisor_path.unlink(missing_ok=True)  # left by a try that was cut short
        if advisor:
            write_whole(store.advisor_path, advisor)
        settle_plan(store, plan)
        self.routes = {**self.routes, name: StoredRoute(store, plan)}
        return self.routes[name]

    def stands(self, boot: str) -> int:
        """The first record of `boot` that is neither stored nor known to be gone."""
        stands = 0
        for first, until in sorted(self._spans.get(boot, ())):
            if first <= stands:
                stands = max(stands, until)
        return stands

    def take(self, chair: str, records: Records) -> list[str]:
        """Store what is new, in order, and name the routes that grew."""
        boot, entries = records.boot, records.entries
        if any((entry.boot, entry.seq) != (boot, records.first + index) for index, entry in enumerate(entries)):
            raise UserError("its records are out of order")
        runs = [(name, list(group)) for name, group in groupby(entries, lambda entry: entry.route)]
        refusals = {name: self._make_room(name, group) for name, group in runs}
        grown = [name for name, refusal in refusals.items() if not refusal]
        gap_store = self.routes[grown[0] if grown else DEFAULT_ROUTE].store
        self._skip(gap_store, boot, records.elsewhere, loss="")
        self._skip(gap_store, boot, records.first, f"The journal of {chair!r} no longer has them.")
        for name, group in runs:
            if refusals[name]:  # To refuse them would hold up everything after them for ever.
                self._skip(gap_store, boot, group[-1].seq + 1, f"They are of the route {name!r}. {refusals[name]}")
            else:
                self.routes[name].store.append(chair, group)
                self._cover(boot, group[0].seq, group[-1].seq + 1)
        return grown

    def note_endings(self, chair: str, live_boot: str, journalled: Mapping[str, int]) -> list[str]:
        """Report each earlier boot that ended in mid-episode and has no more to send, and name those routes."""
        names = []
        for name, (store, _) in self.routes.items():
            for boot, episode, first in store.open_ends(chair):
                if boot != live_boot and first == self.stands(boot) >= journalled.get(boot, 0):
                    store.cut_off(tail := Gap(boot, first, first), episode)
                    log.warning("Gap: %s. The chair was killed, lost power or was restored.", tail)
                    names.append(name)
        return list(dict.fromkeys(names))

    def _make_room(self, name: str, entries: list[Entry]) -> str:
        """For a route that only the chair knows, as after a restore. Returns why it cannot be kept, or nothing."""
        if name in self.routes:
            return ""
        refusal = ""
        own_tasks: list[Table] = [msgspec.to_builtins(e.fact.task) for e in entries if isinstance(e.fact, Start)]
        for task in *own_tasks[:1], {}:
            try:
                self.add_route(name, task)
                return ""
            except UserError as error:
                refusal = str(error)
        return refusal

    def _skip(self, store: RunStore, boot: str, until: int, loss: str) -> None:
        """Stop waiting for what is missing before `until`. With no `loss` to tell of, it went to another run."""
        while (first := self.stands(boot)) < until:
            gap = Gap(boot, first, min([until, *(start for start, _ in self._spans[boot] if start > first)]))
            store.add_gap(gap, bool(loss))
            self._cover(*gap)
            if loss:
                log.warning("Gap: %s. %s", gap, loss)

    def _cover(self, boot: str, first: int, until: int) -> None:
        self._spans[boot].append((first, until))
        stands = self.stands(boot)
        self._spans[boot] = [(0, stands), *(span for span in self._spans[boot] if span[1] > stands)]
