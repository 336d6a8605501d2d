"""What every kind of data file is reduced to: a grid of cells, read a block of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tensorwood.data.cells import Cells, StoredCells, array_numbers, array_texts
from tensorwood.model.arrays import Array, Bools, Ints

HEAD_ROWS = 200
BLOCK_CELLS = 1 << 19
FEWEST_BLOCK_ROWS = 256
"""Each column of a block takes some microseconds, however short it is."""
_NARROWEST = 32
"""Scoring and writing take memory for each row too."""


def block_rows(width: int) -> int:
    return max(FEWEST_BLOCK_ROWS, BLOCK_CELLS // max(width, _NARROWEST))


@dataclass(frozen=True, eq=False)
class Block:
    lines: Ints  # [rows] row numbers as a spreadsheet shows them, from 1
    columns: list[Cells]
    share: float
    """How much of the sheet has been read."""

    def blank(self) -> Bools:
        """[rows] which rows hold nothing."""
        rows = np.arange(len(self.lines))
        # Numbers first, which leaves few rows whose text need be looked at.
        for cells in sorted(self.columns, key=lambda cells: isinstance(cells, StoredCells)):
            if not len(rows):
                break
            rows = rows[cells.blank(rows)]
        blank = np.zeros(len(self.lines), bool)
        blank[rows] = True
        return blank

    def only(self, kept: Bools) -> "Block":
        if kept.all():
            return self
        return Block(self.lines[kept], [cells.only(kept) for cells in self.columns], self.share)


class Sheet(ABC):
    title: str = ""
    """A worksheet's name."""
    guessed_encoding: str = ""
    """The code page that a text file was read in, if neither the user nor the file vouches for it."""
    head: list[list[str]]
    """The first rows as text, in which to find the header."""
    width: int
    names: list[str] | None = None
    """Column names that the format stores apart from the rows."""
    placeless: tuple[str, ...] = ()
    """The columns that have no place among the others, so that only their names can match them."""
    typed: frozenset[int] = frozenset()
    """The columns that the format stores as numbers."""
    free_form: bool = False
    """People lay it out, so it may have titles, a header row and empty rows."""
    all_text: bool = False
    """Even its numbers are stored as text, in the notation of whoever saved it."""
    point_is_usual: bool = True
    """With nothing else to go by, 1.234 has a decimal point."""

    @abstractmethod
    def blocks(self, start: int, width: int, numeric: Sequence[int], mark: str | None) -> Iterator[Block]:
        """The first `width` columns, from row `start` of `head` on.

        Columns outside `numeric` come as text. In the others, text may come as a number if it is one
        in plain digits, with no decimal mark but `mark`.
        """

    def first_cells(self, column: int, start: int) -> list[str]:
        """One column of `head`, from row `start` on."""
        return [row[column] for row in self.head[start:] if column < len(row)]


class ArraySheet(Sheet):
    """Columns in memory: NumPy arrays of one type each, or object arrays of a worksheet's cells."""

    def __init__(self, columns: list[Array], names: list[str] | None = None) -> None:
        self._columns = columns
        self.names = names
        self.width, self.count = len(columns), len(columns[0]) if columns else 0
        self.typed = frozenset(at for at, column in enumerate(columns) if column.dtype.kind in "fiub")

    @cached_property
    def head(self) -> list[list[str]]:  # type: ignore[override]
        return [*map(list, zip(*(self.first_cells(at, 0) for at in range(self.width)), strict=True))]

    def first_cells(self, column: int, start: int) -> list[str]:
        return [*array_texts(self._columns[column][start:HEAD_ROWS])]

    def blocks(self, start: int, width: int, numeric: Sequence[int], mark: str | None) -> Iterator[Block]:
        step, wanted = block_rows(self.width), set(numeric)
        for first in range(start, self.count, step):
            end = min(first + step, self.count)
            columns = [
                array_numbers(column[first:end]) if index in wanted else self._as_text(column[first:end])
                for index, column in enumerate(self._current_columns()[:width])
            ]
            yield Block(np.arange(first, end) + 1, columns, end / self.count)

    def _current_columns(self) -> list[Array]:
        return self._columns

    def _as_text(self, column: Array) -> Cells:
        texts = array_texts(column)
        filled = texts != ""
        if not self.free_form:
            filled[~filled] = [isinstance(cell, str) for cell in column[~filled]]
        return Cells(np.full(len(column), np.nan), np.flatnonzero(filled), texts[filled])
