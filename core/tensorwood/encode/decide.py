"""The decide stage: from rows to the columns that the tests of `CutTests` read."""

from dataclasses import dataclass

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.encode.categories import emit_codes, emit_flags
from tensorwood.encode.cut_tests import CutTests
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.forest import ZERO_BAND


@dataclass(frozen=True, eq=False)
class ColumnTensors:
    """Rows are on the last axis, so that choosing a column is one block copy."""

    tests: CutTests
    numeric: str  # [numeric columns, rows], −∞ where missing
    floors: list[str]  # none, or [floor flags, rows] bool
    codes: list[str]  # none, or [sources, rows] float32
    set_flags: list[str]  # none, or [set flags in use, rows] bool
    tested: str  # [columns in use, rows]
    in_use: Ints  # [columns in use] ascending

    def passes(self, b: Builder, column: Ints, cut: Floats) -> str:
        """Tests known now -> [tests, rows] float32, 1 where one holds.

        They are flattened, as CUDA broadcasts quickly only what has a single axis longer than 1.
        """
        values = b.select(self.tested, "column", np.searchsorted(self.in_use, column.ravel()))
        return b.flag("Greater", values, b.table("cut", cut.reshape(-1, 1), self.tests.dtype))


def emit_columns(b: Builder, tests: CutTests, set_tests: Ints, features: str) -> ColumnTensors:
    """`features` is [features, rows], of the type of `tests`. Only `set_tests` get a flag."""
    dtype = tests.dtype
    numeric = b.select(features, "feature", tests.feature)
    if tests.negated.any():
        numeric = b.op("Mul", numeric, b.table("sign", np.where(tests.negated, -1, 1)[:, None], dtype))
    if tests.zero_missing.any():
        band = b.table("zero_band", np.where(tests.zero_missing, ZERO_BAND, -1)[:, None], dtype)
        is_zero = b.op("LessOrEqual", b.op("Abs", numeric), band)
        numeric = b.op("Where", is_zero, b.constant(np.nan, dtype), numeric)
    floors = []
    if len(tests.floor):
        values = b.select(numeric, "floor_column", tests.floor_column)
        floors.append(b.at_least(values, b.table("floor", tests.floor[:, None], dtype), dtype))
    # −∞ fails every test, so no later comparison meets a NaN.
    is_number = b.at_least(numeric, b.constant(np.finfo(dtype).min, dtype), dtype)
    numeric = b.op("Where", is_number, numeric, b.constant(-np.inf, dtype))
    codes = [emit_codes(b, tests.sets, features, dtype)] if len(tests.sets) else []
    flags = [emit_flags(b, tests.sets, set_tests, codes[0])] if len(set_tests) else []
    tested = b.concat([numeric, *(b.cast(part, dtype) for part in floors + flags)])
    in_use = np.concatenate([np.arange(tests.n_ordered), tests.n_ordered + set_tests])
    return ColumnTensors(tests, numeric, floors, codes, flags, tested, in_use)
