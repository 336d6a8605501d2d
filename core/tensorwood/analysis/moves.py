"""`Moves`: the values that one column of a row could take instead, and how large a change each is."""

import numpy as np

from tensorwood.analysis.axis import written
from tensorwood.analysis.cases import Cases
from tensorwood.analysis.responder import Responder
from tensorwood.analysis.turns import HUGE
from tensorwood.model.arrays import Bools, Floats, Ints

_ANY = 0.05
"""For touching a column at all."""
_SWITCH = 0.5
"""To another category, or to or from missing: as far as past half of the table's rows."""
_STRETCH = 0.1
"""For a change as large as the table's range, besides the rows passed. It orders values beyond them."""
_CATEGORIES = 3


class Moves:
    def __init__(self, responder: Responder, row: Cases, column: int) -> None:
        self._axis = axis = responder.axis(column)
        self._own = own = float(row.numbers[0, column])
        self._has_table = responder.table is not None
        known = responder.examples.numbers[:, column]
        self._known = np.sort(known[~axis.is_missing(known) & (np.abs(known) < HUGE)])
        self._gaps = int(axis.is_missing(known).sum())
        self._is_gap = bool(axis.is_missing(np.array(own)))
        self._from = float(np.median(self._known)) if self._is_gap and len(self._known) else own
        """A gap is filled as near to the middle of the table as may be."""
        self._from = 0.0 if np.isnan(self._from) else float(np.clip(self._from, -HUGE, HUGE))
        self.values = axis.values if axis.labels else axis.nearest(self._from)  # [cells]
        if axis.decimals is not None and self._is_gap:
            rounded = np.round(self.values, axis.decimals)
            self.values = np.where(axis.cells(rounded) == np.arange(len(axis)), rounded, self.values)
        self.allowed: Bools = axis.natural & (np.arange(len(axis)) != axis.cells(np.array([own]))[0])
        """[cells] not the row's own, a fraction among whole numbers, a nameless category, or a new gap."""
        if axis.takes_missing and self._has_table and not self._gaps:
            self.allowed[-1] = False
        self.plain = self.allowed & axis.plain
        """[cells] those that a best-effort search keeps to."""
        self.costs = self.costs_of(self.values)  # [cells]

    def costs_of(self, values: Floats) -> Floats:
        """Chiefly the share of the table's rows that a number passes on its way."""
        known, count = self._known, max(1, len(self._known))
        if self._axis.labels:
            rows = np.searchsorted(known, values, "right") - np.searchsorted(known, values)
            commonness: Floats = np.where(np.isnan(values), 0, rows) / count
            return _ANY + _SWITCH + _STRETCH * (1 - commonness)

        def rank(of: Floats | float) -> Floats:
            return np.asarray(np.searchsorted(known, of) + np.searchsorted(known, of, "right")) / 2 / count

        extent = (known[-1] - known[0] if len(known) else 0) or abs(self._from) or 1.0
        far = np.abs(rank(values) - rank(self._from)) + _STRETCH * np.abs(values - self._from) / extent
        return _ANY + np.where(np.isnan(values), _SWITCH + _STRETCH, far + _SWITCH * self._is_gap)

    def choices(self, among: Bools) -> Ints:
        """Of these cells: the nearest on either side or the commonest categories, and missing."""
        axis = self._axis
        cells, missing = np.flatnonzero(among[: axis.present]), np.flatnonzero(among[axis.present :])
        if axis.labels or self._is_gap:
            cells = cells[np.argsort(self.costs[cells], stable=True)[: _CATEGORIES if axis.labels else 1]]
        else:
            lower = self.values[cells] < self._own
            nearest = [(cell, -1) for cell in cells[lower][-1:]] + [(cell, 1) for cell in cells[~lower][:1]]
            cells = np.array([self._rounded(int(cell), way, among) for cell, way in nearest], np.int64)
        return np.append(cells, missing + axis.present)

    def _rounded(self, cell: int, way: int, among: Bools) -> int:
        """On from a cell, the first with a value in the table's own decimals, if that one does as well."""
        onward = cell + way * np.flatnonzero(self.plain[: self._axis.present][cell::way])[:1]
        return int(onward[0]) if among[onward].any() else cell

    def between(self, start: float, end: float, parts: int) -> Floats:
        """Values as the table would write them, in order from `start` and short of both."""
        even = np.linspace(start, end, parts + 1)
        found = written(even, np.full(len(even), HUGE), self._axis.decimals, max(abs(start), abs(end)))[0]
        found = np.unique(found[(min(start, end) < found) & (found < max(start, end))])
        return found if start < end else found[::-1]

    def is_unusual(self, value: float) -> bool:
        if not self._has_table or np.isnan(value):
            return False
        if self._axis.labels or not len(self._known):
            return value not in self._known
        return not self._known[0] <= value <= self._known[-1]
