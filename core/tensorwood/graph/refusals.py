"""A portable graph cannot stop at a value that its source refuses, so it gives no answer for that row."""

import numpy as np
from onnx import GraphProto, helper

from tensorwood.encode.builder import Builder
from tensorwood.encode.guard import no_value
from tensorwood.host import walk
from tensorwood.host.shapes import Scope, Tensor
from tensorwood.model.arrays import Array


def can_be_voided(top: Scope) -> bool:
    """Whether every output has a value to spare for that."""
    return all(_no_value(top.tensor(value.name)) is not None for value in top.graph.output)


def void_outputs(b: Builder, top: Scope, refused: list[str], by_row: bool) -> None:
    """Each of `refused` holds a 1 for a refused value. Unless `by_row`, one voids the whole batch."""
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
    known = tensor.element and tensor.rank is not None
    return no_value(helper.tensor_dtype_to_np_dtype(tensor.element)) if known else None


def _rename(graph: GraphProto, old: str, new: str) -> None:
    """Everywhere but among the graph's own outputs."""
    for node in walk.all_nodes(graph.node):
        for names in (node.input, node.output):
            names[:] = [new if name == old else name for name in names]
        for value in (value for _, body in walk.bodies(node) for value in body.output if value.name == old):
            value.name = new
