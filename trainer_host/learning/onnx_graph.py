"""Writing a policy as an ONNX model that the Pi's onnxruntime loads."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, compose, helper, load_model_from_string, numpy_helper

INPUT = "observation"
OUTPUT = "probabilities"
IR_VERSION = 8
OPSET = 17


class Graph:
    """Values are names. Start from INPUT, add nodes, and finish with `model`."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def node(self, operator: str, *inputs: ArrayLike, **attributes: Any) -> str:
        """Add an operator, and name its output. An input that is not a name becomes a float32 constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def reshape(self, value: str, *shape: int) -> str:
        return self.node("Reshape", value, self.constant(shape, np.int64))

    def adopt(self, actor: bytes) -> str:
        """Add an actor that `model` wrote, and name its logits."""
        own = compose.add_prefix_graph(load_model_from_string(actor).graph, "adopted.", rename_inputs=False)
        self._nodes += own.node[:-1]
        self._constants += own.initializer
        return str(own.node[-1].input[0])

    def model(self, logits: str, observation_shape: tuple[int, ...], actions: int, metadata: dict[str, str]) -> bytes:
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Softmax", [logits], [OUTPUT], axis=-1)],
            "actor",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["batch", *observation_shape])],
            [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["batch", actions])],
            self._constants,
        )
        model = helper.make_model(
            graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)], producer_name="wheelchair-rl"
        )
        helper.set_model_props(model, metadata)
        content: bytes = model.SerializeToString()
        return content
