"""A network's weights at one moment, as a policy."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import jax
import numpy as np
from jax.typing import ArrayLike

from trainer_host.learning.interface import Float32s
from trainer_host.learning.model import Model
from trainer_host.learning.onnx_graph import INPUT, Graph

RANK_LOGIT = 8.0
TIED = 1e-5  # Values this close share a rank.


@dataclass(frozen=True, slots=True)
class NetworkActor:
    model: Model
    weights: ArrayLike
    sharpness: float | None  # None is greedy. It goes by rank, so the best allowed action still wins under a mask.
    version: int
    takes_over: Literal["step", "episode"] = "step"

    def probabilities(self, observations: Float32s) -> Float32s:
        return np.asarray(_probabilities(self.model, self.sharpness, self.weights, observations))

    def to_onnx(self, metadata: dict[str, str]) -> bytes:
        graph = Graph()
        return graph.model(self.add_logits(graph), self.model.observation_shape, self.model.actions, metadata)

    def add_logits(self, graph: Graph) -> str:
        outputs = self.model.network.onnx(graph, self.model.named(np.asarray(self.weights)), INPUT)
        if self.sharpness is not None:
            return graph.node("Mul", outputs, self.sharpness)
        actions = self.model.actions
        leads = graph.node("Sub", graph.reshape(outputs, -1, 1, actions), graph.reshape(outputs, -1, actions, 1))
        return graph.node("MatMul", graph.node("Sigmoid", graph.node("Div", leads, TIED)), [-RANK_LOGIT] * actions)


@partial(jax.jit, static_argnums=(0, 1))
def _probabilities(model: Model, sharpness: float | None, weights: jax.Array, observations: jax.Array) -> jax.Array:
    outputs = model.outputs(weights, model.features(observations))
    if sharpness is not None:
        return jax.nn.softmax(sharpness * outputs)
    ranks = jax.nn.sigmoid((outputs[:, None, :] - outputs[:, :, None]) / TIED).sum(axis=2)
    return jax.nn.softmax(-RANK_LOGIT * ranks)
