"""Opening a data file, or a folder or pattern of them. A kind is recognised by content, never by name."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.base.files import StrPath, files_named, is_pattern, pattern_root
from tensorwood.base.progress import Progress, silent
from tensorwood.data.arrow_files import ARROW_STREAM, FEATHER, PARQUET
from tensorwood.data.columnar import ColumnarSheet, read_columnar, sheet_in_memory
from tensorwood.data.delimited import TEXT, DelimitedSheet
from tensorwood.data.json_lines import JSON_LINES, read_json_lines
from tensorwood.data.npy import NPY, array_sheets, read_npy
from tensorwood.data.options import DETECTED, TableOptions
from tensorwood.data.partitions import PartitionSheet, partition_columns
from tensorwood.data.sheet import ArraySheet, Sheet
from tensorwood.data.text_files import unpacked
from tensorwood.data.workbook import WORKBOOK, read_workbook
from tensorwood.model.arrays import Array

_MAGIC = {
    b"\x93NUMPY": NPY,
    b"PAR1\x15": PARQUET,
    b"ARROW1\0\0": FEATHER,
    b"\xff\xff\xff\xff": ARROW_STREAM,
    b"PK\x03\x04": WORKBOOK,
    b"\xd0\xcf\x11\xe0": WORKBOOK,
}
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


@dataclass(frozen=True, eq=False)
class Part:
    """One file of a table."""

    name: str
    """Its path below the table's folder."""
    size: int
    sheets: Callable[[], Sequence[Sheet]]
    """Opens it. Those that hold anything."""


@dataclass(frozen=True, eq=False)
class Table:
    """Opened data. Where its header is and what its cells mean depend on the model: see `match`."""

    path: Path | None
    sheets: tuple[Sheet, ...]
    """Of its first file."""
    options: TableOptions = DETECTED
    parts: tuple[Part, ...] = ()
    """If it has several files: all of them."""


def read_table(path: StrPath, progress: Progress = silent, *, options: TableOptions = DETECTED) -> Table:
    path = Path(path)
    progress(0.0, "Opening the data")
    with reading(path):
        parts = _parts(path, options, progress)
        while parts and not (sheets := parts[0].sheets()):
            del parts[0]
    if not parts:
        raise DataError(f"{path.name} is empty. Choose a file with rows of data.")
    return Table(path, tuple(sheets), options, tuple(parts) if len(parts) > 1 else ())


def table_of(data: Any) -> Table:
    """Data in memory: an array of rows, or columns by name, as in a dict, a data frame or an Arrow table."""
    sheets: Sequence[ArraySheet | ColumnarSheet]
    try:
        if hasattr(data, "items"):
            names, columns = zip(
                *((str(name), _column(values)) for name, values in data.items()), strict=True
            )
            sheets = [ArraySheet(list(columns), list(names))]
            if len(set(map(len, columns))) > 1:
                raise ValueError
        elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
            sheets = [sheet_in_memory(data)]
        else:
            sheets = array_sheets(data if isinstance(data, np.ndarray) else np.array(data, object))
    except (ValueError, TypeError) as error:
        raise DataError("The data must be rows of one length, or named columns of one length.") from error
    if not sheets or not sheets[0].count:
        raise DataError("The data has no rows.")
    return Table(None, tuple(sheets))


def _column(values: Any) -> Array:
    # NumPy would turn the numbers and the NaN in a list of mixed cells into text.
    return np.asarray(values, object if isinstance(values, list | tuple) else None).reshape(len(values))


@contextmanager
def reading(path: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"Cannot read {error.filename or path}: {error.strerror or error}.") from error


def _parts(path: Path, options: TableOptions, progress: Progress) -> list[Part]:
    files = _files(path)
    root = path if path.is_dir() else pattern_root(path)
    below = [Path(os.path.relpath(file, root)) for file in files]
    kinds = [*map(_kind, files)]
    for name, kind in zip(below, kinds, strict=True):
        if kind != kinds[0]:
            raise DataError(
                f"{below[0]} is {kinds[0]} and {name} is not, so {path} is not one table. Give a pattern for "
                "the files to read, in quotes, such as 'folder/**/*.parquet'."
            )
    partitions = partition_columns(below)

    def sheets(at: int, opened: Callable[[], Sequence[Sheet]]) -> list[Sheet]:
        filled = [sheet for sheet in opened() if sheet.width]
        values = {name: column.slice(at, 1) for name, column in partitions.items()}
        return [PartitionSheet(sheet, values) for sheet in filled] if values else filled

    return [
        Part(below[at].as_posix(), files[at].stat().st_size, partial(sheets, at, opened))
        for at, opened in enumerate(_openers(files, kinds[0], options, progress))
    ]


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if path.exists() and not path.is_dir():
        raise DataError(f"{path} is a stream or a device. Give a data file, a folder or a pattern.")
    if not path.exists() and not is_pattern(path):
        path.stat()
    for log, product in _LOGS.items():
        if (path / log).is_dir():
            raise DataError(
                f"{path} is a {product} table, whose files also hold deleted and older rows. Export it as "
                "plain Parquet."
            )
    if not (files := [file for file in files_named(path) if file.stat().st_size]):
        where = f"is in the folder {path}" if path.is_dir() else f"matches {path}"
        raise DataError(f"No data file {where}. Names that start with . or _ are passed over.")
    return files


def _kind(path: Path) -> str:
    with path.open("rb") as raw, unpacked(path) as (stream, _):
        stored, start = raw.read(8), stream.read(4096)
    kind = next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), None)
    if (kind and not start.startswith(stored)) or start.startswith(b"\x28\xb5\x2f\xfd"):
        raise DataError(f"{path.name} is compressed. Unpack it first.")
    if start.startswith(b"FEA1\0"):
        raise DataError(f"{path.name} is in Feather's first version. Save it again with a current pandas.")
    if (opening := _JSON_START.match(start.decode(json.detect_encoding(start), "replace"))) and opening[1]:
        raise DataError(
            f"{path.name} is one JSON array. Save it as JSON Lines, with an object on each line, as "
            "to_json(orient='records', lines=True) does."
        )
    return kind or (JSON_LINES if opening else TEXT)


def _openers(
    files: list[Path], kind: str, options: TableOptions, progress: Progress
) -> list[Callable[[], Sequence[Sheet]]]:
    """Files of typed columns are looked at together, to agree on the types. Others wait their turn."""
    if kind == TEXT:
        return [partial(lambda file: [DelimitedSheet(file, options)], file) for file in files]
    if kind == WORKBOOK:
        return [partial(read_workbook, file, progress if len(files) == 1 else silent) for file in files]
    if kind == NPY:
        return [partial(read_npy, file) for file in files]
    together = (
        read_json_lines(files, options, progress)
        if kind == JSON_LINES
        else read_columnar(files, kind, progress)
    )
    return [partial(list, [sheet]) for sheet in together]
