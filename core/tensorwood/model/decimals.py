"""A float32 as the decimal that a table held. docs/pipelines.md says why a folded forest is cut by that."""

from dataclasses import replace

import numpy as np

from tensorwood.model.arrays import Array, Floats, offsets, runs
from tensorwood.model.forest import Forest, Rule, Sets


def as_written(values: Array) -> Floats:
    """The shortest decimal that rounds to the same float32 as each value, as float64."""
    with np.errstate(over="ignore"):
        distinct, which = np.unique(values.astype(np.float32), return_inverse=True)
    written: Floats = distinct.astype(str).astype(np.float64)[which].reshape(values.shape)
    return written


def first_written(values: Floats) -> Floats:
    """The least float32 whose decimal is at least each value."""
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
        return np.where(as_written(values) < values, np.nextafter(nearest, np.float32(np.inf)), nearest)


def cut_for_float32(forest: Forest, n_columns: int) -> Forest:
    """A float32 in one of the first columns goes through the result as its decimal goes through `forest`."""
    moved = ~forest.is_leaf & (forest.feature < n_columns)
    rule, threshold = forest.rule.copy(), forest.threshold.copy()

    # Only the float32 nearest to a threshold can have its decimal on the other side of it.
    at = np.flatnonzero(moved & (rule < Rule.EQ))
    written, tie_is_low = as_written(threshold[at]), np.isin(rule[at], (Rule.LE, Rule.GT))
    is_low = np.where(tie_is_low, written <= threshold[at], written < threshold[at])
    low_left = rule[at] <= Rule.LT
    rule[at] = np.where(low_left, np.where(is_low, Rule.LE, Rule.LT), np.where(is_low, Rule.GT, Rule.GE))
    with np.errstate(over="ignore"):
        threshold[at] = threshold[at].astype(np.float32)

    at = np.flatnonzero(moved & np.isin(rule, (Rule.EQ, Rule.NE)))
    threshold[at] = _member(threshold[at])
    at = np.flatnonzero(moved & np.isin(rule, (Rule.IN, Rule.NOT_IN, Rule.IN_RANGES)))
    kinds, kind_of = np.unique(
        forest.set_id[at].astype(np.int64) * 2 + (rule[at] == Rule.IN_RANGES), return_inverse=True
    )
    set_id, old = forest.set_id.copy(), forest.sets
    set_id[at] = len(old) + kind_of
    sizes = np.diff(old.start)[kinds // 2]
    owner, members = np.repeat(np.arange(len(kinds)), sizes), old.members[runs(old.start[kinds // 2], sizes)]
    members = np.where(kinds[owner] % 2 == 1, first_written(members), _member(members))
    # Two ends that meet leave no range between them.
    pairs, counts = np.unique(np.column_stack([owner, members + 0.0]), axis=0, return_counts=True)
    owner, members = pairs[counts % 2 == 1].T
    sizes = np.bincount(owner.astype(np.intp), minlength=len(kinds))
    sets = Sets(offsets(np.append(np.diff(old.start), sizes)), np.append(old.members, members))
    return replace(forest, rule=rule, threshold=threshold, set_id=set_id, sets=sets)


def _member(values: Floats) -> Floats:
    """The float32 that is written so or, where there is none, a value that no float32 equals."""
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32).astype(np.float64)
    unequal = np.where(nearest == values, np.nextafter(values, 0), values)
    return np.where(as_written(values) == values, nearest, unequal)
