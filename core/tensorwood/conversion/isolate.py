"""One ensemble cut out of a converted graph, with its leaves and margins as outputs."""

from dataclasses import replace

import onnx
from onnx import helper, numpy_helper

from tensorwood.encode.builder import Builder
from tensorwood.encode.leaf_map import MARK, MEMBER, LeafMap, emit_leaf_ids
from tensorwood.graph import metadata
from tensorwood.host import walk
from tensorwood.model.arrays import Array

ROWS = "rows"
SEEN = "seen"
_RESULT = "tensorwood.isolated."
"""Keeps the outputs apart from the values of the user's own graph, which may well have a `scores`."""


def isolate(
    graph: onnx.ModelProto, index: int, leaf_values: bool = False, fed: bool = False
) -> onnx.ModelProto | None:
    """A graph of the file's own nodes and tables; None when the file has no such ensemble of ours.

    It reads `rows`, [n, features], or with `fed` the file's own inputs, through the file's own preprocessing.
    It gives `margins`, `scores`, `labels` (in a classifier), `leaf_ids`, [n, trees], `seen`, which is what
    reached the trees, and on request `leaf_values`, [n, trees, width]. Read them through `by_role`.
    """
    if (found := _find(graph, index)) is None:
        return None
    home, leaf_map = found
    b = Builder(f"{leaf_map.prefix}tap/")
    try:
        results = _results(b, leaf_map, leaf_values)
        outer = [node for node in home.node if node.name.startswith(leaf_map.prefix)]
        nodes, needed = _needed(
            [*walk.all_nodes(outer), *b.nodes], set(results.values()), leaf_map.tensors.get("block")
        )
        known = {table.name for table in [*home.initializer, *b.initializers]}
        (source,) = needed.difference(known, *(node.output for node in nodes))
        # In a chunked graph `source` is a block of these.
        (rows,) = set().union(*map(walk.reads, outer)).difference(known, *(node.output for node in outer))
    except (KeyError, ValueError, IndexError):
        return None  # Another tool has rewritten the graph since.

    cut = onnx.ModelProto(ir_version=graph.ir_version, opset_import=graph.opset_import)
    cut.graph.name = leaf_map.prefix
    if not fed:
        rows = ROWS
        cut.graph.input.append(helper.make_tensor_value_info(ROWS, leaf_map.element_type, ["n", "features"]))
    elif home is graph.graph:
        before, read = _needed(list(home.node), {rows}, None)
        needed |= read
        cut.graph.input.extend(value for value in home.input if value.name in read - known)
        cut.graph.node.extend(before)
        cut.graph.sparse_initializer.extend(home.sparse_initializer)
        cut.functions.extend(graph.functions)
    else:
        return None
    if source != rows:
        cut.graph.node.append(helper.make_node("Identity", [rows], [source]))
    cut.graph.node.extend(nodes)
    for table in [*home.initializer, *b.initializers]:
        if table.name in needed:
            cut.graph.initializer.add().CopyFrom(table)
    for role, tensor in (results | {SEEN: rows}).items():
        name = _RESULT + role if fed else role
        cut.graph.node.append(helper.make_node("Identity", [tensor], [name]))
        cut.graph.output.add(name=name)
    walk.drop_unused_opsets(cut)
    if record := metadata.read(graph):
        extra = len(leaf_map.line) * (16 + 16 * leaf_map.width * leaf_values)
        record = replace(record, chunk_rows=None, row_bytes=record.row_bytes + extra)
        metadata.write(cut, replace(record, features=(), column_inputs=()))
    return cut


def by_role(outputs: dict[str, Array]) -> dict[str, Array]:
    """The outputs of an isolated graph, under the names that `isolate` lists."""
    return {name.removeprefix(_RESULT): values for name, values in outputs.items()}


def is_folded(graph: onnx.ModelProto, index: int) -> bool:
    """Whether `rows` and `seen` hold the columns of `Ensemble.forest`, and not those of `stored`."""
    return (found := _find(graph, index)) is not None and found[1].folded


def tables(graph: onnx.ModelProto, index: int) -> dict[str, Array]:
    """The constants that an ensemble's encoding reads, by their names within it."""
    if (found := _find(graph, index)) is None:
        return {}
    home, leaf_map = found
    own = f"{leaf_map.prefix}{MEMBER}{index}/"
    others = f"{leaf_map.prefix}constant/", f"{leaf_map.prefix}{MEMBER}"
    return {
        table.name.removeprefix(own).removeprefix(leaf_map.prefix).replace("/", "."): numpy_helper.to_array(
            table
        )
        for table in home.initializer
        if table.name.startswith(own)
        or (table.name.startswith(leaf_map.prefix) and not table.name.startswith(others))
    }


def _find(graph: onnx.ModelProto, index: int) -> tuple[onnx.GraphProto, LeafMap] | None:
    for inner in walk.all_graphs(graph.graph):
        for table in inner.initializer:
            if table.name.endswith(f"{index}/score/V") and table.doc_string.startswith(MARK):
                leaf_map = LeafMap.from_text(table.doc_string)
                if leaf_map.index == index:
                    return inner, leaf_map
    return None


def _results(b: Builder, leaf_map: LeafMap, leaf_values: bool) -> dict[str, str]:
    tensors = leaf_map.tensors
    results = {
        "margins": tensors["margins"],
        "scores": tensors["scores"],
        "leaf_ids": emit_leaf_ids(b, leaf_map),
    }
    if "classes" in tensors:
        results["labels"] = b.op("Gather", tensors["classes"], tensors["label_index"])
    if leaf_values:
        by_tree = b.reshape(
            b.select(tensors["leaf_values"], "tree_line", leaf_map.line),
            len(leaf_map.line),
            -1,
            leaf_map.width,
        )
        results["leaf_values"] = b.op("Transpose", by_tree, perm=[1, 0, 2])
    return results


def _needed(
    nodes: list[onnx.NodeProto], wanted: set[str], block: str | None
) -> tuple[list[onnx.NodeProto], set[str]]:
    """The nodes that lead to `wanted`, stopping at a chunk loop's block, and every name that they use."""
    kept, needed = [], set(wanted)
    for node in reversed(nodes):
        if needed.intersection(node.output) and block not in node.output:
            kept.append(node)
            needed.update(walk.reads(node))
    return kept[::-1], needed
