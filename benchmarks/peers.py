"""Steps to learn for DQN, QR-DQN and PPO from Stable-Baselines3, on the chair's own observations and actions.

They cannot take advice, so it is added to what they observe. Random settings are tried on rooms that are not
reported, and the best of each is run on the benchmark's worlds. Finished runs are kept, so it resumes.
"""

import json
import math
import random
import statistics
import time
from pathlib import Path

import click
import gymnasium
import numpy as np
import torch
from sb3_contrib import QRDQN
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback

from pi_app.records import PRESS_REWARD
from trainer_host.envs.chair import ChairEnv
from trainer_host.sim.score import LEARNED_SHARE
from trainer_host.sim.world import BENCHMARK_WORLDS
from trainer_host.training.ranking import WINDOW

PEERS = {"DQN": DQN, "QR-DQN": QRDQN, "PPO": PPO}
TUNING_WORLDS = ("slalom-a", "horseshoe")
KEPT = Path("runs/peers.jsonl")


class WithAdvice(gymnasium.Wrapper):
    def __init__(self, env: ChairEnv) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(-100, 100, (env.observation_space.shape[0] + 4,), np.float32)
        self.episodes: list[tuple[int, float]] = []
        self._steps, self._total = 0, 0.0

    def reset(self, **options: object) -> tuple[np.ndarray, dict]:
        features, info = self.env.reset(**options)
        return np.append(features, info["advice"]).astype(np.float32), info

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        features, reward, ended, cut, info = self.env.step(action)
        self._steps, self._total = self._steps + 1, self._total + reward
        if ended or cut:
            self.episodes.append((self._steps, self._total))
            self._total = 0.0
        return np.append(features, info["advice"]).astype(np.float32), reward / PRESS_REWARD, ended, cut, info

    @property
    def mean(self) -> float:
        return (
            statistics.fmean(total for _, total in self.episodes[-WINDOW:])
            if len(self.episodes) >= WINDOW
            else -math.inf
        )


class UntilLearned(BaseCallback):
    def __init__(self, env: WithAdvice) -> None:
        super().__init__()
        self._env = env

    def _on_step(self) -> bool:
        return self._env.mean < LEARNED_SHARE * 50


def draw_settings(peer: str, number: int) -> dict:
    pick = random.Random(f"{peer} {number}").choice
    if peer == "PPO":
        settings = {"n_steps": pick([64, 128, 256]), "batch_size": 64, "n_epochs": pick([10, 20])}
        settings |= {"gae_lambda": pick([0.9, 0.95]), "clip_range": pick([0.2, 0.4]), "ent_coef": pick([0, 0.003])}
    else:
        settings = {"learning_starts": 200, "batch_size": 128, "train_freq": 2, "n_steps": pick([3, 8, 16])}
        settings |= {"target_update_interval": pick([50, 200]), "exploration_final_eps": pick([0.01, 0.05])}
        settings |= {"exploration_fraction": pick([0.05, 0.15])}
    return settings | {"learning_rate": pick([5e-4, 1e-3, 3e-3]), "gamma": pick([0.97, 0.99])}


def run(peer: str, number: int, world: str, seed: int, steps: int) -> dict:
    key = {"peer": peer, "number": number, "world": world, "seed": seed, "steps": steps}
    for kept in map(json.loads, KEPT.read_text().splitlines() if KEPT.exists() else ()):
        if key.items() <= kept.items():
            return kept
    env, began_s = WithAdvice(ChairEnv(world)), time.process_time()
    network = {"net_arch": [64, 64]} | ({"n_quantiles": 16} if peer == "QR-DQN" else {})
    PEERS[peer]("MlpPolicy", env, seed=seed, policy_kwargs=network, **draw_settings(peer, number)).learn(
        steps, UntilLearned(env)
    )
    learned_at = env.episodes[-1][0] if env.mean >= LEARNED_SHARE * 50 else None
    outcome = key | {
        "learned_at": learned_at,
        "final": round(env.mean, 1),
        "cpu_s": round(time.process_time() - began_s),
    }
    KEPT.parent.mkdir(exist_ok=True)
    with KEPT.open("a") as file:
        print(json.dumps(outcome), file=file)
    return outcome


@click.command(help=__doc__)
@click.option("--settings", default=4, help="Random settings to try for each peer.")
@click.option("--tuning-steps", default=2000)
@click.option("--seeds", default=1)
@click.option("--steps", default=4500)
def main(settings: int, tuning_steps: int, seeds: int, steps: int) -> None:
    torch.set_num_threads(1)
    for peer in PEERS:
        tried = {
            n: [run(peer, n, world, 100, tuning_steps)["final"] for world in TUNING_WORLDS] for n in range(settings)
        }
        best = max(tried, key=lambda number: sum(tried[number]))
        runs = [run(peer, best, world, seed, steps) for seed in range(21, 21 + seeds) for world in BENCHMARK_WORLDS]
        learned = sorted(outcome["learned_at"] or math.inf for outcome in runs)
        final = statistics.median(outcome["final"] for outcome in runs)
        click.echo(
            f"{peer}: median {statistics.median(learned)} of {learned}, final {final}, {draw_settings(peer, best)}"
        )


if __name__ == "__main__":
    main()
