"""Whether a graph scores each row by itself, so that rows may be split into chunks or padded."""

import re

import onnx
from onnx import numpy_helper

from tensorwood.host import walk

_ENCODED = re.compile(r"trees_*\d+/")
"""How the names inside an encoded ensemble begin."""
_SAME_LAYOUT = frozenset(
    """Abs Add And Cast CastLike Ceil Clip Div Equal Erf Exp Floor Greater GreaterOrEqual Identity IsInf IsNaN
    Less LessOrEqual Log Max Mean Min Mod Mul Neg Not Or Pow Reciprocal Relu Round Sigmoid Sign Softplus Sqrt
    StringConcat Sub Sum Tanh Where Xor""".split()  # noqa: SIM905
)
_ROWS_FIRST = frozenset({"Tokenizer", "TfIdfVectorizer"})
_DEFAULT_AXIS = {
    "ArgMax": 0,
    "ArgMin": 0,
    "Concat": 0,
    "GatherElements": 0,
    "LogSoftmax": -1,
    "LpNormalization": -1,
    "Softmax": -1,
    "Split": 0,
    "TopK": -1,
}
_AXES_INPUT = {"CumSum": 1, "Slice": 3, "Squeeze": 1, "Unsqueeze": 1}

_Layout = tuple[int, bool]
"""The axis that counts the rows, and whether it is known to be the last one."""


def rows_are_independent(graph: onnx.GraphProto) -> bool:
    """Follow the rows' axis through the graph. Whatever is not known to be safe gives False."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    layouts = {
        value.name: (0, len(value.type.tensor_type.shape.dim) == 1)
        for value in graph.input
        if value.name not in constants
    }
    shapes: dict[str, _Layout] = {}  # by a Shape node's output, the layout of what it measured
    for node in graph.node:
        first = node.input[0] if node.input else ""
        if not node.output:
            return False
        if node.op_type == "Constant" and node.attribute:
            constants[node.output[0]] = node.attribute[0].t
        elif _ENCODED.match(node.output[0]):
            if any(layouts[name][0] for name in node.input if name in layouts):
                return False
            layouts |= dict.fromkeys(node.output, (0, False))
        elif node.op_type == "Shape" and first in layouts and not node.attribute:
            shapes[node.output[0]] = layouts[first]
        elif node.op_type == "ConstantOfShape" and first in shapes:
            layouts[node.output[0]] = shapes[first]
        elif any(walk.bodies(node)) or shapes.keys() & node.input:
            return False
        elif layouts.keys() & node.input:
            if (layout := _follow(node, layouts, constants)) is None:
                return False
            layouts |= dict.fromkeys(node.output, layout)
    return all(value.name in layouts and layouts[value.name][0] == 0 for value in graph.output)


def _follow(
    node: onnx.NodeProto, layouts: dict[str, _Layout], constants: dict[str, onnx.TensorProto]
) -> _Layout | None:
    """The layout of a node's outputs, or None if it may mix rows."""
    kind = node.op_type
    incoming = [layouts[name] for name in node.input if name in layouts]
    axis, last = incoming[0][0], all(is_last for _, is_last in incoming)
    looks_up = node.input[0] not in layouts  # Rows pick from a constant table.
    if any(other != axis for other, _ in incoming):
        return None
    if kind in _SAME_LAYOUT:
        return axis, last
    if kind == "ArrayFeatureExtractor":
        return (1, True) if looks_up else None if last or len(incoming) > 1 else (axis, False)
    if node.domain == "ai.onnx.ml" or kind in _ROWS_FIRST:
        return None if axis else (0, False)

    attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}

    def constant(position: int) -> list[int] | None:
        tensor = constants.get(node.input[position]) if position < len(node.input) else None
        if tensor is None or not tensor.data_type or tensor.external_data:
            return None
        return [int(value) for value in numpy_helper.to_array(tensor).ravel()]

    if kind in ("MatMul", "Gemm"):
        plain = len(incoming) == 1 and not (looks_up or last or attributes.get("transA"))
        return (axis, False) if plain else None
    if kind == "Flatten":
        kept = attributes.get("axis", 1) == 1 or (attributes["axis"] == -1 and not last)
        return (0, False) if axis == 0 and kept else None
    if kind == "Transpose":
        order = attributes.get("perm")
        return (order.index(axis), order[-1] == axis) if order else None
    if kind == "Reshape":
        # A leading axis of several stacked tensors could be folded into the rows.
        shape = constant(1) if axis == 0 or last else None
        first = next((place for place, size in enumerate(shape or []) if size != 1), None)
        if shape is None or first is None or not (shape[first] == -1 or shape[0] == 0):
            return None
        return first, first == len(shape) - 1
    if kind == "GatherND":
        # Constant indices of the shape [lines, 1] choose whole lines.
        indices = constants.get(node.input[1])
        return (axis, last) if axis and not attributes and indices and indices.dims[1:] == [1] else None
    if kind == "GatherElements" and looks_up and attributes.get("axis", 0) == axis:
        return axis, last
    if kind == "Gather" and looks_up:
        return (axis, last) if attributes.get("axis", 0) == 0 else None

    if kind in _DEFAULT_AXIS or (kind == "Gather" and len(incoming) == 1):
        axes: list[int] | None = [attributes.get("axis", _DEFAULT_AXIS.get(kind, 0))]
    elif kind in _AXES_INPUT or kind.startswith("Reduce"):
        axes = attributes.get("axes") or constant(_AXES_INPUT.get(kind, 1))
    else:
        return None
    if not axes or min(axes) < -1:
        return None
    before = sum(0 <= other <= axis for other in axes)
    if kind == "Unsqueeze":
        return axis + before, last and before == len(axes)
    if axis in axes or (last and -1 in axes):
        return None
    if kind in ("Squeeze", "Gather") or not attributes.get("keepdims", 1):
        # An axis is gone, and the rows' may now be the last.
        return axis - before, True
    return axis, last
