"""Following the trees' scores through a host graph: to other trees, and to the outputs."""

import re
from collections.abc import Iterable

from onnx import NodeProto, TensorProto

from tensorwood.host import walk
from tensorwood.host.shapes import GraphTypes
from tensorwood.model.features import Category

_HAND_ON = ("Identity", "Cast", "ZipMap")
_REALS = (TensorProto.FLOAT, TensorProto.DOUBLE)
_RESHAPE = ("Flatten", "Reshape", "Squeeze", "Unsqueeze")
_CONVERTED_SCORES = re.compile(r"trees_*0\.scores")
"""The node that stands for the scores of a converted file's first ensemble. Stored files have this name."""


def follow_scores(types: GraphTypes) -> tuple[tuple[str, ...], list[int]]:
    """The kinds of node that compute with the trees' results, and the ensembles that read others' scores."""
    scored: set[str] = set()
    labelled: set[str] = set()
    operators, stacked, count = [], [], 0
    for node, scope in types.sites:
        if walk.is_tree(node):
            if node.input[0] in scored:
                stacked.append(count)
            count += 1
            scored.add(node.output[-1])
            labelled.update(node.output[:-1])
            continue
        holds_trees = any(map(walk.is_tree, walk.all_nodes([node])))
        if holds_trees or scored.intersection(node.input):
            scored.update(node.output)
        elif labelled.intersection(node.input):
            labelled.update(node.output)
        else:
            continue
        cuts_scores = (
            node.op_type == "Cast"
            and node.input[0] in scored
            and scope.tensor(node.output[0]).element not in _REALS
        )
        if cuts_scores or node.op_type not in (*_HAND_ON, *_RESHAPE):
            operators.append(node.op_type)
    return tuple(dict.fromkeys(operators)), stacked


def output_columns(
    nodes: Iterable[NodeProto], classes: list[tuple[Category, ...]]
) -> dict[str, tuple[Category, ...]]:
    """`Combining.columns`. `classes` are those of each ensemble, or of a converted file's only one."""
    names: dict[str, tuple[Category, ...]] = {}
    remaining = iter(classes)
    for node in walk.all_nodes(nodes):
        if not (node.input and node.output):
            continue
        if walk.is_tree(node) or _CONVERTED_SCORES.fullmatch(node.name):
            names[node.output[-1]] = next(remaining, ())
        elif node.op_type == "ZipMap":
            names[node.output[0]] = tuple(walk.zipmap_classes(node))
        elif node.op_type in _HAND_ON and node.input[0] in names:
            names[node.output[0]] = names[node.input[0]]
    return names
