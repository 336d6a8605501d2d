"""The table's columns, whichever of the two models reads them, with values that owe nothing to codes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tensorwood.analysis.cases import differs
from tensorwood.base.errors import DataError, ModelError
from tensorwood.comparison.names import meaning
from tensorwood.data.categories import folded
from tensorwood.data.layout import find_column
from tensorwood.data.match import Rows
from tensorwood.data.numbers import is_missing
from tensorwood.explanation.words import entry_text
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.columns import raw_rows, raw_texts
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, listed, number, quoted

_MOST_CATEGORIES = 200
"""A column that neither model reads, and that has more words than this, is an id or a remark."""


@dataclass(frozen=True)
class ColumnPair:
    name: str
    old: int | None
    """Its place among the old model's raw columns; None if that does not take it."""
    new: int | None

    def place(self, role: str) -> int | None:
        return self.old if role == "old" else self.new


@dataclass(frozen=True, eq=False)
class TableColumn(ColumnPair):
    values: Floats  # [rows] numbers, or positions in `categories`; NaN for missing
    categories: tuple[str, ...] | None = None

    def text(self, row: int) -> str:
        value = float(self.values[row])
        return (
            entry_text((), 0, value)
            if self.categories is None
            else str(self.cells(np.array([row]))[0] or "missing")
        )

    def cells(self, rows: Ints) -> Array:
        """[rows] for export: numbers, or text with None for missing."""
        values = self.values[rows]
        if self.categories is None:
            return values
        cells: Array = self._names[np.where(np.isnan(values), -1, values).astype(np.intp)]
        return cells

    @cached_property
    def _names(self) -> Array:
        return np.array([*(self.categories or ()), None], object)


def paired_by_name(old: Model, new: Model) -> list[ColumnPair]:
    """Without a table. Columns that either file leaves nameless are paired by position."""
    ours, theirs = column_names(old), column_names(new)
    named = [name or "" for name in theirs]
    found: dict[int, int] = {at: named.index(name) for at, name in enumerate(ours) if name and name in named}
    for at, name in enumerate(ours):
        other = find_column(named, name) if name else None
        if other is None and at < len(theirs) and not (name and theirs[at]):
            other = at
        if at not in found and other is not None and other not in found.values():
            found[at] = other
    added = sorted(set(range(len(theirs))) - set(found.values()))
    places = [*((at, found.get(at)) for at in range(len(ours))), *((None, at) for at in added)]
    return [ColumnPair(_name("", ours, theirs, *pair), *pair) for pair in places]


def column_names(model: Model) -> list[str | None]:
    """An input of one nameless value, among several inputs, is named as the input is."""
    return [
        feature.name or (given.name if len(model.inputs) > 1 and len(given.features) == 1 else None)
        for given in model.inputs
        for feature in given.features
    ]


def with_column_names(role: str, model: Model, names: Sequence[str]) -> Model:
    """The same model, which looks for these in a table. An offset keeps its own name."""
    if not names:
        return model
    count = len(model.columns) - len(model.offset)
    if isinstance(names, str) or len(names) != count or len(set(names)) < count or not all(names):
        raise ModelError(
            f"The {role} model takes {counted(count, 'column')}, and was given the names "
            f"{listed([names] if isinstance(names, str) else names, quoted)}. Give a list with another name "
            "for each, in the order of training."
        )
    own = column_names(model)
    if misplaced := [name for at, name in enumerate(names) if name in own and own[at] != name]:
        raise ModelError(
            f"The {role} model has {quoted(misplaced[0])} as its column {own.index(misplaced[0]) + 1}, "
            "and the names given put it elsewhere. Give names only for a model that lacks them."
        )
    given = iter(names)
    inputs = [
        replace(each, features=tuple(replace(one, name=next(given, one.name)) for one in each.features))
        for each in model.inputs
    ]
    return replace(model, inputs=tuple(inputs))


def table_columns(old: Model, old_rows: Rows, new: Model, new_rows: Rows) -> list[TableColumn]:
    """Those that either model reads, in the table's order."""
    names = column_names(old), column_names(new)
    readers = _Reader(old, old_rows), _Reader(new, new_rows)
    columns = []
    for source in sorted({*old_rows.sources, *new_rows.sources}):
        places = [each.places.get(source) for each in readers]
        header = old_rows.header[source] if source < len(old_rows.header) else ""
        name = _name(header, *names, *places)
        _check_order(source, bool(header), names, places)
        read = [each.read(at) for each, at in zip(readers, places, strict=True) if at is not None]
        if len(read) == 2 and places[0] is not None and places[1] is not None:
            _check_codes(name, read, (readers[0].known(places[0]), readers[1].known(places[1])))
            if read[0][1] is None and read[1][1] is None:
                _check_numbers(name, read[0][0], read[1][0], old_rows.lines)
        values, categories = max(read, key=lambda each: each[1] is not None)
        columns.append(TableColumn(name, places[0], places[1], values, categories))
    return columns


