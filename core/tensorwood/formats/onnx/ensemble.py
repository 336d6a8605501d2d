"""One tree node as a `Forest`."""

from dataclasses import replace

import numpy as np
from onnx import TensorProto

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.onnx import scoring
from tensorwood.formats.onnx.attributes import Attributes
from tensorwood.formats.onnx.chains import fold_chains
from tensorwood.formats.onnx.structure import Warn, read_listed, read_split_and_leaf
from tensorwood.host.shapes import Tensor
from tensorwood.host.walk import CLASSIFIER, ENSEMBLE
from tensorwood.model.arrays import FloatType
from tensorwood.model.assemble import assemble
from tensorwood.model.forest import Forest

_INTEGERS = (TensorProto.INT32, TensorProto.INT64)
_UNLOADABLE = "onnxruntime cannot load this model, so Tensorwood follows the specification."


def read_forest(attributes: Attributes, rows: Tensor, warn: Warn) -> Forest:
    """`rows` is what reaches the node. The forest is that wide, or wider if its splits need more."""
    if rows.rank not in (None, 1, 2):
        raise ModelError(
            f"A tree operator is given a tensor with {rows.rank} axes, and takes only [rows, features]. "
            "Export the model again with a two-dimensional input."
        )
    precision = _precision(attributes, rows.element, warn)
    structure = (read_split_and_leaf if attributes.op_type == ENSEMBLE else read_listed)(attributes, warn)
    nodes = fold_chains(structure.nodes, structure.roots, warn)
    shape = assemble(
        nodes, structure.roots, n_features=limits.FEATURES.most, base=np.zeros(1), precision=precision
    )
    width = max(int(shape.feature.max()) + 1, rows.size(-1) or 1)
    limits.FEATURES.check(width)
    score = scoring.classifier if attributes.op_type == CLASSIFIER else scoring.regressor
    return score(replace(shape, n_features=width), structure.votes, attributes, warn)


def _precision(attributes: Attributes, element: int, warn: Warn) -> FloatType:
    if element == TensorProto.UNDEFINED:
        warn("Unknown input type: the graph does not say what reaches the trees, so they compare in float64.")
        return np.float64
    if element not in (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, *_INTEGERS):
        raise ModelError("A tree operator is given values that are not numbers. Export the model again.")
    if element in _INTEGERS and attributes.op_type == CLASSIFIER:
        warn(
            "Integer input: as in onnxruntime, it is rounded to float32 first, which matters above "
            "16,777,216."
        )
        element = TensorProto.FLOAT
    if element in (TensorProto.FLOAT16, *_INTEGERS):
        warn(f"{TensorProto.DataType.Name(element).lower()} input: {_UNLOADABLE}")
    elif attributes.tensor_types() - {element}:
        warn(f"Thresholds or weights of another type than the input: {_UNLOADABLE}")
    return np.float32 if element in (TensorProto.FLOAT, TensorProto.FLOAT16) else np.float64
