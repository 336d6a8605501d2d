"""Making a converted graph fit strict runtimes: tensors only, standard operators, one rank for an If."""

import itertools
import json
from collections import Counter
from functools import partial

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto

from tensorwood.encode.builder import Builder
from tensorwood.encode.leaf_map import MARK, LeafMap
from tensorwood.graph.lowering import NotLowered, can_refuse, lower
from tensorwood.graph.voiding import can_be_voided, void_if_refused
from tensorwood.host import walk
from tensorwood.host.declarations import correct_declarations, name_free_axes
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.host.shapes import Dims, GraphTypes, Scope, Tensor, declare


def make_portable(graph: ModelProto) -> tuple[str, ...]:
    """Change the graph in place. Returns a line for each kind of thing that had to stay."""
    name_free_axes(graph)
    drop_dead_nodes(graph.graph)
    lowering = _Lowering(graph)
    for scope in GraphTypes(graph).scopes:
        walk.rewrite(scope.graph, partial(lowering.replace, scope))
    if lowering.classes or any(node.op_type == "If" for node in walk.all_nodes(graph.graph.node)):
        lowering.retype(graph)
    if any(map(can_refuse, graph.graph.node)):
        lowering.replace_refusing(graph)
    drop_dead_nodes(graph.graph)
    walk.drop_unused_opsets(graph)
    for role, values in [("input", graph.graph.input), ("output", graph.graph.output)]:
        lowering.left.update(
            f"The {role} “{each.name}”: it is not a tensor"
            for each in values
            if each.type.WhichOneof("value") not in (None, "tensor_type")
        )
    return tuple(line if count == 1 else f"{line} ({count:,} nodes)" for line, count in lowering.left.items())


def drop_dead_nodes(graph: GraphProto) -> None:
    """What can stop the run is not dead, though nothing reads it; nor is what verification looks at."""
    live = [value.name for value in [*graph.input, *graph.output]]
    live += [node.output[0] for node in graph.node if any(map(can_refuse, walk.all_nodes([node])))]
    records = (table.doc_string for table in graph.initializer if table.doc_string.startswith(MARK))
    encoded = tuple(LeafMap.from_text(record).prefix for record in records)
    live += [name for node in graph.node if node.name.startswith(encoded) for name in node.output]
    needed = walk.leading_to(graph.node, live)
    walk.rewrite(graph, lambda node: None if needed.intersection(node.output) else [])
    for values in (graph.initializer, graph.value_info):
        for at in reversed([at for at, value in enumerate(values) if value.name not in needed]):
            del values[at]


