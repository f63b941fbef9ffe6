"""Bootstrapped Dual Policy Iteration (Steckelmacher, 2020, chapter 3), with advice (§5.5) and masks (§4.4.2).

Several critics, each a pair of Q-functions, learn off-policy from one buffer. One job draws a critic and a batch,
trains the critic for a few iterations, and then moves the actor a little towards that critic's greedy policy.
"""

import functools
import json
import logging
from collections.abc import Iterator
from typing import Any, Literal

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
import optax

from trainer_host.learning.actor import NetworkActor
from trainer_host.learning.interface import Arrays, Episode
from trainer_host.learning.model import Fit, Model
from trainer_host.learning.replay import Batch, Replay
from trainer_host.learning.settings import Settings

ADVICE_EPSILON = 1e-6
LEAST_TABLE_LOGIT = -25.0  # Any lower, and the actions that a mask leaves could all round to nothing.
DIVERGED_RATIO = 100  # times the largest value that the rewards seen could add up to

Critic = tuple[Fit, Fit]  # Qᴬ and Qᴮ

# Handing a small job to a thread costs more than the job.
jax.config.update("jax_cpu_enable_async_dispatch", False)  # type: ignore[no-untyped-call]
log = logging.getLogger(__name__)


def greedy(values: jax.Array, masks: jax.Array) -> jax.Array:
    """Γ: all the probability on the best allowed action."""
    return jax.nn.one_hot(jnp.where(masks, values, -jnp.inf).argmax(axis=1), values.shape[1])


def critic_targets(q: jax.Array, next_a: jax.Array, next_b: jax.Array, batch: Batch, settings: Settings) -> jax.Array:
    """Equation 3.1: Qᴬ(s, a) + α (r + γ V(s') - Qᴬ(s, a)), with V(s') = min over A and B of Q(s', argmax Qᴬ(s'))."""
    next_a, next_b = next_a + batch.bonuses[:, 1], next_b + batch.bonuses[:, 1]
    clipped = settings.pessimism * jnp.minimum(next_a, next_b) + (1 - settings.pessimism) * next_b
    value = (clipped * greedy(next_a, batch.next_masks)).sum(axis=1)
    taken = jax.nn.one_hot(batch.actions, q.shape[1])
    errors = taken * ((batch.rewards + batch.discounts * value)[:, None] - q)
    targets: jax.Array = q + settings.critic_rate * jnp.where(batch.imagined[:, None], errors.clip(min=0), errors)
    return targets


def actor_targets(policy: jax.Array, q: jax.Array, batch: Batch, settings: Settings) -> jax.Array:
    """Equation 3.2: (1 - λ) π(s) + λ Γ(Q(s))."""
    q = q + batch.bonuses[:, 0]
    goal = greedy(q, batch.masks)
    if settings.temperature:  # Equation 3.5: the Actor-Mimic's softmax in place of Γ.
        goal = jax.nn.softmax(q / settings.temperature, where=batch.masks)
    if settings.advice == "correction":  # Equation 5.3: Γ(Q(s)) (π(s) · advice) / (advice + ε).
        goal *= (policy * batch.advice).sum(axis=1, keepdims=True) / (batch.advice + ADVICE_EPSILON)
    return (1 - settings.actor_rate) * policy + settings.actor_rate * goal


class Job:
    """Algorithm 1 for one critic, compiled whole."""

    def __init__(self, settings: Settings, observation_shape: tuple[int, ...], actions: int) -> None:
        self.settings = settings
        self.critic = Model(settings.critic, observation_shape, actions)
        self.actor = Model(settings.actor, observation_shape, actions)
        self.run = jax.jit(self._run)
        self.begin, self.finish = jax.jit(self._train_critic), jax.jit(self._finish)  # its halves, for parallel.py

    def _run(self, critic: Critic, actor: Fit, batch: Batch) -> tuple[Critic, Fit, jax.Array]:
        return self._finish(*self._train_critic(critic, batch), actor, batch)

    def _finish(self, critic: Critic, q: jax.Array, actor: Fit, batch: Batch) -> tuple[Critic, Fit, jax.Array]:
        """Also gives the largest Q-value met, which is not finite if any weight is not."""
        if self.settings.acting == "actor":
            actor = self._train_actor(actor, q, batch)
        return critic, actor, jnp.abs(q).max() + 0 * sum(fit.weights.sum() for fit in (*critic, actor))

    def _train_critic(self, critic: Critic, batch: Batch) -> tuple[Critic, jax.Array]:
        model, settings = self.critic, self.settings
        here, there = model.features(batch.observations), model.features(batch.next_observations)

        def iterate(_: int, state: tuple[Critic, jax.Array]) -> tuple[Critic, jax.Array]:
            (b, a), _q = state  # The swap.
            if settings.target_steps:  # No swap, as in DQN: Qᴮ only follows.
                a, b = b, a
                is_due = a.steps % settings.target_steps < settings.critic.gradient_steps
                b = b._replace(weights=jnp.where(is_due, a.weights, b.weights))
            q, next_a, next_b = (model.outputs(fit.weights, at) for fit, at in ((a, here), (a, there), (b, there)))
            targets = critic_targets(q, next_a, next_b, batch, settings)
            if settings.critic.kind == "table":
                return (model.move(a, here, targets - q), b), targets
            return (model.fit(a, here, optax.squared_error, targets), b), targets

        critic, q = jax.lax.fori_loop(0, settings.iterations, iterate, (critic, jnp.zeros_like(batch.advice)))
        return critic, q if settings.pursue == "targets" else model.outputs(critic[0].weights, here)

    def _train_actor(self, actor: Fit, q: jax.Array, batch: Batch) -> Fit:
        model, settings = self.actor, self.settings
        here = model.features(batch.observations)
        offsets = jnp.zeros_like(q)
        if settings.advice == "mixture":  # Equation 5.2: what pursues is the mixture that acts, before it is sharpened.
            offsets = jnp.where(batch.masks, jnp.log(batch.advice + ADVICE_EPSILON) / settings.sharpness, -1e9)

        def losses(logits: jax.Array, offsets: jax.Array, targets: jax.Array) -> jax.Array:
            if settings.actor_loss == "squared":
                return (jax.nn.softmax(logits + offsets) - targets) ** 2
            return -targets * jax.nn.log_softmax(logits + offsets)

        logits = model.outputs(actor.weights, here) + offsets
        targets = actor_targets(jax.nn.softmax(logits), q, batch, settings)
        if settings.actor.kind != "table":
            return model.fit(actor, here, losses, offsets, targets)
        changes = jnp.log(targets / targets.sum(axis=1, keepdims=True) + 1e-30) - jax.nn.log_softmax(logits)
        actor = model.move(actor, here, jnp.where(batch.masks, changes, 0))
        return actor._replace(
            weights=jax.nn.log_softmax(actor.weights.reshape(-1, model.actions)).clip(LEAST_TABLE_LOGIT).ravel()
        )


