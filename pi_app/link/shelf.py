"""Routes and their actors, checked and kept on the chair so that it drives with no trainer."""

import logging
import threading
import time
from collections.abc import Mapping
from pathlib import Path

import msgspec
import onnxruntime

from pi_app.control.actor import ActorRefused, OnnxActor, digest_of
from pi_app.control.routes import Route, Routes
from pi_app.files import unused_name, write_whole
from pi_app.link.messages import MALFORMED, Blob, Offer
from pi_app.records import Record, Setup, Task

ROUTE_FORMAT = 1
MAX_ROUTES = 100
LONGEST_PROBE_S = 2.0
SLOWEST_ANSWER_S = 0.03  # of processor time
log = logging.getLogger(__name__)


class StoredRoute(Record):
    format: int
    offer: Offer
    models: dict[str, bytes]  # by digest
    choices: tuple[str, ...] = ()  # those obeyed, oldest first


def blob_of(model: bytes | None) -> Blob | None:
    return Blob(digest_of(model), len(model)) if model else None


def _quick_actor(model: bytes, digest: str) -> OnnxActor:
    """One that cannot hold up the loop, or this thread."""
    probing = onnxruntime.RunOptions()
    timer = threading.Timer(LONGEST_PROBE_S, setattr, (probing, "terminate", True))
    timer.start()
    try:
        actor = OnnxActor(model, digest, probing)
        began_s = time.thread_time()
        actor.probe()
        if time.thread_time() - began_s <= SLOWEST_ANSWER_S:
            return actor
    except ActorRefused:
        if not probing.terminate:
            raise
    finally:
        timer.cancel()
    raise ActorRefused(f"it is too slow: an answer may take {1000 * SLOWEST_ANSWER_S:.0f} ms")


def checked_route(offer: Offer, models: Mapping[str, bytes], setup: Setup) -> Route:
    """Raises ActorRefused unless everything on offer fits this chair."""

    def load(blob: Blob | None, task: Task | None) -> OnnxActor | None:
        if blob is None:
            return None
        actor = _quick_actor(models.get(blob.digest, b""), blob.digest)
        # An advisor gave its own route's advice; it need only see and act as this route does.
        own = actor.card.task
        actor.check_fit(task or msgspec.structs.replace(offer.task, advice=own.advice, reward=own.reward), setup)
        return actor

    route = Route(offer.task, load(offer.actor, offer.task), offer.purpose == "deploy", load(offer.advisor, None))
    if route.deployed and not (route.actor and (route.actor.card.arrival or not offer.task.needs_arrival)):
        raise ActorRefused("it has no way to tell that it has arrived, so it cannot be deployed")
    return route


class Shelf:
    def __init__(self, data_dir: Path, setup: Setup) -> None:
        self.routes = Routes()
        self.refusal = ""
        self.damaged: list[Path] = []  # files that could not be read
        self._folder, self._setup = data_dir / "routes", setup
        self._unsaved: dict[str, StoredRoute] = {}
        self._choices: dict[str, tuple[str, ...]] = {}
        for path in sorted(self._folder.glob("*.route")):
            self._restore(path)

    def take(self, offer: Offer, models: Mapping[str, bytes]) -> None:
        """A refused offer leaves the last good actor driving."""
        name, known = offer.task.route, self.routes.known
        choices = self._choices.get(name, ())
        try:
            if offer.choice in choices[:-1]:
                raise ActorRefused("the trainer's folder is an old copy. Withdraw the route, or deploy it afresh")
            if offer.purpose == "train" and name in known and known[name].deployed:
                raise ActorRefused("the route is deployed. Withdraw it first")
            if name not in known and len(known) >= MAX_ROUTES:
                raise ActorRefused(f"the chair already keeps {MAX_ROUTES} routes")
            self.routes.put(checked_route(offer, models, self._setup))
        except ActorRefused as error:
            self._refuse(name, error)
            return
        self.refusal = ""
        if offer.choice and offer.choice not in choices:
            choices = self._choices[name] = (*choices[-1000:], offer.choice)
        self._unsaved[name] = StoredRoute(ROUTE_FORMAT, offer, dict(models), choices)

    def save(self, everything: bool) -> None:
        """Training actors change every few seconds, which would wear the card out, so they can wait."""
        while self.damaged:
            self.damaged[-1].rename(unused_name(self.damaged[-1], "damaged"))
            self.damaged.pop()
        for name, stored in list(self._unsaved.items()):
            if everything or stored.offer.purpose != "train" or not self._path(name).exists():
                write_whole(self._path(name), msgspec.msgpack.encode(stored))
                del self._unsaved[name]

    def _path(self, name: str) -> Path:
        return self._folder / f"{digest_of(name.encode())[:16]}.route"

    def _restore(self, path: Path) -> None:
        try:
            stored = msgspec.msgpack.decode(path.read_bytes(), type=StoredRoute)
        except (OSError, *MALFORMED) as error:
            log.warning("%s cannot be read (%s), so it is set aside. The trainer sends its route again.", path, error)
            self.damaged.append(path)
            return
        self._choices[stored.offer.task.route] = stored.choices
        try:
            if stored.format != ROUTE_FORMAT:
                raise ActorRefused(f"it has format {stored.format}. Upgrade wheelchair-rl")
            self.routes.put(checked_route(stored.offer, stored.models, self._setup))
        except ActorRefused as error:
            # Still deployed, so that a press of start is refused and does not set off exploring.
            self.routes.put(Route(stored.offer.task, deployed=stored.offer.purpose == "deploy"))
            self._refuse(stored.offer.task.route, error)

    def _refuse(self, route: str, error: ActorRefused) -> None:
        refusal = f"The chair refused the actor for {route!r}: {error}."[:1000]
        if refusal != self.refusal:
            log.warning("%s", refusal)
        self.refusal = refusal
