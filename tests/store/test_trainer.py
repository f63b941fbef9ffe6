from contextlib import closing

from tests.actors import model_of
from tests.facts import episode
from trainer_host.presets import Request, make_plan
from trainer_host.store.run import RunStore
from trainer_host.training.trainer import RouteTrainer


def test_a_learner_that_diverges_never_ships_its_weights(tmp_path, caplog):
    network = {"kind": "dense", "hidden": [2]}
    settings = {"critics": 1, "batch": 2, "start_steps": 2, "capacity": 50, "critic": network, "actor": network}
    with closing(RunStore.for_writing(tmp_path)) as store:
        trainer = RouteTrainer(store, make_plan(Request(settings=settings), "the test"))
        trainer.keep_actors(good := model_of())
        state = trainer.driver.learner.save()
        state["actor.weights"][:], state["counts"][0] = float("nan"), 1
        trainer.driver.learner.load(state)
        store.append("chair", episode())
        trainer.absorb()
        for _ in range(2):
            trainer.keep_actors(trainer.actor_model())
    assert [path.read_bytes() for path in tmp_path.rglob("*.onnx")] == [good]
    assert caplog.text.count("held back") == 1
