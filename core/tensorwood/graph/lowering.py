"""The numeric ONNX-ML operators in standard ones, rounding just as onnxruntime's own kernels do.

Their results are compared with thresholds, where the last bit decides.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tensorwood.host.lookups import label_table
from tensorwood.host.shapes import Tensor
from tensorwood.host.walk import ML, attribute
from tensorwood.model.arrays import Array

FLOAT, INT32, INT64, STRING = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.STRING
_END = np.iinfo(np.int64).max
_MOST_KEYS = 10_000
"""Each value is compared with every key, so memory grows with their number."""


class NotLowered(Exception):
    """The message is the reason, as a clause."""


class _Writer:
    def __init__(self, node: NodeProto, inputs: list[Tensor], prefix: str, opsets: dict[str, int]) -> None:
        self.node, self.inputs, self.nodes = node, inputs, list[NodeProto]()
        self.x, self.element = node.input[0], inputs[0].element
        self._prefix, self.opsets = prefix, opsets

    def get(self, name: str, default: Any = None) -> Any:
        return attribute(self.node, name, default)

    def op(self, op_type: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [
            each if isinstance(each, str) else self.op("Constant", value=numpy_helper.from_array(each))
            for each in inputs
        ]
        name = f"{self._prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, names, [name], name, **attributes))
        return name

    def as_type(self, element: int, at: int = 0) -> str:
        name = self.node.input[at]
        return name if self.inputs[at].element == element else self.op("Cast", name, to=element)

    def typed(self, values: Any) -> Array:
        """A constant of the input's type."""
        if not self.element:
            raise NotLowered("the type of its input is not known")
        return np.asarray(values).astype(helper.tensor_dtype_to_np_dtype(self.element))

    def largest(self, values: str, keep: bool) -> str:
        """The maximum over the last axis."""
        if self.opsets[""] < 18:
            return self.op("ReduceMax", values, axes=[-1], keepdims=int(keep))
        return self.op("ReduceMax", values, _ints(-1), keepdims=int(keep))

    def matrix(self, at: int = 0) -> str:
        """An input as float32 [rows, columns]; a vector is one row."""
        values, rank = self.as_type(FLOAT, at), self.inputs[at].rank
        if rank is None:
            raise NotLowered("the rank of its input is not known")
        return values if rank == 2 else self.op("Flatten", values, axis=min(1, rank - 1))


def lower(node: NodeProto, inputs: list[Tensor], prefix: str, opsets: dict[str, int]) -> list[NodeProto]:
    """Standard nodes with the same outputs, all named from `prefix`. Raises `NotLowered`."""
    if node.domain != ML or node.op_type not in _RULES:
        raise NotLowered("it has no form in standard operators")
    if inputs[0].element == STRING and node.op_type != "ArrayFeatureExtractor":
        raise NotLowered("it works on text")
    writer = _Writer(node, inputs, prefix, opsets)
    results = _RULES[node.op_type](writer)
    for result, name in zip([results] if isinstance(results, str) else results, node.output, strict=True):
        writer.op("Identity", result)
        writer.nodes[-1].output[0] = name or writer.nodes[-1].output[0]
    return writer.nodes


def _ints(*values: int) -> Array:
    return np.array(values, np.int64)


def _floats(values: Any) -> Array:
    return np.array(values, np.float32)


def _scaler(w: _Writer) -> str:
    offset, scale = _floats(w.get("offset", [0])), _floats(w.get("scale", [1]))
    if w.typed(0).dtype != np.float64:
        return w.op("Mul", w.op("Sub", w.as_type(FLOAT), offset), scale)
    return w.op("Cast", w.op("Mul", w.op("Sub", w.x, w.typed(offset)), w.typed(scale)), to=FLOAT)


def _imputer(w: _Writer) -> str:
    if values := w.get("imputed_value_floats"):
        replaced = w.get("replaced_value_float", 0.0)
    else:
        values, replaced = w.get("imputed_value_int64s", [0]), w.get("replaced_value_int64", 0)
    if w.inputs[0].size(-1) not in (None, len(values)):
        values = values[:1]
    found = w.op("IsNaN", w.x) if np.isnan(replaced) else w.op("Equal", w.x, w.typed(replaced))
    return w.op("Where", found, w.typed(values), w.x)


def _binarizer(w: _Writer) -> str:
    return w.op("Cast", w.op("Greater", w.x, w.typed(w.get("threshold", 0.0))), to=w.element)


