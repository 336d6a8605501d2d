"""What passes between an encoder and the graph that receives its nodes."""

from dataclasses import dataclass

import onnx

from tensorwood.model.arrays import FloatType


@dataclass(frozen=True)
class SpliceSite:
    """The place of one ensemble in a graph."""

    index: int
    """Into `Model.ensembles`."""
    prefix: str
    """No name in any scope of the graph starts with this; every name in the fragment will."""
    rows: str
    """The tensor to read, [rows, at least the forest's features]."""
    row_type: FloatType
    dtype: FloatType
    """Of the sums and the scores."""
    folded: bool = False
    """`rows` holds the columns of `Ensemble.forest`, where a lineage would lead one to expect `stored`."""
    unread_labels: frozenset[int] = frozenset()
    """The ensembles whose labels nothing in the graph reads."""


@dataclass(frozen=True, eq=False)
class Fragment:
    """Standard operators, in running order, that compute one ensemble."""

    nodes: list[onnx.NodeProto]
    initializers: list[onnx.TensorProto]
    scores: str  # [rows, score columns]
    labels: str | None  # [rows], or [rows, outputs]; of the type of `Labels.table`
    leaf_ids: str | None  # [rows, trees] int32, when asked for
