"""Where a float64 model's splits turn, and where its float32 conversion's do. Rows in between are moved."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints, runs
from tensorwood.model.decimals import first_written
from tensorwood.model.forest import Forest, Rule

_WHOLE_IN_FLOAT32 = 2**24
_DIGEST_BITS = 20
_FEW_CELLS, _FEW_BOUNDARIES = 256, 1 << 16
_NO_CROSSINGS = (np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0, np.float32))
_ORDINARY = (1e-30, 1e30)
"""Libraries write thresholds outside these sizes to mean zero, or never."""


@dataclass(frozen=True, eq=False)
class Boundaries:
    """Distinct, and sorted by column and then by value. Each is the first value on its upper side."""

    column: Ints  # [boundaries]
    exact: Floats  # [boundaries] float64
    rounded: Floats  # [boundaries] float32

    def crowded(self, folded: bool = False) -> Ints:
        """The columns with two boundaries and no float32 between them, or too large for whole numbers.

        Folding spreads the trees' own rounding errors, so there it takes a tenth of a column's boundaries.
        """
        size = np.abs(self.exact)
        ordinary = (size > _ORDINARY[0]) & (size < _ORDINARY[1])
        # Sums in another order leave thresholds a few float64 apart, with no real value between them.
        apart = np.diff(self.exact) > 2.0**-40 * size[1:]
        twins = (np.diff(self.column) == 0) & (self.rounded[1:] == self.rounded[:-1]) & apart
        if folded and twins.any():
            count = np.bincount(self.column[1:], twins)
            twins &= (count > 2 + np.bincount(self.column) / 10)[self.column[1:]]
        return np.unique(self.column[ordinary & ((size > _WHOLE_IN_FLOAT32) | np.append(twins, False))])

    def crossings(self, rows: Array) -> tuple[Ints, Ints, Floats]:
        """Each cell that rounding carries over a boundary: its row, ascending; its column; and the float32
        beside it that does not cross, or NaN where none lies between the same boundaries as the cell."""
        is_small = rows.size <= _FEW_CELLS and len(self.exact) <= _FEW_BOUNDARIES
        if is_small and self._sides.isdisjoint(array("f", rows.ravel().tolist())):
            return _NO_CROSSINGS
        with np.errstate(over="ignore"):
            narrow = np.ascontiguousarray(rows, np.float32)
        (near,) = self._near.take(_digest(narrow.ravel())).nonzero()
        row, column = np.divmod(near, narrow.shape[1])
        value = narrow[row, column]
        wanted, found = self._rank("exact", column, rows[row, column]), self._rank("rounded", column, value)
        (moved,) = ((wanted != found) & (value == value)).nonzero()
        if not len(moved):
            return _NO_CROSSINGS
        towards = np.where(wanted[moved] > found[moved], np.inf, -np.inf).astype(np.float32)
        mended = np.nextafter(value[moved], towards)
        mended[self._rank("rounded", column[moved], mended) != wanted[moved]] = np.nan
        return row[moved], column[moved], mended

    @cached_property
    def _sides(self) -> frozenset[float]:
        """As `_near`, for a single row, where NumPy's calls would take longer than the model."""
        return frozenset([*self.rounded.tolist(), *np.nextafter(self.rounded, np.float32(-np.inf)).tolist()])

    @cached_property
    def _near(self) -> Bools:
        """By digest, the float32s on either side of a boundary. No value that rounds to another crosses."""
        near = np.zeros(1 << _DIGEST_BITS, bool)
        for side in (self.rounded, np.nextafter(self.rounded, np.float32(-np.inf))):
            near[_digest(side.astype(np.float32))] = near[_digest(-side[side == 0].astype(np.float32))] = True
        return near

    def _rank(self, side: str, column: Ints, values: Array) -> Ints:
        """How many boundaries lie in earlier columns, or at or below each value in its own."""
        ranks: Ints = self._keys[side].searchsorted(_paired(column, values), "right")
        return ranks

    @cached_property
    def _keys(self) -> dict[str, Array]:
        return {side: _paired(self.column, getattr(self, side)) for side in ("exact", "rounded")}


def _digest(values: Array) -> Array:
    digest: Array = (values.view(np.uint32) * np.uint32(0x9E3779B1)) >> (32 - _DIGEST_BITS)
    return digest


def _paired(column: Ints, values: Array) -> Array:
    """Complex numbers sort by their real part and then by the other."""
    pairs = column.astype(np.complex128)
    pairs.imag = values
    return pairs


def boundaries(forests: Sequence[Forest], n_columns: int, decimals: bool = False) -> Boundaries | None:
    """Of the first `n_columns` columns. None when the forests round their rows to float32 themselves."""
    found = [_first_high(forest) for forest in forests if forest.precision is np.float64]
    if not found:
        return None
    column, exact = (np.concatenate(part) for part in zip(*found, strict=True))
    order = np.lexsort((exact, column))
    order = order[(column[order] < n_columns) & np.isfinite(exact[order])]
    column, exact = column[order], exact[order]
    distinct = (np.diff(column, prepend=-1) != 0) | (np.diff(exact, prepend=0) != 0)
    column, exact = column[distinct], exact[distinct]
    with np.errstate(over="ignore"):
        nearest = exact.astype(np.float32)
        rounded = np.where(nearest < exact, np.nextafter(nearest, np.float32(np.inf)), nearest)
    return Boundaries(column.astype(np.int32), exact, first_written(exact) if decimals else rounded)


def _first_high(forest: Forest) -> tuple[Ints, Floats]:
    ordered = np.flatnonzero(~forest.is_leaf & (forest.rule < Rule.EQ))
    threshold, tie_is_low = forest.threshold[ordered], np.isin(forest.rule[ordered], (Rule.LE, Rule.GT))
    ranged = np.flatnonzero(forest.rule == Rule.IN_RANGES)
    starts, sizes = (
        forest.sets.start[forest.set_id[ranged]],
        np.diff(forest.sets.start)[forest.set_id[ranged]],
    )
    with np.errstate(over="ignore"):
        high = np.where(tie_is_low, np.nextafter(threshold, np.inf), threshold)
    return (
        np.concatenate([forest.feature[ordered], np.repeat(forest.feature[ranged], sizes)]),
        np.concatenate([high, forest.sets.members[runs(starts, sizes)]]),
    )
