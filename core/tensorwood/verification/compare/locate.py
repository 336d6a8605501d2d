"""Finding the first step inside an ensemble at which the converted graph leaves the reference."""

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.evaluate import as_seen, is_missing
from tensorwood.model.forest import NONE, Forest, Rule
from tensorwood.verification.compare.bound import Arithmetic, Expectation, any_column, beyond, unit
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.comparison import code, no_places
from tensorwood.verification.compare.trace import Trace, Tracer
from tensorwood.verification.probes.floats import neighbour, rounded

_REWRITTEN = 8
"""Units by which a value may be off once another tool has read and written it."""


def locate(
    forest: Forest,
    rows: Array,
    reached: Ints,
    expected: Expectation,
    tracer: Tracer,
    trace: Trace,
    arithmetic: Arithmetic,
) -> Array:
    """[rows] PLACE. The steps are taken last to first, so that the earliest fault is the one that stays."""
    place = no_places(len(rows))
    dtype, u = arithmetic.converted, unit(arithmetic.converted) * (1 if tracer.decisive else _REWRITTEN)
    tiny = float(np.finfo(dtype).tiny)

    def mark(cause: Cause, wanted: Floats, found: Floats, wrong: Bools) -> tuple[Ints, Ints]:
        """All are [rows, columns]. Returns the rows that are wrong, and the first wrong column of each."""
        at = np.flatnonzero(wrong.any(axis=1))
        column = wrong[at].argmax(axis=1)
        place["cause"][at] = code(cause)
        place["expected"][at], place["found"][at] = wanted[at, column], found[at, column]
        return at, column

    if (
        trace.labels is not None
        and expected.labels is not None
        and trace.labels.shape == expected.labels.shape
    ):
        changed = any_column(trace.labels != expected.labels)
        place["cause"][changed & ~expected.label_ties] = code(Cause.LABEL_RULE)
    if tracer.comparable_values and trace.margins.shape == expected.margins.shape:
        if trace.scores.shape == expected.scores.shape:
            wrong = beyond(expected.scores, trace.scores, expected.score_bound, arithmetic.narrowest)
            mark(Cause.TRANSFORM, expected.scores, trace.scores, wrong)
        elif not tracer.decisive:
            place["cause"] = code(Cause.TRANSFORM)
        wrong = beyond(expected.margins, trace.margins, expected.margin_bound, dtype)
        mark(_sum_cause(expected, trace), expected.margins, trace.margins, wrong)
        if tracer.base is not None and tracer.base.shape == forest.base.shape:
            # Read from the table, because a small change would hide in the rounding of a long sum.
            wrong = beyond(forest.base, tracer.base, u * np.abs(forest.base) + tiny, dtype)
            wanted, found, wrong = np.broadcast_arrays(forest.base, tracer.base, wrong, trace.margins)[:3]
            mark(Cause.BASE_SCORE, wanted, found, wrong)
    if tracer.comparable_values and trace.values.shape == expected.values.shape:
        wrong = _wrong_values(expected.values, trace.values, u, expected.value_size, tiny)
        if forest.carried is not None:
            wrong &= forest.carried[reached]
        flat = len(rows), -1
        at, column = mark(
            Cause.LEAF_VALUE, expected.values.reshape(flat), trace.values.reshape(flat), wrong.reshape(flat)
        )
        place["tree"][at] = tree = column // forest.width
        place["reference_leaf"][at] = place["converted_leaf"][at] = reached[at, tree]

    wrong = trace.leaf_ids != forest.leaf_id[reached]
    if tracer.paired is not None:
        wrong &= tracer.paired
    at = np.flatnonzero(wrong.any(axis=1))
    tree = wrong[at].argmax(axis=1)
    place[at] = partings(forest, rows[at], reached[at, tree], trace.leaf_ids[at, tree])
    return place


def partings(forest: Forest, rows: Array, reference_leaf: Ints, converted_leaf_id: Ints) -> Array:
    """[rows] PLACE, for rows that each reach another leaf of one tree than they should."""
    place = no_places(len(rows))
    place["tree"], place["reference_leaf"] = forest.tree[reference_leaf], reference_leaf
    place["cause"] = code(Cause.UNKNOWN)
    real = np.flatnonzero((converted_leaf_id >= 0) & (converted_leaf_id < forest.tree_leaves[place["tree"]]))
    place["converted_leaf"][real] = forest.leaf_nodes(place["tree"][real], converted_leaf_id[real])
    split = forest.lowest_above(place["reference_leaf"][real], place["converted_leaf"][real])
    place["split"][real] = split
    place["found"][real] = value = as_seen(forest, rows)[real, forest.feature[split]]
    place["cause"][real] = _split_causes(forest, split, value)
    return place


def given_otherwise(forest: Forest, rows: Array, seen: Array, place: Array) -> Ints:
    """The rows that part at a split whose feature reached the converted trees with another value."""
    at = np.flatnonzero((place["split"] != NONE) & (seen.shape[1] == rows.shape[1]))
    feature = forest.feature[place["split"][at]]
    wanted, found = rounded(rows[at, feature], seen.dtype.type), seen[at, feature]
    other: Ints = at[(wanted != found) & ~(np.isnan(wanted) & np.isnan(found))]
    return other


def _split_causes(forest: Forest, splits: Ints, values: Floats) -> Ints:
    on = rounded(forest.threshold[splits], np.float32)
    near = (neighbour(on, np.float32, -1) <= values) & (values <= neighbour(on, np.float32, 1))
    missing = is_missing(forest, splits, values)
    causes = {
        Cause.MISSING_RULE: missing,
        Cause.CATEGORY: (forest.rule[splits] >= Rule.EQ) & (forest.rule[splits] != Rule.IN_RANGES),
        # A threshold that is far off also misroutes the values next to the right one.
        Cause.THRESHOLD: np.isin(splits, splits[~near & ~missing]),
        Cause.STRICTNESS: values == forest.threshold[splits],
    }
    return np.select(list(causes.values()), list(map(code, causes)), code(Cause.THRESHOLD_ROUNDING))


def _wrong_values(wanted: Floats, found: Floats, u: float, size: Floats, tiny: float) -> Bools:
    with np.errstate(invalid="ignore"):
        right = (np.abs(wanted - found) <= u * size + tiny) | ~np.isfinite(size)
    return ~right


def _sum_cause(expected: Expectation, trace: Trace) -> Cause:
    """With the right leaves and values, the same shift in every row can only be the base score."""
    with np.errstate(invalid="ignore"):
        shift = trace.margins - expected.margins
        low, high = shift - expected.margin_bound, shift + expected.margin_bound
    steady = (np.fmax.reduce(low, axis=0) <= np.fmin.reduce(high, axis=0)).all()
    return Cause.BASE_SCORE if steady else Cause.AGGREGATION


def wrong_leaf(place: Array) -> Bools:
    wrong: Bools = (place["tree"] != NONE) & (place["reference_leaf"] != place["converted_leaf"])
    return wrong
