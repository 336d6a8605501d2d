"""A generated host is written in float64. For a float32 input, all of it that can be is narrowed."""

from dataclasses import replace

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from tensorwood.encode.builder import Builder
from tensorwood.host import walk
from tensorwood.host.stubs import Stub
from tensorwood.model.model import FEATURES, Ensemble, Model

_SINGLE, _DOUBLE = TensorProto.FLOAT, TensorProto.DOUBLE


def needs_doubles(ensemble: Ensemble) -> bool:
    """Its derived columns are compared as float64, whatever the input's type."""
    return bool(ensemble.derived) and ensemble.forest.precision is np.float64


def narrow(graph: GraphProto, model: Model) -> None:
    """`graph` is the model's host, in which every tensor's type is declared."""
    wide = _wide(graph, model)
    declared = (*graph.input, *graph.value_info, *graph.output)
    doubles = {value.name for value in declared if value.type.tensor_type.elem_type == _DOUBLE}
    doubles |= {tensor.name for tensor in graph.initializer if tensor.data_type == _DOUBLE}
    # Classes that are reals keep their type, and so do the labels that are picked from them.
    doubles -= _labels(graph, model)
    cast: set[str] = set()

    def adapt(node: NodeProto) -> list[NodeProto]:
        is_wide, before = node.output[0] in wide, []
        for at, name in enumerate(node.input):
            if name in doubles and (name in wide) != is_wide:
                node.input[at] = other = f"{name}.{'wide' if is_wide else 'narrow'}"
                if other not in cast:
                    cast.add(other)
                    to = _DOUBLE if is_wide else _SINGLE
                    before.append(helper.make_node("Cast", [name], [other], other, to=to))
                    if name == FEATURES and model.reads_decimals:
                        before[-1:] = _as_written(graph, name, other)
        if not is_wide and walk.is_tree(node):
            replace(Stub.read(node), rows_type=_SINGLE, scores_type=_SINGLE).write(node)
        elif not is_wide and node.op_type == "Cast" and node.output[0] in doubles:
            node.attribute[0].i = _SINGLE
        return [*before, node]

    nodes = [each for node in graph.node for each in adapt(node)]
    del graph.node[:]
    graph.node.extend(nodes)
    for tensor in graph.initializer:
        if tensor.name in doubles and tensor.name not in wide:
            with np.errstate(over="ignore"):
                values = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    for value in (*graph.input, *graph.output):
        if value.name in doubles:
            value.type.tensor_type.elem_type = _SINGLE


def _wide(graph: GraphProto, model: Model) -> set[str]:
    """The tensors that stay float64."""
    stubs = list(filter(walk.is_tree, graph.node))
    roots = {node.output[-1] for node in stubs if needs_doubles(model.ensembles[Stub.read(node).ensemble])}
    wide = walk.leading_to(graph.node, roots | model.combining.exact) - {FEATURES}
    wide.update(*(node.output for node in graph.node if wide.intersection(node.output)))
    # What follows from them stays too, since it might overflow, unless it is for other trees or an output.
    constants = {tensor.name for tensor in graph.initializer}
    ends = walk.leading_to(graph.node, [node.output[-1] for node in stubs])
    ends.update(value.name for value in graph.output)
    for node in graph.node:
        if ends.isdisjoint(node.output) and wide.intersection(node.input) - constants:
            wide.update(node.output, constants.intersection(node.input))
    return wide


def _as_written(graph: GraphProto, narrow: str, wide: str) -> list[NodeProto]:
    """Nodes that widen each float32 to its shortest decimal: the fewest digits that round back to it."""
    b, width = Builder("written/"), graph.input[0].type.tensor_type.shape.dim[1].dim_value
    found = x = b.cast(narrow, np.float64)
    size = b.op("Where", b.present(x, np.float64), b.op("Abs", x), b.constant(1, np.float64))
    size = b.clip(size, 1e-45, 1e38, np.float64)
    # The exponent of the first digit, counted from that of the least float32.
    exponents = np.arange(-46, 39)
    first = b.op("Div", b.op("Log", size), b.constant(np.log(10), np.float64))
    first = b.cast(b.op("Sub", first, b.constant(exponents[0], np.float64)), np.int32)
    for digits in (9, 8, 7, 6):
        # One of the two is 1. A power of ten is exact in float64, and its inverse is not.
        up, down = (
            b.look_up("tens", np.array([float(10 ** max(0, each)) for each in shift.tolist()]), first, width)
            for shift in (digits - 1 - exponents, exponents + 1 - digits)
        )
        whole = b.op("Round", b.op("Div", b.op("Mul", x, up), down))
        decimal = b.op("Div", b.op("Mul", whole, down), up)
        found = b.op("Where", b.op("Equal", b.cast(decimal, np.float32), narrow), decimal, found)
    b.copy(found, wide)
    graph.initializer.extend(b.initializers)
    return b.nodes


def _labels(graph: GraphProto, model: Model) -> set[str]:
    """The tensors that hold classes: the label output, back to the tables and forests that it comes from."""
    found = {graph.output[0].name} if model.combining.classes else set()
    for node in reversed(graph.node):
        if walk.is_tree(node):
            found.update(node.output[:-1])
        elif node.output[0] in found:
            found.update(node.input if node.op_type == "Concat" else node.input[:1])
    return found
