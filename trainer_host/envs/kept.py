"""A Gymnasium run that is kept in a folder, so that the same command resumes it after a kill."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.records import Record
from trainer_host.agent import BDPI, Finished
from trainer_host.envs.run import GymRun
from trainer_host.store.folder import locked, require_same

AGENT_FILE, RUN_FILE = "agent.safetensors", "gym.json"
WORK_PER_SAVE = 10  # times as long as the last save took


class Kept(Record):
    format: Literal[1]
    run: GymRun


@contextmanager
def open_kept(run: GymRun, folder: Path | None) -> Iterator[BDPI]:
    if folder is None:
        yield run.agent()
        return
    with locked(folder):
        endless = msgspec.structs.replace(run, steps=1, episodes=None)  # A resumed run may go further.
        if not (folder / AGENT_FILE).exists():
            agent = run.agent()
            write_whole(folder / RUN_FILE, msgspec.json.encode(Kept(1, endless)))
        else:
            try:
                require_same(folder, msgspec.json.decode((folder / RUN_FILE).read_bytes(), type=Kept).run, endless)
            except msgspec.DecodeError as error:
                raise UserError(f"{folder / RUN_FILE} is damaged ({error}). Restore it from a copy.") from None
            agent = BDPI.load(folder / AGENT_FILE, run.task())
        yield agent


def kept_episodes(agent: BDPI, run: GymRun, folder: Path | None) -> Iterator[Finished]:
    """Each once it is stored. After a kill the run goes on from the last of them, exactly as it would have."""
    if run.episodes and len(agent.returns) >= run.episodes:
        return
    unsaved: list[Finished] = []
    due_s = 0.0
    for finished in agent.episodes(run.steps - agent.num_timesteps):
        unsaved.append(finished)
        if finished.episode == run.episodes:
            break
        if (began_s := time.monotonic()) >= due_s:
            if folder:
                agent.save(folder / AGENT_FILE)
                due_s = time.monotonic() + WORK_PER_SAVE * (time.monotonic() - began_s)
            yield from unsaved
            unsaved = []
    if folder:
        agent.save(folder / AGENT_FILE)
    yield from unsaved
