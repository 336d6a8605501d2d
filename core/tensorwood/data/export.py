"""The one table writer. No CSV that it writes runs as a formula in a spreadsheet."""

import gzip
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TextIO, TypeAlias

import numpy as np

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import StrPath, replacing
from tensorwood.data import arrow
from tensorwood.model.arrays import Array

if TYPE_CHECKING:
    from arro3.core import RecordBatch

Columns: TypeAlias = Mapping[str, "Array | arrow.Column"]
"""By name, each [rows]. Among objects, None is missing."""

_BLOCK_CELLS = 1 << 18
_GROUP_ROWS = 1 << 16
"""A Parquet row group is held in memory until it is full."""
_PARQUET = (".parquet", ".pq", ".parq", ".parquet.gz", ".parquet.gzip")
_NOT_WRITTEN = re.compile(r"\.(xls[xmb]?|ods|np[yz]|feather|arrow|jsonl|ndjson|zip|bz2|xz|zst)(\.gz)?$")
# Spreadsheets skip leading blanks, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r" *[+-](\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)? *", re.ASCII)
_QUOTED = '",;\t\r\n'
_NEEDS_QUOTES = re.compile(f"[{_QUOTED}]")
_MAY_BE_FORMULA = re.compile(r"\x00\s*[=+\-@＝＋－＠]")


def save_table(path: StrPath, table: Columns | Iterable[Columns], *, for_excel: bool = False) -> None:
    """Write Parquet, gzipped CSV or CSV, as the name says. An earlier file stays whole if this fails.

    A long table may come in batches with the same columns and types, at least one. `for_excel` starts a CSV
    with the mark that makes Excel read it as UTF-8.
    """
    check_table_name(path := Path(path))
    with replacing(path) as stream:
        write_table(stream, table, path.name, for_excel=for_excel)


def check_table_name(path: Path) -> None:
    """Refuse a name that promises a kind of file that is not written."""
    if _NOT_WRITTEN.search(path.name.lower()):
        raise TensorwoodError(
            f"Tensorwood cannot write the kind of file that {path.name} names. End the name in .csv, which "
            "spreadsheets open, or in .csv.gz or .parquet."
        )


def write_table(
    stream: IO[bytes], table: Columns | Iterable[Columns], name: str = "", *, for_excel: bool = False
) -> None:
    """As `save_table`, for a file of that name that is already open."""
    batches = iter([table] if isinstance(table, Mapping) else table)
    if name.lower().endswith(_PARQUET):
        _write_parquet(stream, batches)
        return
    zipped = name.lower().endswith(".gz")
    with gzip.GzipFile("", "wb", 1, stream, mtime=0) if zipped else nullcontext(stream) as out:
        out.write("\ufeff".encode() if for_excel else b"")
        for piece in _csv_pieces(batches):
            out.write(piece)


def write_csv(stream: TextIO, columns: Columns) -> None:
    for piece in _csv_pieces([columns]):
        stream.write(piece.decode())


def _checked(columns: Columns) -> tuple[list[Any], int]:
    """The columns, and their one length."""
    arrays = [each if arrow.is_column(each) else np.asarray(each) for each in columns.values()]
    if any(getattr(each, "ndim", 1) != 1 for each in arrays) or len(set(map(len, arrays))) > 1:
        raise ValueError("The columns must be one-dimensional and of one length.")
    return arrays, len(arrays[0]) if arrays else 0


def _write_parquet(stream: IO[bytes], batches: Iterator[Columns]) -> None:
    from arro3.core import Field, RecordBatch, RecordBatchReader, Schema
    from arro3.io import write_parquet

    first = next(batches)
    columns = map(arrow.column_of, _checked(first)[0])
    schema = Schema([Field(name, each.type) for name, each in zip(first, columns, strict=True)])
    failures: list[BaseException] = []

    def records() -> Iterator["RecordBatch"]:
        try:
            for batch in itertools.chain([first], batches):
                pairs = zip(_checked(batch)[0], schema.types, strict=True)
                yield RecordBatch([arrow.column_of(each).cast(kind) for each, kind in pairs], schema=schema)
        except GeneratorExit:
            raise
        except BaseException as failure:  # Arrow would pass on only its text.
            failures.append(failure)

    sink = _Sink(stream, failures)
    reader = RecordBatchReader.from_batches(schema, itertools.takewhile(lambda _: not failures, records()))
    repeating = {field.name: field.type == arrow.kind_named("string") for field in map(schema.field, first)}
    write_parquet(
        reader,
        sink,  # type: ignore[arg-type]
        compression="snappy",
        max_row_group_size=_GROUP_ROWS,
        column_dictionary_enabled={(name,): each for name, each in repeating.items()},
    )
    if failures:
        raise failures[0]


class _Sink(io.RawIOBase):
    """Keeps a full disk's error as it is, for the same reason."""

    def __init__(self, stream: IO[bytes], failures: list[BaseException]) -> None:
        self._stream, self._failures = stream, failures

    def write(self, data: Any) -> int:
        try:
            self._stream.write(data)
        except BaseException as failure:
            self._failures.append(failure)
        return len(data)


def _csv_pieces(batches: Iterable[Columns]) -> Iterator[bytes]:
    for number, columns in enumerate(batches):
        arrays, count = _checked(columns)
        if not number:
            yield _encoded(",".join(map(_text, columns)) + "\n")
        step = max(1, _BLOCK_CELLS // max(1, len(arrays)))
        for start in range(0, count, step):
            yield _csv_rows([arrow.part(each, start, step) for each in arrays])


def _csv_rows(columns: list[Any]) -> bytes:
    """A number gets the fewest digits that read back as it."""
    from arro3.core import RecordBatch
    from arro3.io import write_csv

    cells = [_cells(each) for each in columns]
    if all(map(arrow.is_column, cells)):
        batch = RecordBatch.from_arrays(cells, names=[*map(str, range(len(cells)))])
        write_csv(batch, written := io.BytesIO(), header=False)
        return written.getvalue()
    texts = [each if isinstance(each, list) else arrow.texts(each, "") for each in cells]
    # Readers skip a blank line, so a lone empty cell is quoted.
    return _encoded("".join([(",".join(row) or '""') + "\n" for row in zip(*texts, strict=True)]))


def _cells(column: Any) -> Any:
    """An Arrow column if Arrow can write it as it is, else the finished cells."""
    if not arrow.is_column(column) and column.dtype.kind == "f" and not np.isfinite(column).all():
        return [_text(cell) for cell in arrow.texts(arrow.column_of(column), "")]
    if not arrow.is_column(column) and column.dtype.kind in "fiu":
        return arrow.column_of(column)
    if arrow.is_column(column) and arrow.is_whole(column.type):
        return column
    texts = arrow.texts(column, "") if arrow.is_column(column) else column.tolist()
    try:
        joined = "\0" + "\0".join(texts)
    except TypeError:
        texts = ["" if cell is None else str(cell) for cell in texts]
        joined = "\0" + "\0".join(texts)
    if any(sign in joined for sign in _QUOTED) or _MAY_BE_FORMULA.search(joined):
        return [*map(_text, texts)]
    return arrow.text_column(texts)


def _text(cell: str) -> str:
    if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        cell = "'" + cell
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
