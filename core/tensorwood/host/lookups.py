"""The tables of ONNX-ML's look-up operators, as onnxruntime reads them."""

import itertools
from typing import Any

import numpy as np
from onnx import NodeProto, numpy_helper

from tensorwood.host.walk import attribute
from tensorwood.model.arrays import Array


def label_table(node: NodeProto, reads_text: bool, version: int) -> tuple[Array, Array]:
    """A LabelEncoder's or CategoryMapper's distinct keys, and its default followed by their values.

    Raises `ValueError`, with the reason as a clause.
    """

    def listed(stem: str) -> Array | None:
        kinds = {"strings": object, "int64s": np.int64, "floats": np.float32}
        if (tensor := attribute(node, f"{stem}_tensor")) is not None:
            return numpy_helper.to_array(tensor).ravel()
        for kind, dtype in kinds.items():
            if values := attribute(node, f"{stem}_{kind}"):
                return np.array([text.decode() for text in values] if dtype is object else values, dtype)
        return None

    keys, values = listed("keys"), listed("values")
    if keys is None or values is None:
        # The older forms map both ways between text and numbers, and the last of equal keys counts.
        texts = listed("classes") if node.op_type == "LabelEncoder" else listed("cats")
        if texts is None:
            raise ValueError("it has no table")
        numbers = np.array(attribute(node, "cats_int64s", range(len(texts))), np.int64)
        keys, values = (texts[::-1], numbers[::-1]) if reads_text else (numbers[::-1], texts[::-1])
    if len(keys) != len(values):
        raise ValueError("its keys and values differ in number")
    if (default := listed("default")) is None:
        default = np.array([_default(node, values.dtype.kind)], values.dtype)
    if version < 4:
        # Until then a NaN key matches nothing in onnxruntime.
        values = np.where(keys == keys, values, default[:1])
    keys, first = np.unique(keys, return_index=True)
    return keys, np.concatenate([default[:1].astype(values.dtype), values[first]])


def _default(node: NodeProto, kind: str) -> Any:
    if kind == "O":
        return attribute(node, "default_string", b"_Unused").decode()
    return attribute(node, "default_float", -0.0) if kind == "f" else attribute(node, "default_int64", -1)


def look_up(keys: Array, values: Array, x: Array) -> Array:
    """`x` through what `label_table` gave."""
    at = np.minimum(np.searchsorted(keys, x), len(keys) - 1)
    found = (keys[at] == x) | ((keys[at] != keys[at]) & (x != x))
    return np.asarray(values[np.where(found, at + 1, 0)], values.dtype)


def category_list(node: NodeProto) -> Array:
    """A OneHotEncoder's categories, in the order of its columns."""
    if texts := attribute(node, "cats_strings"):
        return np.array([text.decode() for text in texts], object)
    return np.array(attribute(node, "cats_int64s", ()), np.int64)


def vocabulary(node: NodeProto) -> list[str]:
    """The word or words that each column of a TfIdfVectorizer counts."""
    pool = [text.decode(errors="replace") for text in attribute(node, "pool_strings", ())]
    bounds, columns = [*attribute(node, "ngram_counts"), len(pool)], attribute(node, "ngram_indexes")
    if sorted(bounds) != bounds or bounds[0] < 0 or sorted(columns) != list(range(len(columns))):
        return []
    grams = [
        " ".join(pool[at : at + length])
        for length, (start, end) in enumerate(itertools.pairwise(bounds), 1)
        for at in range(start, end, length)
    ]
    return [words for _, words in sorted(zip(columns, grams, strict=False))]
