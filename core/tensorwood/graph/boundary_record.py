"""A float64 model's boundaries, kept in its float32 conversion, so that `predict` can mend moved rows."""

import base64
import json

import numpy as np
import onnx

from tensorwood.base.errors import ModelError
from tensorwood.host.walk import metadata_entry, set_metadata_entry
from tensorwood.model.boundaries import Boundaries

KEY = "tensorwood.boundaries"
FORMAT = 1
_TYPES = {"column": "<i4", "exact": "<f8", "rounded": "<f4"}


def write(graph: onnx.ModelProto, boundaries: Boundaries) -> None:
    arrays = {name: getattr(boundaries, name).astype(dtype).tobytes() for name, dtype in _TYPES.items()}
    record = {"format": FORMAT} | {name: base64.b64encode(data).decode() for name, data in arrays.items()}
    set_metadata_entry(graph, KEY, json.dumps(record))


def read(graph: onnx.ModelProto, n_columns: int) -> Boundaries | None:
    if (text := metadata_entry(graph, KEY)) is None:
        return None
    try:
        record = json.loads(text)
        if record["format"] > FORMAT:
            raise ModelError("A later Tensorwood converted this file. Update Tensorwood to read it.")
        column, exact, rounded = (
            np.frombuffer(base64.b64decode(record[name]), _TYPES[name]) for name in _TYPES
        )
        if not len(column) == len(exact) == len(rounded) or ((column < 0) | (column >= n_columns)).any():
            raise ValueError
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ModelError("The file's Tensorwood metadata is damaged. Convert the source again.") from error
    return Boundaries(column, exact, rounded)
