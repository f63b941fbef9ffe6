"""Learning with no operator, through the simulator and through the real link."""

import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from pi_app.control.actor import OnnxActor, digest_of
from pi_app.errors import UserError
from pi_app.records import Close, Discard, Entry, Press, Witness
from tests.facts import episode
from trainer_host.presets import Plan, Request
from trainer_host.sim.coverage import covered_m2, pace
from trainer_host.sim.lockstep import SimRun, deployed_route, run_sim
from trainer_host.sim.world import load_world
from trainer_host.store.run import RunStore
from trainer_host.store.workspace import Workspace
from trainer_host.training.trainer import RouteTrainer

SHORT = {"task": {"reward": "wander", "episode_steps": 10}, "settings": {"search": {"population": 4}}}


def replayed(folder):
    """A learner that has only the log to go on."""
    (folder / "checkpoint.safetensors").unlink()
    with closing(RunStore.for_reading(folder)) as store:
        trainer = RouteTrainer(store, store.note("plan", Plan))
        while trainer.absorb():
            pass
        return trainer.driver.learner.save(), store.results()


def test_bdpi_learns_to_wander_with_no_press_and_a_search_can_go_on_from_there(tmp_path):
    run = SimRun(sensing="geometry", steps=1200, task={"reward": "wander"})
    results = list(run_sim(run, tmp_path / "bdpi"))
    early, late = pace(results[:2]), pace(results[-10:])
    assert late.speed_m_s > max(0.45, 1.5 * early.speed_m_s)
    assert sum(result.contacts for result in results) == 0
    with closing(RunStore.for_reading(tmp_path / "bdpi")) as store:
        assert not list(store.facts(Press))
    assert deployed_route("roam", tmp_path / "bdpi").actor.card.arrival is None

    search = msgspec.structs.replace(run, steps=200, learner="cma", start_from=str(tmp_path / "bdpi/actor.onnx"))
    assert pace(list(run_sim(search))).speed_m_s > 0.4
    with pytest.raises(UserError, match=r"trained with `task\.actions`"):
        list(run_sim(msgspec.structs.replace(search, task={})))


def test_finite_differences_meet_the_same_start_within_a_generation(tmp_path):
    list(run_sim(SimRun(sensing="geometry", steps=80, learner="finite-difference", **SHORT), tmp_path))
    with closing(RunStore.for_reading(tmp_path)) as store:
        starts = [witness.path_m[0] for _, witness in store.facts(Witness)]
    assert len(set(starts[:4])) == len(set(starts[4:])) == 1 < len(set(starts))


def test_a_resumed_search_keeps_its_returns_with_or_without_its_checkpoint(tmp_path):
    for steps in 73, 160:
        list(run_sim(SimRun(sensing="geometry", steps=steps, learner="cma", **SHORT), tmp_path))
    with closing(RunStore.for_reading(tmp_path)) as store:
        kept = RouteTrainer(store, store.note("plan", Plan)).driver.learner.save()
        best, newest = (
            OnnxActor(model := p.read_bytes(), digest_of(model)) for p in (store.best_path, store.actor_path)
        )
    again, _ = replayed(tmp_path)
    assert (again["returns"] == kept["returns"]).all()
    assert kept["returns"].shape == (3, 4)
    assert (best.card.version // 10**6 % 5, newest.card.takes_over) == (
        0,
        "episode",
    )  # The fifth of each is its centre.


def test_over_the_real_link_each_return_is_credited_to_the_candidate_that_drove(tmp_path):
    (tmp_path / "short.toml").write_text("task.episode_steps = 12\nsettings.search.population = 4")
    options = f"--config {tmp_path}/short.toml --sensing geometry --steps 500 --speed 30 --port 0 --run {tmp_path}/run"
    command = [sys.executable, "-m", "trainer_host", "demo", "--reward", "discovery", "--learner", "reward-weighted"]
    demo = subprocess.run([*command, *options.split()], cwd=Path(__file__).parents[2], capture_output=True, timeout=900)
    assert (demo.returncode, b"Traceback" in demo.stderr) == (0, False), demo.stderr
    state, results = replayed(tmp_path / "run")
    for serial, credited in enumerate(state["returns"][0], 1):
        totals = [result.total for result in results if (result.actor or 0) // 10**6 == serial]
        assert any(credited == pytest.approx(sum(totals[:n]) / n, abs=0.01) for n in range(1, len(totals) + 1))
    assert (tmp_path / "run/coverage.png").exists()


def test_gym_resumes_after_a_kill(tmp_path):
    command = [sys.executable, "-m", "trainer_host", "gym", "CartPole-v1", "--learner", "cma", "--json"]
    whole = subprocess.run([*command, "--episodes", "60"], capture_output=True, check=True).stdout.splitlines()
    with subprocess.Popen([*command, "--run", tmp_path], stdout=subprocess.PIPE) as killed:
        first = [killed.stdout.readline().strip() for _ in range(3)]
        killed.kill()
    rest = subprocess.run([*command, "--episodes", "60", "--run", tmp_path], capture_output=True, check=True)
    lines = rest.stdout.splitlines()
    assert (first, lines) == (whole[:3], whole[60 - len(lines) :])
    assert not lines or json.loads(lines[0])["episode"] > 3


def test_the_config_names_more_routes_and_holds_them_to_their_request(tmp_path):
    roam = Request(learner="cma", task={"reward": "wander"})
    for request in Request(), roam, roam:
        with closing(Workspace(tmp_path, Request())) as workspace:
            workspace.settle_route("roam", request)
            assert workspace.routes["roam"].plan.request == request
    with closing(Workspace(tmp_path, Request())) as workspace:
        workspace.routes["roam"].store.append("chair", episode(route="roam"))
        workspace.settle_route("roam", roam)
        with pytest.raises(UserError, match="'roam' has been driven with other settings"):
            workspace.settle_route("roam", Request(task=roam.task))


def test_a_discard_that_came_too_late_to_count_does_not_count_in_a_replay_either(tmp_path):
    list(run_sim(SimRun(sensing="geometry", steps=130, learner="finite-difference", **SHORT), tmp_path / "run"))
    with closing(RunStore.for_reading(tmp_path / "run")) as old, closing(RunStore.for_writing(tmp_path / "new")) as new:
        facts = [(row.number, row.fact) for row in old.rows_after(0, 1000)]
        facts.insert(1 + facts.index(next(f for f in facts if f[0] == 4 and isinstance(f[1], Close))), (4, Discard(0)))
        new.append("chair", [Entry("boot", seq, "default", number, fact) for seq, (number, fact) in enumerate(facts)])
        trainer = RouteTrainer(new, old.note("plan", Plan))
        trainer.absorb()
    assert len(trainer.driver.learner.save()["returns"]) == 3


def test_coverage_is_the_area_that_the_chair_swept_once_however_often_it_passed():
    path = [(2.0, 2.0), (12.0, 2.0)]
    assert covered_m2(load_world("office-a"), [path, path[::-1], []]) == pytest.approx(6.4 + 0.32, rel=0.15)
