"""What `discovery` has seen on each route, kept on the chair so that it outlasts a restart."""

import logging
from pathlib import Path
from typing import Literal

import msgspec

from pi_app.control.instincts import Clusters, Culture
from pi_app.control.routes import Routes
from pi_app.files import unused_name, write_whole
from pi_app.link.messages import MALFORMED
from pi_app.records import Record

log = logging.getLogger(__name__)


class Stored(Record):
    format: Literal[1] = 1
    routes: dict[str, Culture] = {}


class Cultures:
    def __init__(self, data_dir: Path, routes: Routes) -> None:
        self._path, self._routes = data_dir / "discovery.json", routes
        self._saved, self._is_damaged = Stored(), False
        try:
            if self._path.exists():
                self._saved = msgspec.json.decode(self._path.read_bytes(), type=Stored)
        except (OSError, *MALFORMED) as error:
            log.warning("%s cannot be read (%s), so it is set aside, and discovery begins afresh.", self._path, error)
            self._is_damaged = True
        routes.clusters.update({name: Clusters(culture) for name, culture in self._saved.routes.items()})

    def save(self) -> None:
        if self._is_damaged:
            self._path.rename(unused_name(self._path, "damaged"))
            self._is_damaged = False
        cultures = {name: clusters.culture() for name, clusters in self._routes.clusters.copy().items()}
        if (stored := Stored(routes={name: kept for name, kept in cultures.items() if kept.clusters})) != self._saved:
            write_whole(self._path, msgspec.json.encode(stored))
            self._saved = stored
