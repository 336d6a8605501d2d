"""How a text table is written, where the user does not say."""

import csv
import re
from collections import Counter
from pathlib import Path

from tensorwood.base.errors import DataError
from tensorwood.data.numbers import readings
from tensorwood.data.text_files import unpacked

_SAMPLE_BYTES = 1 << 23
_SEPARATORS = "\t;|,"
_LOOKED_AT = 50
"""Cells of a row."""


def detect_encoding(path: Path) -> str:
    import chardet

    with unpacked(path) as (stream, _):
        sample = stream.read(_SAMPLE_BYTES)
    found = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, prefer_superset=False, compat_names=False, no_match_encoding=None
    )
    if not (encoding := found["encoding"]):
        raise DataError(
            f"{path.name} is not a table that Tensorwood can read. Save it as CSV, Excel, Parquet, Feather, "
            "JSON Lines or .npy; if it is text, name its encoding with --encoding."
        )
    # Only the sample is known to be ASCII.
    return "utf-8" if encoding == "ascii" else encoding


def detect_separator(lines: list[str]) -> str:
    """The sign that cuts the last line into numbers, or else the one that cuts the most rows alike."""
    filled = [line for line in lines if line.strip()] or [""]
    last = filled[-1]
    for separator in _SEPARATORS if "," in last else "\t;| ":
        cells = last.split() if separator == " " else last.split(separator)
        if len(cells) > 1 and all(map(readings, cells[:_LOOKED_AT] + cells[-_LOOKED_AT:])):
            return separator
    # One stray sign in a table of one column is no separator.
    later = filled[len(filled) // 2 :]
    usual = [sign for sign in _SEPARATORS if 2 * sum(sign in line for line in later) >= len(later)]
    return usual[0] if len(usual) == 1 else max(usual, key=lambda sign: _fit(filled, sign), default=",")


def _fit(lines: list[str], separator: str) -> tuple[int, int, int]:
    """How many rows have the usual number of cells, how many numbers those hold, and that number of cells."""
    rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if len(row) > 1]
    width, count = max(Counter(map(len, rows)).items(), key=lambda each: each[::-1], default=(0, 0))
    cells = (cell for row in rows if len(row) == width for cell in row[:_LOOKED_AT])
    return count, sum(bool(readings(cell)) for cell in cells), width


def has_loose_quotes(lines: list[str]) -> bool:
    return any('"' in line and re.search(r'(^|\t)"[^"\t]*" *[^"\t\n ]', line) for line in lines)
