"""A filter over a table's rows, as a person types it: `score > 0.5 and region = south or east`."""

import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Protocol

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, silent, span
from tensorwood.data.numbers import is_missing, typed_number
from tensorwood.model.arrays import Array, Bools, Floats
from tensorwood.model.phrases import quoted

_IS, _IS_NOT, _CONTAINS = "=", "≠", "contains"
_ORDERS: dict[str, Callable[[Array, float | str], Bools]] = {
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
}
_SPELLINGS = {"<=": "≤", ">=": "≥", "==": _IS, "is": _IS, "!=": _IS_NOT, "<>": _IS_NOT, "is not": _IS_NOT}
_TEST = re.compile(r"\s*(<=|>=|==|!=|<>|[<>=≤≥≠])\s*|\s+(is not|is|contains)(?:\s+|$)", re.IGNORECASE)
_QUOTED = r'"(?:[^"]|"")*"|“[^”]*”'
_VALUE = re.compile(rf"({_QUOTED}|.*?)\s*(?:$|(?<![^\s\"”])(and|or)\s+)", re.IGNORECASE | re.DOTALL)
_DATE = re.compile(r"\d{4}-\d\d(-\d\d.*)?")
_BLOCK = 20_000


class Filterable(Protocol):
    """The table that is filtered. Columns are places in `names`."""

    @property
    def names(self) -> Sequence[str]: ...

    def holds_text(self, column: int) -> bool: ...

    def is_searched(self, column: int) -> bool:
        """Whether a word alone is looked for in it."""

    def texts(self, column: int, progress: Progress) -> Array:
        """[rows] of a column that holds text."""

    def numbers(self, column: int, progress: Progress) -> Floats:
        """[rows], or a `DataError` for text that is no number."""


@dataclass(frozen=True)
class Condition:
    column: int | None
    """None for any column of text."""
    test: str
    values: tuple[str, ...]
    """Any one of them will do. With `≠`, the cell is none of them. One in quotes is text."""


Filter = list[list[Condition]]
"""A row passes if it meets every condition of any one group."""


def parse_filter(typed: str, names: Sequence[str]) -> Filter:
    groups: Filter = []
    rest, joint = typed.strip(), "or"
    while rest:
        column, test, rest = _start(rest, names)
        found = _VALUE.match(rest)
        assert found, "It ends at the end, if not before"
        value, last = found[1], groups[-1][-1] if groups else None
        if column is None and not _in_quotes(value) and (unknown := _TEST.search(value)):
            name = value[: unknown.start()]
            near = get_close_matches(name, names, 1)
            hint = f"Is it {quoted(near[0])}?" if near else "Put quotes around text that is to be looked for."
            raise DataError(f"There is no column {quoted(name)}. {hint}")
        if not value:
            raise DataError(f"Type a value after {quoted(typed.removesuffix(rest).strip()[-50:])}.")
        if column is None and joint == "or" and last is not None:
            groups[-1][-1] = Condition(last.column, last.test, (*last.values, value))
        elif joint == "or":
            groups.append([Condition(column, test, (value,))])
        else:
            groups[-1].append(Condition(column, test, (value,)))
        rest, joint = rest[found.end() :], (found[2] or "").lower()
    return groups


def condition_text(name: str, test: str, value: str, *, is_text: bool) -> str:
    """What `parse_filter` reads as this condition. An empty value is a missing one."""
    if not value:
        return f"{name} is {'not ' if test == _IS_NOT else ''}missing"
    plain = not is_text or (re.fullmatch(r"[\w.-]+", value) and not is_missing(value))
    return f"{name} {test} " + (value if plain else '"' + value.replace('"', '""') + '"')


def narrower(typed: str, names: Sequence[str], condition: str) -> str:
    """The filter with one more condition, which holds in each of its groups. One in error is left out."""

    def written(each: Condition) -> str:
        values = " or ".join(each.values)
        return values if each.column is None else f"{names[each.column]} {each.test} {values}"

    try:
        groups = parse_filter(typed, names)
    except DataError:
        groups = []
    return " or ".join(" and ".join([*map(written, group), condition]) for group in groups or [[]])


