"""The numeric ONNX-ML operators in standard ones, rounding just as onnxruntime's own kernels do.

Their results are compared with thresholds, where the last bit decides.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tensorwood.encode.builder import Builder, element_type
from tensorwood.host.lookups import label_table
from tensorwood.host.shapes import Tensor
from tensorwood.host.walk import ML, attribute
from tensorwood.model.arrays import Array

_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
_END = np.iinfo(np.int64).max
_MOST_KEYS = 10_000
"""Each value is compared with every key, so memory grows with their number."""


class NotLowered(Exception):
    """The message is the reason, as a clause."""


@dataclass(frozen=True, eq=False)
class _Source:
    """The node to be replaced."""

    node: NodeProto
    inputs: list[Tensor]
    ml_opset: int
    constants: Mapping[str, TensorProto]
    refused: list[str] = field(default_factory=list)
    """Rules add to this; see `lower`."""

    @property
    def x(self) -> str:
        return str(self.node.input[0])

    @property
    def dtype(self) -> DTypeLike:
        if not self.inputs[0].element:
            raise NotLowered("the type of its input is not known")
        return helper.tensor_dtype_to_np_dtype(self.inputs[0].element)

    def get(self, name: str, default: Any = None) -> Any:
        return attribute(self.node, name, default)

    def rank(self, at: int = 0) -> int:
        if (rank := self.inputs[at].rank) is None:
            raise NotLowered("the rank of its input is not known")
        return rank

    def as_type(self, b: Builder, dtype: DTypeLike, at: int = 0) -> str:
        name = self.node.input[at]
        return name if self.inputs[at].element == element_type(dtype) else b.cast(name, dtype)

    def matrix(self, b: Builder, at: int = 0) -> str:
        """An input as float32 [rows, columns]; a vector is one row."""
        values, rank = self.as_type(b, np.float32, at), self.rank(at)
        return values if rank == 2 else b.op("Flatten", values, axis=min(1, rank - 1))


def lower(
    b: Builder, node: NodeProto, inputs: list[Tensor], ml_opset: int, constants: Mapping[str, TensorProto]
) -> list[str]:
    """Write standard nodes with the same outputs. Raises `NotLowered`.

    No standard operator fails on every runtime. So where the node would, this returns a float32 tensor in
    the shape of its input, with 1 at each value that it refuses.
    """
    if node.domain != ML or node.op_type not in _RULES:
        raise NotLowered("it has no form in standard operators")
    if inputs[0].element == TensorProto.STRING and node.op_type != "ArrayFeatureExtractor":
        raise NotLowered("it works on text")
    source = _Source(node, inputs, ml_opset, constants)
    results = _RULES[node.op_type](b, source)
    for result, name in zip([results] if isinstance(results, str) else results, node.output, strict=True):
        if name:
            b.copy(result, name)
    return source.refused


def can_refuse(node: NodeProto) -> bool:
    """Whether onnxruntime stops at this node for some values: an unknown category, or NaN in a Binarizer."""
    strict = node.op_type == "OneHotEncoder" and not attribute(node, "zeros", 1)
    return node.domain == ML and (strict or node.op_type == "Binarizer")


def _look_up(b: Builder, values: Array, indices: str, like: Tensor) -> str:
    """`values[indices]`, where the indices have the shape of `like`."""
    if like.rank == 2 and (width := like.size(1)):
        return b.look_up("values", values, indices, width)
    table = b.table("values", values, values.dtype)
    return b.pick_labels(table, values.dtype, indices) if like.rank == 1 else b.op("Gather", table, indices)


def _scaler(b: Builder, source: _Source) -> str:
    dtype = np.float64 if source.dtype == np.float64 else np.float32
    centred = b.op("Sub", source.as_type(b, dtype), b.constant(source.get("offset", [0]), dtype))
    scaled = b.op("Mul", centred, b.constant(source.get("scale", [1]), dtype))
    return b.cast(scaled, np.float32) if dtype is np.float64 else scaled


def _imputer(b: Builder, source: _Source) -> str:
    x, dtype = source.x, source.dtype
    if values := source.get("imputed_value_floats"):
        if source.inputs[0].element not in _FLOATS:
            raise NotLowered("it fills whole numbers with reals")
        replaced = source.get("replaced_value_float", 0.0)
    else:
        values, replaced = source.get("imputed_value_int64s", [0]), source.get("replaced_value_int64", 0)
    if source.inputs[0].size(-1) not in (None, len(values)):
        values = values[:1]
    if np.isnan(replaced):
        return b.op("Where", b.present(x, dtype), x, b.constant(values, dtype))
    return b.op("Where", b.op("Equal", x, b.constant(replaced, dtype)), b.constant(values, dtype), x)


def _binarizer(b: Builder, source: _Source) -> str:
    if source.inputs[0].element in _FLOATS:
        source.refused.append(b.cast(b.op("Not", b.present(source.x, source.dtype)), np.float32))
    return b.flag("Greater", source.x, b.constant(source.get("threshold", 0.0), source.dtype), source.dtype)


def _normalizer(b: Builder, source: _Source) -> str:
    norm, x, zero = source.get("norm", b"MAX"), source.as_type(b, np.float32), b.constant(0)

    def total(terms: str) -> str:
        # A running sum adds from left to right, which a reduction does not promise.
        running = b.op("CumSum", terms, b.constant(-1, np.int64))
        return b.op("Slice", running, b.ints(-1), b.ints(_END), b.ints(-1))

    if norm == b"L2":
        squares = b.op("Mul", source.x, source.x)
        squares = squares if source.dtype == np.float32 else b.cast(squares, np.float32)
        size = total(squares)
        root = b.op("Sqrt", b.op("Div", squares, size))
        scaled = b.op("Where", b.op("Less", x, zero), b.op("Neg", root), root)
    else:
        if norm == b"L1":
            size = total(b.op("Abs", x))
        else:
            if (width := source.inputs[0].size(-1)) is None:
                raise NotLowered("the width of its input is not known")
            lowest = b.constant(np.finfo(np.float32).min)
            size = b.extreme("Max", b.op("Where", b.at_least(x, lowest, np.float32), x, lowest), width, -1)
        scaled = b.op("Div", x, size)
    return b.op("Where", b.op("Equal", size, zero), x, scaled)


def _extractor(b: Builder, source: _Source) -> str:
    x, indices = source.node.input
    if source.rank() == 1 and source.inputs[0].element == TensorProto.STRING:
        return b.op("Gather", x, b.reshape(indices, 1, -1))
    if source.rank() == 1:
        return b.pick(b.reshape(x, 1, -1), b.reshape(indices, 1, -1), 1)
    if source.rank() == 2 and indices in source.constants:
        wanted = numpy_helper.to_array(source.constants[indices]).ravel()
        if len(wanted) and wanted.min() >= 0 and wanted.max() < (source.inputs[0].size(1) or 0):
            if source.inputs[0].element in _FLOATS:
                return b.columns(x, wanted)
            return b.concat([b.slice(x, at, at + 1, 1) for at in wanted], axis=1)
    indices = indices if source.inputs[1].rank == 1 else b.reshape(indices, -1)
    return b.op("Gather", x, indices, axis=source.rank() - 1)


def _vectorizer(b: Builder, source: _Source) -> str:
    widths = source.get("inputdimensions", ())
    if len(widths) < len(source.inputs):
        raise NotLowered("it does not give the width of every input")
    parts = []
    for at, (given, width) in enumerate(zip(source.inputs, widths, strict=False)):
        part = source.matrix(b, at)
        if given.rank != 2 or given.size(1) != width:
            # A wider input is cut, and a narrower one is filled with zeros.
            any_number = b.cast(b.present(b.slice(part, 0, 1, 1), np.float32), np.float32)
            zeros = b.op("Mul", any_number, b.constant(np.zeros(width)))
            part = b.slice(b.concat([part, zeros], axis=1), 0, width, 1)
        parts.append(part)
    return b.concat(parts, axis=1)


def _one_hot(b: Builder, source: _Source) -> str:
    if not (categories := source.get("cats_int64s")):
        raise NotLowered("it works on text")
    codes = source.as_type(b, np.int64)
    if source.inputs[0].element in _FLOATS:
        # Runtimes cast NaN to different numbers. This is onnxruntime's on x86.
        codes = b.op("Where", b.present(source.x, source.dtype), codes, b.ints(-_END - 1))
    hot = b.flag("Equal", b.op("Unsqueeze", codes, b.ints(-1)), b.ints(*categories))
    if can_refuse(source.node):
        source.refused.append(b.flag("Equal", b.total(hot, -1), b.constant(0)))
    return hot


def _label_encoder(b: Builder, source: _Source) -> str:
    try:
        keys, values = label_table(source.node, False, source.ml_opset)
    except ValueError as reason:
        raise NotLowered(str(reason)) from None
    if keys.dtype == object:
        raise NotLowered("it works on text")
    if len(keys) > _MOST_KEYS:
        raise NotLowered(f"it has more than {_MOST_KEYS:,} keys")
    x = source.x
    if keys.dtype == np.int16:
        x, keys = source.as_type(b, np.int64), keys.astype(np.int64)
    matches = b.flag("Equal", b.op("Unsqueeze", x, b.ints(-1)), b.table("keys", keys, keys.dtype))
    place = b.total(b.op("Mul", matches, b.table("places", np.arange(len(keys)) + 1)), -1)
    if np.isnan(keys[-1]):
        place = b.op("Where", b.present(x, keys.dtype), place, b.constant(len(keys)))
    return _look_up(b, values, b.cast(place, np.int32), source.inputs[0])


def _linear(b: Builder, source: _Source, count: int) -> str:
    weights, intercepts = np.array(source.get("coefficients", ())), source.get("intercepts", ())
    if count < 1 or not weights.size or weights.size % count:
        raise NotLowered("its coefficients do not fit its outputs")
    scores = b.op("MatMul", source.matrix(b), b.table("weights", weights.reshape(count, -1).T))
    return b.op("Add", scores, b.constant(intercepts)) if len(intercepts) == count else scores


def _linear_regressor(b: Builder, source: _Source) -> str:
    if source.get("post_transform", b"NONE") != b"NONE":
        raise NotLowered("it has a post transform")
    return _linear(b, source, source.get("targets", 1))


def _linear_classifier(b: Builder, source: _Source) -> list[str]:
    texts = [text.decode() for text in source.get("classlabels_strings", ())]
    classes = np.array(texts, object) if texts else np.array(source.get("classlabels_ints", ()), np.int64)
    links = {b"NONE": "Identity", b"LOGISTIC": "Sigmoid", b"SOFTMAX": "Softmax"}
    link = links.get(source.get("post_transform", b"NONE"))
    if link is None or not 2 <= len(classes) == len(source.get("intercepts", ())):
        raise NotLowered("it has one score for two classes, or an unusual post transform")
    scores = _linear(b, source, len(classes))
    largest = b.op("ArgMax", scores, axis=1, keepdims=0)
    return [
        b.pick_labels(b.table("classes", classes, classes.dtype), classes.dtype, largest),
        b.op(link, scores),
    ]


_RULES: dict[str, Callable[[Builder, _Source], str | list[str]]] = {
    "ArrayFeatureExtractor": _extractor,
    "Binarizer": _binarizer,
    "CategoryMapper": _label_encoder,
    "FeatureVectorizer": _vectorizer,
    "Imputer": _imputer,
    "LabelEncoder": _label_encoder,
    "LinearClassifier": _linear_classifier,
    "LinearRegressor": _linear_regressor,
    "Normalizer": _normalizer,
    "OneHotEncoder": _one_hot,
    "Scaler": _scaler,
    "ZipMap": lambda b, source: source.matrix(b),
}
