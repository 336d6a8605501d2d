"""Opening a file that may be compressed, as bytes or as text."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from tensorwood.base.errors import DataError

LONGEST_LINE = 1 << 24
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}

Share = Callable[[], float]
"""Tells how much of the file has been read."""


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[IO[bytes], Share]]:
    size = max(1, path.stat().st_size)
    with path.open("rb") as raw:
        unpack = next((each for magic, each in _UNPACKERS.items() if raw.peek(10).startswith(magic)), None)
        try:
            yield unpack(raw) if unpack else raw, lambda: raw.tell() / size
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            if unpack is None or getattr(error, "errno", None):
                raise
            raise DataError(
                f"{path.name} is compressed, and is damaged or cut off ({error}). Export or copy it again."
            ) from error


@contextmanager
def opened_text(path: Path, encoding: str) -> Iterator[tuple[TextIO, Share]]:
    """Past any byte order mark, with every line end as \\n."""
    try:
        with unpacked(path) as (raw, share), io.TextIOWrapper(raw, encoding) as stream:
            if stream.read(1) != "\ufeff":
                stream.seek(0)
            yield stream, share
    except UnicodeError as error:
        raise DataError(
            f"{path.name} is not all {encoding} text. Name its encoding with --encoding, or save it again "
            "in UTF-8."
        ) from error


def next_line(stream: TextIO, path: Path) -> str:
    """Empty at the end of the file."""
    if len(line := stream.readline(LONGEST_LINE)) == LONGEST_LINE:
        raise DataError(f"{path.name} has a line of over {LONGEST_LINE:,} characters, so it is not a table.")
    return line
