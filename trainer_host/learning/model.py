"""A network whose weights are one vector, fitted to targets by Adam."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax

from trainer_host.learning.interface import Float32s
from trainer_host.learning.networks import make_network
from trainer_host.learning.settings import NetworkSettings
from trainer_host.learning.table import Table

TILE_ROWS = 512

Vector = TypeVar("Vector", jax.Array, Float32s)


class Fit(NamedTuple):
    """Weights, and Adam's state for them."""

    weights: jax.Array
    steps: jax.Array
    mean: jax.Array
    variance: jax.Array


class Model:
    """One vector makes an Adam step a few operations, however many layers there are."""

    def __init__(self, settings: NetworkSettings, observation_shape: tuple[int, ...], actions: int) -> None:
        self.settings = settings
        self.observation_shape = observation_shape
        self.actions = actions
        self.network = make_network(settings, observation_shape, actions)
        self._layout = self.network.init(np.random.default_rng(0))

    def init(self, rng: np.random.Generator) -> Fit:
        weights = np.concatenate([part.ravel() for part in self.network.init(rng).values()], dtype=np.float32)
        fit: Fit = jax.device_put(Fit(weights, np.int32(0), 0 * weights, 0 * weights))  # type: ignore[arg-type]
        return fit

    def named(self, weights: Vector) -> dict[str, Vector]:
        parts, start = {}, 0
        for name, like in self._layout.items():
            parts[name] = weights[start : start + like.size].reshape(like.shape)
            start += like.size
        return parts

    def features(self, observations: jax.Array) -> list[Any]:
        """A large batch is worked in tiles, so that the hidden layers stay in the processor's cache."""
        tiles = 1 if len(observations) % TILE_ROWS else len(observations) // TILE_ROWS
        return [self.network.features(tile) for tile in jnp.split(observations, tiles)]

    def outputs(self, weights: jax.Array, features: list[Any]) -> jax.Array:
        return jnp.concatenate([self.network.apply(self.named(weights), tile) for tile in features])

    def move(self, start: Fit, features: list[Any], changes: jax.Array) -> Fit:
        """For a table, in place of `fit`: change its outputs by exactly this much."""
        assert isinstance(self.network, Table)
        weights = self.network.moved(start.weights, jnp.concatenate(features), changes)
        return start._replace(weights=weights, steps=start.steps + self.settings.gradient_steps)

    def fit(self, start: Fit, features: list[Any], losses: Callable[..., jax.Array], *rows: jax.Array) -> Fit:
        """Descend the mean of `losses(outputs, *rows)`."""
        tiles = jax.tree.map(lambda *parts: jnp.stack(parts), *features)
        tiled_rows = [row.reshape(len(features), -1, *row.shape[1:]) for row in rows]

        def loss(weights: dict[str, jax.Array], tile: Any, rows: list[jax.Array]) -> jax.Array:
            return jnp.mean(losses(self.network.apply(weights, tile), *rows)) / len(features)

        def step(_: int, fit: Fit) -> Fit:
            weights = self.named(fit.weights)

            def add_tile(total: Any, tile: Any) -> tuple[Any, None]:
                return jax.tree.map(jnp.add, total, jax.grad(loss)(weights, *tile)), None

            parts, _none = jax.lax.scan(add_tile, jax.tree.map(jnp.zeros_like, weights), (tiles, tiled_rows))
            gradient = jnp.concatenate([parts[name].ravel() for name in self._layout])
            gradient += self.settings.weight_decay * fit.weights
            direction, adam = optax.scale_by_adam(eps=self.settings.adam_epsilon).update(
                gradient, optax.ScaleByAdamState(*fit[1:])
            )
            return Fit(fit.weights - self.settings.learning_rate * direction, *adam)

        fitted: Fit = jax.lax.fori_loop(0, self.settings.gradient_steps, step, start)
        return fitted
