"""The one set of defaults for every Gymnasium task."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from pi_app.errors import UserError
from trainer_host.envs.options import WithOptions
from trainer_host.envs.spaces import Coding, name_of
from trainer_host.learning.driver import SEARCHES, check_learner
from trainer_host.learning.settings import (
    SEARCH_SHARPNESS,
    SMALLEST_PICTURE_PX,
    Settings,
    check_low_dimensional,
    preset_settings,
)

REPLAY_BYTES = 2 << 30
INPUT_GAIN = 3  # applied last, so that a fresh network already bends within the inputs' usual range
UNBOUNDED = 1e6  # Some tasks write "no bound" as the largest float.

# Laid over the preset of the same name.
TUNING: dict[str, dict[str, Any]] = {
    "fast": {
        "critic": {"hidden": [64, 64], "activation": "relu", "learning_rate": 1e-3, "gradient_steps": 3},
        "actor": {"hidden": [64, 64], "activation": "relu", "learning_rate": 1e-3, "gradient_steps": 1},
        "critics": 2,
        "start_steps": 200,
        "batch": 128,
        "iterations": 1,
        "critic_rate": 1.0,
        "actor_rate": 0.3,
        "discount": 0.995,
        "return_steps": 8,
        "normalise_rewards": True,
        "reward_scale": 40.0,
        "novelty": 1.2,
        "novelty_fade": 0.8,
        "balance": 0.5,
        "cell": 0.2 * INPUT_GAIN,
        "pursue": "fitted",
        "actor_loss": "cross-entropy",
    },
}
# Laid over that when observations are Discrete. States then recur exactly, so a table pools all that is known of
# each, and the longer returns and pessimism that guard a network against its own errors would only add bias.
TABULAR: dict[str, dict[str, Any]] = {
    "fast": {
        "critic": {"hidden": [], "learning_rate": 0.12, "gradient_steps": 2},
        "actor": {"hidden": [], "learning_rate": 0.1},
        "batch": 384,
        "novelty": 0.8,
        "novelty_fade": 0.85,
        "return_steps": 1,
        "discount": 0.98,
        "pessimism": 0.0,
        "balance": 1.0,
        "sharpness": 16.0,
    },
}
# Laid over those for a task with options, where an observation does not tell the state. One-step values cannot show
# which option should remember what, so returns are longer. What an option means changes, so old episodes are dropped.
# The critics are slow, or a few unlucky tries would bury an action for good. A task's `option_tuning` goes on top.
OPTIONS: dict[str, dict[str, Any]] = {
    "fast": {
        "critic": {"kind": "table"},
        "actor": {"kind": "table"},
        "start_steps": 20,
        "capacity": 20_000,
        "recent_episodes": 180,
        "updates_per_step": 0.125,
        "batch": 64,
        "balance": 0.75,
        "critic_rate": 0.025,
        "actor_rate": 0.2,
        "return_steps": 20,
        "discount": 0.9,
        "novelty": 7.0,
        "novelty_fade": 1.0,
        "bounded_novelty": True,
        "sharpness": 2.0,
    },
}
# For pictures, under any preset.
PICTURES: dict[str, Any] = {"kind": "convolutional", "input_centre": 127.5, "input_scale": 1 / 64}
PICTURE_TUNING: dict[str, dict[str, Any]] = {
    "fast": {
        "critic": {"hidden": [64], "learning_rate": 5e-4, "gradient_steps": 1},
        "actor": {"hidden": [64], "learning_rate": 5e-4},
        "batch": 32,
        "start_steps": 1000,
        "updates_per_step": 0.5,
        "discount": 0.97,
        "reward_scale": 2.0,
        "novelty": 0.0,
        "balance": 0.0,
    },
}
# For searches, under any preset: a linear policy.
SEARCHING: dict[str, Any] = {"actor": {"kind": "dense", "hidden": []}, "start_steps": 1}


def gym_settings(
    preset: str,
    env: gymnasium.Env[Any, Any],
    overrides: Mapping[str, Any],
    source: str = "settings",
    learner: str = "bdpi",
    has_start: bool = False,
) -> Settings:
    """The preset, its tuning, what follows from the task's spaces and the learner, and last the user's own changes."""
    check_learner(learner, has_start)
    space, coding = env.observation_space, Coding.of(env)
    if learner == "gp-model":
        check_low_dimensional(coding.shape, coding.actions, name_of(env))
    layers = [TUNING.get(preset, {})]
    if isinstance(space, spaces.Discrete):
        layers.append(TABULAR.get(preset, {}))
        if isinstance(env, WithOptions) and preset in OPTIONS:
            layers += [OPTIONS[preset], getattr(env.unwrapped, "option_tuning", {})]
    elif _is_picture(space) and learner not in SEARCHES:
        layers += [PICTURE_TUNING.get(preset, {}), {"critic": PICTURES, "actor": PICTURES, "byte_observations": True}]
    elif isinstance(space, spaces.Box):
        layers.append(dict.fromkeys(("critic", "actor"), _scaling(space)))
    if learner in SEARCHES:
        layers += [SEARCHING, {"sharpness": 1.0 if has_start or learner == "gp-model" else SEARCH_SHARPNESS}]
    base = preset_settings(preset, *layers)
    row_bytes = 2 * (1 if base.byte_observations else 4) * spaces.flatdim(space)
    capacity = max(base.start_steps, min(base.capacity, REPLAY_BYTES // row_bytes))
    settings = preset_settings(preset, *layers, {"capacity": capacity}, overrides, source=source)
    tables = "table" in (settings.critic.kind, settings.actor.kind)
    if tables and not isinstance(space, spaces.Discrete):
        raise UserError(f"{name_of(env)} has Box observations, and a table needs Discrete ones. Use `dense` networks.")
    if settings.byte_observations and space.dtype != np.uint8:
        raise UserError(f"{name_of(env)}'s observations are not bytes. Leave `byte_observations` out.")
    return settings


def _is_picture(space: gymnasium.Space[Any]) -> bool:
    shape = space.shape or ()
    return space.dtype == np.uint8 and len(shape) == 3 and min(shape[:2]) >= SMALLEST_PICTURE_PX


def _scaling(space: spaces.Box) -> dict[str, list[float]]:
    """Bounded inputs are brought into [-1, 1]. Even bounds of up to ±10 are usually loose, so those inputs stay."""
    low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
    bounded = (low > -UNBOUNDED) & (low < high) & (high < UNBOUNDED)
    bounded &= ~((low == -high) & (high >= 1) & (high <= 10))
    low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
    return {"input_centre": ((low + high) / 2).tolist(), "input_scale": (2 * INPUT_GAIN / (high - low)).tolist()}
