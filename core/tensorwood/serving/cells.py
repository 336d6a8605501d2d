"""One column's cells to what the model is fed. A cell's value never depends on any other cell."""

import math
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data.categories import UNSEEN, Codebook, tidy
from tensorwood.data.cells import cell_text
from tensorwood.data.hashed import HashedColumn
from tensorwood.data.layout import Slot
from tensorwood.data.numbers import Notation, is_missing, is_number, readings
from tensorwood.data.sheet import ArraySheet
from tensorwood.model.cityhash import category_hash
from tensorwood.model.columns import TEXT, whole_range
from tensorwood.model.features import Unseen
from tensorwood.model.hashed import codes_by_hash
from tensorwood.model.phrases import listed, quoted
from tensorwood.serving.tables import ABSENT

_POINT = Notation(".")
_MOST_REMEMBERED = 1 << 16
_NUMBER = (Real, Decimal, np.bool_)


class Coded(NamedTuple):
    value: float | str
    doubt: str = ""
    """What to say after the cell in a warning."""


def text_of(cell: Any) -> str | None:
    """None for a missing value. A ValueError words what is no cell of a table."""
    if isinstance(cell, str):
        return str(cell)
    if cell is ABSENT:
        raise ValueError("is not in this row, though it is in another. Give None for a missing value.")
    if not (text := cell_text(cell)):
        return None
    if isinstance(cell, np.timedelta64) or not isinstance(cell, (*_NUMBER, bytes, date, np.datetime64)):
        raise ValueError(f"is a {type(cell).__name__}, and a cell is a number, text or a date.")
    return text


class Cells:
    """For a column of numbers. `coded` raises a ValueError that words the fault of a cell."""

    takes_text, takes_numbers, takes_dates = False, True, False
    """The types that a schema may declare for the column."""
    wanted = "numbers"

    def __init__(self, slot: Slot) -> None:
        self.feature, self.dtype = slot.feature, slot.dtype
        self.whole = whole_range(slot.dtype)
        self._numbers = frozenset(slot.feature.numbers)
        self.is_plain = type(self) is Cells and not (self.whole or self._numbers)
        """It takes every number as it is."""
        self._remembered: dict[Any, Coded] = {}

    def coded(self, cell: Any) -> Coded:
        return self._coded(cell, text_of(cell))

    def accepts(self, value: Any) -> bool:
        """Of a coded value. The reader of tables has the same rules for whole columns, and words them."""
        if value != value:
            return not (self.feature.required or self.whole)
        if self.whole and not (self.whole[0] <= value <= self.whole[1] and value % 1 == 0):
            return False
        return not self._numbers or value in self._numbers

    def _coded(self, cell: Any, text: str | None) -> Coded:
        if text is None:
            return Coded(math.nan)
        if isinstance(cell, _NUMBER):
            return Coded(float(cell))
        # Only the other cells could tell what a comma means.
        if "," in text or "." not in (found := readings(text)):
            raise ValueError("is not a number, and the model takes numbers here. Convert the column.")
        return Coded(found["."])


class _Texts(Cells):
    """For a graph's input of free text."""

    takes_text = takes_dates = True
    wanted = "text"

    def coded(self, cell: Any) -> Coded:
        # True, 1 and 1.0 are one key, and so is a moment in any time zone.
        key = cell if (kind := type(cell)) is str else (kind, cell if kind is int else str(cell))
        if (found := self._remembered.get(key)) is None:
            found = super().coded(cell)
            if len(self._remembered) < _MOST_REMEMBERED:
                self._remembered[key] = found
        return found

    def _coded(self, cell: Any, text: str | None) -> Coded:
        return Coded((text or "").strip())


