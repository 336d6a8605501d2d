"""The operators that move values without changing them, run on a tensor of one row.

Each raises `ValueError`, `IndexError` or `TypeError` where it would mix rows, or is not understood.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import NodeProto

from tensorwood.host.walk import ML, attribute
from tensorwood.model.arrays import Array

Move = Callable[..., Array]
"""From the node and its inputs: one row for those that carry rows, else the constant."""


def _within_row(axis: int, values: Array) -> int:
    if axis % values.ndim == 0:
        raise ValueError("it works across rows")
    return axis % values.ndim


def _reshape(_: NodeProto, values: Array, shape: Array) -> Array:
    if shape[0] not in (0, -1):
        raise ValueError("it fixes the number of rows")
    return values.reshape([values.shape[axis] if size == 0 else size for axis, size in enumerate(shape)])


def _flatten(node: NodeProto, values: Array) -> Array:
    return values.reshape(int(np.prod(values.shape[: _within_row(attribute(node, "axis", 1), values)])), -1)


def _squeeze(_: NodeProto, values: Array, axes: Array) -> Array:
    return values.squeeze(tuple(_within_row(axis, values) for axis in axes.tolist()))


def _unsqueeze(_: NodeProto, values: Array, axes: Array) -> Array:
    if any(axis % (values.ndim + axes.size) == 0 for axis in axes.ravel().tolist()):
        raise ValueError("it moves the rows")
    return np.expand_dims(values, tuple(axes.ravel().tolist()))


def _concat(node: NodeProto, *parts: Array) -> Array:
    return np.concatenate(parts, _within_row(attribute(node, "axis"), parts[0]))


def _gather(node: NodeProto, values: Array, indices: Array) -> Array:
    return np.take(values, indices, _within_row(attribute(node, "axis", 0), values))


def _extract(_: NodeProto, values: Array, indices: Array) -> Array:
    return np.take(values, indices.ravel(), _within_row(-1, values))


def _slice(_: NodeProto, values: Array, starts: Array, ends: Array, axes: Array, steps: Any = None) -> Array:
    if steps is not None and (steps != 1).any():
        raise ValueError("it skips")
    for start, end, axis in zip(starts.tolist(), ends.tolist(), axes.tolist(), strict=True):
        values = values[(slice(None),) * _within_row(axis, values) + (slice(start, end),)]
    return values


def _vectorize(node: NodeProto, *parts: Array) -> Array:
    if [part.size for part in parts] != attribute(node, "inputdimensions") or min(map(np.ndim, parts)) < 2:
        raise ValueError("it pads or cuts its inputs")
    return np.concatenate([part.reshape(1, -1) for part in parts], axis=1)


JOINS = ("Concat", "FeatureVectorizer")
"""Every input of these carries rows. Of the others, only the first does."""

MOVES: dict[tuple[str, str], Move] = {
    ("", "Reshape"): _reshape,
    ("", "Flatten"): _flatten,
    ("", "Squeeze"): _squeeze,
    ("", "Unsqueeze"): _unsqueeze,
    ("", "Concat"): _concat,
    ("", "Gather"): _gather,
    ("", "Slice"): _slice,
    (ML, "ArrayFeatureExtractor"): _extract,
    (ML, "FeatureVectorizer"): _vectorize,
}
