"""The learner, in a process of its own so that a stop never waits for JAX.

Each line on standard input names a run folder that has grown. Each line on standard output is a Progress.
It saves and exits when its input closes, so it cannot outlive the server.
"""

import logging
import queue
import sqlite3
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import msgspec

from trainer_host.presets import Plan
from trainer_host.server.learner import Progress
from trainer_host.store.folder import locked
from trainer_host.store.run import RunStore
from trainer_host.training.trainer import EXCHANGE_STEPS, RouteTrainer

CHECKPOINT_EVERY_S = 60.0
PUBLISH_EVERY_S = 1.0  # while catching up


class Lesson:
    def __init__(self, folder: Path) -> None:
        store = RunStore.for_reading(folder)
        plan = store.note("plan", Plan)
        assert plan, "the server stores a route's plan before naming its folder"
        self._trainer = RouteTrainer(store, plan)
        self._published_steps = -EXCHANGE_STEPS
        self._saved_state = self._state
        self._saved_s = self._published_s = time.monotonic()

    @property
    def _state(self) -> tuple[int, int]:
        return self._trainer.last_id, self._trainer.driver.updates

    def work(self) -> bool:
        """A short stretch of it. False once there is none left."""
        trainer, driver = self._trainer, self._trainer.driver
        is_busy = bool(driver.catch_up(EXCHANGE_STEPS)) or trainer.absorb(100)
        is_stale = trainer.steps_read - self._published_steps >= EXCHANGE_STEPS
        is_slow = time.monotonic() - self._published_s > PUBLISH_EVERY_S
        if (not driver.owed and trainer.episode_ended) or (is_stale and (is_slow or not driver.owed)):
            trainer.keep_actors(trainer.actor_model())
            self._published_steps, self._published_s = trainer.steps_read, time.monotonic()
            self._tell(new_actor=True)
        elif not is_busy:
            self._tell(new_actor=False)
        if time.monotonic() - self._saved_s > CHECKPOINT_EVERY_S:
            self.save()
        return is_busy

    def save(self) -> None:
        if self._state != self._saved_state:
            self._trainer.checkpoint()
        self._saved_state, self._saved_s = self._state, time.monotonic()

    def _tell(self, new_actor: bool) -> None:
        trainer = self._trainer
        owed_steps = round(trainer.driver.owed / (trainer.plan.settings.updates_per_step or 1))
        progress = Progress(trainer.plan.task.route, trainer.steps_read - owed_steps, trainer.driver.updates, new_actor)
        print(msgspec.json.encode(progress).decode(), flush=True)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    folders: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin.buffer:
            folders.put(msgspec.json.decode(line, type=str))
        folders.put(None)

    threading.Thread(target=listen, daemon=True).start()
    lessons: dict[str, Lesson] = {}
    busy: set[str] = set()
    with ExitStack() as stack:
        try:
            while True:
                if busy and folders.empty():
                    busy = {folder for folder in busy if lessons[folder].work()}
                elif (folder := folders.get()) is None:
                    break
                else:
                    if folder not in lessons:
                        # The child of a server that was killed may still be saving.
                        stack.enter_context(locked(Path(folder), "learner.lock", wait_s=60))
                        lessons[folder] = Lesson(Path(folder))
                    busy.add(folder)
        except BrokenPipeError:
            pass  # The server is gone.
        for lesson in lessons.values():
            lesson.save()


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, sqlite3.Error) as error:
        sys.exit(f"The learner stopped: {error}")
