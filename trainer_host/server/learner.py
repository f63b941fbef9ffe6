"""The server's handle on the learner's process."""

import asyncio
import logging
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from pi_app.records import Record

RESTART_S = 3.0
SAVING_S = 60.0
log = logging.getLogger(__name__)


class Progress(Record):
    route: str
    learned_steps: int
    updates: int
    new_actor: bool


class LearnerProcess:
    def __init__(self, on_progress: Callable[[Progress], Awaitable[None]]) -> None:
        self.problem = ""
        self._on_progress = on_progress
        self._folders: dict[Path, None] = {}
        self._process: asyncio.subprocess.Process | None = None

    def wake(self, folder: Path) -> None:
        self._folders[folder] = None
        stdin = self._process.stdin if self._process else None
        if stdin and not stdin.is_closing() and not stdin.transport.get_write_buffer_size():
            stdin.write(msgspec.json.encode(str(folder)) + b"\n")

    async def run(self) -> None:
        """Restarts it whenever it dies. When cancelled, waits for it to save."""
        while True:
            pipe = asyncio.subprocess.PIPE
            self._process = process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-m",
                "trainer_host.server.learner_child",
                stdin=pipe,
                stdout=pipe,
                start_new_session=True,
            )
            assert process.stdin and process.stdout
            try:
                for folder in list(self._folders):
                    self.wake(folder)
                async for line in process.stdout:
                    self.problem = ""
                    await self._on_progress(msgspec.json.decode(line, type=Progress))
            finally:
                self._process = None
                process.stdin.close()
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.communicate(), SAVING_S)
                if process.returncode is None:
                    process.kill()
            self.problem = "The learner stopped, and is starting again. Every step is still stored."
            log.warning("%s", self.problem)
            await asyncio.sleep(RESTART_S)
