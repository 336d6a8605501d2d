"""Which of a table's rows a float32 conversion scores otherwise than its float64 source would."""

import numpy as np

from tensorwood.data.match import Rows
from tensorwood.model.columns import raw_feeds, raw_rows
from tensorwood.model.features import feature_name
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, listed, quoted
from tensorwood.runtime.predict import predict


def rounding_warnings(model: Model, rows: Rows) -> tuple[str, ...]:
    """A row that crosses a boundary may never come to its split, so it is scored on both sides."""
    if model.boundaries is None:
        return ()
    raw = raw_rows(model.inputs, rows.feeds)
    crossing, uncrossed, columns, moved = model.boundaries.crossings(raw)
    if not len(crossing):
        return ()
    # In the same places of two batches, so that equal leaves add up to equal bits.
    given, meant = (predict(model, raw_feeds(model.inputs, each)) for each in (raw[crossing], uncrossed))
    for name, values in given.items():
        differs = (values != meant[name]) & (values == values)
        moved |= differs.reshape(len(crossing), -1).any(axis=1)
    if not moved.any():
        return ()
    features = tuple(column.feature for column in model.columns)
    names = listed([feature_name(features, at) for at in np.unique(columns[moved]).tolist()], quoted)
    return (
        f"Rounding to float32 moves {counted(int(moved.sum()), 'row')} across a threshold of {names}, so the "
        f"original model scores {'it' if moved.sum() == 1 else 'them'} otherwise: "
        f"{'row' if moved.sum() == 1 else 'rows'} {listed(rows.lines[crossing[moved]])}. "
        "Convert with --input-type float64.",
    )
