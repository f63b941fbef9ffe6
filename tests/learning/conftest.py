import numpy as np
import pytest

from trainer_host.learning.interface import Episode
from trainer_host.learning.settings import preset_settings


@pytest.fixture
def episode():
    """Makes an episode of three actions whose observation at step t is [number, t], unless told otherwise."""

    def make(rewards, number=0, **fields):
        steps = len(rewards)
        usual = {
            "observations": np.array([[number, t] for t in range(steps + 1)], np.float32),
            "advice": np.full((steps + 1, 3), 1 / 3, np.float32),
            "masks": np.ones((steps + 1, 3), bool),
            "actions": np.arange(steps, dtype=np.int32) % 3,
            "discounts": np.ones(steps, np.float32),
            "usable": np.ones(steps, bool),
        }
        given = {name: np.asarray(fields.pop(name, value), value.dtype) for name, value in usual.items()}
        return Episode(number, rewards=np.asarray(rewards, np.float32), **given, **fields)

    return make


@pytest.fixture
def small():
    """Settings that most tests share, so that their job compiles once."""
    network = {"hidden": [8], "gradient_steps": 2}
    return preset_settings(
        "fast",
        {"actor": network, "critic": network, "critics": 3, "batch": 16, "start_steps": 10, "capacity": 64},
        {"novelty": 0.1, "balance": 0.5, "normalise_rewards": True},
    )