def unread(old_rows: Rows, new_rows: Rows) -> dict[str, Array]:
    """The columns that neither model reads, such as ids, as written."""
    return {name: cells for name, cells in old_rows.extra.items() if name in new_rows.extra}


def unread_columns(old_rows: Rows, new_rows: Rows) -> list[TableColumn]:
    """Those of `unread` that could name a segment: a change may fall on a group that no model is told of."""
    columns = []
    for name, cells in unread(old_rows, new_rows).items():
        with suppress(DataError):
            columns.append(TableColumn(name, None, None, old_rows.numbers(name)))
            continue
        texts, codes = np.unique(cells, return_inverse=True)
        if len(texts) <= _MOST_CATEGORIES:
            gaps = np.array([is_missing(text) for text in texts.tolist()])
            columns.append(TableColumn(name, None, None, np.where(gaps[codes], np.nan, codes), tuple(texts)))
    return columns


class _Reader:
    """One model's view of the table."""

    def __init__(self, model: Model, rows: Rows) -> None:
        self.places = {source: at for at, source in enumerate(rows.sources)}
        self._model, self._numbers = model, raw_rows(model.inputs, rows.feeds)
        texts = raw_texts(model.inputs, rows.feeds)
        self._cells = {at: np.where(cells == "", None, cells) for at, cells in texts.items()} | rows.cells  # type: ignore[call-overload]

    def known(self, at: int) -> set[object]:
        return {meaning(name) for name in self._model.columns[at].feature.categories or ()}

    def read(self, at: int) -> tuple[Floats, tuple[str, ...] | None]:
        if at not in self._cells:
            return self._numbers[:, at].astype(np.float64, copy=False), None
        seen: dict[object, int] = {None: -1}
        codes = np.array([seen.setdefault(cell, len(seen) - 1) for cell in self._cells[at].tolist()], float)
        return np.where(codes < 0, np.nan, codes), tuple(map(str, seen))[1:]


def _check_order(
    source: int, headed: bool, names: tuple[list[str | None], ...], places: list[int | None]
) -> None:
    """A table that is matched by position suits one model at most, once the columns have changed."""
    if places[0] is None or places[1] is None:
        return
    one, other = names[0][places[0]], names[1][places[1]]
    if not one or not other or one == other:
        return
    if one in names[1] or other in names[0] or (not headed and find_column([one], other) is None):
        raise DataError(
            f"The two models differ in their columns: column {source + 1} of the table would be "
            f"{quoted(one)} to the old one and {quoted(other)} to the new one. Give the table a header with "
            "the columns' names."
        )


def _check_numbers(name: str, ours: Floats, theirs: Floats, lines: Ints) -> None:
    """Each model tells a decimal comma from the columns that it reads itself."""
    if (unlike := differs(ours, theirs)).any():
        at = int(unlike.argmax())
        one, other = (number(each[at], exact=True) for each in (ours, theirs))
        raise DataError(
            f"Row {lines[at]:,}, column {quoted(name)}: the old model would read {one} and the new one "
            f"{other}. Save the table with decimal points and no separators of thousands."
        )


def _check_codes(
    name: str, read: list[tuple[Floats, tuple[str, ...] | None]], known: tuple[set[object], set[object]]
) -> None:
    """A table of codes is right for one model at most, once the codes have changed."""
    (ours, our_names), (theirs, their_names) = read
    if our_names is None or their_names is None:
        return
    both = ~np.isnan(ours + theirs)
    for key in np.unique(ours[both] * len(their_names) + theirs[both]).astype(np.int64).tolist():
        one, other = our_names[key // len(their_names)], their_names[key % len(their_names)]
        differ = folded(one) != folded(other) and meaning(one) != meaning(other)
        if differ and any({meaning(one), meaning(other)} <= names for names in known):
            raise DataError(
                f"The column {quoted(name)} holds category codes, and the two models code it differently: "
                f"what the old one takes for {quoted(one)}, the new one takes for {quoted(other)}. "
                "Write the categories' names in the table."
            )


def _name(header: str, ours: list[str | None], theirs: list[str | None], *places: int | None) -> str:
    own = [(names[at], at) for names, at in zip((ours, theirs), places, strict=True) if at is not None]
    return header or next((name for name, _ in own if name), f"x[{own[0][1]}]")
