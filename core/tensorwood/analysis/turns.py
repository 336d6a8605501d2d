"""Where along a column each split changes its mind, to the last bit."""

import numpy as np

from tensorwood.model.arrays import Floats, FloatType, Ints, runs
from tensorwood.model.evaluate import goes_left
from tensorwood.model.forest import NONE, ZERO_BAND, Forest, Rule

HUGE = 1e30
"""Libraries write thresholds beyond this to mean never, so numbers end here."""


def turns(forest: Forest, column: int) -> tuple[Ints, Floats]:
    """Splits, each beside a float64 that goes the other way than the float64 just below it."""
    splits = np.flatnonzero(forest.feature == column)
    plain = splits[forest.set_id[splits] == NONE]
    of_sets, members = set_members(forest, splits)
    rounds = np.isin(forest.rule[of_sets], (Rule.IN_FLOOR, Rule.IN_TRUNC))
    banded = splits[forest.zero_missing[splits]]
    marks = [
        (plain, forest.threshold[plain]),
        (of_sets, members),
        *((of_sets[rounds], members[rounds] + side) for side in (-1, 1)),
        *((banded, np.full(len(banded), side * ZERO_BAND)) for side in (-1, 1)),
    ]
    if forest.missing_value is not None:
        marks.append((splits, np.full(len(splits), forest.missing_value)))
    at, values = (np.concatenate(part) for part in zip(*marks, strict=True))
    at, values = at[np.abs(values) < HUGE], values[np.abs(values) < HUGE].astype(forest.precision)
    up = forest.precision(np.inf)
    at, values = np.tile(at, 2), np.concatenate([values, np.nextafter(values, up)])
    below = np.nextafter(values, -up).astype(np.float64)
    real = goes_left(forest, at, below) != goes_left(forest, at, values.astype(np.float64))
    return at[real], first_seen_as(values[real], forest.precision)


def set_members(forest: Forest, splits: Ints) -> tuple[Ints, Floats]:
    """Those of the splits that have a set, each repeated beside its members."""
    splits = splits[forest.set_id[splits] != NONE]
    sizes = np.diff(forest.sets.start)[forest.set_id[splits]]
    return np.repeat(splits, sizes), forest.sets.members[
        runs(forest.sets.start[forest.set_id[splits]], sizes)
    ]


def first_seen_as(values: Floats, precision: FloatType) -> Floats:
    """The least float64 that rounds to each value of that type."""
    if precision is np.float64:
        return values + 0.0
    halfway = (np.nextafter(values, precision(-np.inf)).astype(np.float64) + values) / 2
    return np.where(halfway.astype(precision) == values, halfway, np.nextafter(halfway, np.inf))


def seen(forest: Forest, values: Floats) -> Floats:
    """A column's values as the trees see them."""
    with np.errstate(over="ignore"):
        return values.astype(forest.precision).astype(np.float64)
