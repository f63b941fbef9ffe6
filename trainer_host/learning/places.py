"""Networks over the floor, for observations that begin with the place that each action aims at.

The actions' values differ by less than a dense network's noise. Here all actions read one smooth field, so the noise
that they share cancels, and what one pass along a route teaches holds for every heading near it.
"""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np

from pi_app.control.survey import PLACE_UNIT_M
from pi_app.errors import UserError
from trainer_host.learning.interface import Float32s
from trainer_host.learning.onnx_graph import Graph
from trainer_host.learning.settings import NetworkSettings

GRIDS = ((1.2, 32), (3.0, 16), (9.6, 8))  # the width of a cell in metres, and cells along a side
BUMP_CELLS = 2.0  # from a bump's top to its foot
BUMP_AREA = 1.83  # so that the bumps over any place add up to about 1
ARROW_PER_M = 10.0

Bumps = list[tuple[jax.Array, jax.Array]]  # for each grid, the height of each column's bump and each row's


class Field:
    """A sum of grids of bumps, from fine to coarse. Each grid wraps around, so a floor of any size fits."""

    channels: int

    def __init__(self, settings: NetworkSettings, observation_shape: tuple[int, ...], actions: int) -> None:
        if len(observation_shape) != 1 or observation_shape[0] < 2 * actions:
            raise UserError(f"A `{settings.kind}` network needs the chair's `place` observation. Use `dense`.")
        self._actions = actions
        self._to_aims_m = np.eye(observation_shape[0], 2 * actions, dtype=np.float32) * PLACE_UNIT_M

    def init(self, rng: np.random.Generator) -> dict[str, Float32s]:
        return {f"grid{i}": np.zeros((cells, self.channels * cells), np.float32) for i, (_, cells) in enumerate(GRIDS)}

    def aims_m(self, observations: jax.Array) -> jax.Array:
        return (observations @ self._to_aims_m).reshape(-1, self._actions, 2)

    def bumps(self, places_m: jax.Array) -> Bumps:
        bumps = []
        for cell_m, cells in GRIDS:
            offsets = places_m.reshape(-1, 2, 1) / cell_m - np.arange(cells, dtype=np.float32)
            offsets -= cells * jnp.floor(offsets / cells + 0.5)
            heights = jax.nn.relu(1 - (offsets / BUMP_CELLS) ** 2) ** 3 / BUMP_AREA
            bumps.append((heights[:, 0], heights[:, 1]))
        return bumps

    def read(self, weights: Mapping[str, jax.Array], bumps: Bumps) -> jax.Array:
        """Places by channels."""
        layers = [
            ((x @ weights[f"grid{i}"]).reshape(len(x), self.channels, -1) * y[:, None]).sum(axis=2)
            for i, (x, y) in enumerate(bumps)
        ]
        return sum(layers[1:], layers[0])

    def onnx_aims_m(self, graph: Graph, observations: str) -> str:
        return _reshape(graph, graph.node("MatMul", observations, self._to_aims_m), -1, self._actions, 2)

    def onnx_read(self, graph: Graph, weights: Mapping[str, Float32s], places_m: str) -> str:
        """`bumps` and `read`: places by channels by 1."""
        node, places_m, layers = graph.node, _reshape(graph, places_m, -1, 2, 1), []
        for i, (cell_m, cells) in enumerate(GRIDS):
            offsets = node("Sub", node("Div", places_m, cell_m), np.arange(cells))
            offsets = node("Sub", offsets, node("Mul", node("Round", node("Div", offsets, cells)), cells))
            slopes = node("Relu", node("Sub", 1, node("Div", node("Mul", offsets, offsets), BUMP_CELLS**2)))
            heights = node("Div", node("Pow", slopes, 3), BUMP_AREA)
            x, y = (node("Gather", heights, graph.constant(axis, np.int64), axis=1) for axis in (0, 1))
            rows = _reshape(graph, node("MatMul", x, weights[f"grid{i}"]), -1, self.channels, cells)
            layers.append(node("MatMul", rows, _reshape(graph, y, -1, cells, 1)))
        return node("Sum", *layers)


class Places(Field):
    """For critics: an action is worth what the place that it aims at is worth."""

    channels = 1

    def features(self, observations: jax.Array) -> Bumps:
        return self.bumps(self.aims_m(observations))

    def apply(self, weights: Mapping[str, jax.Array], features: Bumps) -> jax.Array:
        return self.read(weights, features).reshape(-1, self._actions)

    def onnx(self, graph: Graph, weights: Mapping[str, Float32s], observations: str) -> str:
        return _reshape(graph, self.onnx_read(graph, weights, self.onnx_aims_m(graph, observations)), -1, self._actions)


class Arrows(Field):
    """For the actor: each place has an arrow, and an action is the likelier the further along it it aims."""

    channels = 2

    def features(self, observations: jax.Array) -> tuple[Bumps, jax.Array]:
        aims_m = self.aims_m(observations)
        centre_m = aims_m.mean(axis=1, keepdims=True)
        return self.bumps(centre_m), (aims_m - centre_m) * ARROW_PER_M

    def apply(self, weights: Mapping[str, jax.Array], features: tuple[Bumps, jax.Array]) -> jax.Array:
        bumps, offsets = features
        return (self.read(weights, bumps)[:, None] * offsets).sum(axis=2)

    def onnx(self, graph: Graph, weights: Mapping[str, Float32s], observations: str) -> str:
        aims_m = self.onnx_aims_m(graph, observations)
        centre_m = graph.node("ReduceMean", aims_m, axes=[1])
        offsets = graph.node("Mul", graph.node("Sub", aims_m, centre_m), ARROW_PER_M)
        logits = graph.node("MatMul", offsets, self.onnx_read(graph, weights, centre_m))
        return _reshape(graph, logits, -1, self._actions)


def _reshape(graph: Graph, value: str, *shape: int) -> str:
    return graph.node("Reshape", value, graph.constant(shape, np.int64))
