"""The quick way through a piece of CSV in which every line is one whole row. Arrow does the parsing."""

import csv
from typing import Literal

import numpy as np

from tensorwood.data import arrow
from tensorwood.data.cells import PLAIN_SPELLING

_NEWLINE, _QUOTE = b'\n"'
_CACHED_ROWS = 1024
"""Arrow goes through a batch once for each column, and is twice as fast if that stays in the cache."""


def regular_columns(
    piece: str, separator: str, quote: str, mark: str | None
) -> tuple[list[arrow.Column], list[arrow.Column]] | None:
    """The columns as text, and in the plain spelling of `mark`. None if the piece has anything unusual."""
    # Arrow drops a byte order mark, and needs some character for a quote.
    if not separator.isascii() or separator in "._" or piece[0] == "\ufeff" or (not quote and "\0" in piece):
        return None
    content = piece.encode(errors="backslashreplace")
    signs = np.frombuffer(content, np.uint8)
    if quote and quote in piece and not _quotes_enclose_cells(signs, ord(separator)):
        return None
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
    width = len(next(csv.reader([piece[: piece.index("\n")]], delimiter=separator, quoting=quoting)))
    count = int(np.count_nonzero(signs == _NEWLINE))
    if not width or not (columns := _columns(content, separator, quote, width, count)):
        return None
    exchanged = PLAIN_SPELLING[mark]
    if not any(sign in piece for sign in exchanged):
        return columns, columns
    table = bytes.maketrans("".join(exchanged).encode(), "".join(exchanged.values()).encode())
    plain = _columns(content.translate(table), exchanged.get(separator, separator), quote, width, count)
    return (columns, plain) if plain else None


def _quotes_enclose_cells(signs: np.ndarray, separator: int) -> bool:
    """Arrow would make something of any other quote, and not say so. The piece ends with a line end."""
    quotes = np.flatnonzero(signs == _QUOTE)
    outside = np.concatenate([signs[quotes[::2] - 1], signs[quotes[1::2] + 1]])
    fitting = (outside == separator) | (outside == _NEWLINE) | (outside == _QUOTE)
    return len(quotes) % 2 == 0 and bool(fitting.all())


def _columns(content: bytes, separator: str, quote: str, width: int, count: int) -> list[arrow.Column] | None:
    from arro3.core import DataType, Field, Schema
    from arro3.io import read_csv

    schema = Schema([Field("", DataType.string())] * width)
    rows = min(count, _CACHED_ROWS)
    reader = read_csv(
        content, schema, has_header=False, batch_size=rows, delimiter=separator, quote=quote or "\0"
    )
    try:
        table = reader.read_all()
    except Exception:  # Arrow has no type of its own for rows of unequal length.
        return None
    # With fewer, a line is blank or a cell has several.
    return table.combine_chunks().to_batches()[0].columns if table.num_rows == count else None
