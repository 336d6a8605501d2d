"""Streams compressed in the ways that joblib and tar write, unpacked within the limit."""

import bz2
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from tensorwood.base import limits
from tensorwood.base.errors import ModelError


def _lz4() -> Any:
    import lz4.frame  # type: ignore[import-untyped]

    return lz4.frame.LZ4FrameDecompressor()


_UNPACKERS: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b|\x78[\x01\x5e\x9c\xda]": lambda: zlib.decompressobj(zlib.MAX_WBITS | 32),
    rb"BZh\d": bz2.BZ2Decompressor,
    rb"\xfd7zXZ|\x5d\0\0": lzma.LZMADecompressor,
    rb"\x04\x22\x4d\x18": _lz4,
}
_FAULTS = (zlib.error, lzma.LZMAError, OSError, RuntimeError)
_STEP = 1 << 26


def unpacked_start(start: bytes) -> bytes | None:
    """The first bytes inside, or None if these are not the start of a compressed stream."""
    try:
        return bytes(unpacker.decompress(start, 512)) if (unpacker := _unpacker(start)) else None
    except _FAULTS:
        return None


def unpacked(content: bytes) -> bytes:
    """Content that is not compressed comes back as it is."""
    if _unpacker(content) is None:
        return content
    try:
        # Measured first, so that a file past the limit never takes up that much memory.
        size = 0
        for part in _parts(content):
            limits.UNPACKED_BYTES.check(size := size + len(part))
        return b"".join(_parts(content))
    except (*_FAULTS, EOFError) as error:
        raise ModelError("The compressed file is cut off or damaged. Copy or download it again.") from error


def _parts(content: bytes) -> Iterator[bytes]:
    unpacker = _unpacker(content)
    while not unpacker.eof:
        if not (part := unpacker.decompress(content, _STEP)) and not unpacker.eof:
            raise EOFError
        content = getattr(unpacker, "unconsumed_tail", b"")
        yield part


def _unpacker(content: bytes) -> Any:
    return next((make() for magic, make in _UNPACKERS.items() if re.match(magic, content)), None)
