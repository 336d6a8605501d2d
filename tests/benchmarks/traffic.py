"""Kernels launched and bytes moved per row, calculated from the shapes in a graph. Nothing is timed."""

import math
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.forests import FEATURES
from tests.support.cuda import launches

_ROWS = 1024
_FREE = ("Identity", "Reshape", "Shape")
_LOOK_UPS = ("Gather", "GatherElements", "GatherND")
_TYPES = {"float": "float32", "double": "float64"}


def kernels_and_bytes(converted):
    """Each kernel reads its inputs and writes its outputs once. Tables are taken to stay in the cache."""
    moved = bytes_by_kernel(converted)
    return len(moved), sum(moved.values())


def bytes_by_kernel(converted):
    """What grows from one batch to another of twice the size. The rest is tables, and sums on shapes."""
    (given,) = converted.graph.input
    with tempfile.TemporaryDirectory() as folder:
        small, large = (
            launches(converted, {given.name: np.zeros((rows, FEATURES), np.float32)}, Path(folder))
            for rows in (_ROWS, 2 * _ROWS)
        )
    moved = {}
    for before, after in zip(small, large, strict=True):
        grown = [
            (_size(*two) - _size(*one)) / _ROWS
            for one, two in zip(before.tensors, after.tensors, strict=True)
        ]
        read, written = grown[: len(before.inputs)], sum(grown[len(before.inputs) :])
        if before.op_type in (*_LOOK_UPS, "Slice"):
            read[0] = min(read[0], written)
        if written and before.op_type not in _FREE:
            moved[before.name, before.op_type] = written + sum(read)
    return moved


def _size(element, shape):
    return math.prod(shape) * np.dtype(_TYPES.get(element, element)).itemsize
