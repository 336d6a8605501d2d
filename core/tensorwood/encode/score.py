"""The score stage: from the slots reached to leaf values, and on to margins."""

import math
from dataclasses import dataclass

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.encode.builder import GATHER_MULTIPLE, Builder
from tensorwood.encode.routes.route import Routed
from tensorwood.model.arrays import Array, FloatType, Ints, offsets
from tensorwood.model.forest import NONE, Aggregate, Forest, LinearLeaves

_NEUTRAL_SIGN = {Aggregate.MIN: 1, Aggregate.MAX: -1}
_PURE_SHARE = 0.1
"""With fewer pure leaves than this, next to no row reaches pure ones alone."""


@dataclass(frozen=True, eq=False)
class Slots:
    """Every tree's slot, numbered across the forest, with a line for each tree.

    Lines are ordered by round and then by output, so sums run down the first axis in the source's own order.
    Filler lines give every output equally many; they read the last slot, or the one before where an output
    has no tree.
    """

    tensor: str  # [lines, rows] int32
    n_lines: int
    line: Ints  # [trees]
    node: Ints  # [slots, less the two for fillers]
    stride: int = 0
    """Where each line has so many slots, and none is a filler, `tensor` counts within its line."""

    def look_up(self, b: Builder, word: str, table: Array) -> str:
        """[slots, width] -> [lines, rows], or [lines, rows, width] when the width is not 1."""
        if self.stride:
            return b.pick(b.table(word, table[:-2].reshape(-1, self.stride), table.dtype), self.tensor, 1)
        if table.shape[1] == 1:
            return b.pick_flat(b.table(word, table[:, 0], table.dtype), self.tensor, self.n_lines, -1)
        return b.pick_lines(b.table(word, table, table.dtype), self.tensor, self.n_lines, table.shape[1])


@dataclass(frozen=True)
class Margins:
    leaf_values: str  # [lines, rows], or [lines, rows, width]
    margins: str  # [rows, outputs]
    carried: str | None  # [rows, outputs] bool
    offsets: str | None = None  # [rows, outputs]


