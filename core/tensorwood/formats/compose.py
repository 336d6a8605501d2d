"""`Composer`: how a reader puts a `Model` together from forests and the nodes around them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, shape_inference

from tensorwood.base import limits
from tensorwood.encode.builder import Builder, element_type
from tensorwood.host import walk
from tensorwood.host.stubs import Stub
from tensorwood.model.columns import Column, Domain, Input
from tensorwood.model.features import Category, Feature
from tensorwood.model.fold import fold
from tensorwood.model.forest import NONE, Forest
from tensorwood.model.head import Decision
from tensorwood.model.lineage import Derived, Lineage
from tensorwood.model.lookups import Lookup
from tensorwood.model.model import (
    FEATURES,
    LABEL,
    PREDICTION,
    PROBABILITIES,
    Combining,
    Ensemble,
    Format,
    Model,
    raw_columns,
    single_forest,
)
from tensorwood.model.phrases import listed
from tensorwood.model.steps import Step
from tensorwood.model.unfolded import Booster, Unfolded


@dataclass(frozen=True)
class Scores:
    """What a forest gives, or nodes that combine several. Tensors go by name."""

    values: str  # [rows, width] float64
    width: int
    labels: str | None = None  # [rows], or [rows, width] when each column is a target
    classes: tuple[Category, ...] = ()
    """What a label can be."""
    names: tuple[Category, ...] = ()
    """What the columns stand for, where that is known."""


@dataclass(frozen=True, eq=False)
class _Added:
    name: str
    stored: Forest
    sources: tuple[Step, ...]
    derived: list[int]
    """The derived columns among the sources, ascending."""
    output_names: tuple[str, ...]
    scores: Scores
    booster: Booster | None


class Composer:
    """Columns are numbered through: the raw ones, then the derived ones. A `Step` starts at any of them.

    Nodes are written with `b`, in float64 and with standard operators, none of which may compare NaN.
    They keep rows apart, on the first axis, and their constants are `b`'s.
    A conversion for float32 narrows all but the `exact` ones, and those that lead to a forest.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = list(features)
        """The raw columns, as float64 with categories as codes. Readers may refine them until `finish`."""
        self.domains: dict[int, Domain] = {}
        self.lookups: list[Lookup] = []
        self.raw = [Step(at) for at in range(len(features))]
        self.b = Builder("host/")
        self._derived: list[Derived] = []
        self._places = [(FEATURES, at) for at in range(len(features))]  # for each column, where it lies
        self._widths = {FEATURES: len(features)}
        self._exact: set[str] = set()
        self._unrounded: set[str] = set()
        self._forests: list[_Added] = []
        self._nodes = 0

    @property
    def has_forests(self) -> bool:
        return bool(self._forests)

    @property
    def derived_places(self) -> tuple[tuple[str, int], ...]:
        """For each derived column, its tensor and its place there."""
        return tuple(self._places[len(self.raw) :])

    def columns(self, numbers: Iterable[int]) -> str:
        """[rows, these columns] float64"""
        places = [self._places[number] for number in numbers]
        blocks = list(dict.fromkeys(tensor for tensor, _ in places))
        ends = np.cumsum([self._widths[tensor] for tensor in blocks]).tolist()
        starts = dict(zip(blocks, [0, *ends], strict=False))
        wanted, whole = [starts[tensor] + at for tensor, at in places], self.b.concat(blocks, axis=1)
        if wanted == list(range(ends[-1])):
            return whole
        return self.b.columns(whole, wanted)

    def exact(self, tensor: str) -> str:
        """Keeps all that leads to a tensor in float64, for nodes whose rounding could turn a comparison."""
        self._exact.add(tensor)
        return tensor

    def origins(self, steps: Iterable[Step]) -> frozenset[int]:
        """The raw columns that these may depend on."""
        count, numbers = len(self.raw), {step.column for step in steps}
        return frozenset[int]().union(
            *({at} if at < count else self._derived[at - count].origins for at in numbers)
        )

    def derive(
        self,
        tensor: str,
        names: Sequence[str],
        origins: frozenset[int] | Sequence[frozenset[int]],
        unrounded: bool = False,
        credited: Sequence[frozenset[int]] = (),
    ) -> list[Step]:
        """Makes columns of a tensor, [rows, names] float64. `origins` is for all of them, or for each.

        If `unrounded`, float32 gives the very same values, so the nodes may be narrowed.
        """
        self._unrounded.update([tensor] if unrounded else [])
        first = len(self._places)
        limits.FEATURES.check(first + len(names))
        each = [origins] * len(names) if isinstance(origins, frozenset) else origins
        self._derived += map(Derived, names, each, credited or [frozenset()] * len(names))
        self._places += [(tensor, at) for at in range(len(names))]
        self._widths[tensor] = len(names)
        return [Step(at) for at in range(first, len(self._places))]

    def add_forest(
        self,
        stored: Forest,
        sources: Sequence[Step],
        name: str = "trees",
        output_names: tuple[str, ...] = (),
        booster: Booster | None = None,
    ) -> Scores:
        """There is a source for each feature of `stored`."""
        limits.NODES.check(nodes := self._nodes + stored.n_nodes)
        self._nodes = nodes
        derived = sorted({step.column for step in sources if step.column >= len(self.raw)})
        self._exact |= {self._places[at][0] for at in derived} - self._unrounded
        rows, head = self.columns([*range(len(self.raw)), *derived]), stored.head
        outputs = [self.b.name(word) for word in (("labels", "scores") if head.labels else ("scores",))]
        kind = walk.CLASSIFIER if head.labels else walk.REGRESSOR
        self.b.nodes.append(helper.make_node(kind, [rows], outputs, name, domain=walk.ML))
        Stub(len(self._forests), TensorProto.DOUBLE, 2, TensorProto.DOUBLE).write(self.b.nodes[-1])
        scores = Scores(outputs[-1], head.width(stored.n_outputs), names=output_names)
        if labels := head.labels:
            names = output_names if labels.decision is Decision.EACH else labels.classes
            scores = replace(scores, labels=outputs[0], classes=labels.classes, names=names)
        self._forests.append(_Added(name, stored, tuple(sources), derived, output_names, scores, booster))
        return scores

    def finish(self, result: Scores, source: Format, **details: Any) -> Model:
        """The model whose outputs are `result`. `details` are further fields of `Model`."""
        features, first = tuple(self.features), self._forests[0]
        inputs = (Input(FEATURES, "float32", (None, len(features)), features),)
        raw = raw_columns(inputs, self.domains)
        ensembles = tuple(self._ensemble(added, raw) for added in self._forests)
        if len(ensembles) == 1 and result == first.scores and not first.derived:
            combining = single_forest(ensembles[0].forest, features, first.output_names)[2]
            return Model(source, ensembles, inputs, combining, self.domains, **details)
        host = self._host(result)
        computed = {name for added in self._forests for name in (added.scores.values, added.scores.labels)}
        operators = []
        for node in host.graph.node:
            if computed.intersection(node.input):
                computed.update(node.output)
                operators += [] if node.op_type == "Identity" or walk.is_tree(node) else [node.op_type]
        combining = Combining(
            tuple(dict.fromkeys(operators)),
            {value.name: result.names for value in host.graph.output},
            result.classes,
            frozenset(self._exact),
        )
        if result.classes and result.labels != first.scores.labels:
            # No one ensemble has them, so a summary would not.
            details["facts"] = details.get("facts", {}) | {"Classes": listed(result.classes, most=12)}
        details["lookups"] = tuple(self.lookups)
        content = host.SerializeToString(deterministic=True)
        return Model(source, ensembles, inputs, combining, self.domains, host=content, **details)

    def _ensemble(self, added: _Added, raw: tuple[Column, ...]) -> Ensemble:
        """The host feeds the folded forest, so that is also the ensemble's `stored` one."""
        made = tuple(Column(Feature(each.name), "float64") for each in self._derived)
        computed = [step.column for step in added.sources if step.function]
        if computed:
            # Looking categories up rounds nothing, so the trees may then go on reading float32.
            only_codes = all(at < len(raw) and raw[at].feature.categories for at in computed)
            dtype = np.dtype(added.stored.precision).name if only_codes else "float64"
            wide = [replace(column, dtype=dtype) for column in (*raw, *made)]
            forest, numbers = fold(added.stored, added.sources, wide), list(range(len(wide)))
        else:
            forest, numbers = added.stored, [step.column for step in added.sources]
        kept = [*range(len(raw)), *added.derived]
        forest = reading(forest, np.searchsorted(kept, numbers).tolist(), len(kept))
        columns = (*raw, *(made[at - len(raw)] for at in added.derived))
        derived = {at: self._derived[kept[at] - len(raw)] for at in range(len(raw), len(kept))}
        lineage = Lineage(forest, columns, tuple(map(Step, range(len(kept)))), derived) if derived else None
        features = tuple(column.feature for column in columns)
        places = {column: place for place, column in enumerate(kept)}
        unfolded = Unfolded(added.stored, added.sources, places, added.booster)
        return Ensemble(
            added.name,
            forest,
            features,
            output_names=added.output_names,
            lineage=lineage,
            unfolded=unfolded if computed or added.booster else None,
        )

    def _host(self, result: Scores) -> ModelProto:
        """With the type of every tensor declared, and without the nodes that lead nowhere."""
        b = self.b
        outputs = {LABEL: result.labels, PROBABILITIES: result.values} if result.labels else {}
        outputs = outputs or {PREDICTION: result.values}
        for name, tensor in outputs.items():
            b.copy(tensor, name)
        given = [_declared(FEATURES, np.float64, len(self.raw))]
        for added in self._forests:
            given.append(_declared(added.scores.values, np.float64, added.scores.width))
            if (labels := added.stored.head.labels) and added.scores.labels:
                targets = [added.stored.n_outputs] if labels.decision is Decision.EACH else []
                given.append(_declared(added.scores.labels, labels.table.dtype, *targets))
        needed = walk.leading_to(b.nodes, {*outputs, *(value.name for value in given)})
        nodes = [node for node in b.nodes if needed.intersection(node.output)]
        # Inference cannot see through a stub, so for a moment the stubs' outputs are inputs.
        graph = helper.make_graph(
            [node for node in nodes if not walk.is_tree(node)],
            "trees",
            given,
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [tensor for tensor in b.initializers if tensor.name in needed],
        )
        opsets = [helper.make_opsetid("", walk.OPSET), helper.make_opsetid(walk.ML, 3)]
        host: ModelProto = shape_inference.infer_shapes(
            ModelProto(ir_version=walk.IR_VERSION, opset_import=opsets, graph=graph), strict_mode=True
        )
        del host.graph.node[:], host.graph.input[1:]
        host.graph.node.extend(nodes)
        host.graph.value_info.extend(given[1:])
        for value in host.graph.output:
            value.type.tensor_type.shape.dim[0].dim_param = "batch"
        return host


def reading(forest: Forest, columns: Sequence[int], count: int) -> Forest:
    """The same trees among `count` columns, with each feature at its entry of `columns`."""
    place = np.array([*columns, NONE], np.int32)
    linear = forest.linear and replace(forest.linear, feature=place[forest.linear.feature])
    return replace(forest, n_features=count, feature=place[forest.feature], linear=linear)


def _declared(name: str, dtype: Any, *columns: int) -> Any:
    return helper.make_tensor_value_info(name, element_type(dtype), ["batch", *columns])
