"""The thesis's other learners, as settings of BDPI; tables; and pictures."""

import gymnasium
import numpy as np
import onnxruntime
import pytest

from pi_app.errors import UserError
from trainer_host import BDPI
from trainer_host.envs.spaces import make_env
from trainer_host.learning.bdpi import BDPILearner, actor_targets
from trainer_host.learning.replay import Batch, Replay
from trainer_host.learning.settings import preset_settings


def exported(actor, observations):
    return onnxruntime.InferenceSession(actor.to_onnx({})).run(None, {"observation": observations})[0]


def test_a_table_follows_equations_3_1_and_3_2_exactly(episode):
    learner = BDPILearner(preset_settings("tabular", {"critics": 1}), (2,), 3, seed=0)
    (q, _), actor = learner._critics[0], learner._actor
    q, policy = np.array(q.weights).reshape(2, 3), np.exp(actor.weights[:3]) / np.exp(actor.weights[:3]).sum()
    learner.observe(episode([1.0], observations=np.eye(2), actions=[2], masks=[[1, 1, 1], [1, 0, 0]]))
    learner.update(1)
    for _ in range(4):
        q[0, 2] += 0.1 * (1 + 0.99 * q[1, 0] - q[0, 2])  # Only action 0 is allowed next.
    assert learner._critics[0][0].weights == pytest.approx(q.ravel(), abs=1e-6)
    for answer in (
        learner.actor().probabilities(np.eye(2, dtype="f4")),
        exported(learner.actor(), np.eye(2, dtype="f4")),
    ):
        assert answer[0] == pytest.approx(0.99 * policy + [0, 0, 0.01], abs=1e-6)


def test_the_tabular_preset_learns_a_small_lake_and_refuses_a_box():
    agent = BDPI(gymnasium.make("FrozenLake-v1", desc=["SFF", "FHF", "FFG"], is_slippery=False), preset="tabular")
    assert np.mean(agent.learn(500).returns[-20:]) > 0.9
    with pytest.raises(UserError, match="a table needs Discrete"):
        BDPI("CartPole-v1", preset="tabular")


@pytest.mark.parametrize(("acting", "takes_over"), [("critic", "step"), ("critic for an episode", "episode")])
def test_with_no_actor_a_critic_acts_greedily_among_the_allowed(episode, acting, takes_over):
    learner = BDPILearner(preset_settings("tabular", {"critics": 2, "acting": acting}), (2,), 3, seed=0)
    untrained = learner._actor.weights
    learner.observe(episode([1.0, 3.0, 2.0], observations=[[1, 0]] * 4, discounts=[0, 0, 0]))
    learner.update(40)
    actor, seen = learner.actor(), np.eye(2, dtype="f4")[:1]
    ((worst, best, second),) = actor.probabilities(seen)
    assert (best > 0.999, second / worst > 1000, actor.takes_over) == (True, True, takes_over)
    assert exported(actor, seen) == pytest.approx(actor.probabilities(seen), rel=1e-3)
    assert np.array_equal(learner._actor.weights, untrained)


def test_a_target_network_is_renewed_only_when_it_is_due(episode):
    learner = BDPILearner(preset_settings("tabular", {"critics": 1, "iterations": 1, "target_steps": 3}), (2,), 3, 0)
    learner.observe(episode([1.0], observations=np.eye(2)))
    history = []
    for _ in range(4):
        learner.update(1)
        history.append([float(fit.weights[0]) for fit in learner._critics[0]])
    assert history[0][1] == history[2][1] != history[3][1] == history[2][0]


def test_the_actor_mimic_pursues_a_softmax_of_the_allowed_values():
    batch = Batch(*[None] * 10)._replace(masks=np.array([[True, True, False]]), bonuses=np.zeros((1, 2, 3)))
    settings = preset_settings("fast", {"temperature": 2, "actor_rate": 1})
    targets = actor_targets(np.full((1, 3), 1 / 3), np.array([[2 * np.log(3), 0, 9]]), batch, settings)
    assert targets[0] == pytest.approx([0.75, 0.25, 0])


def test_only_the_latest_episodes_are_replayed(episode):
    replay = Replay(preset_settings("fast", {"recent_episodes": 2, "start_steps": 1}), (2,), 3)
    for number in range(4):
        replay.observe(episode([0.0] * 5, number))
    drawn = set(map(tuple, replay.sample(np.random.default_rng(0)).observations.tolist()))
    assert drawn == {(number, step) for number in (2, 3) for step in range(5)}


def test_off_policy_noise_is_learned_from_and_the_returns_are_of_episodes_without_it():
    agent = BDPI("CartPole-v1", advice=[1, 0], settings={"off_policy_noise": 1.0, "start_steps": 10_000}).learn(1000)
    assert max(agent.returns) <= 11
    assert agent.num_timesteps / len(agent.returns) > 17


def test_every_kind_of_office_reward_pays_for_the_same_progress():
    def drive(reward, seed):
        env = make_env("wheelchair_rl/VirtualOffice-v0", reward=reward)
        env.reset(seed=seed)
        env.unwrapped._pose = env.unwrapped._pose._replace(heading=0.0)
        return np.array([env.step(2)[1] for _ in range(8)])

    dense = drive("dense", 0)
    assert sorted(drive("sparse", 0)) == [0] * 7 + [10]
    for reward, error in ("noisy", 0.5), ("beacon", 4):
        runs = np.array([drive(reward, seed) for seed in range(100)])
        assert runs.sum(axis=1).mean() == pytest.approx(dense.sum(), abs=error)
        assert runs.std(axis=0).min() > 0.4


def test_in_the_backup_room_a_manoeuvre_is_one_step_that_costs_two_and_ends_clear():
    env, rewards = make_env("wheelchair_rl/BackupRoom-v0"), set()
    for seed in range(12):
        env.reset(seed=seed)
        for _ in range(80):
            seen, reward, arrived, *_ = env.step(2)
            rewards.add(reward)
            assert seen.min() >= 0.05
            if arrived:
                break
    assert rewards >= {0, -2, 50}


class Spot(gymnasium.Env):
    """Say on which side of a noisy picture a red spot is."""

    observation_space = gymnasium.spaces.Box(0, 255, (49, 66, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        picture = self.np_random.integers(60, 160, self.observation_space.shape, np.uint8)
        self.side, row, column = self.np_random.integers([2, 25, 15])
        picture[row : row + 10, 30 * self.side + column :][:, :10] = (255, 0, 0)
        return picture, {}

    def step(self, action):
        return np.zeros(self.observation_space.shape, np.uint8), float(action == self.side), True, False, {}


def test_pictures_are_learned_through_a_convolutional_network_that_exports(tmp_path):
    agent = BDPI(Spot(), settings={"start_steps": 50, "critics": 1}).learn(900)
    assert np.mean(agent.returns[-100:]) > 0.9
    pictures = np.array([Spot().reset(seed=seed)[0] for seed in range(5)], np.float32)
    actor = agent._driver.actor()
    assert exported(actor, pictures) == pytest.approx(actor.probabilities(pictures), abs=1e-4)
    agent.save(tmp_path / "agent")
    assert np.array_equal(BDPI.load(tmp_path / "agent").predict(pictures, True)[0], agent.predict(pictures, True)[0])
