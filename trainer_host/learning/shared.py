"""One dense network that scores each action from that action's own part of the `room` observation."""

from collections.abc import Mapping

import jax
import numpy as np

from pi_app.control.room import PER_ACTION
from pi_app.errors import UserError
from trainer_host.learning.interface import Float32s
from trainer_host.learning.networks import Dense
from trainer_host.learning.onnx_graph import Graph
from trainer_host.learning.settings import NetworkSettings


class Shared:
    def __init__(self, settings: NetworkSettings, observation_shape: tuple[int, ...], actions: int) -> None:
        if len(observation_shape) != 1 or observation_shape[0] < PER_ACTION * actions:
            raise UserError("A `shared` network needs the chair's `room` observation. Use `dense`.")
        self._actions = actions
        self._dense = Dense(settings, (PER_ACTION,), 1)

    def init(self, rng: np.random.Generator) -> dict[str, Float32s]:
        return self._dense.init(rng)

    def features(self, observations: jax.Array) -> jax.Array:
        return self._dense.features(observations[:, : PER_ACTION * self._actions].reshape(-1, PER_ACTION))

    def apply(self, weights: Mapping[str, jax.Array], features: jax.Array) -> jax.Array:
        return self._dense.apply(weights, features).reshape(-1, self._actions)

    def onnx(self, graph: Graph, weights: Mapping[str, Float32s], observations: str) -> str:
        own = graph.node(
            "Gather", observations, graph.constant(np.arange(PER_ACTION * self._actions), np.int64), axis=1
        )
        return graph.reshape(self._dense.onnx(graph, weights, graph.reshape(own, -1, PER_ACTION)), -1, self._actions)
