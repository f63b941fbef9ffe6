"""One BDPI job in plain eager PyTorch: the peer that compute.py measures against."""

import torch
from torch import nn

from trainer_host.learning.bdpi import ADVICE_EPSILON
from trainer_host.learning.interface import Float32s
from trainer_host.learning.replay import Batch
from trainer_host.learning.settings import Settings


class Net:
    """One hidden layer of ReLU units, starting from the given weights."""

    def __init__(self, weights: dict[str, Float32s], learning_rate: float, gradient_steps: int) -> None:
        first, second = nn.Linear(*weights["weight0"].shape), nn.Linear(*weights["weight1"].shape)
        for index, layer in enumerate((first, second)):
            layer.weight.data = torch.tensor(weights[f"weight{index}"].T).contiguous()
            layer.bias.data = torch.tensor(weights[f"bias{index}"])
        self.model = nn.Sequential(first, nn.ReLU(), second)
        self.optimiser = torch.optim.Adam(self.model.parameters(), learning_rate)
        self.gradient_steps = gradient_steps

    def fit(self, states: torch.Tensor, targets: torch.Tensor) -> None:
        for _ in range(self.gradient_steps):
            self.optimiser.zero_grad()
            nn.functional.mse_loss(self.model(states), targets).backward()
            self.optimiser.step()


class TorchJob:
    """The `thesis` preset's mathematics."""

    def __init__(self, settings: Settings, *weights: dict[str, Float32s]) -> None:
        self.settings = settings
        fitting = settings.critic.learning_rate, settings.critic.gradient_steps
        self.a, self.b, self.actor = (Net(start, *fitting) for start in weights)
        self.actor.model.append(nn.Softmax(dim=1))

    def run(self, arrays: Batch) -> None:
        batch, settings = Batch(*map(torch.from_numpy, arrays)), self.settings
        rows, actions = torch.arange(len(batch.actions)), batch.actions.long()
        for _ in range(settings.iterations):
            self.a, self.b = self.b, self.a
            with torch.no_grad():
                next_a, next_b = self.a.model(batch.next_observations), self.b.model(batch.next_observations)
                value = torch.minimum(next_a, next_b)[rows, next_a.argmax(dim=1)]
                q = self.a.model(batch.observations)
                q[rows, actions] += settings.critic_rate * (batch.rewards + batch.discounts * value - q[rows, actions])
            self.a.fit(batch.observations, q)
        with torch.no_grad():
            policy = self.actor.model(batch.observations)
            pull = (policy * batch.advice).sum(dim=1, keepdim=True) / (batch.advice + ADVICE_EPSILON)
            goal = nn.functional.one_hot(q.argmax(dim=1), q.shape[1]) * pull
        self.actor.fit(batch.observations, (1 - settings.actor_rate) * policy + settings.actor_rate * goal)