class _Categories(_Texts):
    def __init__(self, slot: Slot, takes_codes: bool) -> None:
        super().__init__(slot)
        self._book = book = Codebook(slot.feature, _POINT)
        self._are_words = book.are_text and not slot.feature.dates and not any(map(is_number, book.names))
        self._are_numbers = not any(isinstance(each, str) for each in book.categories)
        self._takes_codes = (takes_codes or bool(slot.feature.cut)) and slot.dtype != TEXT
        self.takes_numbers = not slot.feature.dates and (self._takes_codes or not self._are_words)
        self.takes_dates = not self._are_numbers and all(name[:1].isdigit() for name in book.names)
        self.wanted = f"the categories {listed(book.names, quoted)}"

    def _coded(self, cell: Any, text: str | None) -> Coded:
        book, feature = self._book, self.feature
        code, doubt = book.code(text), ""
        if code == UNSEEN and _is_float32(cell):
            # Tables widen a float32 or not, and it may stand for its decimal.
            spellings = (book.code(str(kind(cell))) for kind in (float, np.float32))
            code = next((each for each in spellings if each != UNSEEN), code)
        if code != code and text is not None and book.are_text and feature.unseen is Unseen.OTHER:
            code = UNSEEN  # The text NA is text.
        if code == UNSEEN:
            if self._are_words and not isinstance(cell, str | bytes):
                return self._from_code(cell)
            doubt = self._unseen(text or "")
        elif code >= 0 and book.are_text and not feature.dates and isinstance(cell, str):
            name = book.names[int(code)]
            doubt = "" if tidy(cell) == tidy(name) else f"was read as {quoted(name)}."
        if self.dtype == TEXT:
            return Coded(book.names[int(code)] if code >= 0 else (text or "").strip(), doubt)
        if code == UNSEEN:
            code = len(book.names) if feature.unseen is Unseen.OTHER else math.nan
        return Coded(float(code), doubt)

    def _from_code(self, cell: Any) -> Coded:
        if not (self._takes_codes and isinstance(cell, _NUMBER)):
            raise ValueError(f"is not text, and the model takes {self.wanted}. Give their names.")
        if cell not in range(-1, len(self._book.names)):
            raise ValueError(f"is neither one of {self.wanted} nor the code of one, counting from 0.")
        # pandas gives a missing value the code -1.
        doubt = f"and the other numbers were taken as category codes (0 is {quoted(self._book.names[0])})."
        return Coded(math.nan if cell == -1 else float(cell), doubt)

    def _unseen(self, text: str) -> str:
        stranger = f"is not a category that the model was trained on ({listed(self._book.names, quoted)})."
        if self.feature.unseen is Unseen.REFUSED or (self._are_numbers and not is_number(text)):
            raise ValueError(f"{stranger} Correct it, or give None if the value is missing.")
        fate = "none of these" if self.feature.unseen is Unseen.OTHER else "missing"
        return f"{stranger} Such a cell counts as {fate}, as in the model's library."


class _Hashes(_Texts):
    """Text is hashed as it is. A number is spelled in whichever way the model knows it."""

    takes_dates = False
    wanted = "text or whole numbers"

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self._codes = codes_by_hash(slot.feature)
        self.unseen = float(len(self._codes))

    def _coded(self, cell: Any, text: str | None) -> Coded:
        if isinstance(cell, str | bytes):
            return self._of_text(text or "")
        column = HashedColumn(self.feature, ArraySheet([]), _POINT, lambda _: "", is_text=False)
        try:
            (code,) = column.read([text])[1]
        except DataError as fault:
            raise ValueError(str(fault).strip()) from None
        if text is None:
            return Coded(float(code), "".join(column.warnings).strip())
        if self._codes and code == self.unseen and isinstance(cell, float | np.floating) and cell % 1:
            raise ValueError(f"is a real number, and the model takes categories here, as {self.wanted}.")
        return Coded(float(code))

    def _of_text(self, text: str) -> Coded:
        if (code := self._codes.get(category_hash(text))) is not None:
            return Coded(float(code))
        plain = "nan" if is_missing(text) else text.strip()
        slips = (plain, plain.lower(), plain.upper(), plain.title(), plain.capitalize(), f"{plain}.0")
        for near in (*slips, plain.removesuffix(".0")):
            if category_hash(near) in self._codes:
                doubt = (
                    f"counts as an unseen category, as in CatBoost, though the model knows {quoted(near)}."
                )
                return Coded(self.unseen, doubt)
        return Coded(self.unseen)


def _is_float32(cell: Any) -> bool:
    is_small = isinstance(cell, float | np.floating) and abs(float(cell)) < 2**24
    return is_small and float(np.float32(cell)) == cell


def cells_for(slot: Slot, takes_codes: bool) -> Cells:
    """With `takes_codes`, a number among categories that are words stands for one of those."""
    if slot.feature.hashes is not None:
        return _Hashes(slot)
    if slot.feature.categories:
        return _Categories(slot, takes_codes)
    return _Texts(slot) if slot.dtype == TEXT else Cells(slot)
