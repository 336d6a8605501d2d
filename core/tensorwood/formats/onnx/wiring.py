"""How a host graph connects its trees to its inputs, to its outputs and to each other."""

from collections.abc import Iterable

from onnx import NodeProto, TensorProto

from tensorwood.host import walk
from tensorwood.host.shapes import GraphTypes, Scope, Tensor

Site = tuple[NodeProto, Scope]


def tree_sites(types: GraphTypes) -> list[Site]:
    """In the order of `Model.ensembles`."""
    return [(node, scope) for node, scope in types.sites if walk.is_tree(node)]


def direct_inputs(types: GraphTypes, inputs: Iterable[str]) -> list[str | None]:
    """For each ensemble, the model input that it reads unchanged, if any."""
    sources = {(types.top, name): name for name in inputs}

    def source(node: NodeProto, scope: Scope) -> str | None:
        return sources.get((scope.owner(node.input[0]), node.input[0]))

    for node, scope in types.sites:
        if node.op_type in ("Identity", "Cast") and not node.domain and (name := source(node, scope)):
            before, after = scope.tensor(node.input[0]), scope.tensor(node.output[0])
            if before.element == after.element:
                sources[scope, node.output[0]] = name
    return [source(*site) for site in tree_sites(types)]


def stacked(types: GraphTypes) -> list[int]:
    """The ensembles whose rows depend on another's scores."""
    scored: set[str] = set()
    for node, _ in types.sites:
        if walk.is_tree(node):
            scored.add(node.output[-1])
        elif scored.intersection(node.input) or any(map(walk.is_tree, walk.all_nodes([node]))):
            scored.update(node.output)
    return [index for index, (node, _) in enumerate(tree_sites(types)) if node.input[0] in scored]


def wants_doubles(types: GraphTypes) -> bool:
    """skl2onnx declares double scores for a double input, although the older operators give only floats."""
    return any(
        (Tensor.of(value.type).element, scope.tensor(value.name).element)
        == (TensorProto.DOUBLE, TensorProto.FLOAT)
        for scope in types.scopes
        for value in scope.graph.output
    )
