"""The values at which a split is most likely to be converted wrongly."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints, runs
from tensorwood.model.forest import ZERO_BAND, Forest, Rule
from tensorwood.verification.probes.floats import is_subnormal, neighbour, rounded
from tensorwood.verification.probes.space import ValueSpace

_TINY = float(np.finfo(np.float32).tiny)
_DENSE_CATEGORIES = 1024
"""Below this, every whole number up to a feature's largest category counts as one of its categories."""
_MOST_STRANGERS = 2_000_000
"""Pairs of a set and a category of its feature; past this, each set meets only the first categories."""


class Tier(enum.IntEnum):
    """What a batch of rows aims at, most telling first.

    Kept apart, since some libraries refuse a whole row for one NaN or infinity, and a row with one code that
    is no category's cannot be given by name.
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


def edge_values(forest: Forest, space: ValueSpace) -> Edges:
    """Every split's edge values that its feature can be given, whether or not they can arrive there."""
    splits = np.flatnonzero(~forest.is_leaf)
    by_set = forest.rule[splits] >= Rule.IN
    parts = [
        *_every_category(forest, splits, space),
        *_around_thresholds(forest, splits[~by_set], space),
        *_around_members(forest, splits[by_set], space),
        (splits, np.nan, Tier.MISSING),
        *_around_missing(forest, splits, space),
        (splits, 0.0, Tier.OTHERS),
        (splits, space.nearest(forest.feature[splits], np.inf), Tier.INFINITIES),
        (splits, space.nearest(forest.feature[splits], -np.inf), Tier.INFINITIES),
    ]
    split = np.concatenate([at for at, _, _ in parts])
    value = np.concatenate([np.broadcast_to(value, at.shape) for at, value, _ in parts]) + 0.0
    tier = np.concatenate([np.full(len(at), tier, np.int8) for at, _, tier in parts])
    tier[~space.is_valid(forest.feature[split], value)] = Tier.OTHERS
    tier[np.isinf(value)] = Tier.INFINITIES
    held = space.holds(forest.feature[split], value)
    values, place = np.unique(np.append(value[held], np.nan), return_inverse=True)
    key, first = np.unique(split[held] * len(values) + place[:-1], return_index=True)
    return Edges(values, key, tier[held][first])


_Part = tuple[Ints, Floats | float, Tier]


def _around_thresholds(forest: Forest, splits: Ints, space: ValueSpace) -> Iterator[_Part]:
    grid, features = space.grid, forest.feature[splits]
    on = space.nearest(features, forest.threshold[splits])
    yield splits, on, Tier.THRESHOLDS
    for side in (-1, 1):
        beside = space.beside(features, on, side)
        yield splits, beside, Tier.THRESHOLDS
        # A device may read the neighbours of 0 as 0, so the nearest normal numbers are tried as well.
        yield splits[is_subnormal(beside, np.float32)], side * _TINY, Tier.THRESHOLDS
        if space.dtype is not grid:
            # Wider rows change sides half-way between two of the trees' own floats.
            finite = np.isfinite(on) & np.isfinite(beside)
            half = (on[finite] + beside[finite]) / 2
            for value in (half, neighbour(half, space.dtype, -1), neighbour(half, space.dtype, 1)):
                yield splits[finite], value, Tier.OTHERS
        band = rounded(np.array(side * ZERO_BAND), grid)
        for value in (band, neighbour(band, grid, side), neighbour(band, grid, -side)):
            yield splits[forest.zero_missing[splits]], float(value), Tier.OTHERS


def _around_missing(forest: Forest, splits: Ints, space: ValueSpace) -> Iterator[_Part]:
    if forest.missing_value is not None:
        on = np.full(len(splits), forest.missing_value)
        yield splits, on, Tier.MISSING
        for side in (-1, 1):
            yield splits, space.beside(forest.feature[splits], on, side), Tier.OTHERS


def _around_members(forest: Forest, splits: Ints, space: ValueSpace) -> Iterator[_Part]:
    if not len(splits):
        return
    start, sizes = forest.sets.start[forest.set_id[splits]], np.diff(forest.sets.start)[forest.set_id[splits]]
    owner = np.repeat(splits, sizes)
    members = forest.sets.members[runs(start, sizes)]
    # A range with no start has no edge there, and the largest floats would only overflow in a library.
    is_edge = (members > -np.inf) | (forest.rule[owner] != Rule.IN_RANGES)
    owner, features = owner[is_edge], forest.feature[owner[is_edge]]
    members = space.nearest(features, members[is_edge])
    yield owner, members, Tier.THRESHOLDS
    # The first member shows how a set treats fractions; a set that takes them as they are shows it for all.
    first, ranged = np.diff(owner, prepend=-1) != 0, forest.rule[owner] == Rule.IN_RANGES
    exact = first | ~np.isin(forest.rule[owner], (Rule.IN_FLOOR, Rule.IN_TRUNC))
    for side in (-1, 1):
        beside, next_code = space.beside(features, members, side), space.nearest(features, members + side)
        yield owner, np.where(ranged, beside, next_code), Tier.THRESHOLDS
        yield owner[exact], beside[exact], Tier.OTHERS
        yield owner[first], space.beside(features[first], next_code[first], -side), Tier.OTHERS
    for stranger in (-0.5, -1.0, 2.0**24):
        yield splits, stranger, Tier.OTHERS


def _every_category(forest: Forest, splits: Ints, space: ValueSpace) -> Iterator[_Part]:
    """Each split meets all the categories of its feature: those with names, else those that any set has."""
    is_set = (forest.rule[splits] >= Rule.IN) & (forest.rule[splits] != Rule.IN_RANGES)
    splits = splits[is_set | (space.named[forest.feature[splits]] > 0)]
    for feature in np.unique(forest.feature[splits]):
        at = splits[forest.feature[splits] == feature]
        if space.named[feature]:
            known: Floats = np.arange(int(space.named[feature]) + 1.0)
        else:
            sets = np.unique(forest.set_id[at])
            members = forest.sets.members[runs(forest.sets.start[sets], np.diff(forest.sets.start)[sets])]
            known = np.unique(space.nearest(np.full(len(members), feature), members))
            if len(known) and 0 <= known[-1] < _DENSE_CATEGORIES:
                known = np.union1d(known, np.arange(float(known[-1]) + 2))
        known = known[: _MOST_STRANGERS // len(splits)]
        yield np.repeat(at, len(known)), np.tile(known, len(at)), Tier.THRESHOLDS
