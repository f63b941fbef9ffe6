import jax
import msgspec
import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.numpy

from pi_app.errors import UserError
from trainer_host.learning.actor import NetworkActor
from trainer_host.learning.driver import Driver
from trainer_host.learning.model import Model
from trainer_host.learning.settings import NetworkSettings, preset_settings


def make_driver(settings, seed=0):
    return Driver("bdpi", settings, (2,), 3, seed)


def feed(driver, episode, numbers):
    for number in numbers:
        driver.observe(episode(np.sin(np.arange(20) + number), number, finished=True))
        driver.catch_up()
    return driver


def same(first, second):
    a, b = first.learner.save(), second.learner.save()
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


def test_row_16_actor_critics_optimiser_and_buffer_match_after_a_resume(small, episode, tmp_path):
    unbroken = feed(make_driver(small), episode, range(4))  # The buffer has wrapped.
    unbroken.save(tmp_path / "checkpoint", {"note": "kept"})
    resumed = make_driver(small, seed=9)
    assert resumed.load(tmp_path / "checkpoint") == {"note": "kept"}
    assert (resumed.steps, resumed.owed, resumed.actor().version) == (80, 0, 80)
    assert same(resumed, unbroken)
    assert same(feed(resumed, episode, [3, 4, 5]), feed(unbroken, episode, [3, 4, 5]))


def test_one_seed_gives_one_result_however_updates_are_split(small, episode):
    whole, split = feed(make_driver(small), episode, [0]), make_driver(small)
    split.observe(episode(np.sin(np.arange(20)), finished=True))
    assert [split.catch_up(limit=8) for _ in range(4)] == [8, 8, 4, 0]
    assert same(whole, split)
    assert not same(whole, feed(make_driver(small, seed=1), episode, [0]))


def test_each_step_is_owed_for_once(small, episode):
    driver = make_driver(msgspec.structs.replace(small, updates_per_step=0.5))
    for steps in 3, 7, 7:
        driver.observe(episode([0] * steps))
    assert (driver.steps, driver.owed) == (7, 3)
    driver.catch_up()
    assert driver.actor() is None  # It has not started.


def test_nothing_recompiles_as_the_buffer_grows(small, episode, caplog):
    driver = feed(make_driver(small), episode, [0])
    driver.actor().probabilities(np.zeros((1, 2), np.float32))
    with jax.log_compiles():
        feed(driver, episode, range(1, 6)).actor().probabilities(np.ones((1, 2), np.float32))
    assert not caplog.records


@pytest.mark.parametrize("weight", [np.nan, 1e6])
def test_diverged_critics_never_reach_the_actor(small, episode, caplog, weight):
    driver = feed(make_driver(small), episode, [0])
    sound, state = driver.actor(), driver.learner.save()
    state["critics.weights"][:] = weight
    driver.learner.load(state)
    after = feed(driver, episode, [1]).actor()
    assert (after.version, after.to_onnx({})) == (sound.version, sound.to_onnx({}))
    assert caplog.text.count("diverged") == 1


@pytest.mark.parametrize(
    "network",
    [
        NetworkSettings(hidden=(512,), activation="relu"),
        NetworkSettings(hidden=(16, 8), input_centre=0.65, input_scale=(4.0, 2.0, 1.0, 3.0, 5.0, 0.5)),
        NetworkSettings(hidden=()),
    ],
)
def test_row_24_trainer_and_onnxruntime_agree(network):
    rng, model = np.random.default_rng(0), Model(network, (2, 3), 4)
    actor = NetworkActor(model, 2 * model.init(rng).weights, sharpness=2.0, version=1)
    content = actor.to_onnx({"task": "kitchen"})
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content)
    observations = rng.random((200, 2, 3), np.float32)
    (exported,) = session.run(["probabilities"], {"observation": observations})
    assert np.abs(exported - actor.probabilities(observations)).max() < 1e-5
    assert exported.std(axis=0).max() > 0.01
    assert session.get_modelmeta().custom_metadata_map == {"task": "kitchen"}


def test_a_checkpoint_that_does_not_fit_is_refused(small, tmp_path):
    path = tmp_path / "checkpoint"
    with pytest.raises(UserError, match="cannot be read"):
        Driver.open(path)
    make_driver(small).save(path)
    with pytest.raises(UserError, match=r"`critics` = 3 \(now 4\)"):
        make_driver(msgspec.structs.replace(small, critics=4)).load(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UserError, match="damaged"):
        Driver.open(path)
    safetensors.numpy.save_file({}, path, {"format": "2"})
    with pytest.raises(UserError, match="format 2"):
        Driver.open(path)


def test_bad_settings_are_named(small):
    with pytest.raises(UserError, match=r"actor\.hiden.*Did you mean `hidden`"):
        preset_settings("fast", {"actor": {"hiden": [3]}})
    with pytest.raises(UserError, match="never start"):
        preset_settings("fast", {"capacity": 5})
    with pytest.raises(UserError, match="no learner `dqn`"):
        Driver("dqn", small, (2,), 3, 0)


def test_parallel_bdpi_learns_what_bdpi_does(small, episode):
    serial, parallel = (feed(Driver(name, small, (2,), 3, 0), episode, range(2)) for name in ("bdpi", "parallel-bdpi"))
    for name, expected in serial.learner.save().items():
        np.testing.assert_allclose(parallel.learner.save()[name], expected, atol=1e-6)
