"""Pickle and joblib files. Loading one runs code: only with consent, and only in a child process."""

import bz2
import lzma
import re
import zlib
from collections.abc import Callable
from typing import Any

from tensorwood.base import limits

# Protocols 2 to 5 say so; 0 and 1 start by naming a module and a class.
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\(?c[a-z_][\w.]*\n\w+\n(?:p\d\n|q[\0\1]|\()")
_COMPRESSIONS: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b|\x78[\x01\x5e\x9c\xda]": lambda: zlib.decompressobj(zlib.MAX_WBITS | 32),
    rb"BZh": bz2.BZ2Decompressor,
    rb"\xfd7zXZ|\x5d\0\0": lzma.LZMADecompressor,
}
_LZ4 = b"\x04\x22\x4d\x18"
_STEP = 1 << 26


def is_pickle(content: bytes) -> bool:
    """Safe on any bytes. LZ4 is not looked into, as only joblib's optional package reads it."""
    try:
        start = unpacker.decompress(content[: 1 << 21], 256) if (unpacker := _unpacker(content)) else content
    except (zlib.error, lzma.LZMAError, OSError):
        return False
    return bool(_PICKLE.match(start)) or content.startswith(_LZ4)


def unpacked(content: bytes) -> bytes:
    if _unpacker(content) is None:
        return content
    # Measured first, so that a file past the limit never takes up that much memory.
    size, unpacker, rest = 0, _unpacker(content), content
    while not unpacker.eof and (part := unpacker.decompress(rest, _STEP)):
        limits.UNPACKED_BYTES.check(size := size + len(part))
        rest = getattr(unpacker, "unconsumed_tail", b"")
    return bytes(_unpacker(content).decompress(content))


def _unpacker(content: bytes) -> Any:
    return next((make() for magic, make in _COMPRESSIONS.items() if re.match(magic, content)), None)
