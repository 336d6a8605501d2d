"""What onnxruntime's CUDA provider can run, and how it sizes its launches. None of this needs a GPU."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

_FLOATS = {"float", "double"}
_NUMBERS = _FLOATS | {"int32", "int64"}
_ALL = _NUMBERS | {"bool"}
_BYTES = {"uint8"}
_ON_BYTES = ("Add", "Cast", "Concat", "Gather", "Mul", "Reshape", "Slice", "Split", "Sub")

KERNELS = {
    operator: types | _BYTES if operator in _ON_BYTES else types
    for operators, types in [
        ("Abs Add CumSum Div Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Neg Range", _NUMBERS),
        ("ReduceMax ReduceMin ReduceSum Sub TopK Where", _NUMBERS),
        ("ArgMax Ceil Exp Floor Log MatMul Reciprocal ReduceMean Sigmoid Softmax Sqrt", _FLOATS),
        ("Cast Concat Equal Expand Flatten Gather GatherElements Identity If Loop Reshape Shape", _ALL),
        ("Slice Split Squeeze Transpose Unsqueeze", _ALL),
        ("And Not Or", {"bool"}),
        ("GatherND", _FLOATS | {"int64", "bool"}),
        ("BitShift BitwiseAnd", _BYTES),
        ("Pad", _FLOATS | {"bool"}),
    ]
    for operator in operators.split()
}
"""In onnxruntime-gpu 1.32 at opsets 17 and 18, of the types in use. tests/corpus checks this list.

The provider's own registry cannot be listed without CUDA's libraries."""


def data_constraint(schema):
    """The name under which an operator's schema, and its kernels, give the type of its data."""
    names = {each.type_param_str for each in schema.type_constraints}
    return next(name for name in ("T", "V", "T1") if name in names)


@dataclass(frozen=True)
class Launch:
    name: str
    op_type: str
    inputs: list[list[int]]
    output: list[int]
    element: str
    tensors: list[tuple[str, list[int]]]
    """The type and shape of each input, and then of each output."""

    @property
    def size(self):
        return math.prod(self.output)

    @property
    def counts_in_float32(self):
        """As read in the kernels' sources. A matrix of floats is transposed by cuBLAS instead."""
        if self.op_type == "Transpose":
            return len(self.output) > 2 or self.element not in _FLOATS
        return self.op_type in ("Gather", "Pad", "Clip", "Tile") and self.element != "string"


def launches(graph, feeds, folder):
    """Each node's shapes in a real run on the CPU, those in a loop's body included."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
    options.add_session_config_entry("session.disable_prepacking", "1")  # It hides an operand's shape.
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
    session.run(None, feeds)
    found = []
    for event in json.loads(Path(session.end_profiling()).read_bytes()):
        if event["cat"] == "Node" and (outputs := event["args"].get("output_type_shape")):
            ((element, shape),) = outputs[0].items()
            read = [next(iter(each.items())) for each in event["args"]["input_type_shape"]]
            inputs, tensors = (
                [dims for _, dims in read],
                read + [next(iter(each.items())) for each in outputs],
            )
            found.append(Launch(event["name"], event["args"]["op_name"], inputs, shape, element, tensors))
    return found


def skipped_elements(per_row, batches):
    """What a kernel leaves unwritten when it counts its blocks of 256 threads in float32."""
    sizes = per_row * batches
    blocks = np.ceil(sizes.astype(np.float32) / np.float32(256)).astype(np.int64)
    return np.maximum(sizes - 256 * blocks, 0)
