"""What every kind of data file is reduced to: a grid of cells, read a block of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints

HEAD_ROWS = 200
BLOCK_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of a block. A cell is a number that needs no interpreting, or text, or empty."""

    numbers: Floats  # [rows] NaN where the cell is text or empty
    text_rows: Ints  # [texts] ascending
    texts: Array  # [texts] Python strings, empty only where the format tells empty text from no value

    @classmethod
    def of_texts(cls, texts: Array, numbers: Floats | None = None) -> Self:
        rows = np.flatnonzero(texts != "")
        return cls(np.full(len(texts), np.nan) if numbers is None else numbers, rows, texts[rows])

    def all_texts(self, absent: str | None = "") -> Array:
        """[rows] with `absent` where there is no text."""
        texts = np.full(len(self.numbers), absent, object)
        texts[self.text_rows] = self.texts
        return texts

    def distinct(self) -> tuple[list[str], Ints]:
        """The distinct texts in order of appearance, and [texts] the index of each among them."""
        seen: dict[str, int] = {}
        index = np.array([seen.setdefault(text, len(seen)) for text in self.texts.tolist()], np.intp)
        return list(seen), index

    def only(self, kept: Bools) -> "Cells":
        stays = kept[self.text_rows]
        return Cells(self.numbers[kept], (np.cumsum(kept) - 1)[self.text_rows[stays]], self.texts[stays])


@dataclass(frozen=True, eq=False)
class Block:
    lines: Ints  # [rows] row numbers as a spreadsheet shows them, from 1
    columns: list[Cells]
    share: float
    """How much of the sheet has been read."""

    def blank(self) -> Bools:
        """[rows] which rows hold nothing."""
        blank = np.ones(len(self.lines), bool)
        for cells in self.columns:
            blank &= np.isnan(cells.numbers)
        for cells in self.columns:
            asked = np.flatnonzero(blank[cells.text_rows])
            blank[cells.text_rows[asked]] = [text.isspace() for text in cells.texts[asked]]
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


class ArraySheet(Sheet):
    """Columns in memory: NumPy arrays of one type each, or object arrays of a worksheet's cells."""

    def __init__(self, columns: list[Array], names: list[str] | None = None) -> None:
        self._columns = columns
        self.names = names
        self.width = len(columns)
        self.typed = frozenset(at for at, column in enumerate(columns) if column.dtype.kind in "fiub")
        self.head = [
            list(row) for row in zip(*(_texts(column[:HEAD_ROWS]) for column in columns), strict=True)
        ]

    def blocks(self, start: int, width: int, numeric: Sequence[int], mark: str | None) -> Iterator[Block]:
        total, step, wanted = len(self._columns[0]), max(1, BLOCK_CELLS // self.width), set(numeric)
        for first in range(start, total, step):
            end = min(first + step, total)
            columns = [
                _numbers(column[first:end]) if index in wanted else self._as_text(column[first:end])
                for index, column in enumerate(self._columns[:width])
            ]
            yield Block(np.arange(first, end) + 1, columns, end / total)

    def _as_text(self, column: Array) -> Cells:
        texts = _texts(column)
        filled = texts != ""
        if not self.free_form:
            filled[~filled] = [isinstance(cell, str) for cell in column[~filled]]
        return Cells(np.full(len(column), np.nan), np.flatnonzero(filled), texts[filled])


def _numbers(column: Array) -> Cells:
    if column.dtype.kind in "fiub":
        return Cells(column.astype(np.float64), np.zeros(0, np.intp), np.zeros(0, object))
    typed = np.array([isinstance(cell, int | float | np.integer | np.floating) for cell in column], bool)
    numbers, texts = np.full(len(column), np.nan), np.full(len(column), "", object)
    numbers[typed], texts[~typed] = column[typed], _texts(column[~typed])
    return Cells.of_texts(texts, numbers)


def _texts(column: Array) -> Array:
    return np.array([_text(cell) for cell in column], object)


def _text(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        # A workbook stores the id 7 as 7.0.
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    # pandas has its own missing values.
    if cell is None or (not isinstance(cell, str) and str(cell) in ("<NA>", "NaT")):
        return ""
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
