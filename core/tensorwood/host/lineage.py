"""Following each raw column through a host graph to the trees. Nothing else reads the graph for that."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tensorwood.host import operators, walk
from tensorwood.host.domains import DomainNotes
from tensorwood.host.lookups import category_list, label_table, look_up, vocabulary
from tensorwood.host.moves import JOINS, MOVES
from tensorwood.host.shapes import GraphTypes, Scope
from tensorwood.host.walk import ML, attribute
from tensorwood.model.arrays import Array
from tensorwood.model.columns import Input
from tensorwood.model.lineage import Derived
from tensorwood.model.model import raw_columns
from tensorwood.model.steps import Step

_MOST_VALUES = 2_000_000
"""Tracing stops after this many values in all, since concatenations can multiply them."""
_MOST_DEPTH, _MOST_CALLS = 40, 2_000
_NOT_UNDERSTOOD = (ValueError, IndexError, TypeError, KeyError, AttributeError, ZeroDivisionError)
_WORDS = {"Scaler": "scaled", "Normalizer": "normalised", "Binarizer": "0 or 1", "LabelEncoder": "coded"}
_WORDS |= dict.fromkeys(("Add", "Sub", "Mul", "Div"), "scaled") | {"CategoryMapper": "coded"}
_INEXACT = ("Exp", "Log", "Pow", "Reciprocal", "Sigmoid", "Softplus", "Tanh")
_SPREADS = np.array([-2, -1, 0, 1, 2])
"""The usual values of a scaled column."""


@dataclass(frozen=True, eq=False)
class _Value:
    """One value of a row."""

    name: str
    origins: frozenset[int]
    step: Step | None = None


def is_copy(node: NodeProto, scope: Scope) -> bool:
    if node.domain or node.op_type not in ("Identity", "Cast"):
        return False
    return scope.tensor(node.input[0]).element == scope.tensor(node.output[0]).element


def direct_inputs(types: GraphTypes, inputs: Iterable[str]) -> list[str | None]:
    """For each ensemble, the input that it reads as it is, whose width the trees may then have to tell."""
    sources = {(types.top, name): name for name in inputs}
    direct = []
    for node, scope in types.sites:
        source = sources.get(scope.key(node.input[0])) if node.input else None
        if walk.is_tree(node):
            direct.append(source)
        elif source and is_copy(node, scope):
            sources[scope, node.output[0]] = source
    return direct


class ColumnTrace:
    """A tensor that carries rows is held as one row of `_Value`s, [1, ...], which NumPy then moves about."""

    def __init__(self, types: GraphTypes, inputs: Sequence[Input]) -> None:
        self._top, self._opsets, self._left = types.top, types.opsets, _MOST_VALUES
        self._notes = DomainNotes(raw_columns(inputs, {}))
        self._rows: dict[tuple[Scope, str], Array] = {}
        self._constants: dict[tuple[Scope, str], Array] = {}
        self._origins: dict[tuple[Scope, str], frozenset[int]] = {}
        self._starts = dict(zip((each.name for each in inputs), _starts(inputs), strict=False))
        for given in inputs:
            self._enter(given, given.name if len(inputs) > 1 else "x")
        for node, scope in types.sites:
            self._visit(node, scope)
        for scope in types.scopes[:-1]:
            self._lose_text(scope, [value.name for value in scope.graph.output])
        self.inputs, self.domains = self._notes.settle(inputs)
        self.columns = raw_columns(self.inputs, self.domains)

    def follows(self, name: str, scope: Scope) -> bool:
        """Whether a tensor is known to be a matrix with one row for each of the model's."""
        return scope.key(name) in self._rows and self._rows[scope.key(name)].ndim == 2

    def of_input(self, name: str, count: int) -> list[Step | Derived]:
        return [Step(self._starts[name] + at) for at in range(count)]

    def of_tensor(self, name: str, scope: Scope, count: int) -> list[Step | Derived]:
        """Where the first `count` values of each row of a matrix come from."""
        row = self._rows.get(scope.key(name))
        if row is None or row.ndim != 2 or row.size < count:
            return self.unknown(name, scope, count)
        return [
            value.step
            if value.step and not self.columns[value.step.column].is_free_text
            else Derived(value.name, value.origins)
            for value in row[0, :count]
        ]

    def unknown(self, name: str, scope: Scope, count: int) -> list[Step | Derived]:
        origins = self._origins.get(scope.key(name), frozenset(range(len(self.columns))))
        return [Derived(f"{name}[{at}]", origins) for at in range(count)]

    def _enter(self, given: Input, stem: str) -> None:
        start, key = self._starts[given.name], (self._top, given.name)
        self._origins[key] = frozenset(range(start, start + len(given.features)))
        if given.shape and all(given.shape[1:]) and given.dtype != "object":
            values = [
                _Value(feature.name or f"{stem}[{at}]", frozenset([start + at]), Step(start + at))
                for at, feature in enumerate(given.features)
            ]
            if len(values) == math.prod(size or 1 for size in given.shape[1:]):
                self._rows[key] = given.shaped(np.array([values], object))

    def _visit(self, node: NodeProto, scope: Scope) -> None:
        reads = [self._origins[key] for name in walk.reads(node) if (key := scope.key(name)) in self._origins]
        if not reads:
            if (node.domain, node.op_type) == (ML, "LabelEncoder"):
                # skl2onnx writes a constant of text so.
                with suppress(*_NOT_UNDERSTOOD):
                    keys = self._constant(node.input[0], scope)
                    table = label_table(node, keys.dtype.kind == "O", self._opsets[ML])
                    self._constants[scope, node.output[0]] = look_up(*table, keys)
            return
        origins = reads[0] if len(reads) == 1 else frozenset().union(*reads)
        self._origins |= {(scope, name): origins for name in node.output}
        try:
            row = self._follow(node, scope) if self._left > 0 else None
        except _NOT_UNDERSTOOD:
            row = None
        if row is None or row.shape[:1] != (1,):
            self._lose_text(scope, node.input)
            return
        self._rows[scope, node.output[0]] = row
        self._left -= row.size

    def _lose_text(self, scope: Scope, names: Iterable[str]) -> None:
        for name in names:
            if scope.tensor(name).element == TensorProto.STRING and scope.key(name) in self._rows:
                self._notes.free_text.update(*(value.origins for value in self._rows[scope.key(name)].flat))

    def _follow(self, node: NodeProto, scope: Scope) -> Array | None:
        kind = node.op_type
        if move := MOVES.get((node.domain, kind)):
            return (self._joined if kind in JOINS else self._moved)(node, scope, move)
        if is_copy(node, scope):
            return self._row(node.input[0], scope)
        if not node.domain and kind in (*operators.ELEMENTWISE, *_INEXACT):
            operands = [self._operand(name, scope) for name in node.input]
            return self._each(node, scope, operators.ELEMENTWISE.get(kind), *operands)
        rule = _RULES.get((node.domain, kind))
        return rule and rule(self, node, scope, self._row(node.input[0], scope))

    def _row(self, name: str, scope: Scope) -> Array:
        return self._rows[scope.key(name)]

    def _operand(self, name: str, scope: Scope) -> Array | None:
        if scope.key(name) in self._origins:
            return self._row(name, scope)
        return self._constant(name, scope) if name else None

    def _constant(self, name: str, scope: Scope) -> Array:
        if scope.key(name) not in self._constants:
            self._constants[scope.key(name)] = numpy_helper.to_array(scope.constants[name])
        return self._constants[scope.key(name)]

    def _moved(self, node: NodeProto, scope: Scope, move: Callable[..., Array]) -> Array | None:
        row = self._row(node.input[0], scope)
        constants = [self._constant(name, scope) for name in node.input[1:]]
        most = row.size // min(row.shape[1:], default=1) * max(map(np.size, constants), default=1)
        return move(node, row, *constants) if most <= self._left else None

    def _joined(self, node: NodeProto, scope: Scope, move: Callable[..., Array]) -> Array | None:
        """A part that was not followed has its values numbered, if its width is known."""
        parts, stated = [], attribute(node, "inputdimensions")
        for at, name in enumerate(node.input):
            tensor, key = scope.tensor(name), scope.key(name)
            if key in self._rows:
                parts.append(self._rows[key])
            elif tensor.rank == 2 and 0 < (width := tensor.size(1) or stated[at]) <= self._left:
                origins = self._origins.get(key, frozenset())
                parts.append(np.array([[_Value(f"{name}[{at}]", origins) for at in range(width)]], object))
            else:
                return None
            if stated:
                parts[-1] = self._map(partial(_cast, _dtype(scope, name), np.dtype(np.float32)), parts[-1])
            if sum(part.size for part in parts) > self._left:
                return None
        return move(node, *parts)

    def _map(self, function: Callable[..., _Value], *operands: Any) -> Array:
        """`function` of each value, with constants broadcast against the rows, never the reverse."""
        ranks = {each.ndim for each in operands if _carries_rows(each)}
        shape = np.broadcast_shapes(*map(np.shape, operands))
        if ranks != {len(shape)} or np.prod(shape) > self._left:
            raise ValueError("the rows would move")
        cells = zip(*(np.broadcast_to(each, shape).flat for each in operands), strict=True)
        return np.array([function(*each) for each in cells], object).reshape(shape)

    def _each(
        self, node: NodeProto, scope: Scope, make: Callable[..., Step | None] | None, *operands: Any
    ) -> Array:
        dtype, word = _dtype(scope, node.input[0]), _WORDS.get(node.op_type)
        word = node.op_type.lower() if node.op_type in _INEXACT else word

        def one(*given: Any) -> _Value:
            values = [each for each in given if isinstance(each, _Value)]
            step = None
            if make and all(value.step for value in values):
                step = make(
                    dtype, *(each.step if isinstance(each, _Value) else _scalar(each) for each in given)
                )
            for text in (each for each in given if isinstance(each, str) and node.op_type == "Equal"):
                self._name(values[0], np.array([text], object))
            return _made(values, step, word)

        return self._map(one, *operands)

    def _name(self, value: _Value, values: Array) -> None:
        if len(value.origins) == 1:
            self._notes.name(min(value.origins), values, value.step)

    def _cast(self, node: NodeProto, scope: Scope, row: Array) -> Array:
        self._lose_text(scope, node.input)
        return self._map(partial(_cast, _dtype(scope, node.input[0]), _dtype(scope, node.output[0])), row)

    def _scale(self, node: NodeProto, scope: Scope, row: Array) -> Array:
        offset, scale = (
            np.array(attribute(node, name, [usual]), np.float32)
            for name, usual in (("offset", 0), ("scale", 1))
        )
        for value, centre, factor in np.broadcast(row, offset, scale):
            with np.errstate(all="ignore"):
                self._name(value, centre + _SPREADS / factor)
        return self._each(node, scope, operators.scaled, row, offset, scale)

    def _impute(self, node: NodeProto, scope: Scope, row: Array) -> Array:
        kind = "float" if attribute(node, "imputed_value_floats") else "int64"
        dtype = _dtype(scope, node.input[0])
        old = dtype.type(attribute(node, f"replaced_value_{kind}", 0))
        new = np.array(attribute(node, f"imputed_value_{kind}s"), dtype)
        new = new if len(new) == row.shape[-1] else new[:1]
        return self._each(node, scope, lambda _, step, value: step.replacing(old, value), row, new)

    def _binarise(self, node: NodeProto, scope: Scope, row: Array) -> Array:
        for step in (value.step for value in row.flat if value.step and not value.step.flat):
            if np.isnan(step(np.array([np.nan]))).any():
                self._notes.never_missing.add(step.column)
        return self._each(node, scope, operators.binarised, row, np.float32(attribute(node, "threshold", 0)))

    def _look_up(self, node: NodeProto, scope: Scope, row: Array) -> Array:
        keys, values = label_table(node, _dtype(scope, node.input[0]).kind == "O", self._opsets[ML])
        for value in row.flat:
            self._name(value, keys)
        return self._each(node, scope, lambda _, step: operators.looked_up(step, keys, values), row)

    def _one_hot(self, node: NodeProto, scope: Scope, row: Array) -> Array:
        keys, dtype = category_list(node), _dtype(scope, node.input[0])
        row = self._map(partial(_cast, dtype, keys.dtype), row)
        for value in row.flat:
            self._name(value, keys)
            if value.step and not attribute(node, "zeros", 1) and scope is self._top:
                self._notes.require(value.step, keys)

        def one(value: _Value, key: Any) -> _Value:
            step = value.step and value.step.equals(_scalar(key)).cast(np.float32)
            return _Value(f"{value.name} is {key}", value.origins, _made([value], step).step)

        # Of equal keys only the last is ever hot, which no step states.
        if len(set(keys.tolist())) < len(keys):
            raise ValueError("it has equal categories")
        return self._map(one, row[..., None], keys)

    def _first_largest(self, node: NodeProto, scope: Scope, row: Array) -> Array:
        """Exporters find a value's bin so."""
        if row.ndim != 2 or attribute(node, "axis", 0) not in (1, -1) or attribute(node, "select_last_index"):
            raise ValueError("it is not across a row")
        values = list(row.flat)
        steps = [value.step for value in values if value.step]
        step = operators.first_largest(steps) if len(steps) == len(values) else None
        return np.array(_made(values, step, "bin"), object, ndmin=1 + attribute(node, "keepdims", 1))

    def _normalise(self, node: NodeProto, scope: Scope, row: Array) -> Array:
        origins = self._origins[scope, node.output[0]]
        return self._map(lambda value: _Value(_made([value], None, "normalised").name, origins), row)

    def _tokenise(self, node: NodeProto, scope: Scope, row: Array) -> Array:
        """One value stands for all the words of a text, until they are counted."""
        self._lose_text(scope, node.input)
        (value,) = row.flat
        return np.array([[_Value(value.name, value.origins)]], object)

    def _count_words(self, node: NodeProto, scope: Scope, row: Array) -> Array:
        self._lose_text(scope, node.input)
        (value,), words = row.flat, vocabulary(node)
        self._name(value, np.array(words, object))
        return np.array([[_Value(f"{value.name} has “{each}”", value.origins) for each in words]], object)


