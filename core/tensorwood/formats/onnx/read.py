"""An ONNX file as a `Model`: each tree node becomes a forest, and the rest becomes the host graph."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from onnx import ModelProto, NodeProto, TensorProto, helper

from tensorwood.base import limits
from tensorwood.formats.onnx import normalise
from tensorwood.formats.onnx.attributes import Attributes
from tensorwood.formats.onnx.columns import Columns
from tensorwood.formats.onnx.ensemble import read_forest
from tensorwood.formats.onnx.inputs import declared_inputs, describe_inputs, store_widths
from tensorwood.graph import files, metadata, walk
from tensorwood.graph.declarations import free_inputs
from tensorwood.graph.shapes import Scope, Survey, Tensor, declare
from tensorwood.graph.stubs import Stub
from tensorwood.model.forest import Forest
from tensorwood.model.model import Ensemble, Format, Model

_TABLES = "tables"
"""The attribute by which a tree node finds its tables again after the graph has been rewritten."""


def read(content: bytes, folder: Path | None) -> Model:
    """External data is looked for in `folder`. A graph without trees gives a model without ensembles."""
    graph = files.parse(content)
    normalise.check_text(graph)
    external = files.external_data(graph, folder)
    size = len(content) + sum(piece.length for piece in external)
    has_trees = any(map(walk.is_tree, walk.all_nodes(normalise.own_nodes(graph))))
    if has_trees:
        limits.UNPACKED_BYTES.check(size)
    if external and size <= files.ONE_FILE_BYTES:
        for piece in external:
            piece.load()
        content = graph.SerializeToString()
    declared = declared_inputs(graph)
    model = Model(Format.ONNX, (), (), facts=_facts(graph), host=content, content=content)
    if has_trees:
        graph = normalise.expanded(graph)
    if not any(map(walk.is_tree, walk.all_nodes(graph.graph.node))):
        return replace(model, inputs=describe_inputs(graph, declared, {}))
    return _TreeReader(graph, declared).finish(model)


def _facts(graph: ModelProto) -> dict[str, str]:
    versions = ", ".join(f"{domain or 'ai.onnx'} {version}" for domain, version in walk.opsets(graph).items())
    facts = {"Exporter": f"{graph.producer_name} {graph.producer_version}".strip(), "Opsets": versions}
    if ours := metadata.read(graph):
        strategies = ", ".join(dict.fromkeys(ours.strategies))
        facts["Converted"] = (
            f"from {ours.source_format} by Tensorwood {ours.product_version}, as {strategies}"
        )
    return {name: text for name, text in facts.items() if text}


class _TreeReader:
    def __init__(self, graph: ModelProto, declared: dict[str, Tensor]) -> None:
        self._graph, self._declared = graph, declared
        self._warnings: dict[str, list[int]] = {}
        self._tables = []
        for node in filter(walk.is_tree, walk.all_nodes(graph.graph.node)):
            function = next(
                (entry.value for entry in node.metadata_props if entry.key == normalise.FUNCTION_KEY), ""
            )
            self._tables.append((Attributes(node), function))
            node.attribute.append(helper.make_attribute(_TABLES, len(self._tables) - 1))
        normalise.check_nodes(graph)
        normalise.lift(graph)
        self._survey = Survey(graph)
        if _wants_doubles(self._survey):
            self._warn(
                0,
                "Double output: onnxruntime cannot load a tree operator that declares one. Tensorwood keeps it.",
            )
            for node, scope in self._sites():
                if scope.tensor(node.input[0]).element == TensorProto.DOUBLE:
                    node.attribute.append(helper.make_attribute("scores_type", TensorProto.DOUBLE))
            self._survey = Survey(graph)

    def _sites(self) -> list[tuple[NodeProto, Scope]]:
        return [(node, scope) for node, scope in self._survey.sites if walk.is_tree(node)]

    def _warn(self, index: int, text: str) -> None:
        self._warnings.setdefault(text, []).append(index)

    def finish(self, model: Model) -> Model:
        sites, sources = self._sites(), _unchanged_inputs(self._survey, set(self._declared))
        direct = [sources.get((scope.owner(node.input[0]), node.input[0])) for node, scope in sites]
        forests, needed, nodes = [], Counter[str](), 0
        for index, (node, scope) in enumerate(sites):
            forests.append(self._forest(index, node, scope))
            nodes += forests[-1].n_nodes
            limits.NODES.check(nodes)
            if name := direct[index]:
                needed[name] = max(needed[name], forests[-1].n_features)
        inputs = describe_inputs(self._graph, self._declared, needed)
        by_name, columns = {each.name: each for each in inputs}, Columns(self._survey, inputs)
        ensembles = []
        for index, ((node, scope), forest, name) in enumerate(
            zip(sites, forests, _names(sites), strict=True)
        ):
            if source := direct[index]:
                features = by_name[source].features
                forest = replace(forest, n_features=len(features))
            else:
                features = columns.features(node.input[0], scope, forest.n_features)
            function = self._tables[walk.attribute(node, _TABLES)][1]
            place = walk.location([*scope.places, *([f"function “{function}”"] if function else [])])
            always = (
                source if source and scope is self._survey.top and self._declared[source].rank != 1 else None
            )
            ensembles.append(Ensemble(name, forest, features, place, always, _output_names(forest)))
        for index in _stacked(sites, self._survey):
            self._warn(
                index,
                "Trees that read other trees' scores: rounding in the first may carry a row across a threshold "
                "of the second. Verify on your own data.",
            )
        content = self._widened(model.content, needed)
        free_inputs(self._graph, set(needed))
        store_widths(self._graph, [by_name[name] for name in needed])
        return replace(
            model,
            ensembles=tuple(ensembles),
            inputs=inputs,
            warnings=tuple(_attributed(*entry, ensembles) for entry in self._warnings.items()),
            host=self._graph.SerializeToString(deterministic=True),
            content=content,
        )

    def _forest(self, index: int, node: NodeProto, scope: Scope) -> Forest:
        rows = scope.tensor(node.input[0])
        attributes = self._tables[walk.attribute(node, _TABLES)][0]
        forest = read_forest(attributes, rows, lambda text: self._warn(index, text))
        scores = scope.tensor(node.output[-1]).element or TensorProto.FLOAT
        Stub(index, rows.element, rows.rank or 0, scores).write(node)
        return forest

    def _widened(self, content: bytes, needed: Counter[str]) -> bytes:
        """The source as onnxruntime can run it, when it declares fewer columns than its trees read."""
        narrow = {name for name, width in needed.items() if (self._declared[name].size(1) or width) < width}
        if not narrow:
            return content
        source = files.parse(content)
        for value in source.graph.input:
            if value.name in narrow and (dims := self._declared[value.name].dims):
                self._warn(
                    0,
                    f"Input too narrow: “{value.name}” declares {dims[1]} columns, and the trees read {needed[value.name]}.",
                )
                declare(value, [dims[0], needed[value.name]])
        return source.SerializeToString()


def _wants_doubles(survey: Survey) -> bool:
    """skl2onnx declares double scores for a double input, although the older operators give only floats."""
    return any(
        Tensor.of(value.type).element == TensorProto.DOUBLE
        and scope.tensor(value.name).element == TensorProto.FLOAT
        for scope in survey.scopes
        for value in scope.graph.output
    )


def _unchanged_inputs(survey: Survey, inputs: set[str]) -> dict[tuple[Scope, str], str]:
    """The values that are one of the model's inputs under another name."""
    sources = {(survey.top, name): name for name in inputs}
    for node, scope in survey.sites:
        if node.op_type in ("Identity", "Cast") and not node.domain:
            source = sources.get((scope.owner(node.input[0]), node.input[0]))
            if source and scope.tensor(node.input[0]).element == scope.tensor(node.output[0]).element:
                sources[scope, node.output[0]] = source
    return sources


def _stacked(sites: list[tuple[NodeProto, Scope]], survey: Survey) -> list[int]:
    """The ensembles whose rows depend on another's scores."""
    scored: set[str] = set()
    for node, _ in survey.sites:
        if walk.is_tree(node):
            scored.add(node.output[-1])
        elif scored.intersection(node.input) or any(map(walk.is_tree, walk.all_nodes([node]))):
            scored.update(node.output)
    return [index for index, (node, _) in enumerate(sites) if node.input[0] in scored]


def _names(sites: list[tuple[NodeProto, Scope]]) -> list[str]:
    names = [node.name or node.op_type for node, _ in sites]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} {index + 1}" for index, name in enumerate(names)]


def _output_names(forest: Forest) -> tuple[str, ...]:
    labels = forest.head.labels
    return tuple(map(str, labels.classes)) if labels and len(labels.classes) == forest.n_outputs else ()


def _attributed(text: str, indices: list[int], ensembles: list[Ensemble]) -> str:
    if len(ensembles) == 1:
        return text
    more = f" and {len(indices) - 1:,} more" if len(indices) > 1 else ""
    return f"{text} (In “{ensembles[indices[0]].name}”{more}.)"
