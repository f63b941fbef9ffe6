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
MOST_LOGIT = 4.0  # enough to overrule the advice on which way to go, and not on driving at an obstacle

# The grids lie along the diagonal of one matrix, since one product costs less than three.
CELL_M, CELLS, INDEX = np.array([(cell_m, cells, i) for cell_m, cells in GRIDS for i in range(cells)], np.float32).T
SAME_GRID = np.equal.outer(CELL_M, CELL_M).astype(np.float32)

Bumps = tuple[jax.Array, jax.Array]  # the height of each column's bump, and of each row's, over each place


class Field:
    """A sum of grids of bumps, from fine to coarse. Each grid wraps around, so a floor of any size fits."""

    channels: int

    def __init__(self, settings: NetworkSettings, observation_shape: tuple[int, ...], actions: int) -> None:
        if len(observation_shape) != 1 or observation_shape[0] < 2 * actions:
            raise UserError(f"A `{settings.kind}` network needs the chair's `place` observation. Use `dense`.")
        self._actions = actions
        self._to_aims_m = np.eye(observation_shape[0], 2 * actions, dtype=np.float32) * PLACE_UNIT_M

    def init(self, rng: np.random.Generator) -> dict[str, Float32s]:
        return {"grids": np.zeros((self.channels, *SAME_GRID.shape), np.float32)}

    def aims_m(self, observations: jax.Array) -> jax.Array:
        return (observations @ self._to_aims_m).reshape(-1, self._actions, 2)

    def bumps(self, places_m: jax.Array) -> Bumps:
        def along(axis: int) -> jax.Array:
            offsets = places_m[..., axis].reshape(-1) / CELL_M[:, None] - INDEX[:, None]
            offsets -= CELLS[:, None] * jnp.floor(offsets / CELLS[:, None] + 0.5)
            return jax.nn.relu(1 - (offsets / BUMP_CELLS) ** 2) ** 3 / BUMP_AREA

        # Otherwise XLA works them out again inside each gradient step.
        bumps: Bumps = jax.lax.optimization_barrier((along(0), along(1)))  # type: ignore[no-untyped-call]
        return bumps

    def read(self, weights: Mapping[str, jax.Array], bumps: Bumps) -> jax.Array:
        """Channels by places."""
        x, y = bumps
        grids = (weights["grids"] * SAME_GRID).reshape(-1, len(INDEX))
        # The sum is a product too, which XLA runs much faster than a reduction.
        by_channel = np.repeat(np.eye(self.channels, dtype=np.float32), len(INDEX), axis=1)
        return jnp.matmul(by_channel, (grids @ x) * jnp.tile(y, (self.channels, 1)))

    def onnx_aims_m(self, graph: Graph, observations: str) -> str:
        return graph.reshape(graph.node("MatMul", observations, self._to_aims_m), -1, self._actions, 2)

    def onnx_read(self, graph: Graph, weights: Mapping[str, Float32s], places_m: str) -> str:
        """`bumps` and `read`: places by channels by 1."""
        node = graph.node
        offsets = node("Sub", node("Div", graph.reshape(places_m, -1, 2, 1), CELL_M), INDEX)
        offsets = node("Sub", offsets, node("Mul", node("Round", node("Div", offsets, CELLS)), CELLS))
        slopes = node("Relu", node("Sub", 1, node("Div", node("Mul", offsets, offsets), BUMP_CELLS**2)))
        heights = node("Div", node("Pow", slopes, 3), BUMP_AREA)
        x, y = (node("Gather", heights, graph.constant(axis, np.int64), axis=1) for axis in (0, 1))
        rows = node("MatMul", x, (weights["grids"] * SAME_GRID).reshape(-1, len(INDEX)).T)
        return node("MatMul", graph.reshape(rows, -1, self.channels, len(INDEX)), graph.reshape(y, -1, len(INDEX), 1))


class Places(Field):
    """For critics: an action is worth what the place that it aims at is worth."""

    channels = 1

    def features(self, observations: jax.Array) -> Bumps:
        return self.bumps(self.aims_m(observations))

    def apply(self, weights: Mapping[str, jax.Array], features: Bumps) -> jax.Array:
        return self.read(weights, features).reshape(-1, self._actions)

    def onnx(self, graph: Graph, weights: Mapping[str, Float32s], observations: str) -> str:
        return graph.reshape(self.onnx_read(graph, weights, self.onnx_aims_m(graph, observations)), -1, self._actions)


class Arrows(Field):
    """For the actor: each place has an arrow, and an action is the likelier the further along it it aims."""

    channels = 2

    def features(self, observations: jax.Array) -> tuple[Bumps, jax.Array]:
        aims_m = self.aims_m(observations)
        centre_m = aims_m.mean(axis=1, keepdims=True)
        return self.bumps(centre_m), (aims_m - centre_m) * ARROW_PER_M

    def apply(self, weights: Mapping[str, jax.Array], features: tuple[Bumps, jax.Array]) -> jax.Array:
        bumps, offsets = features
        return MOST_LOGIT * jnp.tanh((self.read(weights, bumps).T[:, None] * offsets).sum(axis=2) / MOST_LOGIT)

    def onnx(self, graph: Graph, weights: Mapping[str, Float32s], observations: str) -> str:
        aims_m = self.onnx_aims_m(graph, observations)
        centre_m = graph.node("ReduceMean", aims_m, axes=[1])
        offsets = graph.node("Mul", graph.node("Sub", aims_m, centre_m), ARROW_PER_M)
        logits = graph.node("MatMul", offsets, self.onnx_read(graph, weights, centre_m))
        bounded = graph.node("Mul", graph.node("Tanh", graph.node("Div", logits, MOST_LOGIT)), MOST_LOGIT)
        return graph.reshape(bounded, -1, self._actions)
