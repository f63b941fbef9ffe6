"""A table over one-hot observations (thesis §3.4). Its entries are set, where a network's weights are fitted."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np

from trainer_host.learning.interface import Float32s
from trainer_host.learning.onnx_graph import Graph
from trainer_host.learning.settings import NetworkSettings

FIRST_SPREAD = 0.01  # so that the critics begin with different favourites


class Table:
    def __init__(self, settings: NetworkSettings, observation_shape: tuple[int, ...], actions: int) -> None:
        self._shape = (observation_shape[0], actions)

    def init(self, rng: np.random.Generator) -> dict[str, Float32s]:
        return {"entries": rng.uniform(0, FIRST_SPREAD, self._shape).astype(np.float32)}

    def features(self, observations: jax.Array) -> jax.Array:
        return observations.argmax(axis=1)

    def apply(self, weights: Mapping[str, jax.Array], features: jax.Array) -> jax.Array:
        return weights["entries"][features]

    def moved(self, weights: jax.Array, states: jax.Array, changes: jax.Array) -> jax.Array:
        """Each entry moves by the mean of the changes that the batch asks of it."""
        nothing = jnp.zeros(self._shape)
        asked = nothing.at[states].add(changes != 0)
        return weights + (nothing.at[states].add(changes) / jnp.maximum(asked, 1)).ravel()

    def onnx(self, graph: Graph, weights: Mapping[str, Float32s], observations: str) -> str:
        return graph.node("MatMul", observations, weights["entries"])
