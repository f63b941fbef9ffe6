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

    def outputs(self, weights: jax.Array, features: Any) -> jax.Array:
        return self.network.apply(self.named(weights), features)

    def fit(self, start: Fit, features: Any, losses: Callable[..., jax.Array], *rows: jax.Array) -> Fit:
        """Descend the mean of `losses(outputs, *rows)`."""

        def loss(weights: dict[str, jax.Array]) -> jax.Array:
            return jnp.mean(losses(self.network.apply(weights, features), *rows))

        def step(_: int, fit: Fit) -> Fit:
            parts = jax.grad(loss)(self.named(fit.weights))
            gradient = jnp.concatenate([parts[name].ravel() for name in self._layout])
            gradient += self.settings.weight_decay * fit.weights
            direction, adam = optax.scale_by_adam(eps=self.settings.adam_epsilon).update(
                gradient, optax.ScaleByAdamState(*fit[1:])
            )
            return Fit(fit.weights - self.settings.learning_rate * direction, *adam)

        fitted: Fit = jax.lax.fori_loop(0, self.settings.gradient_steps, step, start)
        return fitted
