"""An ONNX file as a `Model`: each tree node becomes a forest, and the rest becomes the host graph."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from onnx import ModelProto, TensorProto, helper

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.onnx.attributes import Attributes
from tensorwood.formats.onnx.ensemble import read_forest
from tensorwood.formats.onnx.inputs import declared_inputs, describe_inputs, store_widths
from tensorwood.graph import boundary_record, files, metadata
from tensorwood.graph.column_inputs import ColumnFeeder
from tensorwood.host import normalise, walk
from tensorwood.host.declarations import free_inputs
from tensorwood.host.lineage import ColumnTrace, direct_inputs
from tensorwood.host.scores import follow_scores, output_columns
from tensorwood.host.shapes import GraphTypes, Tensor, declare
from tensorwood.host.stubs import Stub
from tensorwood.model.columns import TEXT, Input
from tensorwood.model.forest import Forest
from tensorwood.model.lineage import Lineage
from tensorwood.model.model import PREDICTION, PROBABILITIES, Combining, Ensemble, Format, Model

_TABLES = "tables"
"""The attribute by which a tree node finds its tables again after the graph has been rewritten."""
_DOUBLE_OUTPUT = (
    "Double output: onnxruntime cannot load a tree operator that declares one. The converted file keeps it."
)
_STACKED = (
    "Trees that read other trees' scores: rounding in the first may carry a row across a threshold "
    "of the second. Verify on your own data."
)


def read(content: bytes, folder: Path | None) -> Model:
    """External data is looked for in `folder`. A graph without trees gives a model without ensembles."""
    graph = files.parse(content)
    normalise.check_parts(graph)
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
    model = Model(Format.ONNX, (), (), facts=_facts(graph), host=content, drop_in=True, content=content)
    if has_trees:
        graph = normalise.expanded(graph)
    if not any(map(walk.is_tree, walk.all_nodes(graph.graph.node))):
        return _without_trees(model, graph, describe_inputs(graph, declared, {}))
    return _TreeReader(graph, declared).finish(model)


def _without_trees(model: Model, graph: ModelProto, inputs: tuple[Input, ...]) -> Model:
    """Most such graphs are converted files, to which a table must be matched just as to their source."""
    ours = metadata.read(graph)
    columns = output_columns(graph.graph.node, [ours.classes] if ours else [])
    if ours and ours.source_format != Format.ONNX.value:
        columns = {PREDICTION: ours.output_names, PROBABILITIES: ours.classes}
    model = replace(model, inputs=inputs, combining=Combining((), columns))
    if ours:
        model = replace(model, missing=ours.missing, absent=ours.absent)
    if feeder := ours and ColumnFeeder.of(graph, ours):
        model = replace(model, column_inputs=tuple(each.input for each in feeder.columns))
    model = replace(model, boundaries=boundary_record.read(graph, len(model.columns)))
    if any(given.dtype == TEXT for given in inputs):
        # A graph that we cannot follow may still run.
        with suppress(ModelError):
            graph = normalise.expanded(graph)
            normalise.check_nodes(graph)
            normalise.lift(graph)
            trace = ColumnTrace(GraphTypes(graph), inputs)
            return replace(model, inputs=trace.inputs, domains=trace.domains)
    return model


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
        """Takes the tables out of `graph`, and brings what is left up to date."""
        self._graph, self._declared = graph, declared
        self._warnings: dict[str, list[int]] = {}
        self._tables: list[tuple[Attributes, list[str]]] = []
        for node in filter(walk.is_tree, walk.all_nodes(graph.graph.node)):
            places = [each.value for each in node.metadata_props if each.key == normalise.PLACE_KEY]
            self._tables.append((Attributes(node), places[:1]))
            node.attribute.append(helper.make_attribute(_TABLES, len(self._tables) - 1))
        normalise.check_nodes(graph)
        normalise.lift(graph)
        self._types = GraphTypes(graph)
        if _wants_doubles(self._types):
            for index, (node, scope) in enumerate(self._types.tree_sites):
                if scope.tensor(node.input[0]).element == TensorProto.DOUBLE:
                    node.attribute.append(helper.make_attribute("scores_type", TensorProto.DOUBLE))
                    self._warn(index, _DOUBLE_OUTPUT)
            self._types = GraphTypes(graph)
        self._sites = self._types.tree_sites
        self._direct = direct_inputs(self._types, declared)

    def finish(self, model: Model) -> Model:
        forests, needed = self._forests(), Counter[str]()
        for name, forest in zip(self._direct, forests, strict=True):
            if name:
                needed[name] = max(needed[name], forest.n_features)
        inputs = describe_inputs(self._graph, self._declared, needed)
        ensembles, domains = tuple(self._ensembles(forests, inputs)), {}
        if len(inputs) > 1 or None in self._direct:
            trace = ColumnTrace(self._types, inputs)
            inputs, domains = trace.inputs, trace.domains
            limits.LEAF_VALUES.check(len(ensembles) * len(trace.columns))
            ensembles = tuple(self._folded(*each, trace) for each in enumerate(ensembles))
        operators, stacked = follow_scores(self._types)
        for index in stacked:
            self._warn(index, _STACKED)
        classes = [labels.classes if (labels := forest.head.labels) else () for forest in forests]
        content = self._widened(model.content, needed)
        free_inputs(self._graph, set(needed))
        store_widths(self._graph, [each for each in inputs if each.name in needed])
        return replace(
            model,
            ensembles=ensembles,
            inputs=inputs,
            combining=Combining(operators, output_columns(self._graph.graph.node, [*classes])),
            domains=domains,
            warnings=tuple(_attributed(*entry, ensembles) for entry in self._warnings.items()),
            host=self._graph.SerializeToString(deterministic=True),
            content=content,
        )

    def _warn(self, index: int, text: str) -> None:
        self._warnings.setdefault(text, []).append(index)

    def _forests(self) -> list[Forest]:
        """Also leaves a stub in each node."""
        forests, nodes, values = [], 0, 0
        for index, (node, scope) in enumerate(self._sites):
            rows, scores = scope.tensor(node.input[0]), scope.tensor(node.output[-1])
            attributes, _ = self._tables[walk.attribute(node, _TABLES)]
            forest = read_forest(attributes, rows, partial(self._warn, index))
            Stub(index, rows.element, rows.rank or 0, scores.element or TensorProto.FLOAT).write(node)
            forests.append(forest)
            limits.NODES.check(nodes := nodes + forest.n_nodes)
            limits.LEAF_VALUES.check(values := values + forest.value.size + forest.n_features)
        return forests

    def _ensembles(self, forests: list[Forest], inputs: tuple[Input, ...]) -> Iterator[Ensemble]:
        """As the file has them, before any preprocessing is folded in."""
        by_name = {each.name: each for each in inputs}
        namesakes = Counter(node.name or node.op_type for node, _ in self._sites)
        for index, (node, scope) in enumerate(self._sites):
            name, forest, source = node.name or node.op_type, forests[index], self._direct[index]
            features = by_name[source].features if source else ()
            yield Ensemble(
                name=name if namesakes[name] == 1 else f"{name} {index + 1}",
                forest=replace(forest, n_features=len(features)) if source else forest,
                features=features,
                location=walk.location([*scope.places, *self._tables[walk.attribute(node, _TABLES)][1]]),
                # In a body the trees may see a row twice or never, and a vector is a single row.
                every_row=bool(source)
                and scope is self._types.top
                and self._declared[source or ""].rank != 1,
                output_names=_output_names(forest),
            )

    def _folded(self, index: int, ensemble: Ensemble, trace: ColumnTrace) -> Ensemble:
        (node, scope), source, stored = self._sites[index], self._direct[index], ensemble.forest
        if source:
            features = trace.of_input(source, stored.n_features)
        else:
            features = trace.of_tensor(node.input[0], scope, stored.n_features)
            every_row = scope is self._types.top and trace.follows(node.input[0], scope)
            ensemble = replace(ensemble, every_row=every_row)
        try:
            return ensemble.behind(Lineage.of(stored, trace.columns, features))
        except (ModelError, ValueError, TypeError):
            # Past a limit, or the nodes' types do not fit. Conversion does not need the folding.
            return ensemble.behind(
                Lineage.of(stored, trace.columns, trace.unknown(node.input[0], scope, len(features)))
            )

    def _widened(self, content: bytes, needed: Counter[str]) -> bytes:
        """The source as onnxruntime can run it, when it declares fewer columns than its trees read."""
        narrow = {name for name, width in needed.items() if (self._declared[name].size(1) or width) < width}
        if not narrow:
            return content
        source = files.parse(content)
        for value in source.graph.input:
            if (name := value.name) in narrow and (dims := self._declared[name].dims):
                note = f"“{name}” declares {dims[1]} columns, and the trees read {needed[name]}."
                self._warn(self._direct.index(name), f"Input too narrow: {note}")
                declare(value, [dims[0], needed[name]])
        widened: bytes = source.SerializeToString()
        return widened


def _wants_doubles(types: GraphTypes) -> bool:
    """skl2onnx declares double scores for a double input, although the older operators give only floats."""
    return any(
        (Tensor.of(value.type).element, scope.tensor(value.name).element)
        == (TensorProto.DOUBLE, TensorProto.FLOAT)
        for scope in types.scopes
        for value in scope.graph.output
    )


def _output_names(forest: Forest) -> tuple[str, ...]:
    labels = forest.head.labels
    return tuple(map(str, labels.classes)) if labels and len(labels.classes) == forest.n_outputs else ()


def _attributed(text: str, indices: list[int], ensembles: tuple[Ensemble, ...]) -> str:
    if len(ensembles) == 1:
        return text
    more = f" and {len(indices) - 1:,} more" if len(indices) > 1 else ""
    return f"{text} (In “{ensembles[indices[0]].name}”{more}.)"