def passing(groups: Filter, cells: Filterable, count: int, progress: Progress = silent) -> Bools:
    """[rows]"""
    passed, total, done = np.full(count, not groups), sum(map(len, groups)), 0
    for group in groups:
        met = np.ones(count, bool)
        for condition in group:
            part, found = span(progress, done / total, (done + 1) / total), np.zeros(count, bool)
            searched = filter(cells.is_searched, range(len(cells.names)))
            for column in searched if condition.column is None else [condition.column]:
                for value in condition.values:
                    found |= _meets(cells, column, condition.test, value, part)
            met &= ~found if condition.test == _IS_NOT else found
            done += 1
        passed |= met
    return passed


def _start(text: str, names: Sequence[str]) -> tuple[int | None, str, str]:
    """The column and the test that `text` starts with, and the rest. The longest name that fits wins."""
    best: tuple[tuple[int, bool], int, re.Match[str]] | None = None
    for column, name in enumerate(names):
        for form in (name, f'"{name}"', f"“{name}”"):
            start = text[: len(form)]
            if name and start.casefold() == form.casefold() and (test := _TEST.match(text, len(form))):
                rank = len(form), start == form
                best = (rank, column, test) if best is None or rank > best[0] else best
    if best is None:
        return None, _CONTAINS, text
    _, column, test = best
    word = (test[1] or test[2]).lower()
    return column, _SPELLINGS.get(word, word), text[test.end() :]


def _in_quotes(value: str) -> bool:
    return bool(re.fullmatch(_QUOTED, value))


def _meets(cells: Filterable, column: int, test: str, typed: str, progress: Progress) -> Bools:
    name, literal = cells.names[column], _in_quotes(typed)
    value = typed[1:-1].replace('""', '"') if literal else typed
    gap, number = not literal and is_missing(value), _number(value)
    if cells.holds_text(column):
        if test == _CONTAINS:
            return _by_text(cells, column, lambda texts: np.strings.find(texts, value.lower()) >= 0, progress)
        if test not in _ORDERS:
            forms = ["", value.lower()] if gap else [value.strip().lower()]
            same = _by_text(cells, column, lambda texts: np.isin(texts, forms), progress)
            if not same.any() and not literal and number is not None:
                with suppress(DataError):  # 1 finds 1.0
                    same = cells.numbers(column, progress) == number
            return same
        if _DATE.fullmatch(value):
            return _by_text(cells, column, lambda texts: _by_date(name, texts, test, value), progress)
    elif test == _CONTAINS:
        raise DataError(f"{quoted(name)} holds numbers. Compare them with =, < or >.")
    numbers = cells.numbers(column, progress)
    if gap and test not in _ORDERS:
        return np.isnan(numbers)
    if number is None or gap:
        raise DataError(f"{quoted(value)} is not a number, so {quoted(name)} cannot be compared with it.")
    with np.errstate(over="ignore"):
        # A float32 0.668 is shown as that, though it is a little more.
        if not number.is_integer() and np.array_equal(numbers.astype(np.float32), numbers, equal_nan=True):
            number = float(np.float32(number))
    return _ORDERS.get(test, operator.eq)(numbers, number)


def _number(text: str) -> float | None:
    if (value := typed_number(text.removesuffix("%").strip())) is None:
        return None
    return float(f"{value / 100:.15g}") if text.endswith("%") else value


def _by_date(name: str, texts: Array, test: str, date: str) -> Bools:
    """To the precision that was typed: ≤ 2024-03 takes all of March."""
    for cell in np.unique(texts).tolist():
        if cell and not _DATE.fullmatch(cell):
            raise DataError(f"{quoted(name)} holds {quoted(cell)}, which is not a date like 2024-03-31.")
    met: Bools = _ORDERS[test](texts.astype(f"U{len(date)}"), date.lower()) & (texts != "")
    return met


def _by_text(cells: Filterable, column: int, test: Callable[[Array], Bools], progress: Progress) -> Bools:
    """Whatever the case and the spaces around. In blocks, since NumPy holds the interpreter for text."""
    texts, parts = cells.texts(column, progress), [np.zeros(0, bool)]
    for start in range(0, len(texts), _BLOCK):
        progress(start / len(texts), "")
        block = texts[start : start + _BLOCK].astype(np.dtypes.StringDType())
        parts.append(test(np.strings.lower(np.strings.strip(block))))
    return np.concatenate(parts)
