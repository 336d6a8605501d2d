"""Finding one's way around an ONNX graph and the graphs nested in it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, helper

OPSET, IR_VERSION = 17, 8
"""What encoders write, and the least that a host graph is raised to."""
SLICED_OPSET = 18
"""The first with BitwiseAnd."""
ML = "ai.onnx.ml"
CLASSIFIER = "TreeEnsembleClassifier"
REGRESSOR = "TreeEnsembleRegressor"
ENSEMBLE = "TreeEnsemble"


def is_tree(node: NodeProto) -> bool:
    return node.domain == ML and node.op_type in (CLASSIFIER, REGRESSOR, ENSEMBLE)


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    return next(
        (helper.get_attribute_value(entry) for entry in node.attribute if entry.name == name), default
    )


def zipmap_classes(node: NodeProto) -> list[int] | list[str]:
    texts = [text.decode(errors="replace") for text in attribute(node, "classlabels_strings", ())]
    return texts or attribute(node, "classlabels_int64s", [])


def opsets(model: ModelProto) -> dict[str, int]:
    """The version of each domain. Where one is listed twice the last counts, as in onnxruntime."""
    return {"" if entry.domain == "ai.onnx" else entry.domain: entry.version for entry in model.opset_import}


def set_opsets(model: ModelProto, versions: dict[str, int]) -> None:
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(domain, version) for domain, version in versions.items())


def drop_unused_opsets(model: ModelProto) -> None:
    """A runtime may refuse a model for a domain that it only imports."""
    used = {"", *(node.domain for node in all_nodes(model.graph.node))}
    set_opsets(model, {domain: version for domain, version in opsets(model).items() if domain in used})


def bodies(node: NodeProto) -> Iterator[tuple[str, GraphProto]]:
    """The graphs directly inside a node, each with its place in words."""
    for entry in node.attribute:
        if entry.type == AttributeProto.GRAPH:
            owner = f"{node.op_type} “{node.name}”" if node.name else node.op_type
            yield f"{entry.name.replace('_branch', ' branch')} of {owner}", entry.g


def location(places: Sequence[str]) -> str:
    """Nested places, outermost first, as one phrase."""
    return " › ".join(places)


def all_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """These nodes and those nested in them, in reading order."""
    for node in nodes:
        yield node
        for _, body in bodies(node):
            yield from all_nodes(body.node)


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in all_nodes(graph.node):
        yield from (body for _, body in bodies(node))


def given(graph: GraphProto) -> set[str]:
    """The values that exist before a graph's first node runs."""
    sparse = (tensor.values.name for tensor in graph.sparse_initializer)
    return {*(value.name for value in graph.input), *(tensor.name for tensor in graph.initializer), *sparse}


def reads(node: NodeProto) -> set[str]:
    """The values that a node needs: its inputs, and what its bodies take from outer scopes."""
    needed = set(node.input)
    for _, body in bodies(node):
        inside = {value.name for value in body.output}.union(*map(reads, body.node))
        needed |= inside - given(body).union(*(inner.output for inner in body.node))
    return needed - {""}


def leading_to(nodes: Sequence[NodeProto], values: Iterable[str]) -> set[str]:
    """These values, and all that they are computed from."""
    needed = set(values)
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed |= reads(node)
    return needed


def unused_stem(graph: GraphProto, stem: str) -> str:
    """The stem, lengthened until no name in any scope starts with it."""
    names = {name for node in all_nodes(graph.node) for name in (node.name, *node.output)}
    names = names.union(*map(given, all_graphs(graph)))
    while names := {name for name in names if name.startswith(stem)}:
        stem += "_"
    return stem


def rewrite(graph: GraphProto, replace: Callable[[NodeProto], Sequence[NodeProto] | None]) -> None:
    """Put `replace(node)` in the place of each of this graph's own nodes, unless it is None."""
    changes = [(at, nodes) for at, node in enumerate(graph.node) if (nodes := replace(node)) is not None]
    for at, nodes in reversed(changes):
        del graph.node[at]
        for node in reversed(nodes):
            graph.node.insert(at, node)


def metadata_entry(model: ModelProto, key: str) -> str | None:
    return next((entry.value for entry in model.metadata_props if entry.key == key), None)


def set_metadata_entry(model: ModelProto, key: str, text: str) -> None:
    found = next((entry for entry in model.metadata_props if entry.key == key), None)
    (found or model.metadata_props.add(key=key)).value = text
