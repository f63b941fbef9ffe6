"""Direct policy search: what it learns, whom it credits, and how it resumes."""

import gymnasium
import jax
import numpy as np
import onnxruntime
import pytest

from pi_app.errors import UserError
from trainer_host import BDPI
from trainer_host.learning.driver import Driver
from trainer_host.learning.interface import Episode
from trainer_host.learning.settings import SearchSettings, preset_settings
from trainer_host.search import gaussian_process
from trainer_host.search.strategies import CovarianceAdaptation, RewardWeighted

MODEL_FREE = ["cma", "reward-weighted", "finite-difference"]
SETTINGS = preset_settings("fast", {"actor": {"hidden": []}, "search": {"population": 4}})


def drove(number, version, total=0.0, finished=True, usable=True):
    states, one = np.zeros((2, 2), "f4"), np.ones(1, "f4")
    return Episode(
        number, states, states + 0.5, states == 0, 0 * one, total * one, one, one == usable, finished, version
    )


def drive(driver, numbers):
    for number in numbers:
        driver.observe(drove(number, (actor := driver.actor()).version, -np.square(actor.weights - 1).sum()))
    return driver


@pytest.mark.parametrize("learner", MODEL_FREE)
def test_each_search_balances_the_pole(learner):
    agent = BDPI("CartPole-v1", seed=1, learner=learner)
    assert any(np.mean(agent.returns[-20:]) >= 475 for _ in agent.episodes(150_000))


def test_a_return_goes_only_to_the_candidate_that_drove_all_of_a_sound_episode():
    driver = Driver("cma", SETTINGS, (2,), 2, seed=0)
    first, stranger = driver.actor().version, Driver("cma", SETTINGS, (2,), 2, seed=1).actor().version
    for number, episode in enumerate([{"version": None}, {"version": stranger}, {"version": first, "usable": False}]):
        driver.observe(drove(number, **episode))
        assert driver.actor().version == first
    driver.observe(drove(3, first, finished=False))
    second = driver.actor().version
    assert second > first  # It is on the chair before the episode ends.
    for number, total in (3, 1.0), (4, 3.0):  # The chair had not taken the second yet.
        driver.observe(drove(number, first, total))
    driver.observe(drove(5, second, 50.0))
    driver.observe(drove(5, second, 50.0, usable=False))  # Discarded.
    assert driver.actor().version == second
    for number in 6, 7, 8:
        driver.observe(drove(number, driver.actor().version, number))
    assert driver.learner.save()["returns"].tolist() == [[2, 6, 7, 8]]


@pytest.mark.parametrize("learner", MODEL_FREE)
def test_a_search_resumes_from_its_stored_returns_as_if_it_had_never_stopped(tmp_path, learner):
    whole = drive(Driver(learner, SETTINGS, (2,), 2, seed=5), range(30))
    drive(Driver(learner, SETTINGS, (2,), 2, seed=5), range(14)).save(tmp_path / "checkpoint")
    resumed = drive(Driver.open(tmp_path / "checkpoint")[0], range(14, 30))
    assert resumed.actor().version == whole.actor().version
    assert np.square(resumed.best().weights - 1).sum() < 0.7 * 6


def test_success_matching_weighs_the_best_e_to_the_ten_times_the_worst():
    strategy = RewardWeighted(np.zeros(3), SearchSettings(), np.random.default_rng(0))
    strategy.tell(np.eye(3), np.array([-4.0, 0.0, 6.0]))
    assert np.log(strategy.centre / strategy.centre[0]) == pytest.approx([0, 4, 10])


@pytest.mark.parametrize(("learner", "starts"), [("finite-difference", 2), ("cma", 16)])
def test_finite_differences_give_a_generation_the_same_luck(learner, starts):
    seeds = []

    class Watched(gymnasium.Wrapper):
        def reset(self, *, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed)

    agent = BDPI(Watched(gymnasium.make("CartPole-v1")), learner=learner, settings={"search": {"population": 8}})
    next(finished for finished in agent.episodes(10_000) if finished.episode == 16)
    assert len(set(seeds)) == starts


def test_a_search_begins_by_acting_as_a_bdpi_actor_does_and_keeps_it(tmp_path):
    small = {"start_steps": 20, "critics": 1, "actor": {"hidden": [8]}, "critic": {"hidden": [8]}}
    BDPI("CartPole-v1", settings=small).learn(200).export_onnx(tmp_path / "bdpi.onnx")
    with pytest.raises(UserError, match="not an actor for this task"):
        BDPI("Acrobot-v1", learner="cma", start_from=tmp_path / "bdpi.onnx")
    BDPI("CartPole-v1", learner="cma", start_from=tmp_path / "bdpi.onnx").save(tmp_path / "search")
    seen = {"observation": np.random.default_rng(0).normal(size=(5, 4)).astype("f4")}
    wanted = onnxruntime.InferenceSession(tmp_path / "bdpi.onnx").run(None, seen)[0]
    (tmp_path / "bdpi.onnx").unlink()
    BDPI.load(tmp_path / "search").export_onnx(tmp_path / "cma.onnx")
    assert onnxruntime.InferenceSession(tmp_path / "cma.onnx").run(None, seen)[0] == pytest.approx(wanted, abs=1e-6)
    assert wanted.std() > 0.01


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("wheelchair_rl/VirtualOffice-v0", {"learner": "gp-model"}, "VirtualOffice-v0 has 20 inputs"),
        ("Taxi-v4", {"learner": "cma"}, "3,006 weights"),
        ("CartPole-v1", {"start_from": "actor.onnx"}, "`bdpi` cannot start from"),
    ],
)
def test_what_a_learner_cannot_do_is_refused_by_name(env, options, message):
    with pytest.raises(UserError, match=message):
        BDPI(env, **options)


def test_a_gaussian_process_fits_a_curve_and_doubts_what_it_has_not_seen():
    inputs = np.linspace(-2, 2, 40)[:, None]
    means, variances = gaussian_process.fit(inputs, np.sin(2 * inputs)).predict(np.array([[0.6], [6.0]]))
    assert means[0, 0] == pytest.approx(np.sin(1.2), abs=0.05)
    assert variances[1, 0] > 20 * variances[0, 0]


def test_the_model_based_search_balances_the_pole_within_15_episodes_by_the_true_gradient(tmp_path):
    agent = BDPI("CartPole-v1", seed=0, learner="gp-model")
    assert next(finished.episode for finished in agent.episodes(8000) if finished.total_reward >= 475) <= 15
    agent.save(tmp_path / "agent")
    search = BDPI.load(tmp_path / "agent")._driver.learner
    world = search._fit(np.concatenate(list(search._steps.values())))
    luck = search._luck(world)
    luck = luck._replace(of_actions=luck.of_actions[:25], of_model=luck.of_model[:25])
    value, weights = jax.jit(lambda at: search.expected_return(at, world, luck)), np.zeros(10, "f4")
    slope = jax.jit(jax.grad(value))(weights)
    nudge = 0.003 * slope / np.linalg.norm(slope)
    assert float(value(weights + nudge) - value(weights - nudge)) == pytest.approx(float(2 * slope @ nudge), rel=0.1)


def test_cooling_narrows_a_search_on_pure_noise_and_never_freezes_it():
    def last_spread(cooling):
        rng = np.random.default_rng(0)
        search = CovarianceAdaptation(np.zeros(8), SearchSettings(cooling=cooling), rng)
        for _ in range(30):
            search.tell(search.ask(), rng.random(8))
        return search.ask().std(axis=0).mean()

    assert 0.05 < last_spread(0.8) < 0.2 < last_spread(1.0)
