"""Gaussian-process regression around a linear mean. The outputs share one kernel, and each has its own scale."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from trainer_host.search.candidates import Vectors

POINTS = 96  # The cost grows with their cube. Unused ones are padding, so that everything compiles once.
LINEAR = 0.1  # the kernel's weight on straight lines, which makes its doubt grow far from the data
LEAST_NOISE = 1e-2
FITTING_STEPS = 40


class Process(NamedTuple):
    slopes: jax.Array
    scales: jax.Array  # of what the slopes leave of each output
    kernel: jax.Array  # logarithms: a length for each input, then the signal's variance and the noise's
    points: jax.Array
    weights: jax.Array
    whitener: jax.Array  # the inverse of the points' Cholesky factor

    def predict(self, inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The mean and the variance of each output."""
        near = _covariance(self.kernel, inputs, self.points)
        prior = jnp.exp(self.kernel[-2]) * (1 + LINEAR * (inputs**2).sum(axis=1))
        doubt = jnp.maximum(prior - ((near @ self.whitener.T) ** 2).sum(axis=1), 0) + _noise(self.kernel)
        mean = inputs @ self.slopes[1:] + self.slopes[0] + near @ self.weights * self.scales
        return mean, doubt[:, None] * self.scales**2


def fit(inputs: Vectors, outputs: Vectors) -> Process:
    """The inputs should have a spread of about 1."""
    design = np.column_stack([np.ones(len(inputs)), inputs])
    slopes = np.linalg.solve(design.T @ design + 1e-3 * np.eye(design.shape[1]), design.T @ outputs)
    left = outputs - design @ slopes
    scales = left.std(axis=0) + 1e-3 * outputs.std(axis=0) + 1e-9
    chosen = np.resize(_spread_out(inputs), POINTS)
    is_used = np.arange(POINTS) < len(inputs)
    fitted = _fit_kernel(inputs[chosen], left[chosen] / scales * is_used[:, None], is_used)
    return Process(jnp.asarray(slopes), jnp.asarray(scales), *fitted)


def _spread_out(inputs: Vectors) -> list[int]:
    """Each is the input furthest from those before it."""
    chosen, distances = [0], np.full(len(inputs), np.inf)
    while len(chosen) < min(POINTS, len(inputs)):
        distances = np.minimum(distances, ((inputs - inputs[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(distances.argmax()))
    return chosen


def _noise(kernel: jax.Array) -> jax.Array:
    return jnp.exp(kernel[-1]) + LEAST_NOISE * jnp.exp(kernel[-2])


def _covariance(kernel: jax.Array, a: jax.Array, b: jax.Array) -> jax.Array:
    u, v = a / jnp.exp(kernel[:-2]), b / jnp.exp(kernel[:-2])
    closeness = jnp.exp(u @ v.T - (u**2).sum(axis=1)[:, None] / 2 - (v**2).sum(axis=1) / 2)
    return jnp.exp(kernel[-2]) * (closeness + LINEAR * a @ b.T)


@jax.jit
def _fit_kernel(points: jax.Array, targets: jax.Array, is_used: jax.Array) -> tuple[jax.Array, ...]:
    """By the marginal likelihood."""

    def factor(kernel: jax.Array) -> jax.Array:
        between = _covariance(kernel, points, points) * is_used * is_used[:, None]
        lower: jax.Array = jnp.linalg.cholesky(between + jnp.diag(jnp.where(is_used, _noise(kernel), 1)))
        return lower

    def surprise(kernel: jax.Array) -> jax.Array:
        lower = factor(kernel)
        misfit = (jax.scipy.linalg.solve_triangular(lower, targets, lower=True) ** 2).sum() / 2
        return misfit + targets.shape[1] * jnp.log(jnp.diag(lower)).sum()

    adam = optax.adam(0.1)

    def step(_: int, state: tuple[jax.Array, optax.OptState]) -> tuple[jax.Array, optax.OptState]:
        change, moments = adam.update(jnp.nan_to_num(jax.grad(surprise)(state[0])), state[1])
        return state[0] + change, moments

    first = jnp.ones(points.shape[1] + 2).at[-2:].set(jnp.array([0.0, -2.0]))
    kernel, _ = jax.lax.fori_loop(0, FITTING_STEPS, step, (first, adam.init(first)))
    whitener = jax.scipy.linalg.solve_triangular(factor(kernel), jnp.eye(POINTS), lower=True) * is_used
    return kernel, points, whitener.T @ (whitener @ targets), whitener
