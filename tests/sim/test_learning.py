"""The whole system in lock step."""

import shutil
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import trainer_host.envs  # noqa: F401
from pi_app.control.actor import OnnxActor, digest_of
from pi_app.records import Witness
from trainer_host.presets import Plan
from trainer_host.sim.baselines import drive_alone, drive_deployed
from trainer_host.sim.lockstep import SimRun, run_sim
from trainer_host.sim.score import judge
from trainer_host.store.run import RunStore
from trainer_host.training.imagination import DrivenFloor
from trainer_host.training.trainer import RouteTrainer
from trainer_host.training.transcript import Transcript

DOORS = SimRun(world="doors", sensing="geometry", steps=1200, seed=21)


def reopened(folder):
    store = RunStore.for_reading(folder)
    return RouteTrainer(store, store.note("plan", Plan))


def test_row_26_it_learns_a_door_that_the_advice_alone_misses_and_then_arrives_by_itself(tmp_path, caplog):
    """One run serves for everything that needs a taught chair."""
    results = list(run_sim(DOORS, tmp_path))
    assert judge(results).learned_at
    assert sum(result.contacts for result in results) == 0
    assert max(result.zones for result in drive_alone(DOORS, "advice", episodes=2)) < 5
    runs = drive_deployed(DOORS, tmp_path, episodes=4)
    assert sum((result.ending, result.zones, result.presses) == ("arrived", 5, 0) for result in runs) >= 3

    trainer = reopened(tmp_path)
    last = results[-1].episode
    real = Transcript(trainer.store.story(last), trainer.plan, DrivenFloor()).episodes()[0]
    model = (tmp_path / "actor.onnx").read_bytes()
    on_the_chair = [OnnxActor(model, digest_of(model)).probabilities(features) for features in real.observations[::4]]
    assert abs(on_the_chair - trainer.driver.actor().probabilities(real.observations[::4])).max() < 1e-5
    path_m = np.array(dict(trainer.store.facts(Witness))[last].path_m)
    assert np.linalg.norm(10 * real.observations[-1, 8:10] - (path_m[-1] - path_m[0])) < 2
    assert (tmp_path / "best.onnx").exists()
    trainer.store.close()

    (tmp_path / "checkpoint.safetensors").write_bytes(b"cut short")
    trainer = reopened(tmp_path)
    assert "learned again from its stored steps" in caplog.text
    while trainer.absorb():
        pass
    assert trainer.driver.steps >= DOORS.steps - 1
    trainer.store.close()


def test_one_seed_gives_one_result_through_the_camera():
    first, again, other = (
        list(
            run_sim(SimRun(world="flat", steps=60, seed=seed, task={"episode_steps": 25}, settings={"start_steps": 20}))
        )
        for seed in (3, 3, 4)
    )
    assert first == again != other
    assert first[-1].actor


def test_row_16_a_resumed_run_goes_on_from_its_checkpoint_to_the_same_total(tmp_path):
    def run(steps, folder):
        return list(
            run_sim(
                SimRun(world="flat", sensing="geometry", steps=steps, demos=1, settings={"start_steps": 50}),
                tmp_path / folder,
            )
        )

    (shown,) = run(120, "run")
    assert (shown.kind, shown.total, shown.ending) == ("demonstration", 50, "goal")
    shutil.copytree(tmp_path / "run", tmp_path / "copy")
    actor = (tmp_path / "run" / "actor.onnx").read_bytes()
    assert run(120, "run") == []
    assert (tmp_path / "run" / "actor.onnx").read_bytes() == actor
    (tmp_path / "killed").mkdir()
    shutil.copy(tmp_path / "run" / "run.sqlite3", tmp_path / "killed")  # As if before any checkpoint.
    assert [result.episode for result in run(240, "killed")] == [3]
    more = run(240, "run")
    assert more[0].kind == "training"
    assert more == run(240, "copy")
    with closing(RunStore.for_reading(tmp_path / "run")) as store:
        assert (store.step_count(), store.results()) == (240, [shown, *more])


@pytest.mark.parametrize("options", [{}, {"sensing": "camera", "preset": "thesis"}])
def test_the_chair_is_a_gymnasium_environment(options):
    check_env(gymnasium.make("wheelchair_rl/Chair-v0", **options).unwrapped)


def test_the_environment_pays_each_press_and_ends_at_the_goal():
    env = gymnasium.make("wheelchair_rl/Chair-v0", world="flat")
    _, info = env.reset(seed=0)
    rewards, terminated, truncated = [], False, False
    while not (terminated or truncated):
        _, reward, terminated, truncated, info = env.step(info["advice"].argmax())
        rewards.append(reward)
    assert (terminated, info["zone"], sum(reward > 0 for reward in rewards)) == (True, 5, 5)
