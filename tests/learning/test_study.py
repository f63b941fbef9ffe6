import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from pi_app.errors import UserError
from trainer_host.commands.study import command
from trainer_host.study.execute import Result
from trainer_host.study.plan import Outcome, Run, plan
from trainer_host.study.sampling import sensitivity
from trainer_host.study.summary import returns_by_draw, summarise

# Learning never starts, so these runs compile nothing: advice alone keeps the pole up for 10 steps or for 20.
STUDY = """
command = "gym"
stop_early = true
[base]
env = "CartPole-v1"
steps = 700
target = 14
settings.start_steps = 1000
[each]
seed = {seeds}
[variants]
even = {{}}
lopsided = {{ advice = [1, 0] }}
"""


def run_study(folder, text):
    (folder / "study.toml").write_text(text)
    arguments = [str(folder / "study.toml"), "--out", str(folder / "out"), "--workers", "1", "--json"]
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


def test_a_study_compares_its_variants_and_resumes(tmp_path):
    first = run_study(tmp_path, STUDY.format(seeds=[1, 2]))
    even, lopsided = map(json.loads, first.stdout.splitlines())
    assert (even["variant"], even["learned"], even["median_episodes"]) == ("even", 2, 20)
    assert (lopsided["runs"], lopsided["learned"], lopsided["median_steps"]) == (2, 0, None)
    assert (tmp_path / "out/curves.png").read_bytes().startswith(b"\x89PNG")

    next((tmp_path / "out/runs").glob("*.json")).write_text("{")
    assert "3 runs to do, and 3 already" in run_study(tmp_path, STUDY.format(seeds=[1, 2, 3])).stderr


def test_a_run_that_crashes_is_counted_and_fails_the_study(tmp_path):
    outcome = run_study(tmp_path, STUDY.format(seeds=[1]).replace("[1, 0]", "[1, 0, 0]"))
    assert outcome.exit_code == 1
    assert [json.loads(line)["crashed"] for line in outcome.stdout.splitlines()] == [0, 1]
    assert "Give 2 weights" in outcome.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("start_steps", "start_step", "variant `even`.*Did you mean `start_steps`"),
        ("CartPole", "Pendulum", "Box actions"),
        ("advice = [1, 0]", "seed = 3", "`seed` is in both"),
        ("seed = [1]", f"seed = {list(range(6000))}", "12,000 runs"),
    ],
    ids=["setting", "task", "clash", "size"],
)
def test_a_bad_study_is_refused_before_anything_runs(tmp_path, old, new, message):
    (tmp_path / "study.toml").write_text(STUDY.format(seeds=[1]).replace(old, new))
    with pytest.raises(UserError, match=message):
        plan(tmp_path / "study.toml")


def test_failures_count_in_the_median():
    run = Run("gym", "variant", {}, {"env": "CartPole-v1", "steps": 300}, False)
    results = [Result(1, run, Outcome([100, 200, 300], [0, 0, 0], at), 1.0) for at in (1, 2, 3, None, None)]
    summary = summarise("variant", results)
    assert (summary.learned, summary.median_steps, summary.worst_steps) == (3, 300, None)


RANDOM = """
command = "gym"
base = { env = "CartPole-v1", steps = 300, settings.start_steps = 1000 }
[random]
draws = 4
ranges.advice = [[1, 0], [1, 1]]
ranges."settings.actor.learning_rate" = { low = 1e-4, high = 1e-2, log = true }
ranges."settings.batch" = { low = 8, high = 64, whole = true }
"""


def test_random_settings_stay_in_range_and_more_draws_keep_the_earlier_ones(tmp_path):
    (path := tmp_path / "study.toml").write_text(RANDOM)
    few = plan(path)
    path.write_text(RANDOM.replace("draws = 4", "draws = 200"))
    runs = plan(path)
    assert runs[:4] == few
    rates = np.array([run.options["settings"]["actor"]["learning_rate"] for run in runs])
    assert (rates.min() >= 1e-4, rates.max() <= 1e-2, np.median(rates)) == (True, True, pytest.approx(1e-3, rel=0.5))
    assert {run.options["settings"]["batch"] for run in runs} <= set(range(8, 65))
    for old, new, message in (
        ("low = 8", "low = 80", "`low` under `high`"),
        ("settings.batch", "batch", "`batch`"),
        ("[random]", "variants.a.settings.batch = 9\n[random]", "is in `random`"),
    ):
        path.write_text(RANDOM.replace(old, new))
        with pytest.raises(UserError, match=message):
            plan(path)


def test_sensitivity_weighs_close_settings_most():
    points = np.array([[0.0, 0.0], [0.05, 0.05], [1.0, 0.0]])
    assert sensitivity(points, np.array([0.0, 1.0, 4.0])) == pytest.approx((10 * 1 + 4 + 3) / 12)
    assert sensitivity(points[:1], np.zeros(1)) is None


# Ray listens on every interface, so it gets a network of its own that has only a loopback.
ON_RAY = """
import fcntl, socket, struct, subprocess, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # Bring it up.
from ray.cluster_utils import Cluster
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
status = subprocess.run([sys.executable, "-m", "trainer_host", "study", "--ray", cluster.address, *sys.argv[1:]])
cluster.shutdown()
sys.exit(status.returncode)
"""


def test_a_real_ray_cluster_gives_what_local_processes_do(tmp_path, monkeypatch):
    alone = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*alone, "true"]).returncode:
        pytest.skip("this system has no network namespaces")
    local = json.loads(run_study(tmp_path, RANDOM).stdout)
    assert local["sensitivity"] > 0
    assert (tmp_path / "out/ranking.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    arguments = [sys.executable, "-c", ON_RAY, "study.toml", "--out", "ray", "--json"]
    done = subprocess.run([*alone, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["sensitivity"] == pytest.approx(local["sensitivity"])
    assert len(list((tmp_path / "ray/runs").iterdir())) == 4


def test_a_faulty_range_is_named(tmp_path):
    (path := tmp_path / "study.toml").write_text(
        'command = "gym"\nrandom = { draws = 2, ranges.steps = { low = 1, high = 9, logs = true } }'
    )
    with pytest.raises(UserError, match=r"range `steps`: unknown key `logs`\. Did you mean `log`"):
        plan(path)


def test_draws_are_ranked_by_their_mean_return_and_not_by_how_many_episodes_fitted():
    def result(point, returns):
        return SimpleNamespace(run=SimpleNamespace(point=point), outcome=SimpleNamespace(returns=returns), error=None)

    results = [result((0,), [10] * 10), result((1,), [50, 40]), result((2,), [])]
    assert returns_by_draw(results) == {(0,): 10, (1,): 45}
