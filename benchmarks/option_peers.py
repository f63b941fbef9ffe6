"""The thesis's other learners over options: §4.4.1's masked policy gradient, and an LSTM with no initiation sets."""

import json
import statistics

import click
import numpy as np
import torch
from torch import Tensor, nn

from trainer_host.envs.options import Env, with_options
from trainer_host.envs.spaces import make_env

EPISODES_PER_UPDATE = 10
DENSE_UNITS, LSTM_UNITS = 100, 20
RATE, DISCOUNT = 0.01, 0.9
MEAN_OF = 100
# The target, and the episodes allowed.
TASKS = {"Terminals": (9.5, 10_000), "TreeMaze": (8.0, 10_000), "DuplicatedInput": (16.2, 10_000)}


class Network(nn.Module):
    """One hidden layer, of tanh units or of LSTM cells."""

    def __init__(self, inputs: int, outputs: int, remembers: bool) -> None:
        super().__init__()
        self.hidden = nn.LSTM(inputs, LSTM_UNITS) if remembers else nn.Linear(inputs, DENSE_UNITS)
        self.head = nn.Linear(LSTM_UNITS if remembers else DENSE_UNITS, outputs)

    def forward(self, seen: Tensor, memory: object = None) -> tuple[Tensor, object]:
        """`seen` is steps by episodes by inputs."""
        hidden, memory = (
            self.hidden(seen, memory) if isinstance(self.hidden, nn.LSTM) else (self.hidden(seen).tanh(), None)
        )
        return self.head(hidden), memory


def masked(outputs: Tensor, masks: Tensor) -> Tensor:
    """The mask is part of the network, so the gradient is that of the probabilities really drawn from."""
    weights = (outputs.sigmoid() + 1e-12) * masks
    return weights / weights.sum(-1, keepdim=True)


@torch.no_grad()
def play(envs: list[Env], policy: Network, rng: np.random.Generator) -> list[Tensor]:
    """One episode in each, side by side. Gives observations, masks, actions, rewards and whether each was still on."""
    states, infos = zip(*(env.reset(seed=int(rng.integers(1 << 31))) for env in envs), strict=True)
    states, masks = np.array(states), np.array([info["action_mask"] for info in infos], np.float32)
    one_hot, is_on, memory, rows = torch.eye(envs[0].observation_space.n), np.ones(len(envs), bool), None, []
    while is_on.any():
        seen, allowed, was_on, rewards = one_hot[states], torch.tensor(masks), torch.tensor(is_on), np.zeros(len(envs))
        outputs, memory = policy(seen[None], memory)
        actions = torch.multinomial(masked(outputs[0], allowed), 1)[:, 0]
        for index, action in zip(np.flatnonzero(is_on), actions[was_on].tolist(), strict=True):
            states[index], rewards[index], terminated, truncated, info = envs[index].step(action)
            is_on[index] = not (terminated or truncated)
            masks[index] = info["action_mask"] if is_on[index] else 1
        rows.append((seen, allowed, actions, torch.tensor(rewards, dtype=torch.float32), was_on))
    return [torch.stack(column) for column in zip(*rows, strict=True)]


def learn(task: str, remembers: bool, seed: int, target: float, episodes: int) -> list[float]:
    torch.manual_seed(seed)
    rng, oois = np.random.default_rng(seed), "none" if remembers else "designed"
    envs = [with_options(make_env(f"wheelchair_rl/{task}-v0"), None, oois) for _ in range(EPISODES_PER_UPDATE)]
    inputs = int(envs[0].observation_space.n)
    policy, baseline = Network(inputs, int(envs[0].action_space.n), remembers), Network(inputs, 1, remembers)
    adam = torch.optim.Adam([*policy.parameters(), *baseline.parameters()], RATE)
    totals: list[float] = []
    while len(totals) < episodes and (len(totals) < MEAN_OF or statistics.fmean(totals[-MEAN_OF:]) < target):
        seen, masks, actions, rewards, was_on = play(envs, policy, rng)
        later = torch.arange(len(rewards)) - torch.arange(len(rewards))[:, None]
        surprises = (DISCOUNT ** later.clamp(min=0) * (later >= 0)) @ rewards - baseline(seen)[0][..., 0]
        chosen = masked(policy(seen)[0], masks).gather(2, actions[..., None])[..., 0]
        adam.zero_grad()
        (surprises**2 - surprises.detach() * chosen.log())[was_on].mean().backward()
        adam.step()
        totals += rewards.sum(0).tolist()
    return totals


@click.command(help=__doc__)
@click.option("--task", "tasks", type=click.Choice(list(TASKS)), multiple=True, default=list(TASKS))
@click.option("--seeds", default=3)
def main(tasks: tuple[str, ...], seeds: int) -> None:
    torch.set_num_threads(1)
    for task in tasks:
        target, episodes = TASKS[task]
        for name, remembers in ("masked policy gradient", False), ("LSTM over options", True):
            runs = [learn(task, remembers, seed, target, episodes) for seed in range(1, seeds + 1)]
            finals = [round(statistics.fmean(totals[-MEAN_OF:]), 2) for totals in runs]
            learned_at = [len(totals) if len(totals) < episodes else None for totals in runs]
            click.echo(json.dumps({"task": task, "learner": name, "learned_at": learned_at, "final_returns": finals}))


if __name__ == "__main__":
    main()
