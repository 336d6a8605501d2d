"""Category names to codes, through the model's own table."""

import unicodedata
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data.cells import Cells
from tensorwood.data.hashed import HashedColumn
from tensorwood.data.numbers import Notation, is_missing, is_number
from tensorwood.data.sheet import Sheet
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.features import Category, CutName, Feature, Unseen
from tensorwood.model.phrases import counted, listed, quoted

UNSEEN = -1
_SHOWN = 6


def tidy(text: str) -> str:
    """Text without the differences that nobody sees: spacing, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """Text without the differences of typing, either: case, width, curly punctuation, a final period."""
    plain = tidy(unicodedata.normalize("NFKC", text)).casefold()
    return plain.replace("’", "'").replace("–", "-").removesuffix(".")


class Codebook:
    """Finds a cell among a feature's categories."""

    def __init__(self, feature: Feature, notation: Notation) -> None:
        self._feature, self._notation = feature, notation
        self.categories = categories = feature.categories or ()
        self.names = names = [str(category) for category in categories]
        self.are_text = all(isinstance(category, str) for category in categories)
        self._by_text = [(key, _table(names, key)) for key in (str, tidy, folded)]
        self._by_date = _table(names, _date)
        self._by_value = _table(names, _as_float32) if not self.are_text else {}
        self._by_value |= _table(names, lambda name: _value(name, Notation(".")))

    def code(self, text: str | None) -> float:
        """NaN for missing, or `UNSEEN`. A ValueError words the fault of a cell that cannot be judged."""
        if text is None:
            return np.nan
        # A category may itself be called NA or None.
        for key, table in self._by_text:
            if (code := table.get(key(text))) is not None:
                return code
        if is_missing(text):
            return np.nan
        if self._feature.dates:
            return self._date_code(text)
        if not self.are_text and is_number(text):
            self._notation.value(text)
        if cut := self._cut_names(text):
            return cut[0].code
        return self._by_value.get(_value(text, self._notation), self._by_date.get(_date(text), UNSEEN))

    def as_codes(self, texts: list[str | None]) -> Floats | None:
        """The cells as codes, if they all are and no name could be taken for a code."""
        if self._by_value or any(text in self._by_text[0][1] for text in texts):
            return None
        values = [np.nan if is_missing(text or "") else _value(text or "", self._notation) for text in texts]
        if None in values:
            return None
        given = np.array(values, np.float64)
        given[given == -1] = np.nan  # What pandas gives a missing value.
        known = np.isin(given, np.arange(len(self.names)))
        return given if known.any() and (np.isnan(given) | known).all() else None

    def raw(self, text: str | None, code: float) -> Category | datetime | None:
        """The cell as the model's library would be given it."""
        if text is None or np.isnan(code):
            return None
        if code == UNSEEN:
            typed = _date(text) if self._feature.dates else _value(text, self._notation)
            return text if typed is None or (self.are_text and not self._feature.dates) else typed
        if any(cut.code == code for cut in self._feature.cut):
            return text
        return _date(self.names[int(code)]) if self._feature.dates else self.categories[int(code)]

    def _date_code(self, text: str) -> int:
        date, first = _date(text), _date(self.names[0])
        if date is None or first is None or (date.tzinfo is None) != (first.tzinfo is None):
            raise ValueError(
                f"is not a date written as the model's categories are, such as {quoted(self.names[0])}. "
                "Write the year, the month and the day in that order, with a time zone only if they have one."
            )
        return self._by_date.get(date, UNSEEN)

    def _cut_names(self, text: str) -> list[CutName]:
        """The one cut name that the text can be, if there is any."""
        found = [cut for cut in self._feature.cut if len(text) == cut.length and text.startswith(cut.start)]
        if not found:
            return []
        # Only the last names are cut, and pandas sorts them unless it is told another order.
        whole = self.names[: self._feature.cut[0].code]
        if len(whole) > 2 and text < whole[-1] and all(one < other for one, other in pairwise(whole)):
            raise ValueError(f"may or may not be the category {quoted(self.names[found[0].code])}. {_CUT}")
        if len(found) > 1:
            names = listed([self.names[cut.code] for cut in found], quoted)
            raise ValueError(f"could be any of the categories {names}. {_CUT}")
        return found


