"""Each value's rank: how many of its column's cuts it exceeds.

Most of a binary search can be skipped. A value, scaled by a power of two and cut to a whole number, names
a cell of a grid. That step rounds nothing and never reverses two values, so only the cuts in the same cell
are left to search.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.builder import Builder
from tensorwood.encode.costs import Cost, Prices
from tensorwood.encode.cut_tests import CutTests
from tensorwood.encode.search import count_below, steps_for
from tensorwood.model.arrays import Floats, Ints

_CELLS_TO_A_CUT = 4
_MOST_GRID_STEPS = 5
_SCALES = (-100, 60)
"""As powers of two. Under the largest, a subnormal number is still in the cell of zero."""
_EXACT = 2**23


@dataclass(frozen=True, eq=False)
class _Grid:
    scale: float
    lowest: int
    highest: int
    cell: Ints  # [cuts] counted from the lowest

    @property
    def steps(self) -> int:
        return steps_for(int(np.bincount(self.cell).max(initial=0)))


def _grid(cuts: Floats) -> _Grid:
    """Cuts far from the rest, as for missing values, share the cell at either end."""
    exact = cuts.astype(np.float64)
    inner = np.clip(exact[2:-2] if len(cuts) > 5 else np.zeros(1), -1e300, 1e300)
    with np.errstate(divide="ignore", over="ignore", under="ignore"):
        room = min(_CELLS_TO_A_CUT * 2 ** steps_for(len(cuts)) / np.ptp(inner), _EXACT / np.abs(inner).max())
        if room < 2.0 ** _SCALES[0]:
            return _Grid(1, 0, 0, np.zeros(len(cuts), np.int64))
        scale = 2.0 ** np.floor(min(np.log2(room), _SCALES[1]))
        lowest, highest = int(inner[0] * scale) - 1, int(inner[-1] * scale) + 1
        return _Grid(
            scale, lowest, highest, np.clip(exact * scale, lowest, highest).astype(np.int64) - lowest
        )


class Ranker:
    """Studies the numeric columns once, for any choice among them."""

    def __init__(self, tests: CutTests) -> None:
        self.dtype, (_, column, cut) = tests.dtype, tests.distinct
        by_column = np.split(cut, np.searchsorted(column, np.arange(tests.n_numeric), "right"))[:-1]
        self.cuts = [cuts[cuts < np.inf] for cuts in by_column]
        self.bits = np.array([steps_for(len(cuts)) for cuts in self.cuts])
        self.grids = {at: _grid(self.cuts[at]) for at in np.flatnonzero(self.bits > 3).tolist()}
        self.grid_steps = self.bits.copy()
        self.grid_steps[list(self.grids)] = [grid.steps for grid in self.grids.values()]


@dataclass(frozen=True, eq=False)
class Ranking:
    ranker: Ranker
    columns: Ints  # ascending
    prices: Prices

    @cached_property
    def _parts(self) -> tuple[Ints, Ints]:
        """The columns that start from a grid, and those that are searched from the middle."""
        bits, steps = self.ranker.bits[self.columns], self.ranker.grid_steps[self.columns]
        choices = [np.zeros(len(bits), bool)]
        for most in range(1, _MOST_GRID_STEPS + 1):
            choices += [steps <= most, (steps <= most) & (bits > most + 1)]
        parts = ((self.columns[each], self.columns[~each]) for each in choices)
        return min(parts, key=lambda each: self.prices.of(self._cost(*each)))

    @property
    def cost(self) -> Cost:
        return self._cost(*self._parts)

    def _cost(self, gridded: Ints, searched: Ints) -> Cost:
        bits, cost = self.ranker.bits, costs.REORDER.over(len(self.columns), len(gridded) * len(searched) > 0)
        if len(gridded):
            steps, entries = (
                int(self.ranker.grid_steps[gridded].max()),
                len(gridded) << int(bits[gridded].max()),
            )
            cost += costs.GRID_CELL.over(len(gridded), 1, 3 * _CELLS_TO_A_CUT * entries)
            cost += costs.SEARCH_STEP.over(len(gridded), steps, 4 * steps * entries)
        if len(searched):
            steps = int(bits[searched].max())
            cost += costs.SEARCH_STEP.over(len(searched), steps, 4 * len(searched) << steps)
        return cost

    def emit(self, b: Builder, numeric: str) -> str:
        """[numeric columns, rows], with no NaN -> [columns, rows] float32"""
        ranker, (gridded, searched) = self.ranker, self._parts

        def values(columns: Ints) -> str:
            return numeric if len(columns) == len(ranker.cuts) else b.select(numeric, "column", columns)

        parts = [self._from_grid(b, values(gridded), gridded)] if len(gridded) else []
        if len(searched):
            parts.append(count_below(b, values(searched), [ranker.cuts[at] for at in searched], ranker.dtype))
        if len(parts) == 1:
            return parts[0]
        return b.select(b.concat(parts), "order", np.argsort(np.concatenate([gridded, searched])))

    def _from_grid(self, b: Builder, values: str, columns: Ints) -> str:
        dtype, lists = self.ranker.dtype, [self.ranker.cuts[at] for at in columns]
        grids = [self.ranker.grids.get(at) or _grid(self.ranker.cuts[at]) for at in columns.tolist()]
        scale, lowest, highest = np.array([[each.scale, each.lowest, each.highest] for each in grids]).T[
            ..., None
        ]
        cell = b.op("Mul", values, b.table("scale", scale, dtype))
        cell = b.op("Max", cell, b.table("lowest", lowest, dtype))
        cell = b.op("Min", cell, b.table("highest", highest, dtype))
        cell = b.op("Sub", b.cast(cell, np.int32), b.table("first_cell", lowest, np.int32))
        cells = np.arange((highest - lowest).max() + 1)
        rank = b.pick(b.table("cuts_before", [np.searchsorted(each.cell, cells) for each in grids]), cell, 1)

        steps, longest = max(each.steps for each in grids), max(map(len, lists))
        table = np.full((len(lists), longest + 2**steps), np.inf)
        for line, cuts in zip(table, lists, strict=True):
            line[: len(cuts)] = cuts
        for stride in 2 ** np.arange(steps)[::-1]:
            ahead = b.table("cut", table[:, stride - 1 : stride + longest], dtype)
            passed = b.flag("Greater", values, b.pick(ahead, b.cast(rank, np.int32), 1))
            rank = b.op("Add", rank, b.op("Mul", passed, b.constant(stride)) if stride > 1 else passed)
        return rank
