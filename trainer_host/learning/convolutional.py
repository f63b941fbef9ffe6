"""A small convolutional network, for pictures of rows by columns by channels."""

import math
from collections.abc import Mapping

import jax
import jax.numpy as jnp
import msgspec
import numpy as np

from pi_app.errors import UserError
from trainer_host.learning.interface import Float32s
from trainer_host.learning.networks import Dense
from trainer_host.learning.onnx_graph import Graph
from trainer_host.learning.settings import SMALLEST_PICTURE_PX, NetworkSettings

LARGEST_PX = 40  # A larger picture is shrunk by a whole factor.
PATCH_PX, PATCH_CHANNELS = 4, 16  # the first layer, whose windows do not overlap
WINDOW, STRIDE, CHANNELS = 3, 2, 32  # the second


class Convolutional:
    """Two convolutions, then dense layers. Both are written as products, which XLA runs far faster on a CPU."""

    def __init__(self, settings: NetworkSettings, observation_shape: tuple[int, ...], actions: int) -> None:
        if len(observation_shape) != 3 or min(observation_shape[:2]) < SMALLEST_PICTURE_PX:
            raise UserError(
                f"A `convolutional` network needs rows by columns by channels, at least {SMALLEST_PICTURE_PX} a side,"
                f" and the observation is {observation_shape}. Use `dense`."
            )
        if np.ndim(settings.input_centre) or np.ndim(settings.input_scale):
            raise UserError("A `convolutional` network takes one `input_centre` and one `input_scale`. Give one each.")
        rows, columns, self._colours = observation_shape
        self._centre, self._scale = np.array([settings.input_centre, settings.input_scale], np.float32)
        self._shrink = min(math.ceil(max(rows, columns) / LARGEST_PX), min(rows, columns) // SMALLEST_PICTURE_PX)
        self._patches = (rows // self._shrink // PATCH_PX, columns // self._shrink // PATCH_PX)
        self._windows = [(count - WINDOW) // STRIDE + 1 for count in self._patches]
        plain = msgspec.structs.replace(settings, input_centre=0.0, input_scale=1.0)
        self._head = Dense(plain, (CHANNELS, *self._windows), actions)

    def init(self, rng: np.random.Generator) -> dict[str, Float32s]:
        weights = self._head.init(rng)
        for name, outputs, side, inputs in (
            ("patch", PATCH_CHANNELS, PATCH_PX, self._colours),
            ("window", CHANNELS, WINDOW, PATCH_CHANNELS),
        ):
            weights[name] = rng.normal(0, math.sqrt(2 / inputs) / side, (outputs, side, side, inputs)).astype("f4")
            weights[f"{name}_bias"] = np.zeros(outputs, np.float32)
        return weights

    def features(self, observations: jax.Array) -> jax.Array:
        """A patch's numbers, by rows and columns of patches, by observations."""
        (rows, columns), shrink = self._patches, self._shrink
        pictures = observations[:, : rows * PATCH_PX * shrink, : columns * PATCH_PX * shrink]
        parts = [pictures[:, y::shrink, x::shrink].astype(jnp.float32) for y in range(shrink) for x in range(shrink)]
        small = (sum(parts[1:], parts[0]) / shrink**2 - self._centre) * self._scale
        patches: jax.Array = small.reshape(-1, rows, PATCH_PX, columns, PATCH_PX, self._colours).transpose(
            2, 4, 5, 1, 3, 0
        )
        return patches.reshape(-1, rows, columns, len(observations))

    def apply(self, weights: Mapping[str, jax.Array], features: jax.Array) -> jax.Array:
        def layer(name: str, inputs: jax.Array) -> jax.Array:
            sums = weights[name].reshape(-1, len(inputs)) @ inputs.reshape(len(inputs), -1)
            return jax.nn.relu(sums + weights[f"{name}_bias"][:, None]).reshape(-1, *inputs.shape[1:])

        values, (rows, columns) = layer("patch", features), self._windows
        windows = [
            values[:, y : y + STRIDE * rows - 1 : STRIDE, x : x + STRIDE * columns - 1 : STRIDE]
            for y in range(WINDOW)
            for x in range(WINDOW)
        ]
        return self._head.apply(weights, layer("window", jnp.concatenate(windows)).reshape(-1, features.shape[-1]))

    def onnx(self, graph: Graph, weights: Mapping[str, Float32s], observations: str) -> str:
        values = graph.node("Transpose", observations, perm=[0, 3, 1, 2])
        values = graph.node("AveragePool", values, kernel_shape=[self._shrink] * 2, strides=[self._shrink] * 2)
        values = graph.node("Mul", graph.node("Sub", values, self._centre), self._scale)
        for name, stride in ("patch", PATCH_PX), ("window", STRIDE):
            kernels = weights[name].transpose(0, 3, 1, 2)
            values = graph.node("Conv", values, kernels, weights[f"{name}_bias"], strides=[stride] * 2)
            values = graph.node("Relu", values)
        return self._head.onnx(graph, weights, values)
