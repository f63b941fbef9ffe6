"""The one set of defaults for every Gymnasium task."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from trainer_host.learning.settings import Settings, merge, preset_settings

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


def gym_settings(
    preset: str, env: gymnasium.Env[Any, Any], overrides: Mapping[str, Any], source: str = "settings"
) -> Settings:
    """The preset, its tuning, what follows from the task's observation space, and last the user's own changes."""
    space = env.observation_space
    tuning = merge(TUNING.get(preset, {}), TABULAR.get(preset, {}) if isinstance(space, spaces.Discrete) else {})
    row_bytes = 2 * 4 * spaces.flatdim(space)
    base = preset_settings(preset, tuning)
    fitted: dict[str, Any] = {"capacity": max(base.start_steps, min(base.capacity, REPLAY_BYTES // row_bytes))}
    if isinstance(space, spaces.Box):
        fitted["actor"] = fitted["critic"] = _scaling(space)
    return preset_settings(preset, tuning, fitted, overrides, source=source)


def _scaling(space: spaces.Box) -> dict[str, list[float]]:
    """Bounded inputs are brought into [-1, 1]. Even bounds of up to ±10 are usually loose, so those inputs stay."""
    low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
    bounded = (low > -UNBOUNDED) & (low < high) & (high < UNBOUNDED)
    bounded &= ~((low == -high) & (high >= 1) & (high <= 10))
    low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
    return {"input_centre": ((low + high) / 2).tolist(), "input_scale": (2 * INPUT_GAIN / (high - low)).tolist()}
