"""`Axis`: a column's values, cut into the cells that no split of a model divides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.turns import HUGE, first_seen_as, set_members, turns
from tensorwood.model.arrays import Bools, Floats, Ints
from tensorwood.model.columns import TEXT, Column
from tensorwood.model.decimals import as_written
from tensorwood.model.features import Unseen
from tensorwood.model.forest import NONE, Forest, Rule
from tensorwood.model.hashed import stand_in
from tensorwood.model.phrases import number, value_text

OTHER = "(other)"

_FAMILIES = ({Rule.EQ, Rule.NE, Rule.IN, Rule.NOT_IN}, {Rule.IN_FLOOR}, {Rule.IN_TRUNC})
"""Under the rules of one of these, a number only names a category."""
_MOST_CODES = 1000
_TELLING_ROWS = 20
"""Fewer values than this say nothing of how many decimals a column has."""
_MOST_DECIMALS = 6
_DIGITS = 4
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Axis:
    """Cells ascend. If the column can be missing, one more cell follows for that, with NaN for its values."""

    low: Floats  # [cells] the least float64 in each
    first: Floats  # [cells] the least and
    last: Floats  # [cells] the greatest value in each that a person would write
    natural: Bools  # [cells] a row of the user's table could lie there: not 2.3 children, nor "(other)"
    labels: tuple[str, ...] | None
    """For categories: the name of each cell but the missing one."""
    decimals: int | None = None
    """To which the table writes its numbers, where it tells."""
    gap: tuple[float, float] | None = None
    """From the first up to the second, the model takes a number for missing. They are in no other cell."""

    def __len__(self) -> int:
        return len(self.low)

    @property
    def takes_missing(self) -> bool:
        return math.isnan(self.low[-1])

    @property
    def present(self) -> int:
        """How many cells there are besides the missing one."""
        return len(self) - self.takes_missing

    @property
    def values(self) -> Floats:
        """[cells] one for each."""
        return np.concatenate([self.last[:1], self.first[1:]])

    @property
    def plain(self) -> Bools:
        """[cells] natural, and with a value that has no more decimals than the table's."""
        if self.decimals is None:
            return self.natural
        plain: Bools = self.natural & ~(np.abs(np.round(self.values, self.decimals) - self.values) > 0)
        return plain

    def is_missing(self, values: Floats) -> Bools:
        return np.isnan(values) | _within(values, self.gap)

    def cells(self, values: Floats) -> Ints:
        """The cell of each value. NONE for a category or a gap that has none."""
        low = self.low[: self.present]
        found = np.maximum(np.searchsorted(low, values, "right") - 1, 0)
        if self.labels is not None:
            other = len(self.labels) - 1 if self.labels[-1] == OTHER else NONE
            found = np.where(low[found] == values, found, other)
        return np.where(self.is_missing(values), self.present if self.takes_missing else NONE, found)

    def nearest(self, value: float) -> Floats:
        """[cells] the value in each that lies nearest to this one."""
        found = np.where(self.first > value, self.first, self.last)
        if (own := self.cells(np.array([value]))[0]) != NONE:
            found[own] = value
        return found


def axis_of(
    forests: Sequence[Forest], at: int, column: Column, values: Floats, also: Floats | None = None
) -> Axis:
    """`values` are the table's, if there is one. Cells of numbers also start at each of `also`."""
    values = values[np.abs(values) < HUGE]
    gaps = set(map(_gap, forests))
    takes_missing = column.domain.takes_missing and not column.whole_range
    gap = gaps.pop() if len(gaps) == 1 and also is None and takes_missing else None
    values = values[~_within(values, gap)]
    if named := _named(column) or (also is None and _coded(forests, at, values, gap)):
        codes, labels, natural = named
        parts, decimals = (codes, codes, codes, natural), None
    else:
        starts = [turns(forest, at)[1] for forest in forests]
        low = np.unique(np.concatenate([[-HUGE], *starts, [] if also is None else also]))
        decimals, labels = 0 if column.whole_range else _decimals(values), None
        parts = _numeric(low, column, decimals, gap)
    if takes_missing:
        ends = (np.nan, np.nan, np.nan, True)
        parts = tuple(np.append(part, end) for part, end in zip(parts, ends, strict=True))  # type: ignore[assignment]
    return Axis(*parts, labels, decimals, gap)


def _gap(forest: Forest) -> tuple[float, float] | None:
    if forest.missing_value is None or not abs(forest.missing_value) < HUGE:
        return None
    value = forest.precision(forest.missing_value)
    ends = first_seen_as(np.array([value, np.nextafter(value, forest.precision(np.inf))]), forest.precision)
    return float(ends[0]), float(ends[1])


