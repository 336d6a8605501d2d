"""From a table to the rows that a model reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tensorwood.base.errors import DataError
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, silent, span
from tensorwood.data.cells import Cells
from tensorwood.data.layout import find_column
from tensorwood.data.numbers import Notation, find_notation, placed_texts
from tensorwood.data.options import DETECTED, TableOptions
from tensorwood.data.reader import TableReader
from tensorwood.data.sliced import Sliced
from tensorwood.data.table import Table, read_table
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.model import Feeds, Model
from tensorwood.model.phrases import listed, quoted


@dataclass(frozen=True, eq=False)
class Rows:
    feeds: Feeds
    """Reals are float64, unrounded. Integer and bool inputs have their own type; strings are objects."""
    lines: Ints  # [rows] the row number that a spreadsheet shows, from 1, counted on through all files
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
        notation = find_notation(placed_texts(cells, self.lines), self.notation.mark == ".")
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
    reader = TableReader(table, model, aside, progress)
    feeds, lines, extra, places = reader.whole()
    layout, coded = reader.layout, reader.coded or {}
    return Rows(
        feeds,
        lines,
        extra,
        reader.note,
        reader.warnings,
        table.path,
        reader.notation if reader.sheet.all_text else Notation("."),
        table.options,
        {at: each.cells[places[at]] for at, each in coded.items() if each.cells is not None},
        {at: each.names for at, each in coded.items() if each.names},
        layout.columns,
        tuple(map(layout.name, range(layout.width))),
        reader.sheet.title,
    )
