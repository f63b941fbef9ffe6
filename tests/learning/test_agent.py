import json
import subprocess
import sys

import gymnasium
import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner
from gymnasium import spaces

from pi_app.errors import UserError
from trainer_host import BDPI
from trainer_host.commands.gym import command


class Lock(gymnasium.Env):
    """Pays only for four right actions in a row, which chance finds once in 81 episodes. Action 8 is forbidden."""

    CODE = (5, 7, 6, 5)

    def __init__(self, box=False):
        self.box = box
        self.observation_space = spaces.Box(10, 14, (1,)) if box else spaces.Discrete(5, start=10)
        self.action_space = spaces.Discrete(4, start=5)

    def seen(self, place):
        return np.float32([10 + place]) if self.box else 10 + place

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return self.seen(0), {"action_mask": [1, 1, 1, 0]}

    def step(self, action):
        assert action != 8
        right = action == self.CODE[self.place]
        self.place += right
        opened = self.place == 4
        return self.seen(self.place), float(opened), opened or not right, False, {"action_mask": [1, 1, 1, 0]}


@pytest.mark.parametrize("box", [False, True])
def test_it_learns_a_sparse_task_and_the_saved_and_exported_agents_know_it(box, tmp_path):
    env = Lock(box)
    agent = BDPI(env, seed=0).learn(2500)
    assert np.mean(agent.returns[:50]) < 0.2
    assert np.mean(agent.returns[-100:]) > 0.8
    agent.save(tmp_path / "agent")
    agent.export_onnx(tmp_path / "actor.onnx")
    seen = np.array([env.seen(place) for place in range(4)])
    allowed = {"deterministic": True, "action_masks": [1, 1, 1, 0]}
    assert agent.predict(seen[1], **allowed) == (7, None)
    assert tuple(BDPI.load(tmp_path / "agent").predict(seen, **allowed)[0]) == Lock.CODE
    inputs = seen if box else np.eye(5, dtype=np.float32)[:4]
    (probabilities,) = onnxruntime.InferenceSession(tmp_path / "actor.onnx").run(None, {"observation": inputs})
    assert tuple(probabilities[:, :3].argmax(axis=1) + 5) == Lock.CODE


def test_row_16_a_loaded_agent_goes_on_as_if_it_had_never_stopped(tmp_path):
    unbroken = BDPI("CartPole-v1", seed=3, advice=[1, 2])
    for finished in unbroken.episodes(1000):
        if finished.steps > 300:
            break
    unbroken.save(tmp_path / "before")
    unbroken.predict(np.zeros(4))
    BDPI.load(tmp_path / "before", "CartPole-v1").learn(200).export_onnx(tmp_path / "resumed")
    unbroken.learn(77).learn(123).export_onnx(tmp_path / "unbroken")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()
    with pytest.raises(UserError, match="other observations or actions"):
        BDPI.load(tmp_path / "before", "Acrobot-v1")


def test_advice_steers_an_agent_that_has_learned_nothing():
    agent = BDPI(Lock(), advice=lambda state: np.arange(5, 9) == Lock.CODE[min(state - 10, 3)]).learn(40)
    assert agent.returns == [1] * 10


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: BDPI("Pendulum-v1"), "Pendulum-v1 has Box actions"),
        (lambda: BDPI("Blackjack-v1"), "Blackjack-v1 has Tuple observations"),
        (lambda: BDPI("CartPool-v1"), "no task `CartPool-v1`.*CartPole"),
        (lambda: BDPI("CartPole-v1", preset="quick"), "no preset `quick`"),
        (lambda: BDPI("CartPole-v1", advice=[1, 1, 1]), "Give 2 weights"),
        (lambda: BDPI("CartPole-v1", seed=-1), "seed"),
        (lambda: BDPI("CartPole-v1").predict([0, 0]), r"shape \(4,\)"),
        (lambda: BDPI("CartPole-v1").export_onnx("never-written.onnx"), "Nothing is learned yet"),
    ],
)
def test_bad_input_is_refused_by_name(attempt, message):
    with pytest.raises(UserError, match=message):
        attempt()


def test_gym_prints_one_object_per_episode_and_repeats_itself(tmp_path):
    arguments = ["CartPole-v1", "--seed", "2", "--steps", "400", "--json", "--save", str(tmp_path / "agent")]
    first, second = (CliRunner().invoke(command, arguments, catch_exceptions=False).stdout for _ in range(2))
    episodes = [json.loads(line) for line in first.splitlines()]
    assert first == second
    assert episodes[0].keys() == {"episode", "steps", "return"}
    assert (episodes[-1]["episode"], episodes[-1]["steps"]) == (len(episodes), sum(e["return"] for e in episodes))
    assert BDPI.load(tmp_path / "agent").num_timesteps == 400


def test_a_number_of_episodes_lifts_the_default_limit_on_steps(monkeypatch):
    monkeypatch.setattr("trainer_host.commands.gym.DEFAULT_STEPS", 30)
    printed = CliRunner().invoke(command, ["CartPole-v1", "--episodes", "6"], catch_exceptions=False).stdout
    assert len(printed.splitlines()) == 6


def test_importing_the_package_does_not_load_jax():
    code = "import sys, trainer_host, trainer_host.learning.driver; sys.exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
