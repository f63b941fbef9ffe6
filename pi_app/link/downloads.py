"""Fetches the actors on offer, one small part at a time."""

from collections.abc import Callable, Mapping

from pi_app.control.routes import Routes
from pi_app.link.messages import Fetch, Offer, Part
from pi_app.link.shelf import MAX_ROUTES


class Downloads:
    """A download is finished before a newer one is begun, so a slow link still delivers."""

    def __init__(self, routes: Routes, deliver: Callable[[Offer, Mapping[str, bytes]], None]) -> None:
        self._routes, self._deliver = routes, deliver
        self._waiting: list[Offer] = []
        self._current: Offer | None = None
        self._models: dict[str, bytes] = {}

    def offered(self, offer: Offer) -> Fetch | None:
        self._waiting = [o for o in self._waiting if (o.task.route, o.purpose) != (offer.task.route, offer.purpose)]
        self._waiting = [*self._waiting[-3 * MAX_ROUTES :], offer]
        return None if self._current else self._next()

    def received(self, part: Part) -> Fetch | None:
        if self._wanted() != Fetch(part.digest, part.offset):
            return None
        self._models[part.digest] = self._models.get(part.digest, b"") + part.content
        if not part.content:
            self._current = None
        return self._next()

    def _next(self) -> Fetch | None:
        while not (wanted := self._wanted()):
            if self._current:
                self._deliver(self._current, self._models)
            self._current = self._waiting.pop(0) if self._waiting else None
            if not self._current:
                return None
            route = self._routes.known.get(self._current.task.route)
            held = [actor for actor in (route.actor, route.advisor) if actor] if route else []
            offered = [blob.digest for blob in (self._current.actor, self._current.advisor) if blob]
            self._models = {actor.digest: actor.model for actor in held if actor.digest in offered}
        return wanted

    def _wanted(self) -> Fetch | None:
        for blob in (self._current.actor, self._current.advisor) if self._current else ():
            if blob and (held := len(self._models.get(blob.digest, b""))) < blob.size:
                return Fetch(blob.digest, held)
        return None
