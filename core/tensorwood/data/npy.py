"""NumPy arrays, in memory and as .npy files."""

import tokenize
from pathlib import Path

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import DataError
from tensorwood.data.sheet import ArraySheet, Sheet
from tensorwood.model.arrays import Array

NPY = ".npy"
_MAPPED_PAST_THE_END = 8
"""Windows's error for a map that is longer than its file. It reads "not enough memory"."""


class _MappedSheet(ArraySheet):
    def __init__(self, path: Path, array: Array) -> None:
        super().__init__(*_columns(array))
        self._path = path

    def _current_columns(self) -> list[Array]:
        # What has been read of a map stays in memory for as long as the map does.
        return _columns(_mapped(self._path))[0]


def read_npy(path: Path) -> list[Sheet]:
    return [_MappedSheet(path, array)] if (array := _mapped(path)).size else []


def array_sheets(array: Array) -> list[ArraySheet]:
    return [ArraySheet(*_columns(array))] if array.size else []


def _mapped(path: Path) -> Array:
    try:
        # Mapped, so that a header cannot claim more memory than the file has bytes.
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (ValueError, EOFError, OverflowError, tokenize.TokenError, OSError) as error:
        if isinstance(error, OSError) and getattr(error, "winerror", 0) != _MAPPED_PAST_THE_END:
            raise
        raise DataError(
            f"{path.name} is cut off, or holds Python objects, which can run code when loaded. "
            "Save plain numbers with numpy.save(path, rows.astype(float)), or save the table as CSV."
        ) from error


def _columns(array: Array) -> tuple[list[Array], list[str] | None]:
    if names := array.dtype.names:
        return [array[name].reshape(-1) for name in names], list(names)
    grid = array.reshape(len(array) if array.ndim else 1, -1)
    if grid.shape[1] > limits.FEATURES.most:
        raise DataError(f"The array has {grid.shape[1]:,} columns. Give it one row for each case.")
    return list(grid.T), None