@functools.lru_cache(maxsize=8)
def _shared_job(settings: bytes, observation_shape: tuple[int, ...], actions: int) -> Job:
    """Learners that differ only in their seed compile once."""
    return Job(msgspec.json.decode(settings, type=Settings), observation_shape, actions)


class BDPILearner:
    def __init__(self, settings: Settings, observation_shape: tuple[int, ...], actions: int, seed: int) -> None:
        self._settings = settings
        self._job = job = _shared_job(msgspec.json.encode(settings), observation_shape, actions)
        self._rng = rng = np.random.default_rng(seed)
        self._replay = Replay(settings, observation_shape, actions)
        self._critics = [(job.critic.init(rng), job.critic.init(rng)) for _ in range(settings.critics)]
        self._actor = job.actor.init(rng)
        self._version = 0
        self.diverged_jobs = 0

    def observe(self, episode: Episode) -> None:
        self._replay.observe(episode)

    def update(self, count: int) -> None:
        for index, batch in self._draws(count):
            self._keep(index, *self._job.run(self._critics[index], self._actor, batch))

    def _draws(self, count: int) -> Iterator[tuple[int, Batch]]:
        """A critic and a batch for each job, once there is enough to learn from."""
        for _ in range(count if self._replay.usable_real >= self._settings.start_steps else 0):
            yield int(self._rng.integers(len(self._critics))), self._replay.sample(self._rng)

    def _keep(self, index: int, critic: Critic, actor: Fit, largest: jax.Array) -> None:
        if np.asarray(largest) < DIVERGED_RATIO * (1 + self._replay.largest_value):
            self._critics[index], self._actor = critic, actor
            self._version += 1
            return
        if not self.diverged_jobs:
            log.warning("A critic diverged, so its work is being dropped. Lower `critic.learning_rate`.")
        self.diverged_jobs += 1

    def actor(self) -> NetworkActor | None:
        if not self._version:
            return None
        if self._settings.acting == "actor":
            return NetworkActor(self._job.actor, self._actor.weights, self._settings.sharpness, self._version)
        critic, _ = self._critics[np.random.default_rng(self._version).integers(len(self._critics))]
        takes_over: Literal["step", "episode"] = "step" if self._settings.acting == "critic" else "episode"
        return NetworkActor(self._job.critic, critic.weights, None, self._version, takes_over)

    def save(self) -> Arrays:
        fits = [fit for critic in self._critics for fit in critic]
        return {
            **{f"critics.{name}": np.stack([getattr(fit, name) for fit in fits]) for name in Fit._fields},
            **{f"actor.{name}": np.stack([value]) for name, value in self._actor._asdict().items()},
            **{f"replay.{name}": value for name, value in self._replay.save().items()},
            "counts": np.array([self._version, self.diverged_jobs]),
            "rng": np.frombuffer(json.dumps(self._rng.bit_generator.state).encode(), np.uint8),
        }

    def load(self, state: dict[str, Any]) -> None:
        def fits(group: str) -> list[Fit]:
            columns = (state[f"{group}.{name}"] for name in Fit._fields)
            return [jax.device_put(Fit(*row)) for row in zip(*columns, strict=True)]

        critics = fits("critics")
        self._critics = list(zip(critics[::2], critics[1::2], strict=True))
        (self._actor,) = fits("actor")
        self._replay.load({name.removeprefix("replay."): value for name, value in state.items()})
        self._version, self.diverged_jobs = state["counts"].tolist()
        self._rng.bit_generator.state = json.loads(state["rng"].tobytes())
