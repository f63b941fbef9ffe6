"""The one way that a learner is fed, paced and stored."""

import math
import pkgutil
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.records import Record
from trainer_host.learning.interface import Actor, Episode, Learner, Search
from trainer_host.learning.settings import Settings

FORMAT = "1"
SEARCHES = {
    "cma": "trainer_host.search.episodic:CMASearch",
    "reward-weighted": "trainer_host.search.episodic:RewardWeightedSearch",
    "finite-difference": "trainer_host.search.episodic:FiniteDifferenceSearch",
    "gp-model": "trainer_host.search.model_based:ModelBasedSearch",
}
LEARNERS = {
    "bdpi": "trainer_host.learning.bdpi:BDPILearner",
    "parallel-bdpi": "trainer_host.learning.parallel:ParallelBDPILearner",
    **SEARCHES,
}


def check_learner(name: str, has_start: bool = False) -> None:
    if name not in LEARNERS:
        raise UserError(f"There is no learner `{name}`. Use one of: {', '.join(LEARNERS)}.")
    if has_start and name not in SEARCHES.keys() - {"gp-model"}:
        raise UserError(f"`{name}` cannot start from an actor. Leave `start_from` out, or use a search such as `cma`.")


def make_learner(name: str, settings: Settings, observation_shape: tuple[int, ...], actions: int, seed: int) -> Learner:
    check_learner(name)
    learner: Learner = pkgutil.resolve_name(LEARNERS[name])(settings, observation_shape, actions, seed)
    return learner


class Recipe(Record):
    """What a learner is made from. A checkpoint fits only the same again."""

    learner: str
    settings: Settings
    observation_shape: tuple[int, ...]
    actions: int


class Driver:
    """Owes its learner `updates_per_step` for each step observed, so a faster host gives the same result."""

    def __init__(
        self, name: str, settings: Settings, observation_shape: tuple[int, ...], actions: int, seed: int
    ) -> None:
        self.recipe = Recipe(name, settings, observation_shape, actions)
        self.learner = make_learner(name, settings, observation_shape, actions, seed)
        self.steps = 0
        self.updates = 0
        self._lengths: dict[int, int] = {}

    def observe(self, episode: Episode) -> None:
        """Take an episode in, and again whenever it grows or is amended. Each step is counted once."""
        self.learner.observe(episode)
        if episode.imagined:
            return
        known = self._lengths.get(episode.number, 0)
        self._lengths[episode.number] = max(known, len(episode.actions))
        self.steps += self._lengths[episode.number] - known

    @property
    def owed(self) -> int:
        return math.floor(self.steps * self.recipe.settings.updates_per_step) - self.updates

    def catch_up(self, limit: int | None = None) -> int:
        """Run the updates owed, or at most `limit` of them, and say how many ran."""
        count = self.owed if limit is None else min(self.owed, limit)
        if count > 0:
            self.learner.update(count)
            self.updates += count
        return count

    def actor(self) -> Actor | None:
        return self.learner.actor()

    def best(self) -> Actor | None:
        return self.learner.best() if isinstance(self.learner, Search) else self.learner.actor()

    def start_from(self, actor: bytes) -> None:
        check_learner(self.recipe.learner, has_start=True)
        assert isinstance(self.learner, Search)
        self.learner.start_from(actor)

    def save(self, path: Path, extra: dict[str, str] | None = None) -> None:
        arrays = {f"learner.{name}": value for name, value in self.learner.save().items()}
        arrays["lengths"] = np.array(list(self._lengths.items()), np.int64).reshape(-1, 2)
        arrays["updates"] = np.array([self.updates])
        header = {"recipe": self.recipe, "extra": extra or {}}
        metadata = {"format": FORMAT} | {key: msgspec.json.encode(value).decode() for key, value in header.items()}
        write_whole(path, safetensors.numpy.save(arrays, metadata))

    def load(self, path: Path) -> dict[str, str]:
        """Continue from a checkpoint, and give back the `extra` that was saved with it."""
        recipe, extra = read_header(path)
        if changed := _differences(msgspec.to_builtins(recipe), msgspec.to_builtins(self.recipe)):
            raise UserError(f"{path} was saved with {', '.join(changed)}. Use the same again, or start a new run.")
        arrays = safetensors.numpy.load_file(path)
        self._lengths = dict(arrays.pop("lengths").tolist())
        self.steps = sum(self._lengths.values())
        self.updates = int(arrays.pop("updates")[0])
        self.learner.load({name.removeprefix("learner."): value for name, value in arrays.items()})
        return extra

    @classmethod
    def open(cls, path: Path) -> tuple[Self, dict[str, str]]:
        """A checkpoint's driver, with the settings that it was saved with, and its `extra`."""
        recipe, _ = read_header(path)
        driver = cls(recipe.learner, recipe.settings, recipe.observation_shape, recipe.actions, seed=0)
        return driver, driver.load(path)


def read_header(path: Path) -> tuple[Recipe, dict[str, str]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
        if metadata["format"] == FORMAT:
            recipe = msgspec.json.decode(metadata["recipe"], type=Recipe)
            return recipe, msgspec.json.decode(metadata["extra"], type=dict[str, str])
    except OSError:
        raise UserError(f"{path} cannot be read as a file. Check the path.") from None
    except (safetensors.SafetensorError, msgspec.DecodeError, KeyError):
        raise UserError(f"{path} is damaged, or is not a checkpoint. Restore it from a copy.") from None
    raise UserError(f"{path} has checkpoint format {metadata['format']}, not {FORMAT}. Upgrade wheelchair-rl.")


def _differences(saved: Any, wanted: Any, key: str = "") -> list[str]:
    if isinstance(saved, dict) and saved.keys() == wanted.keys():
        return [found for name in saved for found in _differences(saved[name], wanted[name], f"{key}.{name}")]
    return [] if saved == wanted else [f"`{key[1:].removeprefix('settings.')}` = {saved} (now {wanted})"]
