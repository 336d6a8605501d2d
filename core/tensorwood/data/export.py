"""The one CSV writer. Nothing that it writes runs as a formula in a spreadsheet."""

import re
from collections.abc import Mapping
from typing import TextIO

import numpy as np

from tensorwood.model.arrays import Array

_BLOCK_CELLS = 1 << 18
# Spreadsheets skip leading blanks, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r" *[+-](\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)? *", re.ASCII)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write_csv(stream: TextIO, columns: Mapping[str, Array]) -> None:
    """Write columns of one length, each [rows]. A number gets the fewest digits that read back as it."""
    arrays = [np.asarray(column) for column in columns.values()]
    if len({array.shape for array in arrays}) > 1 or any(array.ndim != 1 for array in arrays):
        raise ValueError("The columns must be one-dimensional and of one length.")
    stream.write(",".join(map(_text, columns)) + "\n")
    step = max(1, _BLOCK_CELLS // max(1, len(arrays)))
    for start in range(0, len(arrays[0]) if arrays else 0, step):
        cells = [_cells(array[start : start + step]) for array in arrays]
        # Readers skip a blank line, so a lone empty cell is quoted.
        stream.write("".join([(",".join(row) or '""') + "\n" for row in zip(*cells, strict=True)]))


def _cells(column: Array) -> list[str]:
    if column.dtype.kind not in "fiub":
        return ["" if cell is None else _text(str(cell)) for cell in column.tolist()]
    narrow = column.dtype.kind == "f" and column.itemsize < 8
    cells = list(map(str, column if narrow else column.tolist()))
    for row in np.flatnonzero(column == -np.inf):
        cells[row] = _text(cells[row])
    return cells


def _text(cell: str) -> str:
    if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        cell = "'" + cell
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