def _normalizer(w: _Writer) -> str:
    norm, x, zero = w.get("norm", b"MAX"), w.as_type(FLOAT), _floats(0)

    def total(terms: str) -> str:
        # A running sum adds from left to right, which a reduction does not promise.
        running = w.op("CumSum", terms, np.array(-1, np.int64))
        return w.op("Slice", running, _ints(-1), _ints(_END), _ints(-1))

    if norm == b"L2":
        squares = w.op("Mul", w.x, w.x)
        squares = squares if w.element == FLOAT else w.op("Cast", squares, to=FLOAT)
        size = total(squares)
        root = w.op("Sqrt", w.op("Div", squares, size))
        scaled = w.op("Where", w.op("Less", x, zero), w.op("Neg", root), root)
    else:
        lowest = _floats(np.finfo(np.float32).min)
        if norm == b"L1":
            size = total(w.op("Abs", x))
        else:
            size = w.largest(w.op("Where", w.op("Greater", x, lowest), x, lowest), keep=True)
        scaled = w.op("Div", x, size)
    return w.op("Where", w.op("Equal", size, zero), x, scaled)


def _extractor(w: _Writer) -> str:
    if (rank := w.inputs[0].rank) is None:
        raise NotLowered("the rank of its input is not known")
    if rank == 1:
        return w.op("Gather", w.x, w.op("Reshape", w.node.input[1], _ints(1, -1)))
    indices = w.node.input[1] if w.inputs[1].rank == 1 else w.op("Reshape", w.node.input[1], _ints(-1))
    return w.op("Gather", w.x, indices, axis=rank - 1)


def _vectorizer(w: _Writer) -> str:
    parts = []
    for at, width in zip(range(len(w.inputs)), w.get("inputdimensions", ()), strict=False):
        part = w.matrix(at)
        if w.inputs[at].rank != 2 or w.inputs[at].size(1) != width:
            # A wider input is cut, and a narrower one is filled with zeros.
            part = w.op("Slice", w.op("Pad", part, _ints(0, 0, 0, width)), _ints(0), _ints(width), _ints(1))
        parts.append(part)
    if len(parts) != len(w.inputs):
        raise NotLowered("it does not give the width of every input")
    return w.op("Concat", *parts, axis=1)


def _one_hot(w: _Writer) -> str:
    if not (categories := w.get("cats_int64s")):
        raise NotLowered("it works on text")
    matches = w.op("Equal", w.op("Unsqueeze", w.as_type(INT64), _ints(-1)), _ints(*categories))
    hot = w.op("Cast", matches, to=FLOAT)
    if w.get("zeros", 1):
        return hot
    # An unknown category must stop the run, so it looks up an entry that is not there.
    unknown = w.op("Cast", w.op("Equal", w.largest(hot, keep=True), _floats(0)), to=INT32)
    return w.op("Mul", hot, w.op("Gather", _floats([1]), unknown))


def _label_encoder(w: _Writer) -> str:
    try:
        keys, values = label_table(w.node, False, w.opsets[ML])
    except ValueError as reason:
        raise NotLowered(str(reason)) from None
    if keys.dtype == object:
        raise NotLowered("it works on text")
    if len(keys) > _MOST_KEYS:
        raise NotLowered(f"it has more than {_MOST_KEYS:,} keys")
    x = w.x
    if keys.dtype == np.int16:
        x, keys = w.as_type(INT64), keys.astype(np.int64)
    places = np.arange(1, len(keys) + 1, dtype=np.float32)
    matches = w.op("Equal", w.op("Unsqueeze", x, _ints(-1)), keys)
    place = w.largest(w.op("Where", matches, places, _floats(0)), keep=False)
    if np.isnan(keys[-1]):
        place = w.op("Where", w.op("IsNaN", x), _floats(len(keys)), place)
    return w.op("Gather", values, w.op("Cast", place, to=INT32))


def _linear(w: _Writer, count: int) -> str:
    weights, intercepts = _floats(w.get("coefficients", ())), _floats(w.get("intercepts", ()))
    if count < 1 or not weights.size or weights.size % count:
        raise NotLowered("its coefficients do not fit its outputs")
    scores = w.op("MatMul", w.matrix(), weights.reshape(count, -1).T)
    return w.op("Add", scores, intercepts) if len(intercepts) == count else scores


def _linear_regressor(w: _Writer) -> str:
    if w.get("post_transform", b"NONE") != b"NONE":
        raise NotLowered("it has a post transform")
    return _linear(w, w.get("targets", 1))


def _linear_classifier(w: _Writer) -> list[str]:
    texts = [text.decode() for text in w.get("classlabels_strings", ())]
    classes = np.array(texts, object) if texts else _ints(*w.get("classlabels_ints", ()))
    links = {b"NONE": "Identity", b"LOGISTIC": "Sigmoid", b"SOFTMAX": "Softmax"}
    link = links.get(w.get("post_transform", b"NONE"))
    if link is None or not 2 <= len(classes) == len(w.get("intercepts", ())):
        raise NotLowered("it has one score for two classes, or an unusual post transform")
    scores = _linear(w, len(classes))
    return [w.op("Gather", classes, w.op("ArgMax", scores, axis=1, keepdims=0)), w.op(link, scores)]


_RULES: dict[str, Callable[[_Writer], str | list[str]]] = {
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
    "ZipMap": lambda w: w.matrix(),
}
