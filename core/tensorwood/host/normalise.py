"""Bringing any exporter's graph into one form: no functions, nodes in order, a current opset."""

import graphlib
from collections import Counter
from typing import NoReturn

import onnx
import onnx.inliner
import onnx.version_converter
from google.protobuf.message import Message
from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto, numpy_helper

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.host import walk
from tensorwood.host.walk import IR_VERSION, OPSET

PLACE_KEY = "tensorwood.place"
"""In a tree node's metadata: the local function that it came from, in words."""

_Key = tuple[str, str, str]
"""A function's domain, name and overload."""
_NEWEST_ML = 5
_FAULTS = (
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
    onnx.version_converter.ConvertError,
    RuntimeError,
    ValueError,
    IndexError,
)


def damaged(fault: str) -> NoReturn:
    raise ModelError(f"The ONNX model is damaged: {fault}. Export it again from the library that trained it.")


def check_parts(model: ModelProto) -> None:
    """Refuse a graph of too many parts, and names that are not UTF-8, which protobuf hands over as bytes."""
    limits.GRAPH_NODES.check(len(model.graph.node))
    waiting: list[Message] = [model]
    count = 0
    while waiting:
        part = waiting.pop()
        # Listing a tensor's fields would copy its data.
        texts, fields = ([part.name], []) if isinstance(part, TensorProto) else ([], part.ListFields())
        for field, value in fields:
            if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE) and field.name != "doc_string":
                values = value if field.is_repeated else [value]
                limits.GRAPH_PARTS.check(count := count + len(values))
                (texts if field.type == field.TYPE_STRING else waiting).extend(values)
        if not all(isinstance(text, str) for text in texts):
            damaged("a name in it is not UTF-8 text")


def own_nodes(model: ModelProto) -> list[NodeProto]:
    """The nodes at the top of the graph and of each function."""
    return [*model.graph.node, *(node for function in model.functions for node in function.node)]


def expanded(model: ModelProto) -> ModelProto:
    """The model without functions, and with its nodes in running order. It may be `model` itself."""
    # The default domain has two spellings, and onnx's own tools know one.
    for node in walk.all_nodes(own_nodes(model)):
        if node.domain == "ai.onnx":
            node.domain = ""
    walk.set_opsets(model, walk.opsets(model))
    model = _inline_functions(model)
    if any(each.ref_attr_name for node in walk.all_nodes(model.graph.node) for each in node.attribute):
        damaged("a node outside any function refers to a function's attribute")
    _sort_nodes(model.graph)
    return model


def _inline_functions(model: ModelProto) -> ModelProto:
    """The model with each call replaced by its function's nodes, after checking what that would come to."""
    sizes: dict[_Key, Counter[str]] = {}
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}

    def measure(nodes: list[NodeProto], depth: int) -> Counter[str]:
        limits.NESTING.check(depth)
        total = Counter(nodes=len(nodes))
        deepest = 0
        for node in nodes:
            parts = [measure(list(body.node), depth + 1) for _, body in walk.bodies(node)]
            if (key := (node.domain, node.op_type, node.overload)) in functions:
                if key not in sizes:
                    sizes[key] = measure(list(functions[key].node), depth + 1)
                    sizes[key]["bytes"] += functions[key].ByteSize()
                parts.append(sizes[key])
            for part in parts:
                total.update(nodes=part["nodes"], bytes=part["bytes"])
                deepest = max(deepest, part["depth"] + 1)
        total["depth"] = deepest
        return total

    total = measure(list(model.graph.node), 0)
    limits.NESTING.check(total["depth"])
    limits.GRAPH_NODES.check(total["nodes"])
    limits.UNPACKED_BYTES.check(total["bytes"])
    if not functions:
        return model
    versions = walk.opsets(model)
    for function in model.functions:
        for node in filter(walk.is_tree, walk.all_nodes(function.node)):
            node.metadata_props.add(key=PLACE_KEY, value=f"function “{function.name}”")
        for entry in function.opset_import:
            entry.domain = "" if entry.domain == "ai.onnx" else entry.domain
            # As onnxruntime, which runs a function's nodes at the model's own versions.
            entry.version = versions.setdefault(entry.domain, entry.version)
    walk.set_opsets(model, versions)
    del model.functions[:]
    for _ in range(total["depth"]):
        model = _inline_one_level(model, functions)
    return model


