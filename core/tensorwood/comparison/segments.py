"""The segments of rows whose scores moved most, each named by one or two of the table's columns.

The segment that accounts for most of the change is taken first. Its mean is then set aside, so that the next
one says something new. The search may use a sample; a segment's figures are always over all the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.cases import some_of
from tensorwood.base.progress import Progress, silent
from tensorwood.comparison.columns import TableColumn
from tensorwood.explanation.words import entry_text, signed
from tensorwood.model.arrays import Bools, Floats, Ints
from tensorwood.model.phrases import counted

MOST_SEGMENTS = 8
_BINS = 64
_MOST_MEMBERS = 4
_LEAST_ROWS, _LEAST_SHARE = 10, 0.005
_SAMPLE_CELLS, _LEAST_SAMPLE = 2_000_000, 10_000
_LEADS = 3
"""How many of the best single conditions are tried with a second."""
_WORTH_A_SECOND = 1.2
_ABOVE_CHANCE = 30
"""In variances of what is left. The best of a million unrelated conditions gains about 24."""
_LEAST_GAIN = 0.02
"""As a share of the first segment's."""


@dataclass(frozen=True, eq=False)
class Segment:
    text: str
    """`age < 25 and region is north`"""
    columns: tuple[str, ...]
    rows: Ints  # [members] ascending
    old_mean: float
    new_mean: float

    @property
    def change(self) -> float:
        return self.new_mean - self.old_mean

    def __repr__(self) -> str:
        return f"<Segment {self.text}: {counted(len(self.rows), 'row')}, {signed(self.change, 3)}>"


@dataclass(frozen=True, eq=False)
class _Binned:
    """A bin is a category, or the numbers from one edge up to the next. The last holds the missing."""

    column: TableColumn
    edges: Floats  # [bins − 2]; empty for categories
    singles: Floats | None  # [bins − 1] the one number in each bin, where the column has few

    @classmethod
    def of(cls, column: TableColumn, sample: Ints) -> "_Binned":
        if column.categories is not None:
            return cls(column, np.zeros(0), None)
        if len(distinct := np.unique(known := _finite(column.values[sample]))) <= _BINS:
            alone = len(np.unique(column.values[~np.isnan(column.values)])) == len(distinct) > 0
            return cls(column, distinct[1:], distinct if alone else None)
        return cls(column, _round_edges(known), None)

    @property
    def count(self) -> int:
        return len(self.edges) + 2 if self.column.categories is None else len(self.column.categories) + 1

    def bins(self, rows: Ints | slice) -> Ints:
        values = self.column.values[rows]
        found = np.searchsorted(self.edges, values, "right") if self.column.categories is None else values
        return np.where(np.isnan(values), self.count - 1, found).astype(np.intp)

    def text(self, members: Ints) -> str:
        name, last = self.column.name, self.count - 1
        if self.column.categories is not None or members[0] == last:
            known = self.column.categories or ()
            names = [known[at] if at < last else "missing" for at in members.tolist()]
            return f"{name} is {names[0]}" if len(names) == 1 else f"{name} in {{{', '.join(names)}}}"
        first, end = int(members[0]), int(members[-1]) + 1
        if first == 0 and end == last:
            return f"{name} is not missing"
        if self.singles is not None and end == first + 1:
            return f"{name} = {entry_text((), 0, float(self.singles[first]))}"
        low = entry_text((), 0, float(self.edges[first - 1])) if first else ""
        high = entry_text((), 0, float(self.edges[end - 1])) if end < last else ""
        return (
            f"{low} ≤ {name} < {high}" if low and high else f"{name} ≥ {low}" if low else f"{name} < {high}"
        )


@dataclass(frozen=True, eq=False)
class _Condition:
    column: int
    members: Ints  # [members] bins, ascending
    gain: float
    """Of the rows that meet it, and any condition that it was sought under."""


