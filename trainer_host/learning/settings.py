"""The learner's settings, and the presets. Nothing here needs JAX."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from pi_app.errors import UserError
from pi_app.files import validate
from pi_app.records import Fraction, Record

SEARCH_SHARPNESS = 20.0  # A candidate that is all but greedy has a less noisy return.
SMALLEST_PICTURE_PX = 12
MOST_MODELLED_INPUTS, MOST_MODELLED_ACTIONS = 10, 6

Rate = Annotated[float, Meta(gt=0, le=1)]
Repeats = Annotated[int, Meta(ge=1, le=1000)]
Steps = Annotated[int, Meta(ge=1, le=10_000_000)]


class NetworkSettings(Record):
    """One network, and how it is fitted to its targets."""

    kind: Literal["dense", "table", "convolutional", "places", "arrows", "shared"] = "dense"
    hidden: Annotated[tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(max_length=8)] = (64,)
    activation: Literal["tanh", "relu"] = "tanh"
    input_centre: float | tuple[float, ...] = 0.0  # the network sees input_scale * (observation - input_centre)
    input_scale: float | tuple[float, ...] = 1.0  # each is one number, or one for each input
    learning_rate: Rate = 1e-3  # Adam's
    adam_epsilon: Rate = 1e-8
    weight_decay: Fraction = 0.0  # this share of the weights is added to their gradient
    gradient_steps: Repeats = 5  # towards each set of targets


class SearchSettings(Record):
    """For the learners that search over whole episodes. Their candidates are networks like `actor`."""

    population: Annotated[int, Meta(ge=4, le=1000, multiple_of=2)] = 8  # candidates in a generation
    spread: Annotated[float, Meta(gt=0, le=100)] = 0.5  # of their weights, at first
    cooling: Annotated[float, Meta(gt=0, le=1)] = 1.0  # cma: the share of its step size that each generation keeps
    selectivity: Annotated[float, Meta(ge=0, le=100)] = 10.0  # reward-weighted: the β of its weights
    stride: Annotated[float, Meta(gt=0, le=100)] = 0.7  # finite-difference: a step's length, in spreads
    horizon: Repeats = 200  # gp-model: the steps of a rollout


class Settings(Record):
    critic: NetworkSettings = NetworkSettings()
    actor: NetworkSettings = NetworkSettings(learning_rate=3e-4)
    search: SearchSettings = SearchSettings()
    critics: Annotated[int, Meta(ge=1, le=256)] = 16
    updates_per_step: Annotated[float, Meta(ge=0, le=1000)] = 1.0  # an update is one job: one critic, then the actor
    start_steps: Steps = 600  # usable steps to gather before the first job
    capacity: Steps = 200_000
    recent_episodes: Steps | None = None  # Only these latest are replayed.
    batch: Annotated[int, Meta(ge=1, le=65_536)] = 256
    iterations: Repeats = 2  # Nt
    critic_rate: Rate = 0.3  # α
    actor_rate: Rate = 0.1  # λ
    discount: Annotated[float, Meta(ge=0, le=0.9999)] = 0.995  # γ
    return_steps: Annotated[int, Meta(ge=1, le=100)] = 3
    reward_scale: Annotated[float, Meta(gt=0)] = 1.0
    normalise_rewards: bool = False  # divide them by the largest return met so far
    novelty: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # added to the value of an action tried once in a cell
    balance: Fraction = 0.0  # 0 replays every step as often, and 1 every action in every cell
    cell: Annotated[float, Meta(ge=0.001, le=1000)] = 0.2  # states this close, once scaled, count as one
    novelty_fade: Fraction = 0.7  # what is left of `novelty` after each positive reward
    bounded_novelty: bool = False  # An untried action's bonus is then only `novelty`, and half that in the targets.
    pessimism: Fraction = 1.0  # 1 takes the lower of Qᴬ and Qᴮ as the next state's value, and 0 takes Qᴮ
    bootstrap_time_limits: bool = True
    pursue: Literal["targets", "fitted"] = "targets"  # whose greedy policy: equation 3.1's values, or the network's
    advice: Literal["mixture", "correction", "acting only"] = "mixture"  # equation 5.2, 5.3, or neither
    actor_loss: Literal["squared", "cross-entropy"] = "squared"
    sharpness: Annotated[float, Meta(ge=0.1, le=20)] = 2.0  # the exported actor's probabilities take this power
    acting: Literal["actor", "critic", "critic for an episode"] = "actor"  # The last two train no actor.
    temperature: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # above 0, the actor pursues softmax(Q / temperature)
    target_steps: Annotated[int, Meta(ge=0, le=1_000_000)] = 0  # above 0, Qᴮ is a copy of Qᴬ, renewed this often
    off_policy_noise: Fraction = 0.0  # the share of actions drawn at random
    byte_observations: bool = False  # keep them as whole numbers from 0 to 255

    def __post_init__(self) -> None:
        if self.start_steps > self.capacity:
            raise ValueError("`start_steps` is above `capacity`, so learning would never start. Lower it")


_THESIS_NETWORK = NetworkSettings(hidden=(512,), activation="relu", learning_rate=1e-4, gradient_steps=20)
_TABLE = NetworkSettings(kind="table", hidden=(), gradient_steps=1)

PRESETS = {
    "fast": Settings(),
    "thesis": Settings(
        critic=_THESIS_NETWORK,
        actor=_THESIS_NETWORK,
        start_steps=2048,
        capacity=20_000,
        batch=2048,
        critic_rate=0.1,
        actor_rate=0.1,
        discount=0.999,
        return_steps=1,
        bootstrap_time_limits=False,
        advice="correction",
        sharpness=1.0,
    ),
    "tabular": Settings(
        critic=_TABLE,
        actor=_TABLE,
        updates_per_step=16,
        start_steps=1,
        capacity=1000,
        batch=32,
        iterations=4,
        critic_rate=0.1,
        actor_rate=0.01,
        discount=0.99,
        return_steps=1,
        pessimism=0.0,
        pursue="fitted",
        sharpness=1.0,
        target_steps=1,
    ),
}


def preset_settings(name: str, *overrides: Mapping[str, Any], source: str = "learner settings") -> Settings:
    """A preset with tables of changes laid over it in turn, such as `{"critics": 8, "actor": {"hidden": [32]}}`."""
    if name not in PRESETS:
        raise UserError(f"There is no preset `{name}`. Use one of: {', '.join(PRESETS)}.")
    return validate(merge(msgspec.to_builtins(PRESETS[name]), *overrides), Settings, source)


def check_low_dimensional(observation_shape: tuple[int, ...], actions: int, task: str = "This task") -> None:
    if math.prod(observation_shape) > MOST_MODELLED_INPUTS or actions > MOST_MODELLED_ACTIONS:
        raise UserError(
            f"{task} has {math.prod(observation_shape):,} inputs and {actions} actions, and `gp-model` takes at most"
            f" {MOST_MODELLED_INPUTS} and {MOST_MODELLED_ACTIONS}. Use `bdpi` or `cma`."
        )


def merge(*tables: Mapping[str, Any]) -> dict[str, Any]:
    """Later tables win, key by key and at every depth."""
    merged: dict[str, Any] = {}
    for table in tables:
        for key, value in table.items():
            nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merge(merged[key], value) if nested else value
    return merged
