"""Cells to codes, for a model that knows its categories only by hash.

Training hashed the text of what pandas held, which need not be what a table shows: 3 may be written 3.0. So a
whole column is read in each way that it could have been, and the model's hashes say which was meant.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tensorwood.base.errors import DataError
from tensorwood.data.numbers import Notation
from tensorwood.data.sheet import Sheet
from tensorwood.model.cityhash import category_hash
from tensorwood.model.features import Feature
from tensorwood.model.hashed import codes_by_hash
from tensorwood.model.phrases import listed, quoted

_READ_AS_GAP = {
    *("#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "null"),
}
"""By pandas, in a text table. So is nan, which is also what a gap becomes when a column is made text."""
_GAP_AS_TEXT = ("nan", "<NA>", "")
_TRIMMED = "without the spaces around them"
_AS_PARQUET = "save the table as Parquet, with this column as text"


@dataclass(frozen=True)
class _Reading:
    how: str
    """Empty for the cells as they are."""
    texts: dict[str, str]
    """By cell, the text that is hashed."""
    codes: dict[str, int]
    """Of the cells that the model then knows."""


class HashedColumn:
    """`place` words where a cell is. `is_text` says that the table's format stores the cells as text."""

    def __init__(
        self,
        feature: Feature,
        sheet: Sheet,
        notation: Notation,
        place: Callable[[str | None], str],
        is_text: bool,
    ) -> None:
        self._codes, self._unseen = codes_by_hash(feature), len(feature.hashes or ())
        self._sheet, self._notation, self._place, self._is_text = sheet, notation, place, is_text
        self.warnings: list[str] = []

    def read(self, cells: list[str | None]) -> tuple[list[str], list[int]]:
        """For each distinct cell, the text that the model hashes, and its code."""
        if not self._codes:
            # No split reads the column.
            return [cell or "" for cell in cells], [self._unseen] * len(cells)
        gaps = {cell: self._gap_text(cell) for cell in cells if cell is None or self._is_gap(cell)}
        reading = self._chosen([cell for cell in cells if cell is not None and cell not in gaps])
        texts = [gaps[cell] if cell in gaps else reading.texts[cell or ""] for cell in cells]
        self._report_unseen(reading)
        return texts, [self._codes.get(category_hash(text), self._unseen) for text in texts]

    def _knows(self, text: str) -> bool:
        return category_hash(text) in self._codes

    def _is_gap(self, cell: str) -> bool:
        return not self._is_text and cell in _READ_AS_GAP and not self._knows(cell)

    def _gap_text(self, cell: str | None) -> str:
        # A format that tells a gap from empty text would have shown the empty text.
        texts = _GAP_AS_TEXT if self._sheet.free_form else _GAP_AS_TEXT[:-1]
        if len(known := [text for text in texts if self._knows(text)]) != 1:
            also = f" If this is a category of its own, {_AS_PARQUET}." if cell else ""
            raise DataError(
                f"{self._place(cell)} is a missing value, which CatBoost does not take for a category, and "
                f"the model does not show what stood for one in training. Write that text in its place.{also}"
            )
        self.warnings.append(
            f"{self._place(cell)} is missing, and was read as the category {quoted(known[0])}."
        )
        return known[0]

    def _chosen(self, cells: list[str]) -> _Reading:
        """The first reading under which the model knows every cell that it knows under any."""
        written, *others = found = [self._reading(*each) for each in self._spellings(cells)]
        known = {cell for each in found for cell in each.codes}
        if written.codes.keys() == known or (self._is_text and written.codes):
            return written
        best = max(others, key=lambda each: len(each.codes))
        cell = next(cell for cell in cells if cell in known and cell not in written.codes)
        meant = quoted(next(each.texts[cell] for each in (best, *others) if cell in each.codes))
        if self._is_text:
            raise DataError(
                f"{self._place(cell)} is text that the model does not know, though it knows {meant}. "
                "Write the column as it was in training."
            )
        if best.codes.keys() != known or written.codes.items() - best.codes.items() or _merges(best):
            raise DataError(
                f"{self._place(cell)} may be the category {meant}, or one of its own, since the column is "
                f"not written in one way. Write it as it was in training, or {_AS_PARQUET}."
            )
        if best.how == _TRIMMED or _has_leading_zero(cell):
            self.warnings.append(
                f"{self._place(cell)} was read as {meant}, and the column's cells {best.how}."
            )
        return best

    def _reading(self, how: str, texts: dict[str, str]) -> _Reading:
        hashes = {cell: category_hash(text) for cell, text in texts.items()}
        return _Reading(
            how, texts, {cell: self._codes[at] for cell, at in hashes.items() if at in self._codes}
        )

    def _spellings(self, cells: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
        yield "", {cell: cell for cell in cells}
        if any(cell != cell.strip() for cell in cells):
            yield _TRIMMED, {cell: cell.strip() for cell in cells}
        if all(cell.strip().lower() in ("true", "false", "nan") for cell in cells):
            yield "as True and False", {cell: cell.strip().title().replace("Nan", "nan") for cell in cells}
        # CatBoost hashes a column of True and False as 1 and 0.
        numbers = {cell: self._number(cell) for cell in cells}
        if sum(number is None for number in numbers.values()) * 2 <= len(cells):
            whole = {cell: int(each) for cell, each in numbers.items() if each is not None and each % 1 == 0}
            reals = {cell: float(each) for cell, each in numbers.items() if each is not None}
            yield "as whole numbers", {cell: str(whole.get(cell, reals.get(cell, cell))) for cell in cells}
            yield "as reals", {cell: str(reals.get(cell, cell)) for cell in cells}

    def _number(self, cell: str) -> int | float | None:
        """A long whole number keeps every digit."""
        try:
            value = self._notation.value(cell)
            is_long = 2**53 <= abs(value) < 1e300 and cell.strip().removeprefix("-").isdecimal()
            return int(cell) if is_long else value if value == value else None
        except ValueError:
            return None

    def _report_unseen(self, reading: _Reading) -> None:
        """A file need not list every category of training, so only what looks like a slip is worth a word."""
        unseen = [cell for cell in reading.texts if cell not in reading.codes]
        if self._sheet.guessed_encoding and (odd := [cell for cell in unseen if not cell.isascii()]):
            raise DataError(f"{self._place(odd[0])} is not a category that the model knows.")
        for cell in unseen:
            variants = (
                change(cell.strip()) for change in (str, str.lower, str.upper, str.title, str.capitalize)
            )
            if near := next((text for text in variants if self._knows(text)), None):
                self.warnings.append(
                    f"{self._place(cell)} counts as an unseen category, as in CatBoost, though the model "
                    f"knows {quoted(near)}."
                )
                return
        if unseen and not reading.codes:
            self.warnings.append(
                f"{self._place(unseen[0])} is not a category that the model's file lists, and nor is any "
                f"other cell of the column ({listed(unseen, quoted)}), so all count as unseen. Check that "
                "they are written as in training."
            )


def _has_leading_zero(cell: str) -> bool:
    return cell[:1] == "0" and cell[1:2].isdecimal()


def _merges(reading: _Reading) -> bool:
    """Whether it makes one category of cells that training may have told apart, such as 07 and 7."""
    first: dict[int, str] = {}
    rivals = [
        (first[code], cell) for cell, code in reading.codes.items() if first.setdefault(code, cell) != cell
    ]
    return any(reading.how == _TRIMMED or any(map(_has_leading_zero, pair)) for pair in rivals)
