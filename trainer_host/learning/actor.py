"""A network's weights at one moment, as a policy."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import jax
import numpy as np

from trainer_host.learning.interface import Float32s
from trainer_host.learning.model import Model
from trainer_host.learning.onnx_graph import INPUT, Graph


@dataclass(frozen=True, slots=True)
class NetworkActor:
    model: Model
    weights: jax.Array
    sharpness: float
    version: int
    takes_over: Literal["step", "episode"] = "step"

    def probabilities(self, observations: Float32s) -> Float32s:
        return np.asarray(_probabilities(self.model, self.sharpness, self.weights, observations))

    def to_onnx(self, metadata: dict[str, str]) -> bytes:
        graph = Graph()
        logits = self.model.network.onnx(graph, self.model.named(np.asarray(self.weights)), INPUT)
        sharpened = graph.node("Mul", logits, self.sharpness)
        return graph.model(sharpened, self.model.observation_shape, self.model.actions, metadata)


@partial(jax.jit, static_argnums=(0, 1))
def _probabilities(model: Model, sharpness: float, weights: jax.Array, observations: jax.Array) -> jax.Array:
    return jax.nn.softmax(sharpness * model.outputs(weights, model.features(observations)))