def _within(values: Floats, gap: tuple[float, float] | None) -> Bools:
    return np.zeros(values.shape, bool) if gap is None else (gap[0] <= values) & (values < gap[1])


def _named(column: Column) -> tuple[Floats, tuple[str, ...], Bools] | None:
    """The categories that the file lists."""
    feature = column.feature
    if feature.is_categorical:
        names = [value_text((feature,), 0, code) for code in range(len(feature.categories or ()))]
        known = [name != stand_in(value) for name, value in zip(names, feature.hashes or (), strict=False)]
        known = known or [True] * len(names)
        if feature.unseen is Unseen.OTHER or (column.dtype == TEXT and not column.domain.closed):
            names, known = [*names, OTHER], [*known, False]
        return np.arange(float(len(names))), tuple(names), np.array(known)
    if column.domain.closed and column.domain.values:
        codes = np.unique(np.array(column.domain.values, np.float64))
        return codes, tuple(number(code, exact=True) for code in codes.tolist()), np.ones(len(codes), bool)
    return None


def _coded(
    forests: Sequence[Forest], at: int, values: Floats, gap: tuple[float, float] | None
) -> tuple[Floats, tuple[str, ...], Bools] | None:
    """Categories that have only numbers: those that the splits or the table name, then any other."""
    rules, members = set[int](), []
    for forest in forests:
        splits = np.flatnonzero(forest.feature == at)
        rules.update(np.unique(forest.rule[splits]).tolist())
        own = np.append(set_members(forest, splits)[1], forest.threshold[splits[forest.set_id[splits] < 0]])
        own = own[np.abs(own) < HUGE]
        members.append(as_written(own) if forest.precision is np.float32 and (own % 1).any() else own)
    if not any(rules <= family for family in _FAMILIES) or not sum(map(len, members)):
        return None
    codes, distinct = np.concatenate(members), np.unique(values)
    if len(distinct) > _MOST_CODES or (np.abs(codes) >= 2**24).any():
        return None
    codes = np.union1d(codes[~_within(codes, gap)], distinct) + 0.0
    labels = (*(number(code, exact=True) for code in codes.tolist()), OTHER)
    beyond = np.floor(max(codes.max(initial=0), gap[1] if gap else 0)) + 1
    return np.append(codes, beyond), labels, np.arange(len(labels)) < len(codes)


def _numeric(
    low: Floats, column: Column, decimals: int | None, gap: tuple[float, float] | None
) -> tuple[Floats, Floats, Floats, Bools]:
    if gap is not None:
        low = np.union1d(low, gap)
    high = np.append(np.nextafter(low[1:], -np.inf), HUGE)
    kept = ~_within(low, gap)
    if ends := column.whole_range:
        first: Floats = np.ceil(np.maximum(low, ends[0])) + 0.0
        last: Floats = np.floor(np.minimum(high, ends[1]))
        kept &= first <= last
        return low[kept], first[kept], last[kept], np.ones(kept.sum(), bool)
    low, high = low[kept], high[kept]
    sizes = np.abs(low[(np.abs(low) > _TINY) & (np.abs(low) < HUGE)])
    usual = float(np.median(sizes)) if len(sizes) else 1.0
    first, natural = written(low, high, decimals, usual)
    last = 0.0 - written(-high, -low, decimals, usual)[0]
    natural &= (first % 1 == 0) | (decimals != 0)
    # The two may have been written to different decimals.
    return low, np.minimum(first, last), np.maximum(first, last), natural


def written(low: Floats, high: Floats, decimals: int | None, usual: float) -> tuple[Floats, Bools]:
    """The least value in each range with the table's decimals, or with as few more as it takes; and whether
    there is one. With no table to go by, values have four digits, and zero has those of `usual`."""
    if decimals is None:
        places = _DIGITS - 1 - np.floor(np.log10(np.where(np.abs(low) > _TINY, np.abs(low), usual)))
        places = np.maximum(places, 0)
    else:
        places = np.full(len(low), float(decimals))
    found: Floats = low.copy()
    todo = np.arange(len(low))
    for more in range(16):
        scale = 10.0 ** (places[todo] + more)
        steps = np.rint(low[todo] * scale)
        value = (steps + (steps / scale < low[todo])) / scale + 0.0
        fits = (low[todo] <= value) & (value <= high[todo])
        found[todo[fits]], todo = value[fits], todo[~fits]
    return found, ~np.isin(np.arange(len(low)), todo)


def _decimals(values: Floats) -> int | None:
    if len(values) < _TELLING_ROWS:
        return None
    # A table of float32 holds 0.1 as the nearest that it can.
    single = values.astype(np.float32)
    exact = np.float32 if (single == values).all() else np.float64
    for decimals in range(_MOST_DECIMALS + 1):
        if (np.round(values, decimals).astype(exact) == values).all():
            return decimals
    return None
