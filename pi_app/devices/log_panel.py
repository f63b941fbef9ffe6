"""Writes each change of mode to the log, from beside the loop: a full pipe must never hold the loop up."""

import logging
import queue
import threading
from typing import Self

from pi_app.records import Command, Status
from pi_app.vision.sight import Image

log = logging.getLogger(__name__)


class LogPanel:
    def __init__(self) -> None:
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._last: tuple[str, str, str] | None = None
        self._thread = threading.Thread(target=self._write, name="log", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._lines.put("")
        self._thread.join(1)

    def commands(self) -> list[Command]:
        return []

    def show(self, status: Status, image: Image | None) -> None:
        if (news := (status.mode, status.route, status.message)) != self._last and self._lines.qsize() < 1000:
            self._last = news
            self._lines.put(f"{status.mode} on route {status.route!r}. {status.message or 'Ready.' * status.ready}")

    def _write(self) -> None:
        while line := self._lines.get():
            log.info("%s", line)
