"""Reading a FlatBuffer that nobody vouches for. A place outside it raises ValueError."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tensorwood.model.arrays import Array

_MOST_READINGS = 8
"""Parts may be shared, so a small file could be read without end. A real one is read about once."""


class Buffer:
    def __init__(self, content: memoryview) -> None:
        self._content, self._allowance = content, _MOST_READINGS * len(content)

    def take(self, start: int, size: int) -> memoryview:
        self._allowance -= size
        if start < 0 or start + size > len(self._content) or self._allowance < 0:
            raise ValueError
        return self._content[start : start + size]

    def number(self, at: int, code: str) -> Any:
        """`code` is that of `struct`."""
        return struct.unpack("<" + code, self.take(at, struct.calcsize(code)))[0]

    def follow(self, at: int) -> int:
        return at + int(self.number(at, "I"))

    def root(self) -> "Table":
        return Table(self, self.follow(0))


@dataclass(frozen=True)
class Table:
    """Fields go by their position in the schema. An absent vector or text is empty."""

    buffer: Buffer
    start: int

    def number(self, field: int, code: str = "i", default: float = 0) -> Any:
        return self.buffer.number(at, code) if (at := self._place(field)) else default

    def table(self, field: int) -> "Table":
        if not (at := self._place(field)):
            raise ValueError
        return Table(self.buffer, self.buffer.follow(at))

    def array(self, field: int, dtype: DTypeLike) -> Array:
        start, count = self._vector(field)
        return np.frombuffer(self.buffer.take(start, count * np.dtype(dtype).itemsize), dtype)

    def text(self, field: int) -> str:
        return self.array(field, "u1").tobytes().decode(errors="replace")

    def tables(self, field: int) -> list["Table"]:
        start, count = self._vector(field)
        return [Table(self.buffer, self.buffer.follow(at)) for at in range(start, start + 4 * count, 4)]

    def _vector(self, field: int) -> tuple[int, int]:
        """Where its elements start, and how many they are."""
        if not (at := self._place(field)):
            return 0, 0
        start = self.buffer.follow(at)
        return start + 4, self.buffer.number(start, "I")

    def _place(self, field: int) -> int:
        """0 for a field that is absent."""
        directory, entry = self.start - self.buffer.number(self.start, "i"), 4 + 2 * field
        if entry >= self.buffer.number(directory, "H"):
            return 0
        offset: int = self.buffer.number(directory + entry, "H")
        return self.start + offset if offset else 0
