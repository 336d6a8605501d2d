"""`Lookup`: derived columns that are read from a table, by several categories and tests at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorwood.model.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Lookup:
    columns: tuple[int, ...]
    """Each gives its category's code."""
    above: tuple[tuple[int, float, bool], ...]
    """Each gives a bit: whether that column, as float32, is above that border; and the bit for NaN."""
    equal: tuple[tuple[int, int], ...]
    """Each gives a further bit: whether that column has that code."""
    entries: Ints  # [entries, columns + 1] distinct: the codes, then the bits as a number, lowest first
    values: Floats  # [derived columns, entries + 1] float32, with that of any other row last
    names: tuple[str, ...]

    @property
    def length(self) -> int:
        return len(self.columns) + bool(self.above or self.equal)

    @property
    def origins(self) -> list[int]:
        return sorted({*self.columns, *(at for at, _, _ in self.above), *(at for at, _ in self.equal)})

    def moved(self, places: Sequence[int]) -> "Lookup":
        """With each column at its entry of `places`."""
        return replace(
            self,
            columns=tuple(places[at] for at in self.columns),
            above=tuple((places[at], border, nan) for at, border, nan in self.above),
            equal=tuple((places[at], code) for at, code in self.equal),
        )

    def rows(self, counts: Sequence[int]) -> dict[int, Floats]:
        """By column: [entries] values that meet each entry. `counts` is of each column's categories."""
        *codes, pattern = self.entries.T
        found: dict[int, Floats] = {}
        for bit, (column, border, nan_is_above) in sorted(enumerate(self.above), key=lambda each: each[1]):
            largest = np.finfo(np.float32).max
            over = np.nan if nan_is_above and border == largest else np.nextafter(np.float32(border), largest)
            found[column] = np.where(pattern >> bit & 1, over, found.get(column, border))
        for bit, (column, code) in enumerate(self.equal, len(self.above)):
            found[column] = np.where(pattern >> bit & 1, code, found.get(column, counts[column]))
        return found | dict(zip(self.columns, codes, strict=True))
