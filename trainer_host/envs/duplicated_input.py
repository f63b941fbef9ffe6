"""DuplicatedInput (thesis §4.5.3): copy a tape, but write only one of each pair of Bs and of Ds."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from pi_app.records import START
from trainer_host.envs.options import Option

SYMBOLS = 5
DOUBLED = (1, 3)  # B and D
RIGHT_REWARD, WRONG_REWARD = 1.0, -0.5


class DuplicatedInputEnv(gymnasium.Env[np.int64, np.int64]):
    """The observation is the symbol under the head. An action is 4 × a symbol, + 2 to write it, + 1 to move right.

    The head stops at the tape's ends. `info["optimum"]` is the best return that this tape allows.
    """

    option_sets = {2: [Option("first"), Option("second", after=[START, "first"])]}

    def __init__(self) -> None:
        self.observation_space = spaces.Discrete(SYMBOLS)
        self.action_space = spaces.Discrete(4 * SYMBOLS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.int64, dict[str, Any]]:
        super().reset(seed=seed)
        length = self.np_random.integers(20, 31)
        self._tape: list[int] = []
        self._wanted: list[int] = []
        while len(self._tape) < length:
            symbol = int(self.np_random.integers(SYMBOLS))
            if len(self._tape) + (copies := 1 + (symbol in DOUBLED)) <= length:
                self._tape += [symbol] * copies
                self._wanted.append(symbol)
        self._head = 0
        return np.int64(self._tape[0]), {"optimum": RIGHT_REWARD * len(self._wanted)}

    def step(self, action: int | np.int64) -> tuple[np.int64, float, bool, bool, dict[str, Any]]:
        reward = 0.0
        if action & 2:
            reward = RIGHT_REWARD if action // 4 == self._wanted.pop(0) else WRONG_REWARD
        self._head = min(max(self._head + (1 if action & 1 else -1), 0), len(self._tape) - 1)
        return np.int64(self._tape[self._head]), reward, reward < 0 or not self._wanted, False, {}