def moved_most(
    columns: Sequence[TableColumn], old: Floats, new: Floats, progress: Progress = silent
) -> list[Segment]:
    """From both scores, [rows]. A segment must outrun the whole table or, against it, go half as far."""
    change = new - old
    sample = np.flatnonzero(scored := np.isfinite(change))
    if not columns or not change[sample].any():
        return []
    overall = change[sample].mean()
    sample = sample[some_of(len(sample), max(_LEAST_SAMPLE, _SAMPLE_CELLS // len(columns)))]
    binned = [_Binned.of(column, sample) for column in columns]
    search, segments, least = _Search(binned, sample, change[sample]), list[Segment](), 0.0
    for attempt in range(2 * MOST_SEGMENTS):
        progress(max(attempt / 2, len(segments)) / MOST_SEGMENTS, "Finding the segments that moved most")
        found = search.best()
        if not found or found[-1].gain <= max(least, _ABOVE_CHANCE * search.left.var()):
            break
        least = least or _LEAST_GAIN * found[-1].gain
        way = search.set_aside(found)
        inside = scored.copy()
        for each in found:
            inside &= np.isin(binned[each.column].bins(slice(None)), each.members)
        mean, size = change[inside].mean(), inside.sum()
        repeats = any(inside[each.rows].sum() > 0.7 * max(size, len(each.rows)) for each in segments)
        # One that only lags behind an earlier segment that it overlaps would seem to have moved.
        if not repeats and mean * way > 0 and abs(mean) > abs(overall) / (2 if mean * overall < 0 else 1):
            text = " and ".join(binned[each.column].text(each.members) for each in found)
            names, means = (
                tuple(columns[each.column].name for each in found),
                (old[inside].mean(), new[inside].mean()),
            )
            segments.append(Segment(text, names, inside.nonzero()[0], *map(float, means)))
        if len(segments) == MOST_SEGMENTS:
            break
    return segments


class _Search:
    def __init__(self, binned: list[_Binned], sample: Ints, change: Floats) -> None:
        self._binned = binned
        self._bins = [each.bins(sample) for each in binned]  # [columns][sample]
        self._least = max(_LEAST_ROWS, _LEAST_SHARE * len(sample))
        self.left = change / (np.abs(change).max() or 1)
        """[sample] the change that no segment accounts for yet, scaled so that its square cannot overflow."""

    def best(self) -> tuple[_Condition, ...]:
        singles = sorted(self._scan(slice(None), range(len(self._bins))), key=lambda each: -each.gain)
        pairs = []
        for lead in singles[:_LEADS]:
            others = [at for at in range(len(self._bins)) if at != lead.column]
            if seconds := self._scan(self._meeting(lead).nonzero()[0], others):
                second = max(seconds, key=lambda each: each.gain)
                # The first was drawn for the whole table, and may lie better among the second's rows.
                (first,) = self._scan(self._meeting(second).nonzero()[0], [lead.column]) or [lead]
                pairs.append((first, _Condition(second.column, second.members, max(first.gain, second.gain))))
        pair = max(pairs, key=lambda each: each[-1].gain, default=())
        return pair if pair and pair[-1].gain > _WORTH_A_SECOND * singles[0].gain else tuple(singles[:1])

    def set_aside(self, conditions: Sequence[_Condition]) -> float:
        """Returns the mean that was left among these rows."""
        inside = np.logical_and.reduce([self._meeting(each) for each in conditions])
        mean = float(self.left[inside].mean())
        self.left[inside] -= mean
        return mean

    def _meeting(self, condition: _Condition) -> Bools:
        return np.isin(self._bins[condition.column], condition.members)

    def _scan(self, rows: Ints | slice, columns: Sequence[int]) -> list[_Condition]:
        """The best condition on each of these columns, among these rows."""
        left, total, found = self.left[rows], self.left.sum(), []
        for at in columns:
            bins, count = self._bins[at][rows], self._binned[at].count
            sums, sizes = (
                np.bincount(bins, left, count).astype(np.float64),
                np.bincount(bins, minlength=count),
            )
            order, first, end = self._runs(self._binned[at], sums, sizes)
            running = np.pad(np.cumsum([sums[order], sizes[order]], axis=1), ((0, 0), (1, 0)))
            within = running[:, end] - running[:, first]
            if len(gains := self._gains(within[0], within[1], total)) and gains.max() > 0:
                best = gains.argmax()
                found.append(_Condition(at, np.sort(order[first[best] : end[best]]), float(gains[best])))
        return found

    def _runs(self, binned: _Binned, sums: Floats, sizes: Ints) -> tuple[Ints, Ints, Ints]:
        """An order of the bins, and where in it each candidate starts and ends."""
        if binned.column.categories is None:
            first, end = np.triu_indices(binned.count, 1)
            # Open ranges first: they win ties, as when the bins beyond an end are empty.
            opened = np.argsort((first > 0).astype(int) + (end < binned.count - 1), kind="stable")
            last = binned.count
            return np.arange(last), np.append(first[opened], last - 1), np.append(end[opened], last)
        # A few rows must not put their category at either end.
        order = np.flatnonzero(sizes)
        order = order[np.argsort(sums[order] / (sizes[order] + self._least))]
        some = np.arange(1, min(_MOST_MEMBERS, len(order)) + 1)
        return order, np.append(0 * some, len(order) - some), np.append(some, 0 * some + len(order))

    def _gains(self, sums: Floats, sizes: Floats, total: float) -> Floats:
        """The sum of squares that parting these rows from the rest explains, if they moved further."""
        rest = len(self.left) - sizes
        inside, outside = sums / np.maximum(sizes, 1), (total - sums) / np.maximum(rest, 1)
        fits = (sizes >= self._least) & (rest >= self._least) & (np.abs(inside) >= np.abs(outside))
        return np.where(fits, (inside - outside) ** 2 * sizes * rest / len(self.left), 0)


def _finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def _round_edges(values: Floats) -> Floats:
    """Quantiles, each with no more digits than it takes to tell it from its neighbours."""
    edges = np.unique(np.quantile(values, np.arange(_BINS + 1) / _BINS, method="lower"))
    gaps = np.minimum(np.diff(edges)[:-1], np.diff(edges)[1:])
    digits = -np.floor(np.log10(gaps)).astype(int)
    return np.unique(
        [round(edge, at) for edge, at in zip(edges[1:-1].tolist(), digits.tolist(), strict=True)]
    )