_RULES: dict[tuple[str, str], Callable[[ColumnTrace, NodeProto, Scope, Array], Array]] = {
    ("", "Cast"): ColumnTrace._cast,
    ("", "ArgMax"): ColumnTrace._first_largest,
    ("", "StringNormalizer"): ColumnTrace._tokenise,
    ("", "TfIdfVectorizer"): ColumnTrace._count_words,
    ("com.microsoft", "Tokenizer"): ColumnTrace._tokenise,
    (ML, "Scaler"): ColumnTrace._scale,
    (ML, "Imputer"): ColumnTrace._impute,
    (ML, "Binarizer"): ColumnTrace._binarise,
    (ML, "LabelEncoder"): ColumnTrace._look_up,
    (ML, "CategoryMapper"): ColumnTrace._look_up,
    (ML, "OneHotEncoder"): ColumnTrace._one_hot,
    (ML, "Normalizer"): ColumnTrace._normalise,
}


def _starts(inputs: Sequence[Input]) -> Iterable[int]:
    return itertools.accumulate((len(each.features) for each in inputs), initial=0)


def _dtype(scope: Scope, name: str) -> np.dtype[Any]:
    return helper.tensor_dtype_to_np_dtype(scope.tensor(name).element)


def _carries_rows(operand: Any) -> bool:
    return isinstance(operand, np.ndarray) and operand.size > 0 and isinstance(operand.flat[0], _Value)


def _scalar(constant: Any) -> Any:
    return np.array(constant, object) if isinstance(constant, str) else constant


def _cast(before: np.dtype[Any], after: np.dtype[Any], value: _Value) -> _Value:
    return _made([value], value.step and operators.cast(before, value.step, after))


def _made(values: list[_Value], step: Step | None, word: str | None = None) -> _Value:
    name = " and ".join(dict.fromkeys(value.name for value in values[:2]))[:200]
    if word and not name.endswith(f"({word})"):
        name += f" ({word})"
    if step and (step.depth > _MOST_DEPTH or step.calls > _MOST_CALLS):
        step = None
    origins = values[0].origins if len(values) == 1 else frozenset().union(*(each.origins for each in values))
    return _Value(name, origins, step)
