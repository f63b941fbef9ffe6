"""Which of a route's actors a person has chosen for the chair. The choice is a note in the run, so it lasts."""

import secrets
from pathlib import Path

import msgspec

from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.records import Record
from trainer_host.store.run import RunStore
from trainer_host.training.arrival import deployable
from trainer_host.training.ranking import best_episode

NOTE = "standing"


class Standing(Record):
    """An actor is named by the episode after which it was kept. With none named, the chair gets the newest."""

    rolled_back_to: int | None = None
    deployed: int | None = None
    withdrawing: bool = False  # until the chair shows that it has heard
    choice: str = ""  # The chair obeys each once, so a folder restored from a backup cannot undo a later one.
    since_episode: int = 0  # Earlier episodes say nothing of this choice.


def read_standing(store: RunStore) -> Standing:
    return store.note(NOTE, Standing) or Standing()


def chosen_actor(store: RunStore) -> bytes | None:
    standing = read_standing(store)
    if standing.deployed:
        return read_model(_deployed_path(store))
    return read_model(store.episode_actor_path(standing.rolled_back_to)) if standing.rolled_back_to else None


def trusted_actor(store: RunStore) -> tuple[int, bytes]:
    """The one that the route is deployed with or was rolled back to, or else its best."""
    standing = read_standing(store)
    episode = standing.deployed or standing.rolled_back_to or best_episode(store)
    if episode is None:
        raise UserError("That route has no actor yet. Train it first.")
    return episode, _kept_actor(store, episode)


def kept_episodes(store: RunStore) -> list[int]:
    return sorted(int(path.stem) for path in store.episode_actor_path(1).parent.glob("*.onnx") if path.stem.isdecimal())


def roll_back(store: RunStore, episode: int | None) -> None:
    """With no episode, go back to following the learner."""
    _require_not_deployed(store)
    if episode is not None:
        _kept_actor(store, episode)
    _change(store, rolled_back_to=episode, since_episode=store.episode_count())


def deploy(store: RunStore) -> None:
    _require_not_deployed(store)
    episode, model = trusted_actor(store)
    write_whole(_deployed_path(store), deployable(store, model))
    _change(
        store, deployed=episode, withdrawing=False, since_episode=store.episode_count(), choice=secrets.token_hex(8)
    )


def withdraw(store: RunStore) -> None:
    _change(store, deployed=None, withdrawing=True, choice=secrets.token_hex(8))


def note_withdrawn(store: RunStore) -> None:
    _change(store, withdrawing=False)


def read_model(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _deployed_path(store: RunStore) -> Path:
    return store.folder / "deployed.onnx"


def _kept_actor(store: RunStore, episode: int) -> bytes:
    if model := read_model(store.episode_actor_path(episode)):
        return model
    raise UserError(f"No actor was kept after episode {episode}. Choose one from the list.")


def _require_not_deployed(store: RunStore) -> None:
    if read_standing(store).deployed:
        raise UserError("This route is deployed. Withdraw it first.")


def _change(store: RunStore, **changes: object) -> None:
    store.set_note(NOTE, msgspec.structs.replace(read_standing(store), **changes))
