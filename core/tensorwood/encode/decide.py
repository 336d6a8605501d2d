"""The decide stage: from rows to the columns that the tests of `Splits` read."""

from dataclasses import dataclass

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.encode.categories import emit_flags
from tensorwood.encode.splits import Splits
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.forest import ZERO_BAND


@dataclass(frozen=True)
class Columns:
    """Rows are on the last axis, so that choosing a column is one block copy."""

    splits: Splits
    numeric: str  # [numeric columns, rows]
    flags: tuple[str, ...]  # each [some flags, rows] bool
    every: str  # [columns, rows]

    def passes(self, b: Builder, column: Ints, cut: Floats) -> str:
        """Tests known now, [trees, tests] -> [trees, tests, rows] float32, 1 where one holds."""
        values = b.select(self.every, "column", column)
        return b.flag("Greater", values, b.table("cut", cut[..., None], self.splits.dtype))


def emit_columns(b: Builder, splits: Splits, features: str) -> Columns:
    """`features` is [features, rows], of the type of `splits`."""
    dtype = splits.dtype
    numeric = b.select(features, "feature", splits.feature)
    if splits.negated.any():
        numeric = b.op("Mul", numeric, b.table("sign", np.where(splits.negated, -1, 1)[:, None], dtype))
    if splits.zero_missing.any():
        band = b.table("zero_band", np.where(splits.zero_missing, ZERO_BAND, -1)[:, None], dtype)
        numeric = b.op(
            "Where", b.op("LessOrEqual", b.op("Abs", numeric), band), b.constant(np.nan, dtype), numeric
        )
    flags = []
    if len(splits.floor):
        values = b.select(numeric, "floor_column", splits.floor_column)
        flags.append(b.op("GreaterOrEqual", values, b.table("floor", splits.floor[:, None], dtype)))
    if len(splits.sets):
        flags.append(emit_flags(b, splits.sets, features, dtype))
    every = b.concat([numeric, *(b.cast(part, dtype) for part in flags)])
    return Columns(splits, numeric, tuple(flags), every)
