"""SimpleImputer and MissingIndicator."""

from dataclasses import replace

import numpy as np

from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.preprocessing.matrix import (
    NAN,
    Cell,
    Computed,
    Matrix,
    Raw,
    Value,
    cell,
    cells,
    common_type,
    is_sparse,
    number_type,
    since,
    sparse,
)
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns
from tensorwood.model.steps import Step


def imputer(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    missing, fills = _missing_value(record, matrix, columns), record.array("statistics_", (len(matrix),))
    # A column that had no value in training is dropped.
    keeps_all = record.flag("keep_empty_features", False) or (
        record.get("strategy") == "constant" and not since(record, 1, 8)
    )
    kept = [at for at, fill in enumerate(cells(fills)) if keeps_all or fill is not NAN]
    fills = fills[kept]
    if isinstance(dtype := record.get("_fill_dtype"), np.dtype) and dtype.kind in "iuf":
        fills = fills.astype(number_type(record, "_fill_dtype"))
    result = [_filled(matrix[at], missing, fill) for at, fill in zip(kept, cells(fills), strict=True)]
    if not record.flag("add_indicator", False):
        return result
    flags = _flags(record.record("indicator_"), matrix, missing, columns)
    made = sparse if is_sparse(matrix) else Computed
    return [*result, *(made(flag, common_type(matrix)) for flag in flags)]


def indicator(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    flags = _flags(record, matrix, _missing_value(record, matrix, columns), columns)
    wish = record.value("sparse", bool | str)
    made = sparse if (is_sparse(matrix) if wish == "auto" else wish) else Computed
    return [made(flag, np.dtype(bool)) for flag in flags]


def _missing_value(record: Record, matrix: Matrix, columns: RawColumns) -> Cell:
    """Where something else stands for missing, a NaN is refused."""
    if (missing := cell(record.value("missing_values"))) is not NAN:
        for value in matrix:
            columns.refuse(_is(value, NAN, columns))
    return missing


def _filled(value: Value, missing: Cell, fill: Cell) -> Value:
    if isinstance(value, Raw):
        return replace(value, fills=(*value.fills, (missing, fill)))
    if missing is None or isinstance(missing, str):
        return value
    new = np.array(fill, value.dtype if value.dtype.kind == "f" else np.float64)
    return replace(value, step=value.step.replacing(np.float64(missing), new))


def _flags(record: Record, matrix: Matrix, missing: Cell, columns: RawColumns) -> list[Step]:
    flags = [_is(value, missing, columns) for value in matrix]
    shown = record.integers("features_", (None,)).tolist()
    if not set(shown) <= set(range(len(flags))):
        raise record.fault("features_", "names a column that is not there")
    if record.flag("error_on_new") and record.text("features") == "missing-only":
        for at in set(range(len(flags))) - set(shown):
            columns.refuse(flags[at])
    return [flags[at] for at in shown]


def _is(value: Value, wanted: Cell, columns: RawColumns) -> Step:
    return columns.position(value, [wanted], as_categories=False).equals(np.intp(0))
