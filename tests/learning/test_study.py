import json

import pytest
from click.testing import CliRunner

from pi_app.errors import UserError
from trainer_host.commands.study import command
from trainer_host.study.execute import Result
from trainer_host.study.plan import Outcome, Run, plan
from trainer_host.study.summary import summarise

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
    run = Run("gym", "variant", {}, {}, False)
    results = [Result(1, run, Outcome([100, 200, 300], [0, 0, 0], at), 1.0) for at in (1, 2, 3, None, None)]
    summary = summarise("variant", results, 20)
    assert (summary.learned, summary.median_steps, summary.worst_steps) == (3, 300, None)
