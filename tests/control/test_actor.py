"""Safety rule 7."""

import math

import msgspec
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper, numpy_helper

from pi_app.control.actor import ActorRefused, OnnxActor, digest_of
from pi_app.control.mixing import choose, mix
from pi_app.link.messages import Offer
from pi_app.link.shelf import Shelf, blob_of
from pi_app.records import Arrival, CameraCalibration, Setup
from tests.actors import PLAIN_TASK, model_of

GOOD = model_of()
ARRIVAL = Arrival((3, 0), 0, 2, 0, 20)


def offer(shelf, model, purpose="train", task=PLAIN_TASK):
    shelf.take(Offer(purpose, task, blob_of(model)), {digest_of(model): model})


def costly(side, repeats=1):
    """It builds a square matrix from two small vectors, and multiplies it by itself."""
    weights = [
        numpy_helper.from_array(np.zeros(shape, np.float32), name)
        for name, shape in [("a", (side, 1)), ("b", (1, side))]
    ]
    nodes = [helper.make_node("MatMul", [f"m{i}", "m0"], [f"m{i + 1}"]) for i in range(repeats)]
    return model_of(nodes=[helper.make_node("MatMul", ["a", "b"], ["m0"]), *nodes], weights=weights)


def external():
    tensor = onnx.TensorProto(name="w", dims=[1], data_type=1, data_location=1)
    tensor.external_data.add(key="location", value="pairing.toml")
    return model_of(weights=[tensor])


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (lambda: b"not a model", "not an actor"),
        (lambda: bytes(5 << 20), "the limit is"),
        (lambda: model_of(probe=(0, 0, 0, 1)), "probe"),
        (lambda: model_of((math.nan, 0, 1, 0), probe=(0, 0, 1, 0)), "probe"),
        (lambda: model_of((0.5, 0.5, 0.5, 0.5)), "probe"),
        (lambda: model_of((0, 0, 1)), "each action"),
        (lambda: model_of(format=2), "format 2"),
        (lambda: model_of(nodes=[helper.make_node("Loop", [], ["x"])]), "'Loop'"),
        (lambda: model_of(nodes=[helper.make_node("Relu", ["answer"], [f"x{i}"]) for i in range(200)]), "operations"),
        (external, "another file"),
        (lambda: costly(100_000), "not an actor"),
        (lambda: costly(900, 150), "too slow"),
    ],
)
def test_a_bad_actor_is_refused_with_a_reason_and_the_last_good_one_stays(tmp_path, model, reason):
    shelf = Shelf(tmp_path, Setup())
    offer(shelf, GOOD)
    offer(shelf, model())
    assert reason in shelf.refusal
    assert shelf.routes.chosen.actor.model == GOOD


def test_a_damaged_actor_is_refused_by_its_digest():
    with pytest.raises(ActorRefused, match="digest"):
        OnnxActor(GOOD[:-1] + b"!", digest_of(GOOD))


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"task": msgspec.structs.replace(PLAIN_TASK, actions=PLAIN_TASK.actions[::-1])}, "task.actions"),
        ({"task": msgspec.structs.replace(PLAIN_TASK, observation="readings")}, "task.observation"),
        ({"setup": Setup(camera=CameraCalibration(pitch_deg=30))}, "camera.pitch_deg"),
        ({"setup": Setup(detector="thesis")}, "setup.detector"),
    ],
)
def test_row_20_a_mismatch_is_refused_by_field_name(tmp_path, changes, field):
    shelf = Shelf(tmp_path, Setup())
    offer(shelf, model_of(**changes))
    assert f"`{field}`" in shelf.refusal
    assert shelf.routes.chosen.actor is None


@settings(max_examples=150)
@given(st.integers(0, len(GOOD) - 1), st.binary(max_size=4))
def test_any_mangled_model_is_either_sound_or_refused(at, noise):
    model = GOOD[:at] + noise + GOOD[at + 1 :]
    try:
        actor = OnnxActor(model, digest_of(model))
    except ActorRefused:
        return
    assert len(actor.card.probe) == 4


def test_a_deployed_route_takes_no_pushed_actor_through_restarts_until_it_is_withdrawn(tmp_path):
    shelf, deployed = Shelf(tmp_path, Setup()), model_of(arrival=ARRIVAL)
    offer(shelf, GOOD, "deploy")
    assert "arrived" in shelf.refusal
    offer(shelf, deployed, "deploy")
    shelf.save(everything=False)
    shelf = Shelf(tmp_path, Setup())
    offer(shelf, GOOD)
    assert (shelf.routes.chosen.deployed, shelf.routes.chosen.actor.model) == (True, deployed)
    assert Shelf(tmp_path, Setup(detector="thesis")).routes.chosen[1:3] == (None, True)
    offer(shelf, GOOD, "withdraw")
    assert (shelf.routes.chosen.deployed, shelf.routes.chosen.actor.model) == (False, GOOD)


def test_a_masked_action_is_never_chosen_even_if_nothing_else_is_liked():
    probabilities = mix([1, 0, 0], [1, 0, 0], [False, True, True])
    assert {choose(probabilities, np.random.default_rng(seed)) for seed in range(20)} == {1, 2}
