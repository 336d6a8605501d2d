"""Answers that cannot pass for real ones, for when a graph knows that it would be wrong."""

import numpy as np
from numpy.typing import DTypeLike

from tensorwood.encode.builder import Builder
from tensorwood.encode.cut_tests import FloatType
from tensorwood.model.arrays import Array

_NO_VALUE = {"f": np.nan, "i": -(2**31), "O": "(no valid prediction)"}


def no_value(dtype: DTypeLike) -> Array | None:
    """What stands in place of a score or a label. A type such as bool has nothing to spare."""
    dtype = np.dtype(dtype)
    return np.array(_NO_VALUE[dtype.kind], dtype) if dtype.kind in _NO_VALUE and dtype.itemsize >= 4 else None


def emit_narrowed(b: Builder, margins: str, margin_type: FloatType, needed: FloatType) -> str:
    """[rows, 1] -> [rows, 1] bool: true if a tool or a runtime has cut the graph's floats to fewer bits.

    It reads a table of numbers just above 1, and asks whether they have become 1. The rows pick the entry,
    since a tool may work out what is constant before it cuts.
    """
    either = b.flag("Greater", margins, b.constant(0, margin_type), np.int32)
    answers = []
    for dtype in dict.fromkeys((np.float32, needed)):
        above_one = b.constant(1 + np.finfo(dtype).eps * np.array([[1], [2]]), dtype)
        answers.append(b.op("Equal", b.pick(above_one, either, 0), b.constant(1, dtype)))
    return answers[0] if len(answers) == 1 else b.op("Or", *answers)


def emit_or_gap(b: Builder, flags: str, values: str, dtype: FloatType) -> str:
    """[rows, 1] bool: `flags`, and also the rows that lack one of their `values`, [rows, any]."""
    gaps = b.op("Sub", b.constant(1), b.cast(b.present(values, dtype), np.float32))
    faults = b.op("Add", b.total(gaps, -1, keep=True), b.cast(flags, np.float32))
    return b.op("Greater", faults, b.constant(0.5))
