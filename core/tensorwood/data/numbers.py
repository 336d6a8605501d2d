"""Numbers as people write them, and the one decimal mark that a file's cells agree on."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data.cells import Cells
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.phrases import quoted

_MISSING = {"", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "-nan", "null", "none", "missing", "\\n", "?"}
_WORDS = {"true": 1.0, "false": 0.0, "'-inf": -math.inf} | {
    sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")
}
# Only forms that mean the same: NFKC would turn 2² into 22.
_PLAIN = {0xFF01 + code: 0x21 + code for code in range(94)} | str.maketrans("−’\xa0\u202f\u2009", "-'   ")
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}(?P<group>[{other}' ])\d{{3}}((?P=group)\d{{3}})*)"
        rf"(\{mark}\d*)?|\{mark}\d+)(e[+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_MARK_NAMES = {".": "point", ",": "comma"}


def is_missing(text: str) -> bool:
    return text.strip().lower() in _MISSING


def readings(text: str) -> dict[str, float]:
    """The value of a cell under each decimal mark that makes sense of it."""
    text = text.translate(_PLAIN).strip().lower()
    if text in _MISSING or text in _WORDS:
        return dict.fromkeys(_SPELLINGS, _WORDS.get(text, math.nan))
    return {
        mark: float(text.replace(found["group"] or "_", "").replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if (found := spelling.fullmatch(text))
    }


def typed_number(text: str) -> float | None:
    """The point wins where both marks make sense, since the window itself writes 38,000 for thousands."""
    found = readings(text)
    return found.get(".", found.get(","))


def is_number(text: str) -> bool:
    return not is_missing(text) and bool(readings(text))


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers."""

    mark: str | None
    """None when nothing tells; then only cells that read the same under both marks are numbers."""
    proof: str = ""
    """The cell that shows it."""

    def read(self, cells: Cells, column: str, lines: Ints) -> Floats:
        """[rows] with NaN for missing. `column` is how a message names the column."""
        texts, index = cells.distinct()
        values = np.empty(len(texts))
        for at, text in enumerate(texts):
            try:
                values[at] = self.value(text)
            except ValueError as fault:
                row = lines[cells.text_rows[(index == at).argmax()]]
                raise DataError(f"Row {row}, {column}: {quoted(text)} {fault}") from None
        if not texts:
            return cells.numbers
        numbers = cells.numbers.copy()
        numbers[cells.text_rows] = values[index]
        return numbers

    def value(self, text: str) -> float:
        found = readings(text)
        if self.mark in found:
            return found[self.mark]
        if not found:
            raise ValueError(
                "is not a number. Write digits alone, without words or units, or leave the cell empty "
                "if the value is missing."
            )
        if len(found) == 1 and self.mark:
            raise ValueError(
                f"has a decimal {_MARK_NAMES[next(iter(found))]}, but {self.proof or 'the table'} has a "
                f"decimal {_MARK_NAMES[self.mark]}. Use one notation throughout."
            )
        low, high = min(found.values(), key=abs), max(found.values(), key=abs)
        if abs(low) < abs(high):
            raise ValueError(
                f"could be {low:g} or {high:g}, and no other cell tells which. Store the cells as numbers "
                "in a workbook, or save comma-separated text with decimal points and no thousands separators."
            )
        return low


def placed_texts(cells: Cells, lines: Ints) -> Iterator[tuple[int, str]]:
    """Each distinct text, with the first row that holds it."""
    texts, index = cells.distinct()
    return zip(lines[cells.text_rows[np.unique(index, return_index=True)[1]]].tolist(), texts, strict=True)


def find_notation(texts: Iterable[tuple[int, str]], point_is_usual: bool) -> Notation:
    """From the cells of the number columns, each with its row: the first that has one reading decides."""
    has_commas = False
    for row, text in texts:
        if len(found := readings(text)) == 1:
            return Notation(next(iter(found)), f"{quoted(text)} in row {row}")
        has_commas |= "," in text and bool(found)
    return Notation("." if point_is_usual and not has_commas else None)