class _Lowering:
    def __init__(self, model: ModelProto) -> None:
        self.left = Counter[str]()
        self._opsets = walk.opsets(model)
        stem = walk.unused_stem(model.graph, "lowered")
        self._builders = (Builder(f"{stem}{number}/") for number in itertools.count())
        self.classes: dict[str, list[str] | list[int]] = {}
        nodes = walk.all_nodes(model.graph.node)
        self._consumed = {name for node in nodes if node.op_type != "Identity" for name in node.input}

    def replace(self, scope: Scope, node: NodeProto) -> list[NodeProto] | None:
        """Nodes of the top graph that can refuse a value are left to `replace_refusing`."""
        if not (node.domain or _is_label_cast(scope, node)) or (can_refuse(node) and scope.outer is None):
            return None
        b = next(self._builders)
        try:
            if node.op_type == "ZipMap" and node.output[0] in self._consumed:
                raise NotLowered("other nodes read its maps")
            if can_refuse(node):
                raise NotLowered("it stops the run at some values, inside a branch or a loop")
            if node.domain:
                self._lower(b, scope, node)
            elif scope.tensor(node.input[0]).element == TensorProto.BOOL:
                one, zero = b.constant(1, np.int64), b.constant(0, np.int64)
                b.copy(b.op("Where", node.input[0], one, zero), node.output[0])
            else:
                b.copy(node.input[0], node.output[0])
        except NotLowered as reason:
            self._leave(node, reason)
            return None
        if node.op_type == "ZipMap":
            self.classes[node.output[0]] = walk.zipmap_classes(node)
        scope.graph.initializer.extend(b.initializers)
        return b.nodes

    def replace_refusing(self, model: ModelProto) -> None:
        """These come last, as it takes the outputs' final types to tell whether a refusal can show."""
        top, refused = GraphTypes(model).top, []
        given = {value.name for value in top.graph.input}
        voidable = can_be_voided(top)
        by_row = rows_are_independent(top.graph) and all(
            given & walk.leading_to(top.graph.node, node.input) for node in top.graph.node if can_refuse(node)
        )

        def replace(node: NodeProto) -> list[NodeProto] | None:
            if not can_refuse(node):
                return None
            b = next(self._builders)
            try:
                if not voidable:
                    raise NotLowered("it stops the run at some values, and an output could not show that")
                refused.extend(self._lower(b, top, node))
            except NotLowered as reason:
                self._leave(node, reason)
                return None
            top.graph.initializer.extend(b.initializers)
            return b.nodes

        walk.rewrite(top.graph, replace)
        if refused:
            void_if_refused(next(self._builders), top, refused, by_row)

    def _lower(self, b: Builder, scope: Scope, node: NodeProto) -> list[str]:
        inputs = [scope.tensor(name) for name in node.input]
        return lower(b, node, inputs, self._opsets.get(walk.ML, 0), scope.constants)

    def _leave(self, node: NodeProto, reason: NotLowered) -> None:
        self.left[f"{node.op_type} ({node.domain}): {reason}"] += 1

    def retype(self, model: ModelProto) -> None:
        """Even out the ranks of every If, and declare the types that values now have."""
        types = GraphTypes(model)
        # An inner If's new rank can change that of the branch around it.
        while sum(self._even_ranks(node, types) for node, _ in types.sites if node.op_type == "If"):
            types = GraphTypes(model)
        self._declare_tensors(types)
        correct_declarations(types)

    def _declare_tensors(self, types: GraphTypes) -> None:
        """What was a list of maps is now [rows, classes], and the output's description lists the classes."""
        for node, _ in types.sites:
            if node.op_type == "Identity" and node.input[0] in self.classes:
                self.classes[node.output[0]] = self.classes[node.input[0]]
        for scope in types.scopes:
            for value in [*scope.graph.output, *scope.graph.value_info]:
                real, classes = scope.tensor(value.name), self.classes.get(value.name)
                if value.type.HasField("sequence_type") and real.element == TensorProto.FLOAT:
                    value.type.CopyFrom(
                        Tensor(real.element, [real.size(0), len(classes or ()) or real.size(1)]).proto
                    )
                    if classes:
                        value.doc_string = (
                            f"Classes, in column order: {json.dumps(classes, ensure_ascii=False)}"
                        )

    def _even_ranks(self, node: NodeProto, types: GraphTypes) -> bool:
        """Insert axes of size 1 into whichever branch gives the lower rank. True if any were."""
        branches = [scope for _, body in walk.bodies(node) for scope in types.scopes if scope.graph is body]
        changed = False
        for values in zip(*(scope.graph.output for scope in branches), strict=False):
            shapes = [
                real if (real := scope.tensor(value.name).dims) is not None else Tensor.of(value.type).dims
                for scope, value in zip(branches, values, strict=True)
            ]
            if shapes[0] is None or shapes[1] is None or len(shapes[0]) == len(shapes[1]):
                continue
            low = int(len(shapes[1]) < len(shapes[0]))
            dims, wanted = shapes[low] or [], shapes[1 - low] or []
            axes, b = _new_axes(dims, wanted), next(self._builders)
            values[low].name = b.op("Unsqueeze", values[low].name, b.ints(*axes))
            branches[low].graph.node.extend(b.nodes)
            branches[low].graph.initializer.extend(b.initializers)
            for axis in axes:
                dims.insert(axis, 1)
            declare(values[low], dims)
            changed = True
        return changed


def _is_label_cast(scope: Scope, node: NodeProto) -> bool:
    """Exporters end labels with a cast to int64, which tract takes for a shape and cannot hand back."""
    return (
        node.op_type == "Cast"
        and walk.attribute(node, "to") == TensorProto.INT64
        and scope.tensor(node.input[0]).element in (TensorProto.INT64, TensorProto.BOOL)
    )


def _new_axes(low: Dims, high: Dims) -> list[int]:
    """Where axes of size 1 make `low` most like `high`; at the end, when nothing tells."""

    def likeness(axes: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
        rest = iter(low)
        padded = [1 if axis in axes else next(rest) for axis in range(len(high))]
        same = sum(
            one == other or not (isinstance(one, int) or isinstance(other, int))
            for one, other in zip(padded, high, strict=True)
        )
        return same, axes

    # From the end, and only so many, since ranks have no limit.
    choices = itertools.combinations(reversed(range(len(high))), len(high) - len(low))
    _, best = max(map(likeness, itertools.islice(choices, 1000)))
    return sorted(best)
