"""The folder that `serve` keeps. It is the default route's run folder, and holds the other routes' in `routes/`."""

import logging
import secrets
from collections import defaultdict
from collections.abc import Iterator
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
from pi_app.records import DEFAULT_ROUTE, Start
from trainer_host.presets import Plan, Request, Table, make_plan
from trainer_host.store.folder import settle_plan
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


class Workspace:
    """The caller holds the folder's lock."""

    def __init__(self, folder: Path, request: Request) -> None:
        self.folder = folder
        root = RunStore.for_writing(folder)
        self.routes = {DEFAULT_ROUTE: StoredRoute(root, settle_plan(root, make_plan(request, "the config")))}
        self.id = root.note("id", str) or secrets.token_hex(8)
        root.set_note("id", self.id)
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

    def add_route(self, name: str, task: Table, advisor: bytes | None = None) -> StoredRoute:
        """Like the default route, with these changes to its task. `advisor` is another route's actor."""
        if name in self.routes:
            raise UserError(f"There is already a route {name!r}. Choose another name.")
        if len(self.routes) >= MAX_ROUTES:
            raise UserError(f"A folder holds at most {MAX_ROUTES} routes. Serve another folder.")
        request = self.routes[DEFAULT_ROUTE].plan.request
        plan = make_plan(msgspec.structs.replace(request, task=request.task | task), "the new route", name)
        store = RunStore.for_writing(self.folder / "routes" / digest_of(name.encode())[:12])  # A name is never a path.
        store.advisor_path.unlink(missing_ok=True)  # left by a try that was cut short
        if advisor:
            write_whole(store.advisor_path, advisor)
        store.set_note("plan", plan)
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
        for name, group in runs:
            if name not in self.routes:  # Taught while away, on a route from a folder that has since been restored.
                start = next((entry.fact for entry in group if isinstance(entry.fact, Start)), None)
                self.add_route(name, msgspec.to_builtins(start.task) if start else {})
        gap_store = self.routes[runs[0][0] if runs else DEFAULT_ROUTE].store
        for until, lost in (records.elsewhere, False), (records.first, True):
            while (first := self.stands(boot)) < until:
                gap = Gap(boot, first, min([until, *(start for start, _ in self._spans[boot] if start > first)]))
                gap_store.add_gap(gap, lost)
                self._cover(*gap)
                if lost:
                    log.warning(
                        "Gap: %d records from %r are lost. Its journal no longer has them.", gap.until - first, chair
                    )
        for name, group in runs:
            self.routes[name].store.append(chair, group)
            self._cover(boot, group[0].seq, group[-1].seq + 1)
        return list(dict.fromkeys(name for name, _ in runs))

    def _cover(self, boot: str, first: int, until: int) -> None:
        self._spans[boot].append((first, until))
        stands = self.stands(boot)
        self._spans[boot] = [(0, stands), *(span for span in self._spans[boot] if span[1] > stands)]
