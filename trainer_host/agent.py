"""BDPI on a Gymnasium task, in the manner of Stable-Baselines3."""

from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import gymnasium
import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pi_app.control.mixing import choose, mix
from pi_app.errors import UserError
from pi_app.files import write_whole
from trainer_host.envs.defaults import gym_settings
from trainer_host.envs.spaces import Coding, make_env
from trainer_host.learning.driver import Driver
from trainer_host.learning.interface import Actor, Float32s, scenario_of
from trainer_host.learning.trail import Trail

EXCHANGE_STEPS = 4  # Steps reach the learner this many at a time, which costs far less than one by one.

Advice = ArrayLike | Callable[[Any], ArrayLike] | None
Env = gymnasium.Env[Any, Any]


class Finished(NamedTuple):
    episode: int  # from 1
    steps: int  # the run's total so far
    total_reward: float


class Progress(msgspec.Struct):
    """What a checkpoint needs beside the driver's own state."""

    coding: Coding
    rng: dict[str, Any]
    started: int
    returns: list[float]
    advice: list[float] | None  # None for a function, which no file can hold
    steps: int | None = None  # the task's own, where they are not the learner's


class BDPI:
    """An agent for a task with discrete actions, and Box or Discrete observations.

    `env` is an environment or its id. `advice` is one weight per action, or a function from an observation to such
    weights. `settings` changes the preset, as in `{"critics": 8}`. An `action_mask` in the task's `info` is obeyed.
    A search, such as `learner="cma"`, can begin at the ONNX actor in the file `start_from`.
    """

    def __init__(
        self,
        env: Env | str,
        seed: int = 0,
        preset: str = "fast",
        advice: Advice = None,
        *,
        settings: Mapping[str, Any] | None = None,
        learner: str = "bdpi",
        start_from: str | PathLike[str] | None = None,
    ) -> None:
        if seed < 0:
            raise UserError(f"`seed` is {seed}. Give a whole number, 0 or more.")
        env = make_env(env) if isinstance(env, str) else env
        coding = Coding.of(env)
        worked_out = gym_settings(preset, env, settings or {}, learner=learner, has_start=start_from is not None)
        driver = Driver(learner, worked_out, coding.shape, coding.actions, seed)
        if start_from is not None:
            driver.start_from(Path(start_from).read_bytes())
        self._assemble(env, coding, driver, advice, np.random.default_rng([seed, 1]))

    def _assemble(
        self, env: Env | None, coding: Coding, driver: Driver, advice: Advice, rng: np.random.Generator
    ) -> None:
        self.env = env
        self.returns: list[float] = []  # of every finished episode
        self._coding = coding
        self._driver = driver
        self._rng = rng
        self._predict_rng = rng.spawn(1)[0]  # Asking for predictions must not change what is learned.
        self._advice = (
            advice if callable(advice) else self._checked(np.ones(coding.actions) if advice is None else advice)
        )
        self._started = 0
        self._trail: Trail | None = None
        self._actor: Actor | None = None
        self._luck = rng  # what this episode's actions are drawn with
        self.num_timesteps = 0

    def learn(self, steps: int) -> Self:
        """Act and learn for `steps` more steps. An unfinished episode goes on at the next call."""
        for _ in self.episodes(steps):
            pass
        return self

    def episodes(self, steps: int) -> Iterator[Finished]:
        """`learn`, yielding each episode as it finishes."""
        if (env := self.env) is None:
            raise UserError("This agent was loaded with no task. Use `BDPI.load(path, env)` to go on learning.")
        until, noise = self.num_timesteps + steps, self._driver.recipe.settings.off_policy_noise
        while self.num_timesteps < until:
            trail = self._trail = self._trail or self._reset(env)
            *_, mask = latest = trail.latest()
            action = choose((1 - noise) * self._mixed(self._actor, *latest) + noise * mask / mask.sum(), self._luck)
            observation, reward, terminated, truncated, info = env.step(action + self._coding.first_action)
            trail.add(action, float(reward), terminated, *self._state(observation, info))
            self.num_timesteps += info.get("task_steps", 1)
            finished = bool(terminated or truncated)
            is_due = finished or trail.steps % EXCHANGE_STEPS == 0
            holds_on = self._actor.version if self._actor and self._actor.takes_over == "episode" else None
            if is_due or self.num_timesteps >= until:
                self._driver.observe(trail.episode(finished, holds_on))
            if is_due:
                self._driver.catch_up()
                if (actor := self._driver.actor()) and actor.takes_over == "step":
                    self._actor = actor
            if finished:
                self._trail = None
                self.returns.append(self._test(env) if noise else trail.total_reward)
                yield Finished(len(self.returns), self.num_timesteps, self.returns[-1])

    def predict(
        self,
        observation: Any,
        deterministic: bool = False,
        *,
        action_masks: ArrayLike | None = None,
        state: None = None,  # Stable-Baselines3's evaluate_policy passes these two.
        episode_start: Any = None,
    ) -> tuple[Any, None]:
        """The action, or an array of them for a batch, and None where a recurrent state would be."""
        batched = self._coding.is_batch(observation)
        observations = list(observation) if batched else [observation]
        masks = np.broadcast_to(
            True if action_masks is None else action_masks, (len(observations), self._coding.actions)
        )
        actor, rng = self._driver.best(), None if deterministic else self._predict_rng
        actions = [
            choose(self._mixed(actor, *self._state(one, {"action_mask": mask})), rng) + self._coding.first_action
            for one, mask in zip(observations, masks, strict=True)
        ]
        return np.array(actions) if batched else actions[0], None

    def save(self, path: str | PathLike[str]) -> None:
        """Everything needed to go on learning, as one safetensors file."""
        advice = None if callable(self._advice) else self._advice.tolist()
        rng = dict(self._rng.bit_generator.state)
        progress = Progress(self._coding, rng, self._started, self.returns, advice, self.num_timesteps)
        self._driver.save(Path(path), {"agent": msgspec.json.encode(progress).decode()})

    @classmethod
    def load(cls, path: str | PathLike[str], env: Env | str | None = None, advice: Advice = None) -> Self:
        """With `env` it can go on learning, from a new episode. Advice that was a function must be given again."""
        driver, extra = Driver.open(Path(path))
        if "agent" not in extra:
            raise UserError(f"{path} was not saved by `BDPI.save`. Resume a chair's run with `chair-trainer serve`.")
        progress = msgspec.json.decode(extra["agent"], type=Progress)
        env = make_env(env) if isinstance(env, str) else env
        if env is not None and Coding.of(env) != progress.coding:
            raise UserError(f"{path} was trained on a task with other observations or actions. Give the same task.")
        if advice is None and progress.advice is None:
            raise UserError(f"{path} was trained with a function as advice. Pass it again as `advice`.")
        agent = cls.__new__(cls)
        agent._assemble(
            env, progress.coding, driver, progress.advice if advice is None else advice, np.random.default_rng(0)
        )
        agent._rng.bit_generator.state = progress.rng
        agent._started, agent.returns = progress.started, progress.returns
        agent.num_timesteps = driver.steps if progress.steps is None else progress.steps
        return agent

    def export_onnx(self, path: str | PathLike[str]) -> None:
        """The actor, from a float32 batch `observation` (one-hot if Discrete) to `probabilities`, before advice."""
        if (actor := self._driver.best()) is None:
            recipe = self._driver.recipe
            when = "after an episode" if recipe.learner == "gp-model" else f"at step {recipe.settings.start_steps}"
            raise UserError(f"Nothing is learned yet: learning starts {when}. Call `learn` for longer.")
        write_whole(Path(path), actor.to_onnx({"format": "1"}))

    def _reset(self, env: Env) -> Trail:
        self._actor = self._driver.actor()
        scenario = scenario_of(self._actor)
        self._luck = self._rng if scenario is None else np.random.default_rng(scenario)
        # A seed for every episode lets a loaded agent meet the same ones as an agent that never stopped.
        state = self._state(*env.reset(seed=int(self._luck.integers(1 << 31))))
        self._started += 1
        return Trail(self._started - 1, *state)

    def _test(self, env: Env) -> float:
        """The return of an episode with no off-policy noise, which is not learned from (thesis §3.5.4)."""
        observation, info = env.reset(seed=int(self._rng.integers(1 << 31)))
        actor, total, is_over = self._driver.best(), 0.0, False
        while not is_over:
            action = choose(self._mixed(actor, *self._state(observation, info)), self._rng)
            observation, reward, terminated, truncated, info = env.step(action + self._coding.first_action)
            total, is_over = total + float(reward), terminated or truncated
        return total

    def _state(self, observation: Any, info: dict[str, Any]) -> tuple[Float32s, Float32s, NDArray[np.bool_]]:
        advice = self._checked(self._advice(observation)) if callable(self._advice) else self._advice
        mask = np.asarray(info.get("action_mask", np.ones(self._coding.actions)), bool)
        # A task may allow nothing once it is over.
        return self._coding.encode(observation), advice, mask if mask.any() else ~mask

    def _checked(self, advice: ArrayLike) -> Float32s:
        weights = np.asarray(advice, np.float32)
        if weights.shape != (self._coding.actions,) or weights.min() < 0 or not 0 < weights.sum() < np.inf:
            raise UserError(f"`advice` is {weights}. Give {self._coding.actions} weights, none negative and not all 0.")
        return weights if abs(weights.sum() - 1) < 1e-6 else weights / weights.sum()

    @staticmethod
    def _mixed(actor: Actor | None, observation: Float32s, advice: Float32s, mask: ArrayLike) -> NDArray[np.float64]:
        return mix(actor.probabilities(observation[None])[0] if actor else 1.0, advice, mask)
