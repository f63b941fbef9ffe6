"""A whole compiled job against the thesis's equations, written out one experience at a time in float64."""

import numpy as np
import pytest

from trainer_host.learning.bdpi import ADVICE_EPSILON, Job
from trainer_host.learning.replay import Replay
from trainer_host.learning.settings import preset_settings

RATE, GRADIENT_STEPS = 0.01, 3


class PlainNetwork:
    def __init__(self, weights, softmax=False):
        self.w = {name: np.array(value, float) for name, value in weights.items()}
        self.softmax = softmax
        self.mean, self.variance, self.steps = dict.fromkeys(self.w, 0), dict.fromkeys(self.w, 0), 0

    def hidden(self, x):
        return np.maximum(x @ self.w["weight0"] + self.w["bias0"], 0)

    def __call__(self, x):
        y = self.hidden(x) @ self.w["weight1"] + self.w["bias1"]
        return np.exp(y) / np.exp(y).sum(-1, keepdims=True) if self.softmax else y

    def fit(self, x, targets):
        """Adam on the mean squared error."""
        for _ in range(GRADIENT_STEPS):
            hidden, y = self.hidden(x), self(x)
            dy = 2 * (y - targets) / y.size
            if self.softmax:
                dy = y * (dy - (dy * y).sum(1, keepdims=True))
            dh = dy @ self.w["weight1"].T * (hidden > 0)
            self.steps += 1
            gradients = {"weight0": x.T @ dh, "bias0": dh.sum(0), "weight1": hidden.T @ dy, "bias1": dy.sum(0)}
            for name, gradient in gradients.items():
                self.mean[name] = 0.9 * self.mean[name] + 0.1 * gradient
                self.variance[name] = 0.999 * self.variance[name] + 0.001 * gradient**2
                spread = np.sqrt(self.variance[name] / (1 - 0.999**self.steps))
                self.w[name] -= RATE * self.mean[name] / (1 - 0.9**self.steps) / (spread + 1e-8)


def best(values, mask):
    return max(np.flatnonzero(mask), key=lambda action: values[action])


def plain_job(qa, qb, actor, batch, corrected, alpha=0.1, lam=0.1):
    for _ in range(2):
        qa, qb = qb, qa
        q = qa(batch.observations)
        for t, (a, s1) in enumerate(zip(batch.actions, batch.next_observations, strict=True)):
            a1 = best(qa(s1), batch.next_masks[t])
            value = min(qa(s1)[a1], qb(s1)[a1])
            q[t, a] += alpha * (batch.rewards[t] + batch.discounts[t] * value - q[t, a])  # 3.1
        qa.fit(batch.observations, q)
    pi = actor(batch.observations)
    for t, advice in enumerate(batch.advice):
        greedy = np.eye(3)[best(q[t], batch.masks[t])]
        if corrected:
            greedy = greedy * (pi[t] @ advice) / (advice + ADVICE_EPSILON)  # 5.3
        pi[t] = (1 - lam) * pi[t] + lam * greedy  # 3.2
    actor.fit(batch.observations, pi)
    return qa, qb


@pytest.mark.parametrize(("advice", "rows"), [("acting only", 1024), ("correction", 32)])  # 1,024 rows are two tiles.
def test_jobs_match_equations_3_1_3_2_and_5_3(episode, advice, rows):
    network = {"hidden": [8], "learning_rate": RATE, "gradient_steps": GRADIENT_STEPS}
    settings = preset_settings("thesis", {"actor": network, "critic": network, "batch": rows, "advice": advice})
    rng = np.random.default_rng(0)
    replay = Replay(settings, (2,), 3)
    replay.observe(
        episode(
            rng.normal(size=40),
            observations=rng.normal(size=(41, 2)),
            advice=rng.dirichlet([3, 3, 3], 41),
            masks=rng.permuted(np.tile([True, True, False], (41, 1)), axis=1),
            discounts=rng.random(40) < 0.8,
        )
    )
    job = Job(settings, (2,), 3)
    critic, actor = (job.critic.init(rng), job.critic.init(rng)), job.actor.init(rng)
    qa, qb = (PlainNetwork(job.critic.named(fit.weights)) for fit in critic)
    plain_actor = PlainNetwork(job.actor.named(actor.weights), softmax=True)

    for _ in range(3):
        batch = replay.sample(rng)
        critic, actor, _ = job.run(critic, actor, batch)
        qa, qb = plain_job(qa, qb, plain_actor, batch, corrected=advice == "correction")

    for fit, plain in zip((*critic, actor), (qa, qb, plain_actor), strict=True):
        for name, weights in job.critic.named(fit.weights).items():
            np.testing.assert_allclose(weights, plain.w[name], atol=1e-5)


def test_the_thesis_preset_is_section_5_7_1():
    thesis = preset_settings("thesis")
    assert (thesis.critics, thesis.batch, thesis.iterations) == (16, 2048, 2)
    assert (thesis.critic_rate, thesis.actor_rate, thesis.discount) == (0.1, 0.1, 0.999)
    for net in thesis.actor, thesis.critic:
        assert (net.hidden, net.activation, net.learning_rate, net.gradient_steps) == ((512,), "relu", 1e-4, 20)
