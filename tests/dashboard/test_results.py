"""After a run: the demo's files, report, export, TensorBoard, retrain, and the standing of a route."""

import csv
import json
import re
import shutil
import struct
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner
from tensorboardX.proto.event_pb2 import Event

from pi_app.control.actor import digest_of
from pi_app.errors import UserError
from tests.dashboard.bench import Chair, running_dashboard
from tests.dashboard.clients import Network, Page
from tests.hardware.waiting import PATIENCE_S, wait_for
from trainer_host.commands import export, report, retrain
from trainer_host.figures import pooled_figure
from trainer_host.learning.driver import read_header
from trainer_host.store.run import RunStore
from trainer_host.store.story import Result
from trainer_host.tensorboard import EVENTS_FILE

SETTINGS = {"start_steps": 12}
WORLD = """
size = [12, 6]
floor = "wood"
zones = [[2.0, 0, 2.6, 6], [2.6, 0, 12, 6]]
start = { x = [1.4, 1.5], y = [2.9, 3.1], heading = [-0.05, 0.05] }
"""


def run(command, *arguments):
    return CliRunner().invoke(command.command, list(map(str, arguments)), catch_exceptions=False).stdout


def start_demo(folder, *options):
    (folder / "world.toml").write_text(WORLD)
    (folder / "trainer.toml").write_text("settings.start_steps = 12")
    options = "--world", folder / "world.toml", "--config", folder / "trainer.toml", "--run", folder / "run", *options
    return subprocess.Popen(
        [sys.executable, "-m", "trainer_host", "demo", "--port", "0", *options],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    )


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """One real demo. A viewer stops it, its operator hands it back, and it then finishes by itself."""
    folder = tmp_path_factory.mktemp("demo")
    with start_demo(folder, "--steps", "130", "--speed", "30", "--record") as process, closing(Network()) as network:
        try:
            viewer, operator = (Page(network, re.search(r"http\S+", process.stdout.readline())[0]) for _ in range(2))
            wait_for(lambda: viewer.status and viewer.status["mode"] == "auto")
            assert "simulated operator" in operator.answer_to("say", command=viewer.command("start"))
            viewer.say("stop")
            wait_for(lambda: not viewer.live["scene"]["teaching"] and viewer.status["mode"] == "idle")
            stopped_s, modes = viewer.status["stamp_s"], set()
            wait_for(lambda: modes.add(viewer.status["mode"]) or viewer.status["stamp_s"] > stopped_s + 2.6)
            operator.ask("simulate", on=True)
            assert process.wait(3 * PATIENCE_S) == 0
        finally:
            process.terminate()
    return folder / "run", modes


@pytest.fixture
def folder(demo, tmp_path):
    return shutil.copytree(demo[0], tmp_path / "run")


def results_of(folder):
    with closing(RunStore.for_reading(folder)) as store:
        return store.results()


def test_a_viewers_stop_holds_the_demo_and_it_then_finishes_with_its_files(demo):
    folder, modes_after_stop = demo
    assert modes_after_stop == {"idle"}
    assert all((folder / name).stat().st_size for name in ("actor.onnx", "curve.png", "routes.png"))
    with closing(RunStore.for_reading(folder)) as store:
        assert store.step_count() == 130


def test_recorded_frames_replay_through_chair_see(folder):
    from pi_app.commands import see

    drive = max((folder / "frames").iterdir(), key=lambda path: len(list(path.iterdir())))
    lines = run(see, drive, "--json").splitlines()
    assert len(lines) == len(list(drive.glob("*.jpg"))) > 0


def test_tensorboard_events_hold_each_return(folder):
    content, returns = (folder / EVENTS_FILE).read_bytes(), []
    while content:
        size = struct.unpack("<Q", content[:8])[0]
        event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
        returns += [(event.step, v.simple_value) for v in event.summary.value if v.tag == "training/return"]
    assert returns == [(result.steps, pytest.approx(result.total)) for result in results_of(folder)] != []


def test_the_report_is_one_page_and_names_stay_text(folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "<script>$x")
    run(report, folder, other, "--out", tmp_path / "out", "--human", 20)
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;$x" in page and "<script" not in page
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    assert (tmp_path / "out/returns.pdf").read_bytes().startswith(b"%PDF")
    assert "mean of 2 runs" in (tmp_path / "out/returns.svg").read_text()
    assert [json.loads(line) for line in run(report, folder, "--json").splitlines()] == [
        result.as_json() for result in results_of(folder)
    ]


