"""What passes between an encoder and the graph that receives its nodes."""

from dataclasses import dataclass

import numpy as np
import onnx


@dataclass(frozen=True)
class SpliceSite:
    """The place of one ensemble in a graph."""

    index: int
    """Into `Model.ensembles`."""
    prefix: str
    """No name in any scope of the graph starts with this; every name in the fragment will."""
    rows: str
    """The tensor to read, [rows, at least the forest's features]."""
    dtype: type[np.float32] | type[np.float64]
    """The type of `rows`, and of the scores."""


@dataclass(frozen=True, eq=False)
class Fragment:
    """Standard operators, in running order, that compute one ensemble."""

    nodes: list[onnx.NodeProto]
    initializers: list[onnx.TensorProto]
    scores: str  # [rows, score columns]
    labels: str | None  # [rows], or [rows, outputs]; of the type of `Labels.table`
    leaf_ids: str | None  # [rows, trees] int32, when asked for
