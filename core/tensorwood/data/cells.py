"""One column of a block of rows, from NumPy or from Arrow."""

from functools import cached_property

import numpy as np

from tensorwood.data import arrow
from tensorwood.model.arrays import Array, Bools, Floats, Ints

_NO_ROWS, _NO_TEXTS = np.zeros(0, np.intp), np.zeros(0, object)
PLAIN_SPELLING = {".": {}, ",": {",": ".", ".": ","}, None: {".": "_"}}
"""By decimal mark, the signs to exchange so that Arrow reads a cell only if it needs no closer look."""


class Cells:
    """A cell is a number that needs no interpreting, or text, or empty."""

    def __init__(self, numbers: Floats, text_rows: Ints = _NO_ROWS, texts: Array = _NO_TEXTS) -> None:
        self.numbers = numbers  # [rows] NaN where the cell is text or empty
        self.text_rows = text_rows  # [texts] ascending
        self.texts = texts  # [texts] Python strings, empty only where the format tells that from no value

    @staticmethod
    def of_texts(texts: Array, numbers: Floats | None = None) -> "Cells":
        rows = np.flatnonzero(texts != "")
        return Cells(np.full(len(texts), np.nan) if numbers is None else numbers, rows, texts[rows])

    @property
    def is_all_numbers(self) -> bool:
        """Or empty."""
        return not len(self.text_rows)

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

    def indexed(self) -> tuple[list[str | None], Ints]:
        """Texts with None after them, and [rows] the index of each cell among those."""
        texts, found = self.distinct()
        index = np.full(len(self.numbers), len(texts))
        index[self.text_rows] = found
        return [*texts, None], index

    def carried(self) -> arrow.Column:
        """The column as it goes into a table of results."""
        return arrow.text_column(self.all_texts(None).tolist())

    def blank(self, rows: Ints) -> Bools:
        """Whether each of these rows holds nothing."""
        blank: Bools = np.isnan(self.numbers[rows])
        if len(self.texts) and blank.any():
            blank[blank] = [not text or text.isspace() for text in self.all_texts()[rows[blank]]]
        return blank

    def only(self, kept: Bools) -> "Cells":
        stays = kept[self.text_rows]
        return Cells(self.numbers[kept], (np.cumsum(kept) - 1)[self.text_rows[stays]], self.texts[stays])


class StoredCells(Cells):
    """An Arrow column of any type, read as text. Most uses need no Python string for each cell."""

    def __init__(self, column: arrow.Column) -> None:
        self._column = column

    @cached_property
    def numbers(self) -> Floats:  # type: ignore[override]
        return np.full(len(self._column), np.nan)

    @cached_property
    def text_rows(self) -> Ints:  # type: ignore[override]
        return np.flatnonzero(arrow.present(self._column))

    @cached_property
    def texts(self) -> Array:  # type: ignore[override]
        return np.array(arrow.texts(arrow.taken(self._column, self.text_rows)), object)

    def indexed(self) -> tuple[list[str | None], Ints]:
        return arrow.indexed(self._column) or super().indexed()

    def carried(self) -> arrow.Column:
        return self._column

    def blank(self, rows: Ints) -> Bools:
        texts, index = StoredCells(arrow.taken(self._column, rows)).indexed()
        return np.array([not text or text.isspace() for text in texts])[index]

    def only(self, kept: Bools) -> Cells:
        return StoredCells(arrow.taken(self._column, np.flatnonzero(kept)))


def stored_numbers(column: arrow.Column, mark: str | None) -> Cells:
    """Of an Arrow column of any type."""
    if arrow.is_number(column.type):
        return Cells(arrow.floats(column))
    text = plain = arrow.as_text(column)
    if table := str.maketrans(PLAIN_SPELLING[mark]):
        plain = arrow.text_column([cell and cell.translate(table) for cell in text.to_pylist()])
    return text_numbers(text, plain)


def text_numbers(text: arrow.Column, plain: arrow.Column) -> Cells:
    """`plain` is the same text in the plain spelling of its decimal mark."""
    numbers = arrow.parsed(plain)
    if np.count_nonzero(gaps := np.isnan(numbers)) == text.null_count:
        return Cells(numbers)
    rows = np.flatnonzero(gaps & arrow.present(text))
    return Cells(numbers, rows, np.array(arrow.taken(text, rows).to_pylist(), object))


def array_numbers(column: Array) -> Cells:
    if column.dtype.kind in "fiub":
        return Cells(column.astype(np.float64))
    typed = np.array([isinstance(cell, int | float | np.integer | np.floating) for cell in column], bool)
    numbers, texts = np.full(len(column), np.nan), np.full(len(column), "", object)
    numbers[typed], texts[~typed] = column[typed], array_texts(column[~typed])
    return Cells.of_texts(texts, numbers)


def array_texts(column: Array) -> Array:
    return np.array([cell_text(cell) for cell in column], object)


def cell_text(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        # A workbook stores the id 7 as 7.0.
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    # pandas has its own missing values.
    if cell is None or (not isinstance(cell, str) and str(cell) in ("<NA>", "NaT")):
        return ""
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