def test_the_pooled_figure_has_the_mean_its_band_and_the_human_level():
    def episodes(value, kind="training"):
        return [Result(n, 100 * n, 100, kind, "goal", value, 0, 33.0, None) for n in (1, 2, 3)]

    axes = pooled_figure([episodes(10), episodes(30), episodes(44, "demonstration")], None).axes[0]
    levels = {line.get_label(): set(line.get_ydata()) for line in axes.lines}
    assert levels["mean of 2 runs"] == {20} and levels["human level (mean of 3)"] == {44}
    assert set(axes.collections[0].get_paths()[0].vertices[:, 1].round(6)) == {10, 30}


def test_export_adds_up_and_writes_no_formula(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    folder = folder.rename("=1+1;@é")
    run(export, folder)
    episodes, steps = (
        list(csv.DictReader((folder / name).read_text("utf-8-sig").splitlines()))
        for name in ("episodes.csv", "steps.csv")
    )
    assert {row["run"] for row in episodes + steps} == {"'=1+1;'@é"}
    assert [float(row["return"]) for row in episodes] == [result.total for result in results_of(folder)]
    for episode in episodes:
        rewards = [float(s["presses"]) + float(s["backup_cost"]) for s in steps if s["episode"] == episode["episode"]]
        assert (len(rewards), sum(rewards)) == (
            int(episode["length"]),
            pytest.approx(float(episode["return"]), abs=0.01),
        )


def test_retrain_learns_with_other_settings_and_leaves_the_run_alone(folder, tmp_path):
    before, config = (folder / "actor.onnx").read_bytes(), tmp_path / "other.toml"
    config.write_text("settings = { start_steps = 20, critics = 2, updates_per_step = 0.2 }")
    assert "Learned from 130 steps" in run(retrain, folder, tmp_path / "new", "--config", config)
    assert read_header(tmp_path / "new/checkpoint.safetensors")[0].settings.critics == 2
    assert (folder / "actor.onnx").read_bytes() == before != (tmp_path / "new/actor.onnx").read_bytes()
    with pytest.raises(UserError, match="not empty"):
        run(retrain, folder, folder)
    config.write_text('preset = "thesis"')
    with pytest.raises(UserError, match=r"task\.actions"):
        run(retrain, folder, tmp_path / "newer", "--config", config)


def test_roll_back_advice_and_deployment_outlast_restarts_of_both_ends(folder, network):
    def route(name="default"):
        return chair.service.keeper.shelf.routes.known.get(name)

    with running_dashboard(folder.parent, settings=SETTINGS) as (hub, site):  # The chair is away.
        page, earliest = Page(network, site.link("operator")), hub.routes["default"].kept[0]
        model = hub.workspace.routes["default"].store.episode_actor_path(earliest).read_bytes()
        assert model != hub.routes["default"].actor
        assert "No actor was kept" in page.answer_to("rollback", route="default", episode=999)
        assert page.answer_to("rollback", route="default", episode=earliest) is None
        assert page.answer_to("create", route=" ../the  kitchen", episode_steps=90, advised_by="default") is None
        assert "already" in page.answer_to("create", route="../the kitchen", episode_steps=90)
        assert "no actor yet" in page.answer_to("deploy", route="../the kitchen")

    with running_dashboard(folder.parent, settings=SETTINGS) as (hub, site), Chair(folder.parent).running(hub) as chair:
        kitchen = wait_for(lambda: route("../the kitchen"))
        assert (kitchen.task.episode_steps, kitchen.actor) == (90, None)
        assert route().actor.digest == kitchen.advisor.digest == digest_of(model)
        page = Page(network, site.link("operator"))
        assert page.answer_to("deploy", route="default") is None
        deployed = wait_for(lambda: route().deployed and route().actor.digest)
        assert "Withdraw it first" in page.answer_to("rollback", route="default", episode=None)

    with Chair(folder.parent).running() as chair:  # The trainer is away.
        assert chair.status.deployed and route().actor.digest == deployed
    with running_dashboard(folder.parent, settings=SETTINGS) as (hub, site):
        page = Page(network, site.link("operator"))
        assert page.answer_to("withdraw", route="default") is None
        assert page.answer_to("rollback", route="default", episode=None) is None
    with running_dashboard(folder.parent, settings=SETTINGS) as (hub, site), Chair(folder.parent).running(hub) as chair:
        wait_for(lambda: not route().deployed and route().actor.model == hub.routes["default"].actor)
