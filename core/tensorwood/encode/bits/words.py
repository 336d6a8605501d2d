"""From rows to planes, and from the planes of a number's bits back to that number for each row.

With W words to a plane, bit j of word w belongs to row j·W + w. Where planes cannot share a bit, Add and Sub
stand in for OR and AND NOT, since onnxruntime vectorises those and not its bit operators.
"""

from dataclasses import dataclass

import numpy as np

from tensorwood.encode.builder import GATHER_MULTIPLE, Builder

_FLOAT_BITS = 16
"""Packed at a time by a float32 product."""


@dataclass(frozen=True)
class Words:
    dtype: type[np.unsignedinteger]
    row_multiple: int
    """A batch is padded to a multiple of this."""
    piece_lines: int
    """Planes are stacked up to so many. Beyond that a copy costs more than the kernels that it saves."""

    @property
    def bits(self) -> int:
        return 8 * np.dtype(self.dtype).itemsize

    def every_row(self, b: Builder) -> str:
        return b.constant(2**self.bits - 1, self.dtype)

    def pack(self, b: Builder, flags: str, lines: int) -> str:
        """[lines, padded rows] float32, 0 or 1 -> [lines, words]."""
        bits = min(self.bits, _FLOAT_BITS)
        parts, powers = self.bits // bits, np.exp2(np.arange(bits))[None]  # which TF32 leaves as they are
        # CUDA multiplies stacks of equal length fastest.
        scale = b.constant(powers) if parts > 1 else b.table("powers", np.tile(powers, (lines, 1, 1)))
        packed = b.op("MatMul", scale, b.reshape(flags, lines * parts, bits, -1))
        return self._joined(b, b.cast(b.cast(packed, np.int32), self.dtype), lines, bits)

    def pack_bytes(self, b: Builder, numbers: str, lines: int) -> list[str]:
        """The bits of [lines, padded rows] uint8, lowest first, each [lines, 1, words]."""
        words = self._joined(b, numbers if self.bits == 8 else b.cast(numbers, self.dtype), lines, 8)
        for step in (1, 2, 4):
            low, high = b.split(b.reshape(words, lines * 4 // step, 2, -1), [1, 1], axis=1)
            words = b.concat(self._exchanged(b, low, high, step), axis=1)
        return b.split(b.reshape(words, lines, 8, -1), [1] * 8, axis=1)

    def _joined(self, b: Builder, words: str, lines: int, bits: int) -> str:
        """[lines, parts of a word, any], each of so many bits -> [lines, any]."""
        if (count := self.bits // bits) > 1:
            *lower, words = b.split(b.reshape(words, lines, count, -1), [1] * count, axis=1)
            for part in reversed(lower):
                words = b.op("Add", self._shifted(b, words, bits), part)
        return b.reshape(words, lines, -1)

    def unpack(self, b: Builder, code: list[str]) -> str:
        """Up to 8 bits, lowest first, each [lines, words] -> [lines, padded rows] uint8."""
        parts = [b.concat(self._transposed(b, code), axis=1)]
        for narrower in (np.uint32, np.uint16, np.uint8):
            if np.iinfo(narrower).bits < self.bits:
                parts = [half for part in parts for half in _halves(b, part, narrower)]
        return b.concat(parts, axis=1)

    def _transposed(self, b: Builder, code: list[str]) -> list[str]:
        """Eight planes in which bit l of a byte is what bit i of that byte was in plane l, for i in turn."""
        planes = dict(enumerate(code))
        for step in (1, 2, 4):
            for at in [at for at in planes if not at & step]:
                planes[at], planes[at + step] = self._exchanged(b, planes[at], planes.get(at + step), step)
        return [planes[at] for at in range(8)]

    def _exchanged(self, b: Builder, low: str, high: str | None, step: int) -> list[str]:
        """In each run of 2·step bits, the upper half of `low` and the lower of `high` change places."""
        mask = b.constant(sum(1 << at for at in range(self.bits) if not at & step), self.dtype)
        leaving = _shifted_down(b, low, step, self.dtype)
        if 2 * step < self.bits:
            leaving = b.op("BitwiseAnd", leaving, mask)
        if high is None:
            return [b.op("BitwiseAnd", low, mask), leaving]
        change = b.op("Sub", b.op("BitwiseAnd", high, mask), leaving)  # It may wrap round.
        return [b.op("Add", low, self._shifted(b, change, step)), b.op("Sub", high, change)]

    def _shifted(self, b: Builder, words: str, bits: int) -> str:
        return b.op("Add", words, words) if bits == 1 else b.op("Mul", words, b.constant(2**bits, self.dtype))


CPU_WORDS = Words(np.uint64, 64, 512)
CUDA_WORDS = Words(np.uint8, 8 * GATHER_MULTIPLE, 512)
"""Bytes need no taking apart. A plane has a round number of them, or CUDA's Gather could skip the last."""


class Padding:
    """Fills a batch up to whole words, and takes the filling off again."""

    def __init__(self, b: Builder, like: str, multiple: int) -> None:
        """`like` is [any, rows]."""
        self._b, self._count = b, b.op("Shape", like, start=1)
        blocks = b.op("Div", b.op("Add", self._count, b.ints(multiple - 1)), b.ints(multiple))
        self._lacking = b.op(
            "Sub", b.op("Mul", b.op("Max", blocks, b.ints(1)), b.ints(multiple)), self._count
        )

    def added(self, tensor: str, lines: int, dtype: type[np.number]) -> str:
        b = self._b
        # WebGPU takes on an Expand of bytes, and then fails.
        zeros = b.op("Expand", b.constant(0), b.concat([b.ints(lines), self._lacking]))
        return b.concat([tensor, zeros if dtype is np.float32 else b.cast(zeros, dtype)], axis=1)

    def removed(self, tensor: str) -> str:
        return self._b.op("Slice", tensor, self._b.ints(0), self._count, self._b.ints(1))


def _shifted_down(b: Builder, words: str, bits: int, dtype: type[np.unsignedinteger]) -> str:
    return b.op("BitShift", words, b.constant(bits, dtype), direction="RIGHT")


def _halves(b: Builder, words: str, half: type[np.unsignedinteger]) -> list[str]:
    """The low and the high one. A cast to fewer bits keeps the lowest."""
    bits = np.iinfo(half).bits
    if half is np.uint8:  # Three vectorised operators take less time than one shift.
        high = b.op("Mul", b.cast(words, np.float32), b.constant(2.0**-bits))
    else:
        high = _shifted_down(b, words, bits, np.dtype(f"u{bits // 4}").type)
    return [b.cast(words, half), b.cast(high, half)]
