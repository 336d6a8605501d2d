"""Restates every split as one test, `column > cut`, which a missing value fails.

Strictness, precision, missing values and category sets are settled here, so that no route knows of them.
A numeric column is a feature or its negative, whichever puts the missing side on the failing side.
A split that no such test can state reads a flag: a column of 0 and 1 that is computed for it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tensorwood.encode.categories import NEGATIONS, SetTests, set_tests
from tensorwood.encode.search import steps_for
from tensorwood.model.arrays import Bools, Floats, FloatType, Ints
from tensorwood.model.forest import Forest, Rule

FLAG_CUT = 0.5


@dataclass(frozen=True, eq=False)
class CutTests:
    """Columns come in three runs: numeric ones, floor flags, set flags."""

    dtype: FloatType
    feature: Ints  # [numeric columns]
    negated: Bools  # [numeric columns]
    zero_missing: Bools  # [numeric columns]
    floor_column: Ints  # [floor flags] the flag is `numeric column >= floor`
    floor: Floats  # [floor flags]
    sets: SetTests
    column: Ints  # [nodes] 0 at a leaf
    cut: Floats  # [nodes] +inf at a leaf, so that its test never holds
    holds_left: Bools  # [nodes] a row that passes the test goes left

    @property
    def n_numeric(self) -> int:
        return len(self.feature)

    @property
    def n_ordered(self) -> int:
        """The columns before the set flags."""
        return self.n_numeric + len(self.floor)

    @property
    def n_columns(self) -> int:
        return self.n_ordered + len(self.sets)

    @cached_property
    def distinct(self) -> tuple[Ints, Ints, Floats]:
        """Each node's test id; then each test's column and cut, sorted by column and then by cut."""
        cuts, cut_id = np.unique(self.cut, return_inverse=True)
        keys, test_id = np.unique(self.column.astype(np.int64) * len(cuts) + cut_id, return_inverse=True)
        return test_id, keys // len(cuts), cuts[keys % len(cuts)]

    @cached_property
    def rank_bits(self) -> int:
        """What a value's rank among its column's cuts needs."""
        _, column, cut = self.distinct
        return steps_for(int(np.bincount(column[cut < np.inf], minlength=1).max()))


def cut_tests(forest: Forest, input_type: FloatType) -> CutTests:
    dtype = input_type if forest.precision is np.float64 else np.float32
    column = np.zeros(forest.n_nodes, np.int32)
    cut = np.full(forest.n_nodes, np.inf, dtype)
    holds_left = np.zeros(forest.n_nodes, bool)

    ordered = np.flatnonzero(~forest.is_leaf & (forest.rule < Rule.EQ))
    low_is_left = forest.rule[ordered] <= Rule.LT
    negated = forest.missing_left[ordered] != low_is_left
    holds_left[ordered] = ~forest.missing_left[ordered]
    cut[ordered], floor = _cuts(forest, ordered, negated, dtype)
    kind = forest.feature[ordered] * 4 + negated * 2 + forest.zero_missing[ordered]
    kinds, column[ordered] = np.unique(kind, return_inverse=True)
    if not len(kinds):
        kinds = np.zeros(1, np.int64)  # Leaves read column 0, so there must be one.

    floored = ~np.isnan(floor)
    floors, floor_id = np.unique(
        np.stack([column[ordered[floored]], floor[floored]], axis=1), axis=0, return_inverse=True
    )
    column[ordered[floored]] = len(kinds) + floor_id.ravel()

    by_set = np.flatnonzero(forest.rule >= Rule.EQ)
    sets, flag = set_tests(forest, by_set, dtype)
    column[by_set] = len(kinds) + len(floors) + flag
    holds_left[by_set] = ~np.isin(forest.rule[by_set], NEGATIONS)
    cut[column >= len(kinds)] = FLAG_CUT
    return CutTests(
        dtype=dtype,
        feature=kinds // 4,
        negated=kinds & 2 > 0,
        zero_missing=kinds & 1 > 0,
        floor_column=floors[:, 0].astype(np.int64),
        floor=floors[:, 1].astype(dtype),
        sets=sets,
        column=column,
        cut=cut,
        holds_left=holds_left,
    )


def _cuts(forest: Forest, splits: Ints, negated: Bools, dtype: FloatType) -> tuple[Floats, Floats]:
    """Each test as `column > cut` and, where that form fails, as `column >= floor` (else NaN)."""
    rule = forest.rule[splits]
    bound = np.where(negated, -forest.threshold[splits], forest.threshold[splits])
    tie_is_high = (rule == Rule.LT) | (rule == Rule.GE)
    tie_holds = tie_is_high != negated
    with np.errstate(over="ignore", under="ignore"):
        nearest = bound.astype(dtype)
        too_high = (nearest > bound) | (tie_holds & (nearest == bound))
        cut = np.where(too_high, np.nextafter(nearest, dtype(-np.inf)), nearest) + dtype(0)
        # A GPU flushes a subnormal cut to zero, and `0 > -0` fails where `0 > -1e-45` holds.
        flushed = (cut < 0) & (cut > -np.finfo(dtype).tiny)
        floor = np.where(flushed, np.nextafter(cut, dtype(np.inf)) + dtype(0), np.nan)
    return cut.astype(dtype), np.where(tie_holds & (bound == -np.inf), -np.inf, floor)
