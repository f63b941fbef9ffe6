"""Small ONNX actors with known answers."""

import msgspec
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from pi_app.control.actor import ACTOR_FORMAT, CARD_KEY, OnnxActor, digest_of
from pi_app.control.observation import observation_size
from pi_app.records import ActorCard, Setup, Task

PLAIN_TASK = Task(advice=(0.25, 0.25, 0.25, 0.25))


def model_of(probabilities=(0, 0, 1, 0), task=PLAIN_TASK, nodes=(), weights=(), **card):
    """It gives `probabilities` whatever it sees. `nodes` and `weights` are extra."""
    size = observation_size(task)
    card = {"format": ACTOR_FORMAT, "version": 1, "takes_over": "step", "setup": Setup(), "probe": probabilities} | card
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["observation", "zeros", "answer"], ["probabilities"]), *nodes],
        "actor",
        [helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["batch", size])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(np.zeros((size, len(probabilities)), np.float32), "zeros"),
            numpy_helper.from_array(np.array(probabilities, np.float32), "answer"),
            *weights,
        ],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {CARD_KEY: msgspec.json.encode(ActorCard(task=task, **card)).decode()})
    return model.SerializeToString()


def actor_of(*arguments, **options):
    model = model_of(*arguments, **options)
    return OnnxActor(model, digest_of(model))
