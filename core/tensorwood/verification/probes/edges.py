"""The values at which a split is most likely to be converted wrongly."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints, runs
from tensorwood.model.forest import ZERO_BAND, Forest, Rule

FloatType = type[np.float32] | type[np.float64]

_DENSE_CATEGORIES = 1024
"""Below this, every whole number up to a feature's largest category counts as one of its categories."""
_MOST_STRANGERS = 2_000_000
"""Pairs of a set and a category of its feature; past this, each set meets only the first categories."""


class Tier(enum.IntEnum):
    """What a batch of rows aims at, most telling first.

    Kept apart, since some libraries refuse a whole row for one NaN or infinity.
    """

    LEAVES = 0
    THRESHOLDS = 1
    MISSING = 2
    OTHERS = 3
    INFINITIES = 4


@dataclass(frozen=True, eq=False)
class Edges:
    """Distinct pairs of a split and a value, sorted by `key`."""

    values: Floats  # [distinct values] float64, ascending, NaN last
    key: Ints  # [edges] split × distinct values + place in `values`
    tier: Ints  # [edges]

    def split(self, which: Array | slice = slice(None)) -> Ints:
        return self.key[which] // len(self.values)

    def value(self, which: Array | slice = slice(None)) -> Floats:
        return self.values[self.key[which] % len(self.values)]

    def only(self, kept: Bools) -> "Edges":
        return Edges(self.values, self.key[kept], self.tier[kept])


def narrower(forest: Forest, dtype: FloatType) -> FloatType:
    """The type whose values the trees can tell apart, when they are fed rows of `dtype`."""
    return np.float32 if np.float32 in (dtype, forest.precision) else np.float64


def rounded(values: Array, dtype: FloatType) -> Floats:
    """The nearest values of that type, as float64."""
    with np.errstate(over="ignore"):
        return values.astype(dtype).astype(np.float64)


def neighbour(values: Array, dtype: FloatType, side: int) -> Floats:
    """The next float of that type above (+1) or below (−1), as float64."""
    with np.errstate(over="ignore"):
        beside: Floats = np.nextafter(values.astype(dtype), dtype(side * np.inf)).astype(np.float64)
    return beside


def is_subnormal(values: Array, dtype: FloatType) -> Bools:
    found: Bools = (values != 0) & (np.abs(values) < np.finfo(dtype).tiny)
    return found


def edge_values(forest: Forest, dtype: FloatType) -> Edges:
    """Every split's edge values, as rows of `dtype` can hold them, whether or not they can arrive there."""
    splits = np.flatnonzero(~forest.is_leaf)
    by_set = forest.rule[splits] >= Rule.IN
    parts = [
        *_around_thresholds(forest, splits[~by_set], dtype),
        *_around_categories(forest, splits[by_set], narrower(forest, dtype)),
        (splits, np.nan, Tier.MISSING),
        (splits, 0.0, Tier.OTHERS),
        (splits, np.inf, Tier.INFINITIES),
        (splits, -np.inf, Tier.INFINITIES),
    ]
    value = np.concatenate([np.broadcast_to(value, at.shape) for at, value, _ in parts]) + 0.0
    tier = np.concatenate([np.full(len(at), tier, np.int8) for at, _, tier in parts])
    tier[np.isinf(value)] = Tier.INFINITIES
    values, place = np.unique(np.append(value, np.nan), return_inverse=True)
    key = np.concatenate([at for at, _, _ in parts]) * len(values) + place[:-1]
    key, first = np.unique(key, return_index=True)
    return Edges(values, key, tier[first])


_Part = tuple[Ints, Floats | float, Tier]


def _around_thresholds(forest: Forest, splits: Ints, dtype: FloatType) -> Iterator[_Part]:
    grid = narrower(forest, dtype)
    on = rounded(forest.threshold[splits], grid)
    yield splits, on, Tier.THRESHOLDS
    for side in (-1, 1):
        beside = neighbour(on, grid, side)
        yield splits, beside, Tier.THRESHOLDS
        # A device may read the neighbours of 0 as 0, so the nearest normal numbers are tried as well.
        yield splits[is_subnormal(beside, grid)], side * float(np.finfo(grid).tiny), Tier.THRESHOLDS
        if dtype is not grid:
            # Wider rows change sides half-way between two of the trees' own floats.
            finite = np.isfinite(on) & np.isfinite(beside)
            half = (on[finite] + beside[finite]) / 2
            for value in (half, neighbour(half, dtype, -1), neighbour(half, dtype, 1)):
                yield splits[finite], value, Tier.OTHERS
        band = rounded(np.array(side * ZERO_BAND), grid)
        for value in (band, neighbour(band, grid, side), neighbour(band, grid, -side)):
            yield splits[forest.zero_missing[splits]], float(value), Tier.OTHERS


def _around_categories(forest: Forest, splits: Ints, grid: FloatType) -> Iterator[_Part]:
    if not len(splits):
        return
    start, sizes = forest.sets.start[forest.set_id[splits]], np.diff(forest.sets.start)[forest.set_id[splits]]
    owner, members = np.repeat(splits, sizes), rounded(forest.sets.members[runs(start, sizes)], grid)
    yield owner, members, Tier.THRESHOLDS
    # The first member shows how a set treats fractions; a set that takes them as they are shows it for all.
    first = np.diff(owner, prepend=-1) != 0
    exact = first | (forest.rule[owner] == Rule.IN)
    for side in (-1, 1):
        yield owner, rounded(members + side, grid), Tier.THRESHOLDS
        yield owner[exact], neighbour(members[exact], grid, side), Tier.OTHERS
        yield owner[first], neighbour(members[first] + side, grid, -side), Tier.OTHERS
    for stranger in (-0.5, -1.0, 2.0**24):
        yield splits, stranger, Tier.OTHERS
    for feature in np.unique(forest.feature[owner]):
        known = np.unique(members[forest.feature[owner] == feature])
        if 0 <= known[-1] < _DENSE_CATEGORIES:
            known = np.union1d(known, np.arange(known[-1] + 2))
        known, at = known[: _MOST_STRANGERS // len(splits)], splits[forest.feature[splits] == feature]
        yield np.repeat(at, len(known)), np.tile(known, len(at)), Tier.OTHERS
