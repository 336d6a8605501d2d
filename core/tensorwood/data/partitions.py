"""The columns that a partitioned table keeps in the names of its folders, as in `region=north/`."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data import arrow
from tensorwood.data.cells import StoredCells, stored_numbers
from tensorwood.data.sheet import Block, Sheet
from tensorwood.model.phrases import listed, quoted

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)


def partition_columns(files: Sequence[Path]) -> dict[str, arrow.Column]:
    """By name, [files]. The paths start below the table's own folder."""
    found = [
        {
            unquote(key): unquote(value)
            for key, sign, value in (part.partition("=") for part in file.parts[:-1])
            if sign
        }
        for file in files
    ]
    for file, values in zip(files, found, strict=True):
        if odd := sorted(values.keys() ^ found[0].keys()):
            raise DataError(
                f"Of {files[0]} and {file}, only one lies in a folder that gives {listed(odd, quoted)}. Move "
                "the file that is no part of the table, or give a pattern that leaves it out."
            )
    return {name: _column([each[name] for each in found]) for name in found[0]}


def _column(texts: list[str]) -> arrow.Column:
    """Text stays as it is written unless every value is plainly a whole number, or true or false."""
    column = arrow.text_column([None if text == _NO_VALUE else text for text in texts])
    values = set(texts) - {_NO_VALUE}
    if all(map(_WHOLE.fullmatch, values)):
        return column.cast(arrow.kind_named("int64"))
    return column.cast(arrow.kind_named("bool")) if values <= {"true", "false"} else column


class PartitionSheet(Sheet):
    """One file of such a table, with those columns after its own. `values` are [1] each."""

    def __init__(self, sheet: Sheet, values: dict[str, arrow.Column]) -> None:
        own = sheet.names or (sheet.head[0] if sheet.free_form else None)
        if own is None or len(own) != sheet.width:
            raise DataError(
                f"The folders give {listed([*values], quoted)}, but the files do not start with a name for "
                "each of their own columns. Save them with a header, or as Parquet."
            )
        # Some writers keep the column in the files as well.
        values = {name: value for name, value in values.items() if name not in own}
        self._sheet, self._names, self._values = sheet, [*values], [*values.values()]
        self.width = sheet.width + len(values)
        self.names, self.placeless = sheet.names and [*own, *values], (*sheet.placeless, *values)
        self.free_form, self.all_text = sheet.free_form, sheet.all_text
        self.guessed_encoding, self.point_is_usual = sheet.guessed_encoding, sheet.point_is_usual
        numbers = (at for at, each in enumerate(self._values, sheet.width) if arrow.is_number(each.type))
        self.typed = sheet.typed.union(numbers)

    @cached_property
    def head(self) -> list[list[str]]:  # type: ignore[override]
        texts = [arrow.texts(value, "")[0] for value in self._values]
        rows = [row and [*row, *texts] for row in self._sheet.head]
        return [[*self._sheet.head[0], *self._names], *rows[1:]] if self.free_form else rows

    def blocks(self, start: int, width: int, numeric: Sequence[int], mark: str | None) -> Iterator[Block]:
        own = self._sheet.width
        if self.free_form and not start:
            raise DataError("Its folders give some of the columns, so it needs a header. Add one.")
        for block in self._sheet.blocks(start, own, [at for at in numeric if at < own], mark):
            columns = (arrow.taken(value, np.zeros(len(block.lines), np.intp)) for value in self._values)
            added = [
                stored_numbers(column, mark) if at in numeric else StoredCells(column)
                for at, column in enumerate(columns, own)
            ]
            yield Block(block.lines, [*block.columns, *added][:width], block.share)
