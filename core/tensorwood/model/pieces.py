"""Cutting a numeric column into the stretches over which a step only rises or only falls.

Everything is found by bisection through the step's own arithmetic, so it holds to the last bit.
"""

from collections.abc import Callable

import numpy as np

from tensorwood.base import limits
from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.columns import Column
from tensorwood.model.steps import Step

_TRIALS = 4096
"""Values tried in one round of a search. With few searches, a round cuts each into many parts."""


class NumberLine:
    """The values that a column can take, numbered in order by int64 places. Both zeros have place 0."""

    def __init__(self, column: Column, precision: type[np.floating]) -> None:
        self._column, self._precision = column, precision
        self._bits = np.dtype(f"i{np.dtype(precision).itemsize}")
        infinity = int(np.array(np.inf, precision).view(self._bits))
        self.lowest, self.highest = column.whole_range or (-infinity, infinity)
        self._known: dict[Step, Ints] = {}

    def values(self, places: Ints) -> Floats:
        """As float64."""
        if self._column.whole_range:
            return places.astype(np.float64)
        sizes = np.abs(places).astype(self._bits).view(self._precision)
        return np.where(places < 0, -sizes, sizes).astype(np.float64)

    def through(self, step: Step, places: Ints) -> Floats:
        return np.asarray(step(self._column.fed(self.values(places))), np.float64)

    def pieces(self, step: Step) -> tuple[Ints, Ints]:
        """[pieces] the first and the last place of each."""
        first = self._starts(step)
        return first, np.append(first[1:] - 1, self.highest)

    def _starts(self, step: Step) -> Ints:
        if step not in self._known:
            # Cut at zero too, so that no piece is longer than an int64 can count.
            parts = [np.array([self.lowest, 0])]
            for operand in step.earlier:
                parts.append(self._starts(operand))
                if len(step.breaks) and not operand.flat:
                    parts += [self._meetings(operand, step.breaks, test) for test in (np.less, np.less_equal)]
            self._known[step] = np.unique(np.concatenate(parts))
        return self._known[step]

    def _meetings(self, step: Step, breaks: object, test: np.ufunc) -> Ints:
        """The places where `test(step, break)` changes within a piece."""
        levels, (first, last) = np.asarray(breaks, np.float64), self.pieces(step)
        limits.FOLDED_CELLS.check(len(first) * len(levels))
        at_first, at_last = (test(self.through(step, ends)[:, None], levels) for ends in (first, last))
        piece, level = np.nonzero(at_first != at_last)
        wanted = at_last[piece, level][:, None]
        return first_place(
            lambda places: test(self.through(step, places), levels[level, None]) == wanted,
            first[piece],
            last[piece],
        )


def first_place(holds: Callable[[Ints], Bools | Array], low: Ints, high: Ints) -> Ints:
    """[searches] where `holds` turns true, given that it fails at `low`, holds at `high`, and turns once.

    `holds` is asked about [searches, trials] places.
    """
    parts, each = int(np.clip(_TRIALS // max(1, len(low)), 2, 256)), np.arange(len(low))
    while (high - low > 1).any():
        stride = np.maximum((high - low) // parts, 1)
        tried = np.minimum(low[:, None] + stride[:, None] * np.arange(1, parts), high[:, None])
        failures = (~holds(tried)).sum(axis=1)
        ends = np.column_stack([low, tried, high])
        low, high = ends[each, failures], ends[each, failures + 1]
    return high
