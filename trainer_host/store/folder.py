"""Taking a run folder for oneself, and holding it to the plan that it was started with."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import msgspec

from pi_app.control.actor import ActorRefused, OnnxActor, digest_of
from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.records import Record, Task
from trainer_host.presets import Plan
from trainer_host.store.run import RunStore


@contextmanager
def locked(folder: Path, name: str = "trainer.lock", wait_s: float = 0) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / name)
    try:
        lock.acquire(timeout=wait_s)
    except filelock.Timeout:
        raise UserError(f"Another trainer is using {folder}. Stop it, or choose another folder.") from None
    try:
        yield
    finally:
        lock.release()


def require_same(folder: Path, stored: Record, asked: Record) -> None:
    for field in asked.__struct_fields__:
        was, now = getattr(stored, field), getattr(asked, field)
        if was != now:
            shown = f"`{field}` = {was!r}, not {now!r}"
            raise UserError(f"{folder} was started with {shown}. Use the same again, or choose another folder.")


def settle_scene(store: RunStore, scene: dict[str, object] | None) -> None:
    """`scene` is a simulated run's world and sensing, and None for a real chair. The log never mixes them."""
    stored, asked = store.note("scene", dict[str, object]), msgspec.json.decode(msgspec.json.encode(scene))
    if stored is None and asked and not store.episode_count():
        store.set_note("scene", asked)
    elif (stored is None) != (asked is None):
        holds = "a simulated chair's run" if stored else "a real chair's run"
        raise UserError(f"{store.folder} holds {holds}. Choose another folder.")
    elif stored and (changed := [key for key in stored if not _is_unchanged(stored[key], asked[key])]):
        was = f" ({stored[changed[0]]})" if isinstance(stored[changed[0]], str) else ""
        shown = f"another `{changed[0]}`{was}"
        raise UserError(f"{store.folder} was started with {shown}. Use the same again, or choose another folder.")


def _is_unchanged(stored: object, asked: object) -> bool:
    """A key that an earlier release did not have must be at its default, which is false."""
    if isinstance(stored, dict) and isinstance(asked, dict):
        return asked == dict.fromkeys(asked, False) | stored
    return stored == asked


def settle_plan(store: RunStore, asked: Plan) -> Plan:
    """A new run takes `asked`. An old one keeps its own, and refuses a different request."""
    stored = store.note("plan", Plan)
    if stored is None:
        return take_plan(store, asked)
    require_same(store.folder, stored.request, asked.request)
    return stored


def take_plan(store: RunStore, plan: Plan) -> Plan:
    if plan.request.start_from:
        write_whole(store.start_path, _start_actor(Path(plan.request.start_from), plan.task))
    store.set_note("plan", plan)
    return plan


def _start_actor(path: Path, task: Task) -> bytes:
    """It must see and act as the task does. It may have been taught with another reward."""
    model = path.read_bytes()
    try:
        actor = OnnxActor(model, digest_of(model))
        actor.check_fit(msgspec.structs.replace(task, reward=actor.card.task.reward), actor.card.setup)
    except ActorRefused as error:
        raise UserError(f"A search cannot start from {path}: {error}. Give an actor for the same task.") from None
    return model
