"""Options with Option-Observation Initiation Sets (thesis chapter 4), as a wrapper: a learner sees only masks."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal, NamedTuple, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pi_app.control.initiation import allowed_after
from pi_app.errors import UserError
from pi_app.records import START

Env = gymnasium.Env[Any, Any]
Oois = Literal["designed", "random", "none"]


class Option(NamedTuple):
    """`policy` gives an action and whether the option ends after it. Without one, both are learned."""

    name: str
    policy: Callable[[Any], tuple[int, bool]] | None = None
    after: Collection[str] | None = None  # the options that it may follow, and START; None for any
    where: Callable[[Any], bool] | None = None  # the observations in which it may begin; None for any


class WithOptions(gymnasium.Wrapper[Any, np.int64, Any, Any]):
    """The first actions begin each option. A fixed one then runs to its end, as one long step.

    If any is learned, the task's own actions follow twice: carrying the option on, and ending it. The observation then
    also tells which is running. It never tells which has just ended: only `info["action_mask"]` depends on that.
    """

    def __init__(self, env: Env, options: Sequence[Option]) -> None:
        super().__init__(env)
        seen, done = env.observation_space, env.action_space
        if not isinstance(done, spaces.Discrete) or not isinstance(seen, spaces.Discrete | spaces.Box):
            raise UserError("Options need Discrete actions, and Box or Discrete observations. Choose such a task.")
        if lone := [option for option in options if isinstance(option.after, str)]:
            raise UserError(f"The `after` of {lone[0].name!r} must be a list of names. Write [{lone[0].after!r}].")
        try:
            self._allowed = allowed_after([(option.name, option.after) for option in options])
        except ValueError as error:
            raise UserError(f"{error}.") from None
        self.options = options
        self._learned = [index for index, option in enumerate(options) if option.policy is None]
        self._actions = range(int(done.start), int(done.start + done.n))
        self.action_space = spaces.Discrete(len(options) + 2 * len(self._actions) * bool(self._learned))
        if self._learned and isinstance(seen, spaces.Discrete):
            self.observation_space = spaces.Discrete(int(seen.n) * (1 + len(self._learned)), start=int(seen.start))
        elif self._learned and isinstance(seen, spaces.Box):
            low, high = (
                np.append(bound, [flag] * len(self._learned)) for flag, bound in enumerate([seen.low, seen.high])
            )
            self.observation_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._seen, self._info = self.env.reset(seed=seed, options=options)
        self._running: int | None = None
        self._ended = START
        self._mask = self._available()
        return self._observation(), self._info | {"action_mask": self._mask}

    def step(self, action: int | np.int64) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """`info["task_steps"]` is how many of the task's own steps it took."""
        if not self._mask[action]:
            raise UserError(f"Action {action} is not allowed now. Choose one from `info['action_mask']`.")
        total, steps, terminated, truncated = 0.0, 0, False, False
        index = int(action) if self._running is None else self._running
        option, ends = self.options[index], False
        while (option.policy or (self._running is not None and not steps)) and not (ends or terminated or truncated):
            if option.policy:
                own, ends = self._checked(option, option.policy(self._seen))
            else:
                half, own = divmod(int(action) - len(self.options), len(self._actions))
                own, ends = self._actions[own], bool(half)
            self._seen, reward, terminated, truncated, self._info = self.env.step(np.int64(own))
            total, steps = total + float(reward), steps + 1
        self._running, self._ended = (None, option.name) if ends else (index, self._ended)
        self._mask = self._available()
        terminated = terminated or not (truncated or self._mask.any())  # Nothing may follow.
        info = self._info | {"action_mask": self._mask, "task_steps": steps}
        return self._observation(), total, terminated, truncated, info

    def _checked(self, option: Option, answer: Any) -> tuple[int, bool]:
        match answer:
            case (own, ends) if own in self._actions:
                return int(own), bool(ends)
        raise UserError(
            f"The policy of {option.name!r} gave {answer!r}. Give an action in {self._actions}, and whether it ends."
        )

    def _available(self) -> NDArray[np.int8]:
        mask = np.zeros(spaces.flatdim(self.action_space), np.int8)
        if self._running is None:
            here = [option.where is None or option.where(self._seen) for option in self.options]
            mask[: len(self.options)] = self._allowed[self._ended] & here
        elif self._learned:
            mask[len(self.options) :] = np.tile(self._info.get("action_mask", np.ones(len(self._actions))), 2)
        return mask

    def _observation(self) -> Any:
        if not self._learned:
            return self._seen
        running = self._learned.index(self._running) + 1 if self._running in self._learned else 0
        if isinstance(space := self.env.observation_space, spaces.Discrete):
            return self._seen + running * int(space.n)
        return np.append(self._seen, np.arange(len(self._learned)) + 1 == running).astype(np.float32)


def with_options(env: Env, count: int | None = None, oois: Oois = "designed", seed: int = 0) -> Env:
    """`env` with the options designed for it: the set of `count`, or else its first.

    Any other `count` gives that many learned options, with random initiation sets. With none, `env` is as it was.
    """
    designed: dict[int, list[Option]] = getattr(env.unwrapped, "option_sets", {})
    count = next(iter(designed), 0) if count is None else count
    if not count:
        if oois != "designed":
            raise UserError("This task has no options, so it has no initiation sets. Give it some with `--options N`.")
        return env
    options = designed.get(count) or [Option(f"option {number}") for number in range(1, count + 1)]
    if oois == "none":
        options = [option._replace(after=None) for option in options]
    elif oois == "random" or count not in designed:
        options = _with_random_sets(options, np.random.default_rng([seed, 2]))
    return WithOptions(env, options)


def _with_random_sets(options: list[Option], rng: np.random.Generator) -> list[Option]:
    """Each may come first, and may follow a random half of them (§4.5.3). None is left without a successor."""
    while True:
        follows = np.array([rng.permutation(len(options)) < len(options) / 2 for _ in options])
        if follows.any(axis=0).all():
            break
    names = np.array([option.name for option in options])
    return [option._replace(after={START, *names[row].tolist()}) for option, row in zip(options, follows, strict=True)]
