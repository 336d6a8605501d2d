"""From a table to the rows that a model reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, silent, span
from tensorwood.data.categories import TextColumn
from tensorwood.data.layout import Slot, TableLayout, find_column, find_layout, names_found
from tensorwood.data.numbers import Notation, find_notation
from tensorwood.data.options import DETECTED, TableOptions
from tensorwood.data.scale import scale_warnings
from tensorwood.data.settle import settle
from tensorwood.data.sheet import Block, Cells, Sheet
from tensorwood.data.sliced import Sliced
from tensorwood.data.spacers import without_empty_rows, without_totals
from tensorwood.data.table import Table, read_table, reading
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.columns import Input, whole_range
from tensorwood.model.features import Feature
from tensorwood.model.model import Feeds, Model
from tensorwood.model.phrases import counted, listed, number, quoted

_STEP = "Reading the data"


@dataclass(frozen=True, eq=False)
class Rows:
    feeds: Feeds
    """Reals are float64, unrounded. Integer and bool inputs have their own type; strings are objects."""
    lines: Ints  # [rows] the row number that a spreadsheet shows for each, from 1
    extra: dict[str, Array] = field(default_factory=dict)
    """The columns that the model does not read, as text, as written."""
    note: str = ""
    """How the columns were matched, in a sentence."""
    warnings: tuple[str, ...] = ()
    path: Path | None = None
    notation: Notation = field(default=Notation("."), repr=False)
    """That of the numbers in `extra`."""
    options: TableOptions = DETECTED
    cells: dict[int, Array] = field(default_factory=dict, repr=False)
    """For each column with categories, counted through all the inputs: [rows] objects, before coding.

    None is missing. A cell has its category's type and spelling; a date is a `datetime`. Where the model
    has a `Doubt`, these are the columns that the table settled on.
    """
    names: dict[int, dict[int, str]] = field(default_factory=dict, repr=False)
    """For each column that the model knows by hash: the text that the table has for those hashes."""
    sources: tuple[int, ...] = ()
    """For each of the model's raw columns, the table's column that feeds it."""
    header: tuple[str, ...] = ()
    """The name of each of the table's columns, empty where it has none."""
    sheet: str = ""
    """The title of the worksheet that was read."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "extra": {name: Sliced(column) for name, column in self.extra.items()},
            "cells": {at: Sliced(column) for at, column in self.cells.items()},
        }

    def texts(self, name: str) -> Array:
        """[rows] an extra column, found by the rules that match features."""
        names = list(self.extra)
        if (column := find_column(names, name)) is None:
            others = f"Its other columns are {listed(names, quoted)}" if names else "It has no other columns"
            raise DataError(f"The data has no column {quoted(name)} besides the model's features. {others}.")
        return self.extra[names[column]]

    def numbers(self, name: str) -> Floats:
        """[rows] an extra column as numbers, with NaN for missing."""
        cells = Cells.of_texts(self.texts(name).astype(object))
        notation = find_notation(_placed(cells, self.lines), self.notation.mark == ".")
        if not notation.proof and self.notation.proof:
            notation = self.notation
        return notation.read(cells, f"column {quoted(name)}", self.lines)


def load_rows(
    path: StrPath,
    model: Model,
    progress: Progress = silent,
    *,
    aside: Sequence[str] = (),
    options: TableOptions = DETECTED,
) -> Rows:
    table = read_table(path, span(progress, 0, 0.1), options=options)
    return match(table, model, aside=aside, progress=span(progress, 0.1, 1))


def match(table: Table, model: Model, *, aside: Sequence[str] = (), progress: Progress = silent) -> Rows:
    """`aside` names columns that are known not to be features, such as reference predictions.

    The table brings its own options.
    """
    slots = [slot for given in model.inputs for slot in _slots(given, len(model.inputs) > 1)]
    if not slots:
        raise DataError("The model does not say how many values it reads, so no table can be matched to it.")
    try:
        rows = _read(table, model, slots, aside, progress)
    except DataError as error:
        # A name that does not match may have been decoded wrongly.
        raise DataError(f"{error}{_encoding_remark(table.sheets[0])}") from error
    return replace(rows, warnings=rows.warnings + scale_warnings(model, rows.feeds))


def _encoding_remark(sheet: Sheet) -> str:
    if not sheet.guessed_encoding:
        return ""
    return f" The text is not UTF-8, and was read as {sheet.guessed_encoding}; --encoding names another."


def _read(table: Table, model: Model, slots: list[Slot], aside: Sequence[str], progress: Progress) -> Rows:
    sheet, layout = _choose_sheet(table, slots, aside, _takes_any_width(model))
    with reading(table.path):
        reader = _Reader(sheet, layout, slots, progress)
        blocks = sheet.blocks(layout.start, layout.width, reader.numeric, reader.notation.mark)
        if sheet.free_form:
            if not table.options.keep_empty_rows:
                blocks = without_empty_rows(blocks, reader.warnings)
            takes_text = 0 in layout.columns and 0 not in reader.numeric
            blocks = blocks if takes_text else without_totals(blocks, reader.warnings)
        for block in blocks:
            progress(block.share, _STEP)
            reader.add(block)
    if not any(map(len, reader.lines)):
        raise DataError("The table has no rows of data below its header.")
    return reader.finish(model.inputs, table)


def _slots(given: Input, several: bool) -> list[Slot]:
    features = given.features
    if several and len(features) == 1 and not features[0].name:
        features = (replace(features[0], name=given.name),)
    return [Slot(feature, given.dtype) for feature in features]


def _takes_any_width(model: Model) -> bool:
    """The file does not declare its width, so the features are only those up to the last that is used."""
    shape = model.inputs[0].shape
    return len(model.inputs) == 1 and (shape is None or (len(shape) > 1 and shape[-1] is None))


def _choose_sheet(
    table: Table, slots: list[Slot], aside: Sequence[str], any_width: bool
) -> tuple[Sheet, TableLayout]:
    """The first sheet that fits, among those that have the most feature names."""
    counts = [names_found(sheet, slots)[0] for sheet in table.sheets]
    fitting, faults = [], []
    for sheet, count in zip(table.sheets, counts, strict=True):
        if count == max(counts):
            try:
                fitting.append((sheet, find_layout(sheet, slots, aside, any_width)))
            except DataError as error:
                where = f"Sheet {quoted(sheet.title)}: " if len(counts) > 1 else ""
                faults.append((sheet.width * len(sheet.head), f"{where}{error}"))
    if not fitting:
        raise DataError(max(faults)[1])
    (sheet, layout), *others = fitting
    if others:
        titles = listed([other.title for other, _ in others], quoted)
        warning = f"Only sheet {quoted(sheet.title)} was read. To use {titles}, move it to the front."
        layout = replace(layout, warnings=(*layout.warnings, warning))
    return sheet, layout


def _placed(cells: Cells, lines: Ints) -> Iterator[tuple[int, str]]:
    """Each distinct text, with the first row that holds it."""
    texts, index = cells.distinct()
    return zip(lines[cells.text_rows[np.unique(index, return_index=True)[1]]].tolist(), texts, strict=True)


class _Reader:
    """Gathers the blocks of one sheet."""

    def __init__(self, sheet: Sheet, layout: TableLayout, slots: list[Slot], progress: Progress) -> None:
        self._sheet, self._layout, self._slots = sheet, layout, slots
        pairs = list(zip(layout.columns, slots, strict=True))
        self.numeric = [column for column, slot in pairs if not slot.takes_text]
        self.notation = find_notation(self._number_texts(progress), sheet.point_is_usual)
        self.warnings = list(layout.warnings)
        self.lines: list[Ints] = []
        self._texts = {
            column: TextColumn(layout.label(column), sheet, self.notation)
            for column, slot in pairs
            if slot.takes_text
        }
        self._cells: dict[int, Array] = {}
        self._names: dict[int, dict[int, str]] = {}
        self._parts: list[list[Array]] = [[] for _ in range(layout.width)]

    def _number_texts(self, progress: Progress) -> Iterator[tuple[int, str]]:
        columns = [
            column
            for column, slot in zip(self._layout.columns, self._slots, strict=True)
            if slot.dtype != "str"
            and slot.feature.hashes is None
            and (
                slot.feature.doubt or not any(isinstance(name, str) for name in slot.feature.categories or ())
            )
        ]
        if not (columns := [column for column in columns if column not in self._sheet.typed]):
            return
        for block in self._sheet.blocks(self._layout.start, self._layout.width, columns, None):
            progress(0, _STEP)
            for column in columns:
                yield from _placed(block.columns[column], block.lines)

    def add(self, block: Block) -> None:
        self.lines.append(block.lines)
        numeric = set(self.numeric)
        part: Array
        for column, cells in enumerate(block.columns):
            if column in numeric:
                part = self.notation.read(cells, self._layout.label(column), block.lines)
            elif column in self._texts:
                part = self._texts[column].add(cells, block.lines)
            else:
                part = cells.all_texts().astype(np.dtypes.StringDType())
            self._parts[column].append(part)

    def finish(self, inputs: tuple[Input, ...], table: Table) -> Rows:
        lines, features = np.concatenate(self.lines), enumerate(self._settled_features())
        feeds = {}
        for given in inputs:
            kind = "O" if given.dtype == "str" else np.dtype(given.dtype).kind
            dtype = {"O": "object", "f": "float64"}.get(kind, given.dtype)
            values = np.empty((len(lines), len(given.features)), dtype)
            for at in range(len(given.features)):
                values[:, at] = self._values(*next(features), values.dtype, lines)
            feeds[given.name] = given.shaped(values)
        extra = self._extra()
        note = self._note(len(lines), [*extra])
        notation = self.notation if self._sheet.all_text else Notation(".")
        return Rows(
            feeds,
            lines,
            extra,
            note,
            tuple(self.warnings),
            table.path,
            notation,
            table.options,
            self._cells,
            self._names,
            self._layout.columns,
            tuple(map(self._layout.name, range(self._layout.width))),
            self._sheet.title,
        )

    def _take(self, column: int) -> Array:
        parts, self._parts[column] = self._parts[column], []
        return np.concatenate(parts)

    def _settled_features(self) -> tuple[Feature, ...]:
        features = tuple(slot.feature for slot in self._slots)
        cells = {
            at: list(self._texts[column].first_rows)
            for at, column in enumerate(self._layout.columns)
            if features[at].doubt
        }
        return settle(features, cells, self.notation)

    def _values(self, slot: int, feature: Feature, dtype: np.dtype[np.generic], lines: Ints) -> Array:
        values = self._take(column := self._layout.columns[slot])
        if texts := self._texts.get(column):
            if feature.is_categorical:
                coded = (
                    texts.coded(feature, values, as_text=dtype.kind == "O")
                    if feature.hashes is None
                    else texts.hashed(feature, values, column in self._sheet.typed)
                )
                values, self._cells[slot] = coded.values, coded.cells
                self.warnings += coded.warnings
                if coded.names:
                    self._names[slot] = coded.names
            elif dtype.kind == "O":
                values = np.array([(text or "").strip() for text in texts.first_rows], object)[values]
            else:
                values = texts.numbers(values)
        if feature.required or feature.numbers:
            _check_accepted(values, feature, self._layout.label(column), lines)
        if limits := whole_range(dtype.name):
            _check_whole(values, *limits, self._layout.label(column), lines)
        return values

    def _extra(self) -> dict[str, Array]:
        extra: dict[str, Array] = {}
        for column in sorted(set(range(self._layout.width)) - set(self._layout.columns)):
            texts, name = self._take(column), self._layout.name(column)
            if name or (np.strings.strip(texts) != "").any():
                name = name or f"column {column + 1}"
                while name in extra:
                    name += f" ({column + 1})"
                extra[name] = texts
        return extra

    def _note(self, count: int, extra: list[str]) -> str:
        sheet, layout = self._sheet, self._layout
        note = f"Read {counted(count, 'row')}"
        note += f" from sheet {quoted(sheet.title)}" if sheet.title else ""
        note += f", starting at row {layout.start + 1}" if layout.start > bool(layout.header) else ""
        note += " with decimal commas" if self.notation.mark == "," else ""
        note += f". Columns were matched {layout.how}.{_encoding_remark(sheet)}"
        return note + (f" Not used as features: {listed(extra, quoted)}." if extra else "")


def _check_accepted(values: Floats, feature: Feature, column: str, lines: Ints) -> None:
    gaps = np.isnan(values)
    if feature.offset and gaps.any():
        raise DataError(
            f"Row {lines[gaps.argmax()]}, {column}: the cell has no value, and a row cannot be scored "
            "without its offset. Fill it in, with 0 for an exposure of 1, or leave the row out."
        )
    if feature.required and gaps.any():
        raise DataError(
            f"Row {lines[gaps.argmax()]}, {column}: the cell has no value, and the model's preprocessing "
            "refuses a gap in this column. Fill it in, or leave the row out."
        )
    if feature.numbers and (unseen := ~gaps & ~np.isin(values, feature.numbers)).any():
        raise DataError(
            f"Row {lines[unseen.argmax()]}, {column}: {number(values[unseen.argmax()], exact=True)} is not a "
            f"category that the model was trained on ({listed(feature.numbers, number)}). Correct it."
        )


def _check_whole(values: Floats, low: int, high: int, column: str, lines: Ints) -> None:
    if (wrong := ~((values == np.floor(values)) & (values >= low) & (values <= high))).any():
        value = values[wrong.argmax()]
        raise DataError(
            f"Row {lines[wrong.argmax()]}, {column}: the model takes a whole number from {low:,} to {high:,} "
            f"here, and the cell {'has no value' if np.isnan(value) else f'holds {value:g}'}. Correct it."
        )
