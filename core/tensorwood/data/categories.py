"""Category names to codes, through the model's own table."""

import unicodedata
from collections.abc import Callable, Hashable

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data.numbers import Notation, is_missing
from tensorwood.data.sheet import Cells
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.phrases import counted, listed, quoted

_SHOWN = 6
_UNSEEN = -1


def tidy(text: str) -> str:
    """Text without the differences that nobody sees: spacing, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """Text without the differences of typing, either: case, width, curly punctuation, a final period."""
    plain = tidy(unicodedata.normalize("NFKC", text)).casefold()
    return plain.replace("’", "'").replace("–", "-").removesuffix(".")


class Coder:
    """Codes one column, block by block. Only the whole column shows whether it holds names or codes."""

    def __init__(self, feature: Feature, column: str, notation: Notation) -> None:
        self._feature, self._column, self._notation = feature, column, notation
        self._names = [str(category) for category in feature.categories or ()]
        self._are_text = all(isinstance(category, str) for category in feature.categories or ())
        self._tables = [_table(self._names, key) for key in (str, tidy, folded)]
        self._by_value = _table(self._names, lambda name: _value(name, Notation(".")))
        self._seen: dict[str, int] = {}
        self._first_rows: list[int] = []

    def add(self, cells: Cells, lines: Ints) -> Floats:
        """[rows] an index for each cell, which `finish` turns into its code."""
        texts, index = Cells(cells.numbers, np.arange(len(lines)), cells.all_texts()).distinct()
        for text, row in zip(texts, lines[np.unique(index, return_index=True)[1]].tolist(), strict=True):
            if text not in self._seen:
                self._seen[text] = len(self._seen)
                self._first_rows.append(row)
        found: Floats = np.array([self._seen[text] for text in texts], np.float64)[index]
        return found

    def finish(self, indices: Floats) -> tuple[Floats, list[str]]:
        """[rows] codes, with NaN for missing, and any warnings."""
        texts, index = list(self._seen), indices.astype(np.intp)
        codes = np.array([self._code(text) for text in texts], np.float64)
        unseen = np.flatnonzero(codes == _UNSEEN)
        if len(unseen) and (given := self._as_codes(texts, codes)) is not None:
            return given[index], [
                f"The {self._column} holds numbers, not names, so they were taken as category codes "
                f"(0 is {quoted(self._names[0])})."
            ]
        warnings = [
            f"Row {row}, {self._column}: {quoted(text)} was read as {quoted(self._names[int(code)])}."
            for text, code, row in zip(texts, codes, self._first_rows, strict=True)
            if self._are_text and code >= 0 and tidy(text) != tidy(self._names[int(code)])
        ][:_SHOWN]
        if len(unseen):
            warnings.append(self._report_unseen(texts, unseen, int((codes[index] == _UNSEEN).sum())))
            codes[unseen] = np.nan
        return codes[index], warnings

    def _code(self, text: str) -> float:
        exact, tidied, caseless = self._tables
        # A category may itself be called NA or None.
        if (code := exact.get(text, tidied.get(tidy(text)))) is not None:
            return code
        if (code := caseless.get(folded(text))) is not None:
            return code
        if is_missing(text):
            return np.nan
        return self._by_value.get(_value(text, self._notation), _UNSEEN)

    def _as_codes(self, texts: list[str], codes: Floats) -> Floats | None:
        """The cells as codes, if none is a name and no name could be taken for a code."""
        if self._by_value or (codes >= 0).any():
            return None
        values = [np.nan if is_missing(text) else _value(text, self._notation) for text in texts]
        if None in values:
            return None
        given = np.array(values, np.float64)
        given[given == -1] = np.nan  # What pandas gives a missing value.
        return given if (np.isnan(given) | np.isin(given, np.arange(len(self._names)))).all() else None

    def _report_unseen(self, texts: list[str], unseen: Ints, count: int) -> str:
        first = f"Row {self._first_rows[unseen[0]]}, {self._column}: {quoted(texts[unseen[0]])}"
        fault = f"{first} is not a category that the model was trained on ({listed(self._names, quoted)})."
        if self._feature.unseen is Unseen.REFUSED:
            raise DataError(f"{fault} Correct it, or leave the cell empty if the value is missing.")
        others = (
            f" The others are {listed([texts[at] for at in unseen[1:]], quoted)}." if len(unseen) > 1 else ""
        )
        rows = counted(count, "row")
        return f"{fault} Unseen categories, in {rows}, count as missing, as in the model's library.{others}"


def _value(text: str, notation: Notation) -> int | float | None:
    """Whole numbers stay exact, so that long ids cannot be confused."""
    try:
        value = notation.value(text)
        return None if np.isnan(value) else int(text) if text.strip().isdecimal() else value
    except ValueError:
        return None


def _table(names: list[str], key: Callable[[str], Hashable]) -> dict[Hashable, int]:
    """Codes by key. A key that two names share stands for neither."""
    table: dict[Hashable, int] = {}
    for code, name in enumerate(names):
        if (found := key(name)) is not None:
            table[found] = _UNSEEN if found in table else code
    return table
