"""Model-based search: learn what a step does, pays and ends, then improve the policy by the exact gradient of its
return in that model.

A rollout is a cloud of particles. At each step every particle is spread by the model's own doubt and by the policy's
choice between actions. The random numbers are drawn beforehand, so the return is a smooth function of the weights.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from trainer_host.learning.interface import Arrays, Episode
from trainer_host.learning.settings import Settings, check_low_dimensional
from trainer_host.search import gaussian_process
from trainer_host.search.candidates import Candidate, Family, Vectors

MOST_EPISODES = 50  # the latest
PARTICLES = 24
IMPROVING_STEPS, IMPROVING_RATE = 30, 0.1
SOFTENINGS = (0.02, 0.5)
FURTHEST = 20.0  # spreads from the data's centre; a particle that has failed must still stay finite
WARINESS = 0.3  # Before any evidence, the log-odds of an ending grow by this for each squared spread from the centre.


class World(NamedTuple):
    """In states that have been centred and scaled."""

    centre: jax.Array
    spread: jax.Array
    process: gaussian_process.Process  # from a state and an action to the state's change, and the reward
    ending: jax.Array  # the weights of `_ending_terms`


class Luck(NamedTuple):
    starts: jax.Array
    of_actions: jax.Array  # steps by particles by actions
    of_model: jax.Array  # steps by particles by the state's size


class ModelBasedSearch:
    def __init__(self, settings: Settings, observation_shape: tuple[int, ...], actions: int, seed: int) -> None:
        check_low_dimensional(observation_shape, actions)
        self._settings, self._actions, self._seed = settings, actions, seed
        self._family = Family(settings, observation_shape, actions)
        self._weights = self._family.first_weights(np.random.default_rng(seed))
        self._steps: dict[int, Vectors] = {}  # by episode, a row for each: state, next state, action, reward, goes on
        self._rounds = 0
        self._is_stale = False
        self._actor: Candidate | None = None
        self._improve = jax.jit(self._improved)

    def observe(self, episode: Episode) -> None:
        if episode.finished and not episode.imagined:
            states = episode.observations.reshape(len(episode.observations), -1)
            rows = np.column_stack([states[:-1], states[1:], episode.actions, episode.rewards, episode.discounts])
            self._steps[episode.number] = rows[episode.usable & np.isfinite(rows).all(axis=1)]
            self._steps = dict(sorted(self._steps.items())[-MOST_EPISODES:])
            self._is_stale = True

    def update(self, count: int) -> None:
        """It works once for each episode, when the next actor is asked for."""

    def actor(self) -> Candidate | None:
        if self._is_stale and len(rows := np.concatenate(list(self._steps.values()))) > 1:
            self._rounds, self._is_stale = self._rounds + 1, False
            world = self._fit(rows)
            self._weights = np.asarray(self._improve(self._weights, world, self._luck(world)), float)
            self._actor = self._family.member(self._weights, self._rounds)
        return self._actor

    def save(self) -> Arrays:
        counts = np.array([self._seed, self._rounds, self._is_stale], np.uint64)
        return {"counts": counts, "weights": self._weights} | {f"steps.{n}": rows for n, rows in self._steps.items()}

    def load(self, state: dict[str, Any]) -> None:
        self._seed, self._rounds, is_stale = state["counts"].tolist()
        self._weights, self._is_stale = state["weights"], bool(is_stale)
        steps = {int(name.removeprefix("steps.")): rows for name, rows in state.items() if name.startswith("steps.")}
        self._steps = dict(sorted(steps.items()))
        self._actor = self._family.member(self._weights, self._rounds) if self._rounds else None

    def _fit(self, rows: Vectors) -> World:
        states, following = np.split(rows[:, :-3], 2, axis=1)
        actions, rewards, goes_on = rows[:, -3:].T
        centre, spread = following.mean(axis=0), following.std(axis=0) + 1e-6
        states, following = (states - centre) / spread, (following - centre) / spread
        inputs = np.column_stack([states, np.eye(self._actions)[actions.astype(int)]])
        process = gaussian_process.fit(inputs, np.column_stack([following - states, rewards]))
        ending = _fit_ending(following, goes_on == 0)
        return World(jnp.asarray(centre), jnp.asarray(spread), process, jnp.asarray(ending))

    def _luck(self, world: World) -> Luck:
        """Half of the particles begin where an episode did, and half anywhere that one has been."""
        rng, size = np.random.default_rng([self._seed, self._rounds]), len(world.centre)
        episodes = [rows[:, :size] for rows in self._steps.values() if len(rows)]
        drawn = [episodes[index] for index in rng.integers(len(episodes), size=PARTICLES)]
        starts = np.array([states[rng.integers(len(states)) * (index % 2)] for index, states in enumerate(drawn)])
        noise = (rng.standard_normal((self._settings.search.horizon, PARTICLES, n)) for n in (self._actions, size))
        return Luck((starts - world.centre) / world.spread, *map(jnp.asarray, noise))

    def expected_return(self, weights: jax.Array, world: World, luck: Luck) -> jax.Array:
        policy, actions = self._family.model, jnp.tile(jnp.eye(self._actions), (PARTICLES, 1))

        def step(cloud: tuple[jax.Array, jax.Array], noise: tuple[jax.Array, jax.Array]) -> Any:
            states, alive = cloud
            logits = policy.outputs(weights, policy.features(states * world.spread + world.centre))
            roots = jnp.exp(jax.nn.log_softmax(self._family.sharpness * logits) / 2)[..., None]  # of the probabilities
            predicted = world.process.predict(jnp.hstack([states.repeat(self._actions, axis=0), actions]))
            means, variances = (part.reshape(PARTICLES, self._actions, -1) for part in predicted)
            mean, variance = (roots**2 * means).sum(axis=1), (roots**2 * variances).sum(axis=1)
            by_choice = (roots * (means - mean[:, None]) * noise[0][..., None]).sum(axis=1)
            states += (mean + by_choice)[:, :-1] + jnp.sqrt(variance[:, :-1] + 1e-12) * noise[1]
            states = states.clip(-FURTHEST, FURTHEST)
            goes_on = self._settings.discount * jax.nn.sigmoid(-_ending_terms(states, jnp) @ world.ending)
            return (states, alive * goes_on), (alive * mean[:, -1]).mean()

        _, rewards = jax.lax.scan(step, (luck.starts, jnp.ones(PARTICLES)), (luck.of_actions, luck.of_model))
        return jnp.sum(rewards)

    def _improved(self, weights: jax.Array, world: World, luck: Luck) -> jax.Array:
        """The best of the weights that Adam passes through.

        A sharp policy makes a rollout chaotic, and its gradient useless. So Adam sets out from softer ones.
        """
        adam = optax.chain(optax.clip_by_global_norm(1e-3), optax.adam(IMPROVING_RATE, b1=0.7))

        def step(state: tuple[jax.Array, optax.OptState], _: None) -> Any:
            value, slope = jax.value_and_grad(self.expected_return)(state[0], world, luck)
            change, moments = adam.update(-jnp.nan_to_num(slope, posinf=0, neginf=0), state[1])
            return (state[0] + change, moments), (jnp.nan_to_num(value, nan=-jnp.inf), state[0])

        def climb(start: jax.Array) -> Any:
            return jax.lax.scan(step, (start, adam.init(start)), length=IMPROVING_STEPS)[1]

        values, passed = jax.lax.map(climb, jnp.outer(jnp.array(SOFTENINGS), weights))
        best = passed.reshape(-1, len(weights))[values.argmax()]
        return jnp.where(values.max() > self.expected_return(weights, world, luck), best, weights)


def _ending_terms(states: Any, arrays: Any = np) -> Any:
    return arrays.hstack([arrays.ones((len(states), 1)), states, states**2])


def _fit_ending(states: Vectors, ended: Any) -> Vectors:
    """Logistic regression, by Newton's method. An episode ends only once, so the prior does much of the work."""
    terms, size = _ending_terms(states), states.shape[1]
    prior = np.concatenate([[-8.0], np.zeros(size), np.full(size, WARINESS)])
    firmness = np.concatenate([[0.01], np.full(size, 2.0), np.full(size, 10.0)])
    weights = prior.copy()
    for _ in range(60):
        chances = (1 + np.tanh(terms @ weights / 2)) / 2
        curvature = terms.T * (chances * (1 - chances)) @ terms + np.diag(firmness)
        change = np.linalg.solve(curvature, terms.T @ (ended - chances) - firmness * (weights - prior))
        weights += change / max(1, 2 * abs(change).max())
    return weights
