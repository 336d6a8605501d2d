"""Answers that cannot pass for real ones, for when a graph knows that it would be wrong."""

import numpy as np
from numpy.typing import DTypeLike

from tensorwood.encode.bits.words import Words
from tensorwood.encode.builder import Builder
from tensorwood.model.arrays import Array, FloatType

_NO_VALUE = {"f": np.nan, "i": -(2**31), "O": "(no valid prediction)"}


def no_value(dtype: DTypeLike) -> Array | None:
    """What stands in place of a score or a label. A type such as bool has nothing to spare."""
    dtype = np.dtype(dtype)
    return np.array(_NO_VALUE[dtype.kind], dtype) if dtype.kind in _NO_VALUE and dtype.itemsize >= 4 else None


def emit_narrowed(b: Builder, values: str, value_type: DTypeLike, needed: FloatType) -> str:
    """Bools in the shape of `values`: true if a tool or a runtime has cut the graph's floats to fewer bits.

    It asks whether numbers just above 1 have become 1. The values choose between two of them, since a tool
    may work out what is constant before it cuts.
    """
    either = b.op("Greater", values, b.constant(0, value_type))
    answers = []
    for dtype in dict.fromkeys((np.float32, needed)):
        one, *above = (b.constant(1 + steps * np.finfo(dtype).eps, dtype) for steps in range(3))
        answers.append(b.op("Equal", b.op("Where", either, *above), one))
    return answers[0] if len(answers) == 1 else b.op("Or", *answers)


def emit_or_short_words(b: Builder, flags: str, words: Words) -> str:
    """`flags`, or true if whole numbers have fewer bits than they should, or do not wrap round below 0.

    In OpenVINO both are so, and sliced trees would reach wrong leaves.
    """
    small = b.cast(b.cast(b.op("Where", flags, b.constant(2), b.constant(1)), np.int32), words.dtype)
    wrapped = b.cast(b.op("Sub", b.constant(0, words.dtype), small), np.float32)
    return b.op("Or", flags, b.op("Less", wrapped, b.constant(2.0 ** (words.bits - 1))))


def emit_or_gap(b: Builder, flags: str, values: str, dtype: FloatType) -> str:
    """[rows, 1] bool: `flags`, and also the rows that lack one of their `values`, [rows, any]."""
    gaps = b.op("Sub", b.constant(1), b.cast(b.present(values, dtype), np.float32))
    faults = b.op("Add", b.total(gaps, -1, keep=True), b.cast(flags, np.float32))
    return b.op("Greater", faults, b.constant(0.5))
