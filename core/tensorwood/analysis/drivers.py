"""Sums of margins in each of which the score never falls, found from the arithmetic that follows the trees.

If none of those sums ever falls along a column, nor does the score.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, numpy_helper

from tensorwood.analysis.additive import is_affine
from tensorwood.analysis.combining import CombiningStep
from tensorwood.host import walk
from tensorwood.model.arrays import Array, Floats, offsets
from tensorwood.model.head import Head, Link, Mix
from tensorwood.runtime.backends.kernels import numpy_kernel

_RISING_LINKS = (Link.SIGMOID, Link.EXP, Link.SOFTPLUS, Link.SIGNED_SQUARE, Link.STEP, Link.PROBIT)
_RISING = frozenset(
    "Sigmoid Exp Log Sqrt Tanh Sinh Asinh Atan Erf Relu Softplus Floor Ceil Round Sign Clip Max Min".split()  # noqa: SIM905
)
_SUMS = ("Add", "Sub", "Sum", "Mean")
_MOST_ELEMENTS = 5000
_PROBE = 2.0**40
"""So large that no factor is lost beside a constant."""


@dataclass(frozen=True, eq=False)
class _Value:
    """`linear · margins`, plus a constant, plus a part that never falls as `sums · margins` rise."""

    linear: Floats  # [margins]
    sums: frozenset[tuple[float, ...]] = frozenset()
    unknown: str = ""
    """The step that could not be followed."""

    def bent(self) -> "_Value":
        """After a function that never falls."""
        own = (
            {tuple((self.linear / np.abs(self.linear).max() + 0.0).tolist())} if self.linear.any() else set()
        )
        return _Value(self.linear * 0, self.sums | own, self.unknown)


def _sum(values: Sequence[_Value], factors: Sequence[float]) -> _Value:
    terms = [(value, factor) for value, factor in zip(values, factors, strict=True) if factor]
    return _Value(
        sum((value.linear * factor for value, factor in terms), values[0].linear * 0),
        frozenset(
            each if factor > 0 else tuple(0.0 - part for part in each)
            for value, factor in terms
            for each in value.sums
        ),
        next((value.unknown for value, _ in terms if value.unknown), ""),
    )


def _rising_in(values: Sequence[_Value]) -> _Value:
    return _sum([each.bent() for each in values], [1] * len(values))


def _softmax(values: Sequence[_Value]) -> list[_Value]:
    return [
        _rising_in(
            [_sum([own, other], [1, -1]) for other in values if other is not own] or [_sum([own], [0])]
        )
        for own in values
    ]


def drivers(step: CombiningStep, column: int) -> Floats | str:
    """[sums, the margins of the step's forests side by side]; or the name of a step that is in the way."""
    start = offsets(np.array([forest.n_outputs for forest in step.forests]))
    margins = [_Value(unit) for unit in np.eye(start[-1])]
    scores = [
        _through_head(forest.head, margins[start[at] : start[at + 1]])
        for at, forest in enumerate(step.forests)
    ]
    found = (scores[0] if step.graph is None else _through_graph(step, scores))[column].bent()
    return found.unknown or np.array(sorted(found.sums)).reshape(len(found.sums), start[-1])


def _through_head(head: Head, values: list[_Value]) -> list[_Value]:
    for step in head.steps:
        if isinstance(step, Mix):
            values = [_sum([values[at]], [by]) for at, by in zip(step.columns, step.scale, strict=True)]
        elif step in _RISING_LINKS or step is Link.EXP_SECOND:
            values = [each.bent() for each in values]
        elif step is Link.SOFTMAX:
            values = _softmax(values)
        elif step is Link.SORT:
            values = [_rising_in(values)] * len(values)
        elif step is Link.EXPECTILES:
            values = [_rising_in(values[: at + 1]) for at in range(len(values))]
        else:
            unknown = _Value(values[0].linear * 0, unknown=step.value)
            values = [unknown] * (1 if step is Link.ARGMAX else len(values))
    return values


def _through_graph(step: CombiningStep, scores: list[list[_Value]]) -> list[_Value]:
    """One row is run, for the shapes. Beside each tensor that varies goes a list of its elements."""
    assert step.graph is not None
    graph, opsets, zero = step.graph.graph, walk.opsets(step.graph), _sum(scores[0][:1], [0])
    real: dict[str, Any] = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    real |= step.feeds([np.full((1, forest.n_outputs), 0.25) for forest in step.forests])
    varying = {source.scores: own for source, own in zip(step.sources, scores, strict=True)}
    label = _Value(zero.linear, unknown="a forest's label")
    varying |= {each.labels: [label] * real[each.labels].size for each in step.sources if each.labels}
    positive = set[str]()
    for node in graph.node:
        if any(walk.bodies(node)):
            return [_Value(zero.linear, unknown=node.op_type)] * _MOST_ELEMENTS
        inputs = [real[name] if name else None for name in node.input]
        kernel = numpy_kernel(node, opsets, inputs)
        with np.errstate(all="ignore"):
            outputs = kernel(*inputs)
        real |= zip(node.output, outputs, strict=False)
        above_zero = (
            name in positive or (name not in varying and np.all(real[name] > 0)) for name in node.input
        )
        if node.op_type == "Exp" or (node.op_type == "Add" and all(above_zero)):
            positive.add(node.output[0])
        if node.op_type != "Shape" and varying.keys() & node.input:
            given = [varying.get(name) for name in node.input]
            found = _through_node(node, kernel, inputs, given, outputs, node.input[0] in positive)
            sizes = offsets(np.array([np.size(each) for each in outputs]))
            found = found or [_Value(zero.linear, unknown=node.op_type)] * int(sizes[-1])
            varying |= {name: found[a:b] for name, a, b in zip(node.output, sizes, sizes[1:], strict=False)}
    return varying.get(graph.output[0].name) or [zero] * np.size(real[graph.output[0].name])


def _through_node(
    node: NodeProto,
    kernel: Callable[..., Sequence[Any]],
    inputs: list[Any],
    given: list[list[_Value] | None],
    outputs: Sequence[Any],
    positive: bool,
) -> list[_Value] | None:
    """The elements of all its outputs. `positive` is said of its first input."""
    kind, first, shape = node.op_type, given[0], np.shape(outputs[0])
    only_first = first is not None and not any(given[1:])
    if kind in ("Max", "Min") or (kind in _RISING and only_first):
        spread = [
            [values[at] for at in np.broadcast_to(np.arange(len(values)).reshape(each.shape), shape).ravel()]
            for each, values in zip(inputs, given, strict=True)
            if values
        ]
        return [_rising_in(each) for each in zip(*spread, strict=True)]
    if first and kind == "Reciprocal" and positive:
        return [_sum([each], [-1]).bent() for each in first]
    if (
        first
        and kind == "Softmax"
        and shape == (1, len(first))
        and walk.attribute(node, "axis", -1) in (1, -1)
    ):
        return _softmax(first)
    if first and kind == "Cast":
        return first if walk.attribute(node, "to") in (TensorProto.FLOAT, TensorProto.DOUBLE) else None
    if is_affine(node, {name for name, own in zip(node.input, given, strict=True) if own}):
        return _through_affine(node, kernel, inputs, given)
    return None


def _through_affine(
    node: NodeProto, kernel: Callable[..., Sequence[Any]], inputs: list[Any], given: list[list[_Value] | None]
) -> list[_Value] | None:
    """Its factors are what it makes of each element alone, with no constant added."""
    values = [each for own in given if own for each in own]
    if len(values) > _MOST_ELEMENTS or any(
        own and x.dtype.kind != "f" for x, own in zip(inputs, given, strict=True)
    ):
        return None
    blank = [
        np.zeros_like(x) if own or node.op_type in _SUMS else x for x, own in zip(inputs, given, strict=True)
    ]

    def run(arrays: list[Any]) -> Array:
        return np.concatenate([np.ravel(each).astype(np.float64) for each in kernel(*arrays)])

    start, factors = run(blank), []
    for at, own in enumerate(given):
        for unit in np.eye(len(own or ()), dtype=blank[at].dtype if own else None):
            probe = unit.reshape(blank[at].shape) * _PROBE
            factors.append((run([*blank[:at], probe, *blank[at + 1 :]]) - start) / _PROBE)
    matrix = np.array(factors)  # [values, elements of the outputs]
    return [_sum(values, each.tolist()) for each in matrix.T] if np.isfinite(matrix).all() else None