def count_lines(forest: Forest) -> int:
    lines = int(np.bincount(forest.tree_output).max()) * (forest.n_outputs // forest.width)
    # `pick_lines` is faster on a round number of values, which is worth some fillers.
    step = GATHER_MULTIPLE // math.gcd(GATHER_MULTIPLE, forest.width)
    return lines + -lines % step if forest.width > 1 and 2 * lines >= step else lines


def emit_slots(b: Builder, forest: Forest, routed: Routed) -> Slots:
    trees, tensor, node, start = routed.trees, routed.slot, routed.node, offsets(routed.n_slots)
    counts = np.bincount(forest.tree_output, minlength=forest.n_outputs // forest.width)
    by_output = np.argsort(forest.tree_output, kind="stable")
    output = forest.tree_output[by_output]
    line = np.empty(forest.n_trees, np.int64)
    line[by_output] = (np.arange(forest.n_trees) - offsets(counts)[output]) * len(counts) + output

    first = np.resize(start[-1] + (counts > 0), count_lines(forest))
    source = np.full(len(first), NONE)
    first[line[trees]], source[line[trees]] = start[:-1], np.arange(len(trees))
    if not np.array_equal(source, np.arange(len(trees))):
        tensor = b.select_ints(tensor, "line_tree", np.maximum(source, 0))
    if (source == NONE).any():
        tensor = b.op("Mul", tensor, b.table("is_tree", (source != NONE)[:, None], np.int32))
    elif forest.width == 1 and not np.diff(start, 2).any():
        return Slots(tensor, len(first), line, node.reshape(len(trees), -1)[source].ravel(), int(start[1]))
    tensor = b.op("Add", tensor, b.table("first_slot", first[:, None], np.int32))
    return Slots(tensor, len(first), line, node)


def emit_margins(b: Builder, forest: Forest, slots: Slots, features: str, dtype: FloatType) -> Margins:
    """`features` is [features, rows] as the trees see them; only linear leaves and offsets read it."""
    neutral = _NEUTRAL_SIGN.get(forest.aggregate, 0) * float(np.finfo(dtype).max)
    value = forest.value if forest.carried is None else np.where(forest.carried, forest.value, neutral)
    leaf_values = _look_up(b, slots, "V", value, dtype, neutral)
    if forest.linear:
        leaf_values = _linear(b, forest.linear, slots, features, leaf_values, dtype)

    if vote := _vote(forest):
        margins = _count_votes(b, forest, slots, leaf_values, dtype(vote))
    else:
        margins = _reduce(b, forest, slots, leaf_values, forest.aggregate)
    if forest.aggregate is Aggregate.AVERAGE:
        margins = b.op("Div", margins, b.table("n_trees", forest.n_trees, dtype))
    if forest.base.any():
        margins = b.op("Add", margins, b.table("base", _finite(forest.base, dtype), dtype))
    added = None
    if forest.offset is not None:
        added = b.op("Transpose", b.select(features, "offset_feature", forest.offset), perm=[1, 0])
        margins = b.op("Add", margins, added)
    if forest.carried is None:
        return Margins(leaf_values, margins, None, added)
    votes = _reduce(b, forest, slots, _look_up(b, slots, "carried", forest.carried, np.float32))
    carried = b.op("Greater", votes, b.constant(0.5))
    return Margins(leaf_values, b.op("Where", carried, margins, b.constant(0, dtype)), carried, added)


def _finite(values: Array, dtype: FloatType) -> Array:
    if np.abs(values).max(initial=0) > np.finfo(dtype).max:
        raise ModelError("The model holds values too large for float32. Convert with --input-type float64.")
    return values


def _look_up(b: Builder, slots: Slots, word: str, by_node: Array, dtype: FloatType, filler: float = 0) -> str:
    table = np.empty((len(slots.node) + 2, by_node.shape[1]), dtype)
    table[:-2], table[-2], table[-1] = _finite(by_node, dtype).astype(dtype)[slots.node], 0, filler
    return slots.look_up(b, word, table)


def _reduce(b: Builder, forest: Forest, slots: Slots, values: str, how: Aggregate = Aggregate.SUM) -> str:
    """-> [rows, outputs]"""
    per_round = forest.n_outputs // forest.width
    rounds = slots.n_lines // per_round
    if per_round > 1:
        values = b.reshape(values, rounds, -1)
    if how in _NEUTRAL_SIGN:
        values = b.extreme("Min" if how is Aggregate.MIN else "Max", values, rounds, 0)
    else:
        values = b.total(values, 0)
    if per_round > 1:
        return b.op("Transpose", b.reshape(values, per_round, -1), perm=[1, 0])
    return b.reshape(values, -1, forest.n_outputs)


def _vote(forest: Forest) -> float | None:
    """The value of a pure leaf, in a classifier whose trees vote by adding a fraction such as 0.01."""
    if forest.head.labels is None or forest.aggregate is not Aggregate.SUM or forest.linear:
        return None
    vote = float(forest.value.max())
    pure = np.count_nonzero(forest.value == vote)
    common = pure > 1 and pure >= _PURE_SHARE * np.count_nonzero(forest.value)
    return vote if common and forest.value.min() >= 0 and math.frexp(vote)[0] != 0.5 else None


def _count_votes(b: Builder, forest: Forest, slots: Slots, values: str, vote: np.floating) -> str:
    """A sum in which pure leaves are counted, and their total read from a table of running sums.

    Votes often tie exactly. Fifty times 0.01 rounds to either side of 0.5 by the order of adding, which
    differs between providers and batch sizes; the table holds the source's order.
    """
    dtype = type(vote)
    weight = b.table("vote", vote, dtype)
    pure = b.flag("Equal", values, weight, dtype)
    count = b.cast(_reduce(b, forest, slots, pure), np.int32)
    totals = np.cumsum(np.append(dtype(0), np.full(forest.n_trees, vote)), dtype=dtype)
    rest = _reduce(b, forest, slots, b.op("Sub", values, b.op("Mul", pure, weight)))
    return b.op("Add", b.pick_flat(b.table("vote_totals", totals, dtype), count, -1, forest.n_outputs), rest)


def _linear(
    b: Builder, linear: LinearLeaves, slots: Slots, features: str, plain: str, dtype: FloatType
) -> str:
    # An unused term reads an added row of zeros, since 0 × a real feature could be NaN.
    zeros = b.op("Mul", b.cast(b.present(b.slice(features, 0, 1, 0), dtype), dtype), b.constant(0, dtype))
    inputs = b.concat([zeros, features])
    total = _look_up(b, slots, "constant", linear.constant[:, None], dtype)
    complete = None
    for term in range(linear.feature.shape[1]):
        feature = _look_up(b, slots, "term_feature", linear.feature[:, [term]] + 1, np.float32)
        value = b.pick(inputs, b.cast(feature, np.int32), 0)
        coefficient = _look_up(b, slots, "coefficient", linear.coefficient[:, [term]], dtype)
        total = b.op("Add", total, b.op("Mul", coefficient, value))
        present = b.present(value, dtype)
        complete = present if complete is None else b.op("And", complete, present)
    return total if complete is None else b.op("Where", complete, total, plain)
