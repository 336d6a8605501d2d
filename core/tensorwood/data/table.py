"""Opening a data file. Its kind is recognised by content, never by its name."""

import tokenize
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import DataError
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, silent
from tensorwood.data.delimited import DelimitedSheet
from tensorwood.data.options import DETECTED, TableOptions
from tensorwood.data.parquet import ParquetSheet
from tensorwood.data.sheet import ArraySheet, Sheet
from tensorwood.data.workbook import read_workbook
from tensorwood.model.arrays import Array

_MAPPED_PAST_THE_END = 8
"""Windows's error for a map that is longer than its file. It reads "not enough memory"."""


@dataclass(frozen=True, eq=False)
class Table:
    """An opened data file. Where its header is and what its cells mean depend on the model: see `match`."""

    path: Path | None
    sheets: tuple[Sheet, ...]
    options: TableOptions = DETECTED


def read_table(path: StrPath, progress: Progress = silent, *, options: TableOptions = DETECTED) -> Table:
    path = Path(path)
    progress(0.0, "Opening the data")
    with reading(path):
        if path.exists() and not path.is_file():
            raise DataError(f"{path} is a folder or a stream. Give the path of one data file.")
        with path.open("rb") as stream:
            magic = stream.read(8)
        if magic.startswith(b"\x93NUMPY"):
            sheets = _read_npy(path)
        elif magic.startswith(b"PAR1\x15"):
            sheets = [ParquetSheet(path)]
        elif magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            sheets = read_workbook(path, progress)
        elif magic.startswith((b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")):
            raise DataError(f"{path.name} is compressed. Unpack it first.")
        else:
            sheets = [DelimitedSheet(path, options)]
    if not (filled := tuple(sheet for sheet in sheets if sheet.width)):
        raise DataError(f"{path.name} is empty. Choose a file with rows of data.")
    return Table(path, filled, options)


def table_of(data: Any) -> Table:
    """Data in memory: an array of rows, or columns by name, as in a dict or a data frame."""
    try:
        if hasattr(data, "items"):
            names, columns = zip(
                *((str(name), _column(values)) for name, values in data.items()), strict=True
            )
            sheets: list[Sheet] = [ArraySheet(list(columns), list(names))]
            if len(set(map(len, columns))) > 1:
                raise ValueError
        else:
            sheets = _array_sheets(data if isinstance(data, np.ndarray) else np.array(data, object))
    except (ValueError, TypeError) as error:
        raise DataError("The data must be rows of one length, or named columns of one length.") from error
    if not sheets or not sheets[0].head:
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
        raise DataError(f"Cannot read {path}: {error.strerror or error}.") from error


def _read_npy(path: Path) -> list[Sheet]:
    try:
        # Mapped, so that a header cannot claim more memory than the file has bytes.
        array = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (ValueError, EOFError, OverflowError, tokenize.TokenError, OSError) as error:
        if isinstance(error, OSError) and getattr(error, "winerror", 0) != _MAPPED_PAST_THE_END:
            raise
        raise DataError(
            f"{path.name} is cut off, or holds Python objects, which can run code when loaded. "
            "Save plain numbers with numpy.save(path, rows.astype(float)), or save the table as CSV."
        ) from error
    return _array_sheets(array)


def _array_sheets(array: Array) -> list[Sheet]:
    if not array.size:
        return []
    if names := array.dtype.names:
        return [ArraySheet([array[name].ravel() for name in names], list(names))]
    grid = array.reshape(len(array) if array.ndim else 1, -1)
    if grid.shape[1] > limits.FEATURES.most:
        raise DataError(f"The array has {grid.shape[1]:,} columns. Give it one row for each case.")
    return [ArraySheet(list(grid.T))]
