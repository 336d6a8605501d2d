"""Feeding a folded forest from an ONNX source's own inputs, in the place of its preprocessing."""

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.host.walk import ML
from tensorwood.model.arrays import Ints
from tensorwood.model.columns import LARGEST_WHOLE, TEXT, Column
from tensorwood.model.evaluate import goes_left
from tensorwood.model.forest import NONE
from tensorwood.model.lineage import Lineage
from tensorwood.model.model import Ensemble, Model

_EMPTY = -1


def folds_exactly(model: Model, ensemble: Ensemble) -> bool:
    """Whether the folded forest has less before it than the stored one, and the same leaves for any input."""
    lineage = ensemble.lineage
    if not model.drop_in or not ensemble.every_row or lineage is None or lineage.is_plain:
        return False
    return bool((_columns_read(ensemble) < len(model.columns)).any()) and _whole_numbers_fit(lineage)


def _columns_read(ensemble: Ensemble) -> Ints:
    return np.setdiff1d(ensemble.forest.feature, [NONE])


def _whole_numbers_fit(lineage: Lineage) -> bool:
    """Folding stops where float64 stops counting, so no test may turn beyond that, as on nanosecond times."""
    stored = lineage.stored
    for feature, step in enumerate(lineage.sources):
        column = lineage.columns[step.column]
        if column.dtype not in ("int64", "uint64") or not column.whole_range:
            continue
        limits, splits = np.iinfo(column.dtype), np.flatnonzero(stored.feature == feature)
        ends = np.array([limits.min, *column.whole_range, limits.max], column.dtype)
        seen = np.asarray(step.cast(stored.precision)(ends), np.float64)
        left = goes_left(stored, np.repeat(splits, 4), np.tile(seen, len(splits))).reshape(-1, 2)
        if (left[:, 0] != left[:, 1]).any() or any(
            abs(float(v)) > LARGEST_WHOLE for v in column.domain.values
        ):
            return False
    return True


def emit_raw_rows(b: Builder, model: Model, ensemble: Ensemble, stored_rows: str) -> str:
    """[rows, columns of `ensemble.forest`], in its precision. `stored_rows` has the derived columns."""
    dtype, read = ensemble.forest.precision, set(_columns_read(ensemble).tolist())
    parts: list[str | int] = []  # A number stands for so many columns that no split reads.
    start = 0
    for given in model.inputs:
        numbers = range(start, start := start + len(given.features))
        if read.isdisjoint(numbers):
            parts.append(len(numbers))
            continue
        values = b.reshape(given.name, 0, len(numbers))
        if given.dtype != TEXT:
            parts.append(values if given.dtype == np.dtype(dtype).name else b.cast(values, dtype))
            continue
        for at, number in enumerate(numbers):
            parts.append(_codes(b, values, at, model.columns[number], dtype) if number in read else 1)
    if ensemble.lineage and ensemble.derived:
        parts.append(b.columns(b.cast(stored_rows, dtype), list(ensemble.lineage.derived)))
    some = next(part for part in parts if isinstance(part, str))

    def filler(width: int) -> str:
        return b.op("Mul", b.slice(some, 0, 1, 1), b.constant(np.zeros(width), dtype))

    return b.concat([part if isinstance(part, str) else filler(part) for part in parts if part], axis=1)


def _codes(b: Builder, texts: str, at: int, column: Column, dtype: type[np.floating]) -> str:
    """[rows, 1], as `Column.numbers` gives them."""
    names = [str(name) for name in column.feature.categories or ()]
    codes = {"": _EMPTY} | {name: code for code, name in enumerate(names)}
    table = {"cats_strings": list(codes), "cats_int64s": list(codes.values()), "default_int64": len(names)}
    code = b.cast(b.op("CategoryMapper", b.slice(texts, at, at + 1, 1), domain=ML, **table), dtype)
    return b.op("Where", b.op("Equal", code, b.constant(_EMPTY, dtype)), b.constant(np.nan, dtype), code)