_CUT = (
    "XGBoost cut their names short when it saved the model. Give the column as codes, counting from 0, "
    "or train and save the model with XGBoost 3.4 or later."
)


@dataclass(frozen=True, eq=False)
class Coded:
    values: Array  # [distinct cells] codes with NaN for missing or, for a graph that takes text, text
    cells: Array | None  # [distinct cells] as in `Rows.cells`
    warnings: list[str]
    names: dict[int, str] = field(default_factory=dict)  # as in `Rows.names`


class TextColumn:
    """Gathers a column block by block. Only the whole column shows whether it holds names or codes."""

    def __init__(self, label: str, sheet: Sheet, notation: Notation) -> None:
        self._label, self._sheet, self._notation = label, sheet, notation
        self.first_rows: dict[str | None, int] = {}
        """Each distinct cell, with None for an absent one."""
        self._positions: dict[str | None, int] = {}
        self._texts: list[str | None] = []
        self._counts = np.zeros(0, np.intp)  # [distinct cells] their rows

    def __len__(self) -> int:
        return len(self._texts)

    def add(self, cells: Cells, lines: Ints) -> Ints:
        """[rows] each cell's position in `first_rows`."""
        texts, index = cells.indexed()
        counts = np.bincount(index, minlength=len(texts))
        found = np.array([self._positions.get(text, -1) for text in texts], np.intp)
        if (is_new := (found < 0) & (counts > 0)).any():
            rows = np.flatnonzero(is_new[index])
            for row in np.sort(rows[np.unique(index[rows], return_index=True)[1]]).tolist():
                if (text := texts[index[row]]) not in self._positions:
                    self._positions[text], self.first_rows[text] = len(self._texts), int(lines[row])
                    self._texts.append(text)
                found[index[row]] = self._positions[text]
            self._counts = np.pad(self._counts, (0, len(self._texts) - len(self._counts)))
        np.add.at(self._counts, found[counts > 0], counts[counts > 0])
        return found[index]

    def only(self, positions: list[int]) -> "TextColumn":
        """As if it held just these cells, for coding them."""
        some = TextColumn(self._label, self._sheet, self._notation)
        some.first_rows = {self._texts[at]: self.first_rows[self._texts[at]] for at in positions}
        some._counts = self._counts[positions]
        return some

    def numbers(self) -> Coded:
        """For a column that turns out to have no categories."""
        cells = Cells.of_texts(np.array([text or "" for text in self.first_rows], object))
        return Coded(self._notation.read(cells, self._label, np.array([*self.first_rows.values()])), None, [])

    def coded(self, feature: Feature, as_text: bool) -> Coded:
        book, texts = Codebook(feature, self._notation), list(self.first_rows)
        if not as_text and (codes := book.as_codes(texts)) is not None:
            texts = [None if np.isnan(code) else book.names[int(code)] for code in codes]
            warnings = [
                f"The {self._label} holds numbers, not names, so they were taken as category codes "
                f"(0 is {quoted(book.names[0])})."
            ]
        else:
            codes = np.array([self._code(book, feature, text, as_text) for text in texts], np.float64)
            warnings = self._respelled(book, feature, codes)
        cells = np.array([book.raw(text, code) for text, code in zip(texts, codes, strict=True)], object)
        if (unseen := codes == UNSEEN).any():
            strangers = [text or "" for text, is_unseen in zip(texts, unseen, strict=True) if is_unseen]
            warnings.append(
                self._report_unseen(book, feature.unseen, strangers, int(self._counts[unseen].sum()))
            )
        if as_text:
            fed = [
                book.names[int(code)] if code >= 0 else (text or "").strip()
                for text, code in zip(texts, codes, strict=True)
            ]
            return Coded(np.array(fed, object), cells, warnings)
        codes[unseen] = len(book.names) if feature.unseen is Unseen.OTHER else np.nan
        return Coded(codes, cells, warnings)

    def hashed(self, feature: Feature, typed: bool) -> Coded:
        """`typed` says that the table's format stores the column as numbers."""
        is_text = not (typed or self._sheet.free_form)
        column = HashedColumn(
            feature, self._sheet, Notation(".") if typed else self._notation, self._place, is_text
        )
        texts, codes = column.read(list(self.first_rows))
        hashes = feature.hashes or ()
        names = {hashes[code]: text for code, text in zip(codes, texts, strict=True) if code < len(hashes)}
        return Coded(np.array(codes, float), np.array(texts, object), column.warnings, names)

    def _place(self, text: str | None) -> str:
        return f"Row {self.first_rows[text]}, {self._label}: {quoted(text or '')}"

    def _code(self, book: Codebook, feature: Feature, text: str | None, as_text: bool) -> float:
        if text is None and self._sheet.free_form and not as_text and "" in book.names:
            raise DataError(
                f"{self._place(text)} could be a missing value, or the model's category of empty text. Write "
                "NA for the one and a space for the other, or save the table as Parquet, which keeps both."
            )
        try:
            code = book.code(text)
        except ValueError as fault:
            raise DataError(f"{self._place(text)} {fault}") from None
        # Where a table can store a missing value as such, the text NA is text.
        is_text = text is not None and not self._sheet.free_form and book.are_text
        return UNSEEN if np.isnan(code) and is_text and feature.unseen is Unseen.OTHER else code

    def _respelled(self, book: Codebook, feature: Feature, codes: Floats) -> list[str]:
        if not book.are_text or feature.dates:
            return []
        warnings = []
        taken = dict.fromkeys((cut.code for cut in feature.cut), "")
        for text, code in zip(self.first_rows, codes, strict=True):
            if text and code >= 0 and tidy(text) != tidy(name := book.names[int(code)]):
                if rival := taken.get(int(code)):
                    raise DataError(
                        f"{self._place(text)} and {quoted(rival)} cannot both be {quoted(name)}. {_CUT}"
                    )
                if code in taken:
                    taken[int(code)] = text
                why = ", whose name the model's file cuts short" if code in taken else ""
                warnings.append(f"{self._place(text)} was read as {quoted(name)}{why}.")
        return warnings[:_SHOWN]

    def _report_unseen(self, book: Codebook, fate: Unseen, texts: list[str], count: int) -> str:
        known = f"is not a category that the model was trained on ({listed(book.names, quoted)})."
        if self._sheet.guessed_encoding and (odd := [text for text in texts if not text.isascii()]):
            raise DataError(f"{self._place(odd[0])} {known}")
        if fate is Unseen.REFUSED:
            remedy = "Correct it, or leave the cell empty if the value is missing."
            raise DataError(f"{self._place(texts[0])} {known} {remedy}")
        effect = {
            Unseen.MISSING: "count as missing, as in the model's library",
            Unseen.OTHER: "count as none of these, and not as missing, as in the model's own preprocessing",
        }
        others = f" The others are {listed(texts[1:], quoted)}." if len(texts) > 1 else ""
        rows = counted(count, "row")
        return f"{self._place(texts[0])} {known} Unseen categories, in {rows}, {effect[fate]}.{others}"


def _value(text: str, notation: Notation) -> int | float | None:
    """Whole numbers stay exact, so that long ids cannot be confused."""
    try:
        value = notation.value(text)
        return None if np.isnan(value) else int(text) if text.strip().isdecimal() else value
    except ValueError:
        return None


def _as_float32(name: str) -> float | None:
    """The libraries store the float32 category 0.1 as 0.10000000149011612."""
    value = _value(name, Notation("."))
    if value is None or not abs(value) < 2**24 or float(np.float32(value)) != value:
        return None
    return float(str(np.float32(value)))


def _date(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text.strip().replace("/", "-"))
    except ValueError:
        return None


def _table(names: list[str], key: Callable[[str], Hashable]) -> dict[Hashable, int]:
    """Codes by key. A key that two names share stands for neither."""
    table: dict[Hashable, int] = {}
    for code, name in enumerate(names):
        if (found := key(name)) is not None:
            table[found] = UNSEEN if found in table else code
    return table
