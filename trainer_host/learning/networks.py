"""Kinds of network. Each maps a batch of observations to one number per action: Q-values or logits."""

import math
import pkgutil
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from pi_app.errors import UserError
from trainer_host.learning.interface import Float32s
from trainer_host.learning.onnx_graph import Graph
from trainer_host.learning.settings import NetworkSettings

# Each is called with its NetworkSettings, the shape of one observation and the number of actions.
KINDS = {
    "dense": "trainer_host.learning.networks:Dense",
    "table": "trainer_host.learning.table:Table",
    "convolutional": "trainer_host.learning.convolutional:Convolutional",
    "shared": "trainer_host.learning.shared:Shared",
    "places": "trainer_host.learning.places:Places",
    "arrows": "trainer_host.learning.places:Arrows",
}


class Network(Protocol):
    def init(self, rng: np.random.Generator) -> dict[str, Float32s]: ...

    def features(self, observations: jax.Array) -> Any:
        """The work that needs no weights, done once for each batch."""
        ...

    def apply(self, weights: Mapping[str, jax.Array], features: Any) -> jax.Array: ...

    def onnx(self, graph: Graph, weights: Mapping[str, Float32s], observations: str) -> str:
        """Add `features` and `apply` to the graph, and name the result."""
        ...


def make_network(settings: NetworkSettings, observation_shape: tuple[int, ...], actions: int) -> Network:
    network: Network = pkgutil.resolve_name(KINDS[settings.kind])(settings, observation_shape, actions)
    return network


class Dense:
    """Fully connected layers."""

    def __init__(self, settings: NetworkSettings, observation_shape: tuple[int, ...], actions: int) -> None:
        self._settings = settings
        inputs = math.prod(observation_shape)
        self._layers = list(pairwise([inputs, *settings.hidden, actions]))
        self._centre, self._scale = np.array(settings.input_centre), np.array(settings.input_scale)
        if {self._centre.size, self._scale.size} - {1, inputs}:
            raise UserError(f"`input_centre` and `input_scale` do not fit {inputs} inputs. Give 1 or {inputs} numbers.")

    def init(self, rng: np.random.Generator) -> dict[str, Float32s]:
        weights = {}
        for layer, (inputs, outputs) in enumerate(self._layers):
            for name, shape in (f"weight{layer}", (inputs, outputs)), (f"bias{layer}", (outputs,)):
                weights[name] = (rng.uniform(-1, 1, shape) / math.sqrt(inputs)).astype(np.float32)
        return weights

    def features(self, observations: jax.Array) -> jax.Array:
        """One column per observation: that way round, XLA's gradients run twice as fast on a CPU."""
        return ((observations.reshape(len(observations), -1) - self._centre) * self._scale).T

    def apply(self, weights: Mapping[str, jax.Array], features: jax.Array) -> jax.Array:
        values = features
        for layer in range(len(self._layers)):
            if layer:
                values = jnp.tanh(values) if self._settings.activation == "tanh" else jax.nn.relu(values)
            values = weights[f"weight{layer}"].T @ values + weights[f"bias{layer}"][:, None]
        return values.T

    def onnx(self, graph: Graph, weights: Mapping[str, Float32s], observations: str) -> str:
        values = graph.node("Sub", graph.node("Flatten", observations), self._centre)
        values = graph.node("Mul", values, self._scale)
        for layer in range(len(self._layers)):
            if layer:
                values = graph.node(self._settings.activation.title(), values)
            values = graph.node("Gemm", values, weights[f"weight{layer}"], weights[f"bias{layer}"])
        return values
