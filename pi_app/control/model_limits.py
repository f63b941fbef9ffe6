"""Bounds on what an ONNX model may contain and cost, checked without the `onnx` package."""

import functools

import onnxruntime
from google.protobuf import empty_pb2, unknown_fields

MAX_NODES = 200
MAX_WORKING_BYTES = 16 << 20
# No loops, no branches, and nothing that makes a tensor from a shape.
OPERATORS = frozenset(
    "Add Concat Conv Cos Div Flatten Floor Gather Gemm MatMul MaxPool Mul Pow ReduceMean Relu Reshape Round Sigmoid"  # noqa: SIM905
    " Sin Softmax Sub Sum Tanh Transpose".split()
)

# Field numbers in onnx.proto.
_MODEL_GRAPH, _MODEL_FUNCTIONS = 7, 25
_GRAPH_NODE, _GRAPH_INITIALIZER, _GRAPH_SPARSE_INITIALIZER = 1, 5, 15
_NODE_OPERATOR, _NODE_DOMAIN = 4, 7
_TENSOR_EXTERNAL_DATA = 13


def open_bounded(model: bytes) -> onnxruntime.InferenceSession:
    """Raises ValueError for a model that could run away or read a file."""
    graph = b"".join(_fields(model, _MODEL_GRAPH))
    nodes = _fields(graph, _GRAPH_NODE)
    if len(nodes) > MAX_NODES:
        raise ValueError(f"it has {len(nodes)} operations, and the limit is {MAX_NODES}")
    for node in nodes:
        operator = b".".join(filter(None, _fields(node, _NODE_DOMAIN) + _fields(node, _NODE_OPERATOR)))
        if (name := operator.decode(errors="replace")) not in OPERATORS:
            raise ValueError(f"it uses the operator {name[:40]!r}, which actors may not")
    is_external = any(_fields(tensor, _TENSOR_EXTERNAL_DATA) for tensor in _fields(graph, _GRAPH_INITIALIZER))
    if is_external or _fields(graph, _GRAPH_SPARSE_INITIALIZER) or _fields(model, _MODEL_FUNCTIONS):
        raise ValueError("it has functions, or weights that are sparse or in another file")
    return onnxruntime.InferenceSession(model, _options(), providers=["CPUExecutionProvider"])


def _fields(message: bytes, number: int) -> list[bytes]:
    fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [field.data for field in fields if field.field_number == number and isinstance(field.data, bytes)]


@functools.cache
def _options() -> onnxruntime.SessionOptions:
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({"max_mem": MAX_WORKING_BYTES}))
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.intra_op_num_threads = 1  # More threads would spin between frames.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return options
