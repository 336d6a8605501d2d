"""Outputs that give no answer, where a whole graph knows that its answer would be wrong."""

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, helper

from tensorwood.encode.builder import Builder
from tensorwood.encode.guard import emit_narrowed, no_value
from tensorwood.host import walk
from tensorwood.host.shapes import GraphTypes, Scope, Tensor
from tensorwood.model.arrays import Array, FloatType


def void_if_narrowed(host: ModelProto, needed: FloatType) -> None:
    """An ensemble that is cut to fewer bits gives NaN, but nodes that compare its scores would hide that."""
    top, stem = GraphTypes(host).top, walk.unused_stem(host.graph, "guard")
    results = {value.name for value in host.graph.output}
    results.update(node.input[0] for node in host.graph.node if node.op_type == "ZipMap")
    handed_on: set[str] = set()
    for node in host.graph.node:
        if walk.is_tree(node) or (node.op_type in ("Identity", "Cast") and node.input[0] in handed_on):
            handed_on.update(node.output)
    b = Builder(f"{stem}/")

    def guard(node: NodeProto) -> list[NodeProto] | None:
        guarded, b.nodes = NodeProto(), []
        guarded.CopyFrom(node)
        for at, name in enumerate(node.output):
            spare = _no_value(top.tensor(name)) if name in results and name not in handed_on else None
            if spare is not None and spare.dtype != object:
                guarded.output[at] = answer = b.name("answer")
                narrowed = emit_narrowed(b, b.cast(answer, np.float32), np.float32, needed)
                b.copy(b.op("Where", narrowed, b.constant(spare, spare.dtype), answer), name)
        return [guarded, *b.nodes] if b.nodes else None

    walk.rewrite(host.graph, guard)
    host.graph.initializer.extend(b.initializers)


def can_be_voided(top: Scope) -> bool:
    """Whether every output has a value to spare, and a known rank."""
    outputs = [top.tensor(value.name) for value in top.graph.output]
    return all(_no_value(each) is not None and each.rank is not None for each in outputs)


def void_if_refused(b: Builder, top: Scope, refused: list[str], by_row: bool) -> None:
    """For a portable graph, which cannot stop at a value that its source refuses.

    Each of `refused` holds a 1 for such a value. Unless `by_row`, one voids the whole batch.
    """
    counts = [b.op("Flatten", each, axis=int(by_row)) for each in refused]
    void = b.op("Greater", b.total(b.concat(counts, axis=1), -1, keep=True), b.constant(0))
    made = {name for node in top.graph.node for name in node.output}
    for name in dict.fromkeys(value.name for value in top.graph.output if value.name in made):
        tensor, answer = top.tensor(name), b.name("answer")
        _rename(top.graph, name, answer)
        spare = np.asarray(_no_value(tensor))
        like_output = b.reshape(void, *[-1, *[1] * (tensor.rank or 0)][:-1])
        b.copy(b.op("Where", like_output, b.table("no_value", spare, spare.dtype), answer), name)
    top.graph.node.extend(b.nodes)
    top.graph.initializer.extend(b.initializers)


def _no_value(tensor: Tensor) -> Array | None:
    return no_value(helper.tensor_dtype_to_np_dtype(tensor.element)) if tensor.element else None


def _rename(graph: GraphProto, old: str, new: str) -> None:
    """Everywhere but among the graph's own outputs."""
    for node in walk.all_nodes(graph.node):
        for names in (node.input, node.output):
            names[:] = [new if name == old else name for name in names]
        for value in (value for _, body in walk.bodies(node) for value in body.output if value.name == old):
            value.name = new
