"""What the first release stored must open whole."""

import shutil
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from pi_app.config import ChairConfig, load_calibration
from pi_app.link.journal import Outbox
from pi_app.link.keeper import Keeper
from pi_app.records import Setup
from tests.control.bench import Bench
from trainer_host import BDPI
from trainer_host.presets import Request
from trainer_host.server import deployment
from trainer_host.sim.world import load_world
from trainer_host.store.folder import settle_scene
from trainer_host.store.run import RunStore
from trainer_host.store.workspace import Workspace
from trainer_host.training.trainer import RouteTrainer

REQUEST = Request(settings={"critics": 1, "start_steps": 30})
ENDS = [23, 36, 49, 64, 77]


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "stored"))


def test_the_run_keeps_its_results_its_deployment_and_its_learner(stored, caplog):
    with closing(Workspace(stored / "run", REQUEST)) as workspace:
        store, plan = workspace.routes["default"]
        assert [(result.steps, result.total) for result in store.results()] == [(end, 20) for end in ENDS]
        assert deployment.chosen_actor(store) == (stored / "run/deployed.onnx").read_bytes()
        trainer = RouteTrainer(store, plan)
        assert (trainer.steps_read, trainer.driver.updates, trainer.absorb()) == (77, 77, False)
        trainer.driver.learner.update(1)
        assert trainer.actor_model()
    assert not caplog.records


def test_the_journal_refills_an_empty_folder(stored):
    with (
        closing(Outbox(stored / "chair/journal.sqlite3")) as outbox,
        closing(Workspace(stored / "new", REQUEST)) as new,
    ):
        (boot,) = outbox.boots()
        outbox.open((stored / "run/id").read_text(), {boot: 0})
        new.take("chair", outbox.next_records(boot))
        assert [result.steps for result in new.routes["default"].store.results()] == ENDS


def test_the_deployed_route_still_drives_to_its_goal(stored):
    assert load_calibration(ChairConfig(str(stored / "chair"))).setup("default") == Setup()
    with closing(Keeper(stored / "chair", 10_000, Setup())) as keeper:
        assert (keeper.state.fault, keeper.shelf.refusal) == (None, "")
        bench = Bench(route=keeper.shelf.routes.chosen)
    bench.say("start")
    assert bench.status.kind == "deployed"
    bench.seconds_until(lambda: bench.is_at_rest)
    assert bench.status.ending == "arrived"


def test_the_agent_goes_on_learning(stored):
    assert BDPI.load(stored / "agent.safetensors", "CartPole-v1").learn(20).num_timesteps == 120


def test_a_simulated_run_resumes_in_a_world_that_has_gained_a_key(tmp_path):
    world = load_world("flat")
    with closing(RunStore.for_writing(tmp_path)) as store:
        store.set_note("scene", {"world": {k: v for k, v in msgspec.structs.asdict(world).items() if k != "in_order"}})
        settle_scene(store, {"world": world})
        with pytest.raises(ValueError, match="another `world`"):
            settle_scene(store, {"world": msgspec.structs.replace(world, in_order=True)})
