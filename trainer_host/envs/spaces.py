"""Between a Gymnasium task's spaces and a learner's arrays."""

import importlib
import math
import os
import sys
from contextlib import redirect_stdout
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces

from pi_app.errors import UserError
from pi_app.records import Record
from trainer_host.learning.interface import Float32s

MAX_INPUTS = 200_000
MAX_ACTIONS = 1024


def make_env(env_id: str, **options: Any) -> gymnasium.Env[Any, Any]:
    try:
        if env_id.startswith("MiniWorld-"):
            _load_miniworld()
        with redirect_stdout(sys.stderr):  # Some print as they start, which would spoil `--json`.
            return gymnasium.make(env_id, **options)
    except gymnasium.error.UnregisteredEnv as error:
        if (ours := f"wheelchair_rl/{env_id}") in gymnasium.registry:
            raise UserError(f"There is no task `{env_id}`. Did you mean `{ours}`?") from None
        raise UserError(f"There is no task `{env_id}`. {error} `gymnasium.pprint_registry()` lists them.") from None
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise UserError(f"The task `{env_id}` cannot be made: {error}") from None


def _load_miniworld() -> None:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("PYGLET_HEADLESS", "1")
    try:
        importlib.import_module("miniworld")
    except ImportError as error:
        raise ImportError(f"{error}. It needs the `miniworld` extra, and OpenGL with GLU and EGL.") from None


def name_of(env: gymnasium.Env[Any, Any]) -> str:
    return env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__


class Coding(Record):
    shape: tuple[int, ...]  # of an observation as the learner sees it
    first_state: int | None  # of Discrete observations, which become one-hot
    actions: int
    first_action: int

    @classmethod
    def of(cls, env: gymnasium.Env[Any, Any]) -> Self:
        if not isinstance(env, gymnasium.Env):
            raise UserError(f"`env` is a {type(env).__name__}. Give one Gymnasium environment, or its id.")
        name = name_of(env)
        seen, done = env.observation_space, env.action_space
        if not isinstance(done, spaces.Discrete):
            raise UserError(f"{name} has {type(done).__name__} actions. Choose a task with Discrete actions.")
        if isinstance(seen, spaces.Discrete):
            coding = cls((int(seen.n),), int(seen.start), int(done.n), int(done.start))
        elif isinstance(seen, spaces.Box):
            coding = cls(seen.shape, None, int(done.n), int(done.start))
        else:
            raise UserError(
                f"{name} has {type(seen).__name__} observations, and only Box and Discrete are supported. "
                "Wrap it in gymnasium.wrappers.FlattenObservation."
            )
        if math.prod(coding.shape) > MAX_INPUTS or coding.actions > MAX_ACTIONS:
            raise UserError(
                f"{name} has {math.prod(coding.shape):,} inputs and {coding.actions:,} actions. "
                f"Wrap it to have at most {MAX_INPUTS:,} and {MAX_ACTIONS:,}."
            )
        return coding

    def is_batch(self, observation: Any) -> bool:
        return np.ndim(observation) > (len(self.shape) if self.first_state is None else 0)

    def encode(self, observation: Any) -> Float32s:
        if self.first_state is None:
            values = np.asarray(observation, np.float32)
            fits = values.shape == self.shape and np.isfinite(values).all()
        else:
            values = (np.arange(self.shape[0]) + self.first_state == np.ravel(observation)[0]).astype(np.float32)
            fits = np.ndim(observation) == 0 and values.any()
        if not fits:
            wanted = f"finite numbers of shape {self.shape}" if self.first_state is None else "one of its states"
            raise UserError(f"The observation {observation} is not in the task's space. Give {wanted}.")
        return values
