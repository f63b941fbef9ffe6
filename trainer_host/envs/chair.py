"""The chair's task as a Gymnasium environment, over the same loop that drives a real chair."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from pi_app.control.controller import Limits
from pi_app.control.observation import Observation, observation_size
from pi_app.control.pilot import Choice
from pi_app.control.rewards import backup_reward
from pi_app.records import PRESS_REWARD, End, Press, Setup, Step
from trainer_host.presets import Request, find_preset, make_plan
from trainer_host.sim.operator import Manner
from trainer_host.sim.rig import Rig, Sensing
from trainer_host.sim.simulation import Simulation
from trainer_host.sim.world import load_world

Features = NDArray[np.float32]
LIMIT = 100.0  # on any feature; places are in tens of metres


class ChairEnv(gymnasium.Env[Features, np.int64]):
    """`info` holds the task's `advice` and `action_mask`, and the chair's `zone` and `contacts`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 3}

    def __init__(
        self,
        world: str = "office-a",
        sensing: Sensing = "geometry",
        preset: str = "fast",
        task: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.render_mode = render_mode
        self._world, self._sensing, self._limits = load_world(world), sensing, Limits(find_preset(preset).rule)
        self._task = make_plan(Request(preset, task=dict(task or {})), "ChairEnv").task
        self.observation_space = gymnasium.spaces.Box(-LIMIT, LIMIT, (observation_size(self._task),), np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(self._task.actions))
        self._simulation: Simulation | None = None
        self._is_over = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Features, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._simulation is None or not self._is_over:
            seed = int(self.np_random.integers(1 << 31))
            rig = Rig(self._world, self._sensing, seed, Setup())
            self._simulation = Simulation(rig, self._task, self._limits, Manner(), seed)
        while not (decision := self._simulation.run()):
            pass
        self._simulation.entries.clear()
        self._is_over = False
        return self._tell(self._simulation, decision.observation)

    def step(self, action: np.int64) -> tuple[Features, float, bool, bool, dict[str, Any]]:
        simulation = self._simulation
        if simulation is None or self._is_over:
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset().")
        simulation.act(Choice(int(action)))
        decision = simulation.run()
        facts = [entry.fact for entry in simulation.entries]
        simulation.entries.clear()
        reward = sum(backup_reward(fact) for fact in facts if isinstance(fact, Step))
        reward += sum(PRESS_REWARD if fact.good else -PRESS_REWARD for fact in facts if isinstance(fact, Press))
        arrived = any(isinstance(fact, End) and fact.ending == "goal" for fact in facts)
        self._is_over = decision is None
        episode = simulation.controller.episodes.latest
        assert episode
        features, info = self._tell(simulation, decision.observation if decision else episode.last_observation())
        return features, float(reward), arrived, self._is_over and not arrived, info

    def render(self) -> Any:
        if self.render_mode and self._simulation:
            return self._simulation.rig.renderer.draw(*self._simulation.rig.view)[:, :, ::-1].copy()
        return None

    def _tell(self, simulation: Simulation, observation: Observation) -> tuple[Features, dict[str, Any]]:
        info = {"advice": observation.advice.copy(), "action_mask": observation.mask.astype(np.int8)}
        truth = {"zone": simulation.operator.zone, "contacts": simulation.rig.chair.contacts}
        return observation.features.clip(-LIMIT, LIMIT), info | truth
