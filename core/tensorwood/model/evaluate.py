"""The NumPy evaluator: the meaning of a `Forest`, which every encoding must reproduce."""

from dataclasses import dataclass

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.forest import NONE, ZERO_BAND, Aggregate, Forest, Rule

_BLOCK = 1 << 16
"""Row-tree pairs walked at a time, few enough to stay in the cache."""

_COMPARE = {
    Rule.LE: np.less_equal,
    Rule.LT: np.less,
    Rule.GE: np.greater_equal,
    Rule.GT: np.greater,
    Rule.EQ: np.equal,
    Rule.NE: np.not_equal,
}
_CATEGORY = {Rule.IN: np.positive, Rule.IN_FLOOR: np.floor, Rule.IN_TRUNC: np.trunc}


@dataclass(frozen=True, eq=False)
class Evaluation:
    margins: Floats  # [rows, outputs] float64, before the head
    scores: Floats  # [rows, score columns] float64
    labels: Array | None  # [rows], or [rows, outputs] for a multi-label model

    @classmethod
    def joined(cls, parts: list["Evaluation"]) -> "Evaluation":
        labels = [part.labels for part in parts if part.labels is not None]
        return cls(
            np.concatenate([part.margins for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate(labels) if labels else None,
        )


def as_seen(forest: Forest, rows: Array) -> Floats:
    """[rows, features] as the trees see them: rounded to the forest's precision, held as float64."""
    if rows.ndim != 2 or rows.shape[1] < forest.n_features:
        raise DataError(
            f"The model needs rows of {forest.n_features} values, and got the shape {rows.shape}."
        )
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(rows.astype(forest.precision, copy=False), np.float64)


def is_missing(forest: Forest, splits: Ints, values: Floats) -> Bools:
    """Whether each split treats the value beside it as missing."""
    missing: Bools = np.isnan(values)
    if (zero_missing := forest.zero_missing[splits]).any():
        missing |= zero_missing & (np.abs(values) <= ZERO_BAND)
    if forest.missing_value is not None:
        missing |= values == forest.missing_value
    return missing


def goes_left(forest: Forest, splits: Ints, values: Floats) -> Bools:
    """The direction at each split of the value beside it, which is already `as_seen`. Both are [n]."""
    rules = forest.rule[splits]
    left = np.zeros(len(splits), bool)
    if not len(splits):
        return left
    lowest, highest = int(rules.min()), int(rules.max())
    for rule in map(Rule, range(lowest, highest + 1)):
        at = slice(None) if lowest == highest else np.flatnonzero(rules == rule)
        if rule in _COMPARE:
            left[at] = _COMPARE[rule](values[at], forest.threshold[splits[at]])
        elif rule is Rule.IN_RANGES:
            left[at] = forest.sets.count_up_to(forest.set_id[splits[at]], values[at]) % 2 == 1
        elif rule is Rule.NOT_IN:
            left[at] = ~forest.sets.contains(forest.set_id[splits[at]], values[at])
        else:
            left[at] = forest.sets.contains(forest.set_id[splits[at]], _CATEGORY[rule](values[at]))
    missing = np.flatnonzero(is_missing(forest, splits, values))
    left[missing] = forest.missing_left[splits[missing]]
    return left


def reach(forest: Forest, rows: Array, trees: Ints | None = None, progress: Progress = silent) -> Ints:
    """[rows, trees] the node id of the leaf that each row reaches; `forest.leaf_id` gives leaf ids."""
    roots = forest.roots if trees is None else forest.roots[trees]
    reached = np.empty((len(rows), len(roots)), np.int32)
    step = max(1, _BLOCK // max(1, len(roots)))
    for start in range(0, len(rows), step):
        progress(start / len(rows), "Walking the trees")
        block = as_seen(forest, rows[start : start + step])
        nodes = np.tile(roots, len(block))
        walking = np.flatnonzero(~forest.is_leaf[nodes])
        at, row_start = nodes[walking], walking // len(roots) * block.shape[1]
        while len(walking):
            left = goes_left(forest, at, block.ravel()[row_start + forest.feature[at]])
            at = np.add(forest.left[at], ~left, dtype=np.intp)
            if (done := forest.is_leaf[at]).any():
                nodes[walking[done]] = at[done]
                walking, at, row_start = walking[~done], at[~done], row_start[~done]
        reached[start : start + step] = nodes.reshape(len(block), len(roots))
    return reached


def path_to(forest: Forest, node: int) -> Ints:
    """The node ids from the root down to `node`."""
    nodes = [node]
    while (above := int(forest.parent[nodes[-1]])) != NONE:
        nodes.append(above)
    return np.array(nodes[::-1])


def path(forest: Forest, tree: int, row: Array) -> Ints:
    """The node ids that one row, [features], visits in one tree, from the root to its leaf."""
    return path_to(forest, int(reach(forest, row[None], np.array([tree]))[0, 0]))


def leaf_values(forest: Forest, rows: Array, reached: Ints) -> Floats:
    """[rows, trees, width] what each reached leaf yields."""
    values = forest.value[reached]
    if (linear := forest.linear) is None:
        return values
    features = linear.feature[reached]  # [rows, trees, terms]
    inputs = np.where(
        features == NONE, 0, as_seen(forest, rows)[np.arange(len(rows))[:, None, None], features]
    )
    with np.errstate(all="ignore"):
        fitted = linear.constant[reached] + (linear.coefficient[reached] * inputs).sum(axis=2)
    return np.where(np.isnan(inputs).any(axis=2, keepdims=True), values, fitted[..., None])


def starting_margins(forest: Forest, rows: Array) -> Floats:
    """[rows, outputs] before any tree: the base and the offset."""
    if forest.offset is None:
        return np.broadcast_to(forest.base, (len(rows), forest.n_outputs))
    with np.errstate(over="ignore"):
        start: Floats = forest.base + rows[:, forest.offset].astype(forest.precision)
    return start


def combine(forest: Forest, values: Floats, reached: Ints, rows: Array | None = None) -> Evaluation:
    """From `leaf_values` to margins, scores and labels. A forest with an offset needs the `rows`."""
    assert rows is not None or forest.offset is None
    start = forest.base if rows is None else starting_margins(forest, rows)
    spoken = None if forest.carried is None else forest.carried[reached]  # [rows, trees, width]
    reduce, neutral = {Aggregate.MIN: (np.minimum, np.inf), Aggregate.MAX: (np.maximum, -np.inf)}.get(
        forest.aggregate, (np.add, 0.0)
    )
    if spoken is not None:
        values = np.where(spoken, values, neutral)
    margins = np.zeros((len(values), forest.n_outputs))
    carried = np.ones(margins.shape, bool) if spoken is None else np.zeros(margins.shape, bool)
    for first in np.unique(forest.tree_output):
        trees, columns = forest.tree_output == first, slice(first, first + forest.width)
        with np.errstate(invalid="ignore"):
            margins[:, columns] = reduce.reduce(values[:, trees], axis=1)
        if spoken is not None:
            carried[:, columns] = spoken[:, trees].any(axis=1)
    if forest.aggregate is Aggregate.AVERAGE:
        margins /= forest.n_trees
    margins = np.where(carried, margins + start, 0.0)
    labels = forest.head.labels.choose(margins, carried) if forest.head.labels else None
    return Evaluation(margins, forest.head.scores(margins), labels)


def evaluate(forest: Forest, rows: Array, progress: Progress = silent) -> Evaluation:
    """Score [rows, features], in blocks, so that memory does not grow with rows × trees."""
    step = max(1, 16 * _BLOCK // (forest.n_trees * forest.width))
    parts = []
    for start in range(0, max(1, len(rows)), step):
        progress(start / max(1, len(rows)), "Scoring rows")
        block = rows[start : start + step]
        reached = reach(forest, block)
        parts.append(combine(forest, leaf_values(forest, block, reached), reached, block))
    return Evaluation.joined(parts)
