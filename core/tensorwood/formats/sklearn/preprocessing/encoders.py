"""Encoders and bins. Each finds a value's position in a list, and looks its result up by that."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.preprocessing.matrix import (
    NAN,
    Cell,
    Computed,
    Matrix,
    cells,
    common_type,
    number_type,
    since,
    sparse,
)
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.steps import Step

_NO_COLUMN = -1


def one_hot(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    unknown, dtype = record.text("handle_unknown"), number_type(record, "dtype")
    pools_unknown = unknown == "infrequent_if_exist" or (unknown == "warn" and since(record, 1, 8))
    dropped = record.get("_drop_idx_after_grouping", record.get("drop_idx_"))
    made = sparse if record.flag("sparse_output" if "sparse_output" in record else "sparse") else Computed
    result: list[Computed] = []
    for at, (known, position) in enumerate(_positions(record, matrix, columns, unknown == "error")):
        group, is_pooled = _groups(record, at, len(known))
        group = np.append(group, group.max() if is_pooled and pools_unknown else _NO_COLUMN)
        shown = [each for each in range(group.max() + 1) if dropped is None or each != dropped[at]]
        limits.FEATURES.check(len(result) + len(shown))
        grouped = _looked_up(position, group)
        result += [made(grouped.equals(np.int64(each)).cast(dtype), dtype) for each in shown]
    return result


def ordinal(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    refuses, dtype = record.text("handle_unknown", "error") == "error", number_type(record, "dtype")
    gap_places, result = record.value("_missing_indices", dict, {}), []
    for at, (known, position) in enumerate(_positions(record, matrix, columns, refuses)):
        codes = _groups(record, at, len(known))[0].astype(np.float64)
        if at in gap_places:
            codes[codes == gap_places[at]] = record.number("encoded_missing_value", NAN)
        table = np.append(codes, 0 if refuses else record.number("unknown_value"))
        result.append(Computed(_looked_up(position, table).cast(dtype), dtype))
    return result


def labels(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    """A LabelEncoder, which people apply to one feature by hand."""
    known = cells(record.array("classes_", (None,)))
    position = columns.position(matrix[0], known)
    columns.refuse(position.equals(np.intp(len(known))))
    return [Computed(position, np.dtype(np.int64))]


def target(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    """With several classes, a column gives one column for each."""
    means = record.floats("target_mean_").ravel()
    encodings = iter(record.sequence("encodings_", len(matrix) * len(means)))
    return [
        Computed(_looked_up(position, np.append(np.reshape(next(encodings), len(known)), mean)))
        for known, position in _positions(record, matrix, columns, refuses=False)
        for mean in means
    ]


def bins(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    values = columns.floats(matrix)
    columns.refuse_gaps(values)
    dtype = common_type(values) if record.get("dtype") is None else number_type(record, "dtype")
    encode, result = record.text("encode"), list[Computed]()
    for value, edges in zip(values, record.sequence("bin_edges_", len(values)), strict=True):
        inner, step = np.asarray(edges, np.float64)[1:-1], value.step.cast(dtype)
        if not since(record, 1, 1):
            step = step.then(_nudged, breaks=[-np.inf])
        number = step.then(_bin_of, inner, breaks=inner, jumps_only=True)
        if encode == "ordinal":
            result.append(Computed(number.cast(dtype), dtype))
        else:
            made = sparse if encode == "onehot" else Computed
            result += [made(number.equals(np.intp(at)).cast(dtype), dtype) for at in range(len(inner) + 1)]
    return result


def _nudged(values: Array) -> Array:
    """Before 1.1, a value just below an edge counted as on it."""
    nudged: Array = values + (1e-8 + 1e-5 * np.abs(values))
    return nudged


def _bin_of(values: Array, edges: Array) -> Ints:
    return np.searchsorted(edges, values, side="right")


def _positions(
    record: Record, matrix: Matrix, columns: RawColumns, refuses: bool
) -> Iterator[tuple[list[Cell], Step]]:
    """For each column, its categories and a value's position among them. An unseen one comes last."""
    for value, saved in zip(matrix, record.sequence("categories_", len(matrix)), strict=True):
        position = columns.position(value, known := cells(saved))
        if refuses:
            columns.refuse(position.equals(np.intp(len(known))))
        yield known, position


def _groups(record: Record, column: int, count: int) -> tuple[Ints, bool]:
    """[categories] what each counts as, and whether the infrequent ones are pooled, in the last group."""
    groups = np.arange(count)
    pooling: Any = record.get("_infrequent_enabled") and record.sequence("_default_to_infrequent_mappings")
    if not pooling or pooling[column] is None:
        return groups, False
    # OrdinalEncoder leaves a gap, which is its last category, out of this.
    groups[: len(pooling[column])] = np.clip(pooling[column], 0, count)
    return groups, True


def _looked_up(position: Step, table: Array) -> Step:
    return Step(position.column, np.take, (table, position))
