"""How a text table is written, where the user does not say."""

import re
import tempfile
from pathlib import Path

from tensorwood.base.errors import DataError
from tensorwood.data import query
from tensorwood.data.numbers import readings

_SAMPLE_BYTES = 1 << 23


def detect_encoding(path: Path) -> str:
    import chardet

    with path.open("rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
    found = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, prefer_superset=False, compat_names=False, no_match_encoding=None
    )
    if not (encoding := found["encoding"]):
        raise DataError(
            f"{path.name} is not a table that Tensorwood can read. Save it as CSV, Excel, Parquet or .npy; "
            "if it is text, name its encoding with --encoding."
        )
    # Only the sample is known to be ASCII.
    return "utf-8" if encoding == "ascii" else encoding


def detect_separator(lines: list[str]) -> str:
    import duckdb

    filled = [line for line in lines if line.strip()] or [""]
    # DuckDB does not try spaces, and without a header it cuts 1,5;2,5 at the commas.
    last = filled[-1]
    for separator in "\t;|," if "," in last else "\t;| ":
        cells = last.split() if separator == " " else last.split(separator)
        if len(cells) > 1 and all(map(readings, cells)):
            return separator
    sql = (
        "SELECT Delimiter FROM sniff_csv($path, all_varchar = true, null_padding = true, strict_mode = false)"
    )
    with tempfile.TemporaryDirectory(prefix="tensorwood-") as folder, query.connect() as connection:
        (head := Path(folder, "head")).write_bytes("".join(lines).encode())
        try:
            sniffed = connection.execute(sql, {"path": query.literal(head)}).fetchall()[0][0]
        except duckdb.Error:
            sniffed = ","  # Reading the rows will name the fault.
    # One stray sign, or one faulty row, can mislead it.
    later = filled[len(filled) // 2 :]
    usual = (sign for sign in (sniffed, *",;\t|") if 2 * sum(sign in line for line in later) >= len(later))
    return next(usual, ",")


def has_loose_quotes(lines: list[str]) -> bool:
    return any(re.search(r'(^|\t)"[^"\t]*" *[^"\t\n ]', line) for line in lines)
