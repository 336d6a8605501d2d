"""SciPy's sparse rows, known by their methods so that SciPy is never imported."""

from typing import Any

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.model.arrays import Floats
from tensorwood.model.forest import Rule
from tensorwood.model.model import Absent, Format, Model

_MOST_CELLS = 1 << 27
"""Filled in, these take 1 GB, and matching them to the model as much again."""


def is_sparse(data: object) -> bool:
    return hasattr(data, "tocsr")


def absent_entry(model: Model) -> Absent:
    """What the library that trained the model makes of an entry that a sparse matrix does not hold."""
    if not model.ensembles:
        return model.absent
    if model.format is Format.XGBOOST and not model.preprocess:
        return Absent.MISSING
    # Behind other steps, or in another tool's export, XGBoost shows only in the kind of its tests.
    forests = (each.unfolded.trained if each.unfolded else each.stored for each in model.ensembles)
    unsure = model.drop_in or model.composed or model.preprocess
    if unsure and any(np.isin(each.rule[~each.is_leaf], (Rule.LT, Rule.IN_FLOOR)).any() for each in forests):
        return Absent.UNKNOWN
    return Absent.ZERO


def dense_rows(matrix: Any, model: Model) -> Floats:
    """[rows, columns] Stored zeros stay zeros, and an absent offset is 0."""
    if (absent := absent_entry(model)) is Absent.UNKNOWN:
        raise DataError(
            "An absent entry of sparse rows is missing to XGBoost and zero to other libraries, and this "
            "model does not tell which holds for its trees. Give an array, such as rows.toarray() for zeros."
        )
    if len(matrix.shape) != 2:
        raise DataError(f"Sparse data needs rows and columns, and this has the shape {matrix.shape}.")
    count, width = matrix.shape
    if count * width > _MOST_CELLS:
        raise DataError(
            f"The converted graph takes dense rows, and {count:,} rows of {width:,} columns would fill "
            f"{count * width * 8 / 1e9:,.1f} GB. Give at most {_MOST_CELLS // width:,} rows at a time."
        )
    matrix = matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    rows = np.full((count, width), np.nan if absent is Absent.MISSING else 0, dtype, order="F")
    rows[:, width - len(model.offset) :] = 0
    rows[np.repeat(np.arange(count), np.diff(matrix.indptr)), matrix.indices] = matrix.data
    return rows