def _inline_one_level(model: ModelProto, functions: dict[_Key, FunctionProto]) -> ModelProto:
    """onnx's inliner ignores the defaults of attributes, so each call is completed before it is expanded."""
    numbers: dict[_Key, str] = {}
    for node in walk.all_nodes(model.graph.node):
        if (key := (node.domain, node.op_type, node.overload)) in functions:
            passed = {entry.name for entry in node.attribute}
            node.attribute.extend(each for each in functions[key].attribute_proto if each.name not in passed)
            # Under a name of its own, so that the calls inside it wait for the next level.
            node.overload = numbers.setdefault(key, f"tensorwood{len(numbers)}")
    for key, overload in numbers.items():
        model.functions.append(functions[key])
        model.functions[-1].overload = overload
    try:
        return onnx.inliner.inline_local_functions(model) if numbers else model
    except _FAULTS as error:
        damaged(f"its functions cannot be expanded ({_brief(error)})")


def _sort_nodes(graph: GraphProto, outer: frozenset[str] = frozenset()) -> None:
    """Put nodes after those that they read from, as onnxruntime does and onnx's tools require."""
    given, maker = walk.given(graph), {}
    for at, node in enumerate(graph.node):
        for name in filter(None, node.output):
            if name in maker or name in given:
                damaged(f"two values are named “{name}”")
            maker[name] = at
    known = outer.union(given, maker)
    needs = [walk.reads(node) for node in graph.node]
    if absent := {value.name for value in graph.output}.union(*needs) - known:
        damaged(f"it reads “{min(absent)}”, which nothing produces")
    after = {at: [maker[name] for name in sorted(names) if name in maker] for at, names in enumerate(needs)}
    if any(earlier >= at for at, sources in after.items() for earlier in sources):
        try:
            order = [graph.node[at] for at in graphlib.TopologicalSorter(after).static_order()]
        except graphlib.CycleError:
            damaged("its nodes read from each other in a circle")
        del graph.node[:]
        graph.node.extend(order)
    for node in graph.node:
        for _, body in walk.bodies(node):
            _sort_nodes(body, known)


def lift(model: ModelProto, opset: int = OPSET) -> None:
    """Raise the default opset and the IR version to those that encoders write, if they are lower."""
    if model.ir_version < 4:
        # These versions list constants as inputs too; in later ones that would make them replaceable.
        for graph in walk.all_graphs(model.graph):
            constants = {tensor.name for tensor in graph.initializer}
            for at in reversed([at for at, value in enumerate(graph.input) if value.name in constants]):
                del graph.input[at]
    model.ir_version = max(model.ir_version, IR_VERSION)
    versions = walk.opsets(model)
    old = versions.get("", opset)
    if old < opset and any(not node.domain for node in walk.all_nodes(model.graph.node)):
        try:
            lifted = onnx.version_converter.convert_version(model, opset).graph
        except _FAULTS as error:
            raise ModelError(
                f"The graph around the trees cannot be raised from opset {old} to {opset} ({_brief(error)}). "
                f"Export the model again with opset {opset}."
            ) from error
        for field in ("node", "initializer"):
            del getattr(model.graph, field)[:]
            getattr(model.graph, field).extend(getattr(lifted, field))
    walk.set_opsets(model, versions | {"": max(old, opset)})


def check_nodes(model: ModelProto) -> None:
    """Hold each operator to its signature, which onnx's native code and ours then rely on."""
    versions = {"": OPSET, walk.ML: _NEWEST_ML} | walk.opsets(model)
    if not all(0 < version < 2**31 for version in versions.values()):
        damaged("it imports an opset that cannot exist")
    walk.set_opsets(model, versions)
    _check_constants(model)
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = IR_VERSION, versions
    for node in walk.all_nodes(model.graph.node):
        if walk.is_tree(node):
            if len(node.input) != 1 or len(node.output) != 1 + (node.op_type == walk.CLASSIFIER):
                damaged(f"a {node.op_type} node has the wrong number of inputs or outputs")
        elif onnx.defs.has(node.op_type, node.domain):
            alone = NodeProto()
            alone.CopyFrom(node)
            for _, body in walk.bodies(alone):
                body.CopyFrom(GraphProto(name="body"))
            try:
                onnx.checker.check_node(alone, context)
            except _FAULTS as error:
                damaged(f"a {node.op_type} node is not valid ({_brief(error)})")


def _check_constants(model: ModelProto) -> None:
    tensors = [tensor for graph in walk.all_graphs(model.graph) for tensor in graph.initializer]
    tensors += [
        each.t for node in walk.all_nodes(model.graph.node) for each in node.attribute if each.HasField("t")
    ]
    for tensor in tensors:
        try:
            numpy_helper.to_array(tensor)
        except (ValueError, TypeError, KeyError, OverflowError):
            damaged(f"the constant “{tensor.name}” does not hold what it declares")


def _brief(error: Exception) -> str:
    """onnx's reason, without the place in its source code."""
    return str(error).strip().split("\n")[0].rpartition("failed: ")[2][:200]
