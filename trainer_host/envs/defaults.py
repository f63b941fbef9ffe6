"""The one set of defaults for every Gymnasium task."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from trainer_host.learning.settings import Settings, preset_settings

REPLAY_BYTES = 2 << 30
UNBOUNDED = 1e6  # Some tasks write "no bound" as the largest float.

# Laid over the preset of the same name.
TUNING: dict[str, dict[str, Any]] = {
    "fast": {},
}


def gym_settings(
    preset: str, env: gymnasium.Env[Any, Any], overrides: Mapping[str, Any], source: str = "settings"
) -> Settings:
    """The preset, its tuning, what follows from the task's observation space, and last the user's own changes."""
    tuning = TUNING.get(preset, {})
    space = env.observation_space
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
    return {"input_centre": ((low + high) / 2).tolist(), "input_scale": (2 / (high - low)).tolist()}
