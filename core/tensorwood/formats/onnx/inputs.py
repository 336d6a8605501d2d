"""A graph's inputs as rows of features, with whatever the file's metadata says about them."""

import json
import math
from contextlib import suppress

from onnx import ModelProto, TensorProto, helper

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.graph import metadata
from tensorwood.graph.column_inputs import ColumnFeeder
from tensorwood.host.shapes import Tensor
from tensorwood.host.walk import metadata_entry, set_metadata_entry
from tensorwood.model.columns import Input
from tensorwood.model.features import Feature
from tensorwood.model.model import FEATURES

_NAMES_KEY = "feature_names"
"""A JSON list with a name for each column of the model's one input."""
_WIDTHS_KEY = "tensorwood.widths"
"""What the source said about the inputs whose width conversion made dynamic."""
_WIDTHS_FORMAT = 1


def declared_inputs(model: ModelProto) -> dict[str, Tensor]:
    constants = {tensor.name for tensor in model.graph.initializer}
    return {value.name: Tensor.of(value.type) for value in model.graph.input if value.name not in constants}


def describe_inputs(
    model: ModelProto, declared: dict[str, Tensor], needed: dict[str, int]
) -> tuple[Input, ...]:
    """`needed` is how many columns the trees read from an input, which can be more than it declares.

    A conversion that takes each column by itself is described as the matrix that a `Batcher` spells out.
    """
    if feeder := ColumnFeeder.of(model):
        columns = tuple(each.feature for each in feeder.columns)
        limits.FEATURES.check(len(columns))
        return (Input(FEATURES, feeder.number_type, (None, len(columns)), columns),)
    stored = _stored_features(model) if len(declared) == 1 else ()
    widths = _stored_widths(model)
    inputs, total = [], 0
    for name, tensor in declared.items():
        shape = None if tensor.dims is None else [tensor.size(axis) for axis in range(len(tensor.dims))]
        least, exact = widths.get(name, (1, False))
        width = max(math.prod(size or 1 for size in (shape or [])[1:]), needed.get(name, 1), least)
        if shape is not None and len(shape) == 2 and (shape[1] is not None or exact):
            shape[1] = width
        elif shape is None or None in shape[1:]:
            width = max(width, len(stored))
        total += width
        limits.FEATURES.check(total)
        is_a_column = width == 1 and (len(declared) > 1 or tensor.element == TensorProto.STRING)
        named = Feature(name) if is_a_column else Feature()
        features = stored if len(stored) == width else (named,) * width
        inputs.append(Input(name, _dtype(tensor.element), None if shape is None else tuple(shape), features))
    return tuple(inputs)


def store_widths(model: ModelProto, inputs: list[Input]) -> None:
    """Keep these inputs' widths, so that a table is matched to the converted file as it is to the source."""
    widths = {each.name: [len(each.features), bool(each.shape and each.shape[-1])] for each in inputs}
    if widths:
        set_metadata_entry(model, _WIDTHS_KEY, json.dumps({"format": _WIDTHS_FORMAT, "widths": widths}))


def _dtype(element: int) -> str:
    if element == TensorProto.STRING:
        return "str"
    # Maps and sequences have no element type, and no table can fill them.
    return (
        helper.tensor_dtype_to_np_dtype(element).name
        if element in helper.get_all_tensor_dtypes()
        else "object"
    )


def _stored_widths(model: ModelProto) -> dict[str, tuple[int, bool]]:
    """Each input's columns, and whether it has exactly that many or only at least."""
    if not (text := metadata_entry(model, _WIDTHS_KEY)):
        return {}
    try:
        record = json.loads(text)
        if record["format"] > _WIDTHS_FORMAT:
            raise ModelError("A later Tensorwood converted this file. Update Tensorwood to read it.")
        return {name: (int(width), bool(exact)) for name, (width, exact) in record["widths"].items()}
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ModelError("The file's Tensorwood metadata is damaged. Convert the source again.") from error


def _stored_features(model: ModelProto) -> tuple[Feature, ...]:
    if (ours := metadata.read(model)) and ours.features:
        return ours.features
    # Others use this key in their own ways, and a model is no worse for lacking names.
    with suppress(ValueError, RecursionError):
        names = json.loads(metadata_entry(model, _NAMES_KEY) or "")
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return tuple(map(Feature, names))
    return ()
