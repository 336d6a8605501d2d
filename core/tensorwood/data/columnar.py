"""Tables that store named, typed columns: Parquet, Feather, and Arrow or Polars tables in memory."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorwood.base.progress import Progress
from tensorwood.data import arrow, arrow_files
from tensorwood.data.cells import StoredCells, stored_numbers
from tensorwood.data.sheet import HEAD_ROWS, Block, Sheet, block_rows

if TYPE_CHECKING:
    from arro3.core import RecordBatch


@dataclass(frozen=True, eq=False)
class Stored:
    """One file's columns."""

    names: list[str]
    kinds: list[arrow.Kind]
    count: int
    batches: Callable[[int], Iterable["RecordBatch"]]
    """Takes the number of rows that a batch should have."""


class ColumnarSheet(Sheet):
    """`kinds` are the types in which its columns are handed on."""

    def __init__(self, stored: Stored, kinds: list[arrow.Kind], typed: Iterable[bool]) -> None:
        self.names, self.width = stored.names, len(stored.names)
        self._stored, self._kinds, self.count = stored, kinds, stored.count
        self.typed = frozenset(at for at, is_typed in enumerate(typed) if is_typed)

    @cached_property
    def head(self) -> list[list[str]]:  # type: ignore[override]
        return [*map(list, zip(*(self.first_cells(at, 0) for at in range(self.width)), strict=True))]

    def first_cells(self, column: int, start: int) -> list[str]:
        return [text for batch in self._first for text in arrow.texts(batch.column(column), "")][start:]

    @cached_property
    def _first(self) -> list["RecordBatch"]:
        first, lacking = [], HEAD_ROWS
        for batch in self._stored.batches(HEAD_ROWS):
            first.append(batch.slice(0, min(lacking, batch.num_rows)))
            if (lacking := lacking - batch.num_rows) <= 0:
                break
        return first

    def blocks(self, start: int, width: int, numeric: Sequence[int], mark: str | None) -> Iterator[Block]:
        step, wanted, done = block_rows(self.width), set(numeric), 0
        for batch in self._stored.batches(step):
            for first in range(0, batch.num_rows, step):
                count = min(step, batch.num_rows - first)
                # A slice would keep the whole of a long batch in memory while the next is read.
                rows = arrow.column_of(np.arange(first, first + count))
                columns = (batch.take(rows) if count < batch.num_rows else batch).columns
                cells = [
                    stored_numbers(_decoded(column), mark) if at in wanted else self._as_stored(at, column)
                    for at, column in enumerate(columns[:width])
                ]
                yield Block(np.arange(count) + done + 1, cells, (done + count) / self.count)
                done += count
            del batch

    def _as_stored(self, at: int, column: arrow.Column) -> StoredCells:
        if (kind := self._kinds[at]) == (column := _decoded(column)).type:
            return StoredCells(column)
        return StoredCells(arrow.as_text(column) if kind == arrow.kind_named("string") else column.cast(kind))


def _decoded(column: arrow.Column) -> arrow.Column:
    return column if (plain := arrow.plain_kind(kind := column.type)) is kind else column.cast(plain)


def columnar_sheets(files: Sequence[Stored]) -> list[Sheet]:
    """A sheet for each file, in which columns of one name have one type."""
    plain = [[*map(arrow.plain_kind, each.kinds)] for each in files]
    if len(files) == 1:
        return [ColumnarSheet(files[0], plain[0], map(arrow.is_number, plain[0]))]
    found: dict[str, list[arrow.Kind]] = {}
    for each, kinds in zip(files, plain, strict=True):
        for name, one in zip(each.names, kinds, strict=True):
            found.setdefault(name, []).append(one)
    common = {name: arrow.common_kind(kinds) for name, kinds in found.items()}
    typed = {name: all(map(arrow.is_number, kinds)) for name, kinds in found.items()}
    return [
        ColumnarSheet(each, [common[name] for name in each.names], map(typed.__getitem__, each.names))
        for each in files
    ]


def read_columnar(paths: Sequence[Path], kind: str, progress: Progress) -> list[Sheet]:
    files = []
    for path, count in zip(paths, arrow_files.checked_counts(paths, kind, progress), strict=True):
        schema = arrow_files.batches(path, kind).schema
        files.append(
            Stored(schema.names, schema.types, count, functools.partial(arrow_files.batches, path, kind))
        )
    return columnar_sheets(files)


def sheet_in_memory(data: Any) -> ColumnarSheet:
    """Of any table that offers Arrow's stream interface."""
    table = arrow.core().Table.from_arrow(data)
    stored = Stored(table.column_names, table.schema.types, table.num_rows, lambda _: table.to_batches())
    kinds = [*map(arrow.plain_kind, stored.kinds)]
    return ColumnarSheet(stored, kinds, map(arrow.is_number, kinds))
