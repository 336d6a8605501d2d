"""Making a converted graph fit strict runtimes: tensors only, standard operators, one rank for an If."""

import itertools
import json
from collections import Counter
from functools import partial

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from tensorwood.graph.lowering import NotLowered, lower
from tensorwood.host import walk
from tensorwood.host.declarations import correct_declarations, name_free_axes
from tensorwood.host.shapes import Dims, GraphTypes, Scope, Tensor, declare


def make_portable(graph: ModelProto) -> tuple[str, ...]:
    """Change the graph in place. Returns a line for each kind of thing that had to stay."""
    name_free_axes(graph)
    lowering = _Lowering(graph)
    for scope in GraphTypes(graph).scopes:
        walk.rewrite(scope.graph, partial(lowering.replace, scope))
    if lowering.classes or any(node.op_type == "If" for node in walk.all_nodes(graph.graph.node)):
        lowering.retype(graph)
    walk.drop_unused_opsets(graph)
    for role, values in [("input", graph.graph.input), ("output", graph.graph.output)]:
        lowering.left.update(
            f"The {role} “{each.name}”: it is not a tensor"
            for each in values
            if each.type.WhichOneof("value") not in (None, "tensor_type")
        )
    return tuple(line if count == 1 else f"{line} ({count:,} nodes)" for line, count in lowering.left.items())


class _Lowering:
    def __init__(self, model: ModelProto) -> None:
        self.left = Counter[str]()
        self._opsets = walk.opsets(model)
        stem = walk.unused_stem(model.graph, "lowered")
        self._prefixes = (f"{stem}{number}/" for number in itertools.count())
        self.classes: dict[str, list[str] | list[int]] = {}
        nodes = walk.all_nodes(model.graph.node)
        self._consumed = {name for node in nodes if node.op_type != "Identity" for name in node.input}

    def replace(self, scope: Scope, node: NodeProto) -> list[NodeProto] | None:
        if not node.domain:
            return self._without_cast(scope, node) if node.op_type == "Cast" else None
        try:
            if node.op_type == "ZipMap" and node.output[0] in self._consumed:
                raise NotLowered("other nodes read its maps")
            nodes = lower(
                node, [scope.tensor(name) for name in node.input], next(self._prefixes), self._opsets
            )
        except NotLowered as reason:
            self.left[f"{node.op_type} ({node.domain}): {reason}"] += 1
            return None
        if node.op_type == "ZipMap":
            self.classes[node.output[0]] = walk.zipmap_classes(node)
        return nodes

    def _without_cast(self, scope: Scope, node: NodeProto) -> list[NodeProto] | None:
        """Exporters end labels with a cast to int64, which tract takes for a shape and cannot hand back."""
        source = scope.tensor(node.input[0]).element
        if walk.attribute(node, "to") != TensorProto.INT64 or source not in (
            TensorProto.INT64,
            TensorProto.BOOL,
        ):
            return None
        if source == TensorProto.INT64:
            return [helper.make_node("Identity", node.input, node.output, node.name)]
        prefix = next(self._prefixes)
        one, zero = _constant(f"{prefix}one", 1), _constant(f"{prefix}zero", 0)
        return [
            one,
            zero,
            helper.make_node("Where", [*node.input, *one.output, *zero.output], node.output, node.name),
        ]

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
            axes, name = _new_axes(dims, wanted), next(self._prefixes)
            branches[low].graph.node.extend(
                [
                    _constant(f"{name}axes", axes),
                    helper.make_node(
                        "Unsqueeze", [values[low].name, f"{name}axes"], [f"{name}ranked"], f"{name}ranked"
                    ),
                ]
            )
            for axis in axes:
                dims.insert(axis, 1)
            values[low].name = f"{name}ranked"
            declare(values[low], dims)
            changed = True
        return changed


def _constant(name: str, values: int | list[int]) -> NodeProto:
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.array(values, np.int64)))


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
