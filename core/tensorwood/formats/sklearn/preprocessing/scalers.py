"""The transformers that do arithmetic on each column, in the library's own order of operations."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from tensorwood.formats.pickles.records import GlobalName, Record, described
from tensorwood.formats.sklearn.preprocessing import curves
from tensorwood.formats.sklearn.preprocessing.matrix import (
    DOUBLE,
    Computed,
    Matrix,
    Unsupported,
    common_type,
    is_sparse,
    since,
    sparse,
)
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns
from tensorwood.model.arrays import Array
from tensorwood.model.steps import Function, Step

Values = list[Computed]

_MONOTONE = "exp exp2 expm1 cbrt sinh arcsinh tanh arctan negative positive floor ceil rint trunc sign"
_BREAKS: dict[str, tuple[float, ...]] = (
    dict.fromkeys(_MONOTONE.split(), ())
    | dict.fromkeys(["log", "log2", "log10", "sqrt", "absolute", "fabs", "square"], (0.0,))
    | {"log1p": (-1.0,), "nan_to_num": ()}
)
"""NumPy's functions of one value, with where each turns round or starts to give NaN."""


def _each(values: Values, function: Function, constants: Iterable[Any], **how: Any) -> Values:
    """In place, so a float32 matrix stays one."""
    steps = (value.step.then(function, each, **how) for value, each in zip(values, constants, strict=True))
    return [
        replace(value, step=step if value.dtype == DOUBLE else step.cast(value.dtype))
        for value, step in zip(values, steps, strict=True)
    ]


def _fitted(record: Record, name: str, values: Values, positive: bool = False) -> Array:
    """[columns]. A column without values in training has NaN, and gives NaN."""
    found = record.array(name, (len(values),), "biuf")
    if np.isinf(found).any() or (positive and (found <= 0).any()):
        raise record.fault(name, "is zero or infinite")
    return found


def _divided(values: Values, scale: Array) -> Values:
    return _each(values, np.multiply, 1 / scale) if is_sparse(values) else _each(values, np.divide, scale)


def _clipped(values: Values, low: Any, high: Any) -> Values:
    for function, end in ((np.maximum, low), (np.minimum, high)):
        if end is not None:
            values = _each(values, function, [float(end)] * len(values))
    return values


def standard(record: Record, matrix: Matrix, columns: RawColumns) -> Values:
    values = columns.floats(matrix)
    narrows = since(record, 1, 8) and not is_sparse(values)
    dtype = common_type(values) if narrows else None
    if record.flag("with_mean"):
        values = _each(values, np.subtract, np.asarray(_fitted(record, "mean_", values), dtype))
    if record.flag("with_std"):
        values = _divided(values, np.asarray(_fitted(record, "scale_", values, True), dtype))
    return values


def min_max(record: Record, matrix: Matrix, columns: RawColumns) -> Values:
    values = columns.floats(matrix)
    values = _each(values, np.multiply, _fitted(record, "scale_", values, True))
    values = _each(values, np.add, _fitted(record, "min_", values))
    return _clipped(values, *record.floats("feature_range", (2,))) if record.flag("clip", False) else values


def max_abs(record: Record, matrix: Matrix, columns: RawColumns) -> Values:
    values = columns.floats(matrix)
    values = _divided(values, _fitted(record, "scale_", values, True))
    return _clipped(values, -1, 1) if record.flag("clip", False) else values


def robust(record: Record, matrix: Matrix, columns: RawColumns) -> Values:
    values = columns.floats(matrix)
    if record.flag("with_centering") and not is_sparse(values):
        values = _each(values, np.subtract, _fitted(record, "center_", values))
    if record.flag("with_scaling"):
        values = _divided(values, _fitted(record, "scale_", values, True))
    return values


def power(record: Record, matrix: Matrix, columns: RawColumns) -> Values:
    values, is_box_cox = columns.floats(matrix), record.text("method") == "box-cox"
    curve = curves.yeo_johnson if since(record, 1, 9) else curves.yeo_johnson_by_powers
    lambdas = _fitted(record, "lambdas_", values)
    values = _each(values, curves.box_cox if is_box_cox else curve, lambdas, breaks=[0.0])
    return standard(record.record("_scaler"), values, columns) if record.flag("standardize") else values


def quantile(record: Record, matrix: Matrix, columns: RawColumns) -> Values:
    values, shares = columns.floats(matrix), record.floats("references_", (None,))
    knots = record.array("quantiles_", (len(shares), len(values)), "f").T
    if not len(shares) or (np.diff(shares) < 0).any() or (np.diff(knots) < 0).any():
        raise record.fault("quantiles_", "are not in order")
    normal = record.text("output_distribution") == "normal"
    values = _each(values, curves.quantile, (curves.Quantiles(each, shares, normal) for each in knots))
    # Only the stored values of a sparse matrix are transformed.
    return [
        replace(value, step=Step(value.step.column, np.where, (value.absent, 0.0, value.step)))
        if value.absent
        else value
        for value in values
    ]


def binariser(record: Record, matrix: Matrix, columns: RawColumns) -> Values:
    values, cut, dtype = columns.floats(matrix), record.number("threshold"), common_type(matrix)
    columns.refuse_gaps(values)
    breaks = [cut, float(np.float32(cut))]
    steps = (value.step.then(np.greater, cut, breaks=breaks, jumps_only=True).cast(dtype) for value in values)
    made: Callable[..., Computed] = sparse if is_sparse(values) else Computed
    return [made(step, dtype) for step in steps]


def function(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    """A FunctionTransformer. Without a function it is what "passthrough" becomes once fitted."""
    given, arguments = record.value("func"), record.value("kw_args", dict | None) or {}
    if given is None:
        return matrix
    name = given.name if isinstance(given, GlobalName) and given.module == "numpy" else ""
    values = [replace(value, dtype=common_type(matrix)) for value in map(columns.number, matrix)]
    ends = [arguments.get(key, arguments.get(f"a_{key}")) for key in ("min", "max")]
    if name == "clip" and all(isinstance(end, int | float | None) and end == end for end in ends):
        return _clipped(columns.floats(matrix), *ends)
    if name not in _BREAKS or arguments:
        with_arguments = " with these arguments" if name in _BREAKS or name == "clip" else ""
        raise Unsupported(f"it calls {described(given)}{with_arguments}")
    applied = getattr(np, name)
    if (dtype := common_type(values)).kind == "b":
        raise Unsupported(f"it calls {described(given)} on true and false")
    made = applied(np.zeros(0, dtype)).dtype
    return [
        Computed(value.step.cast(dtype).then(applied, breaks=_BREAKS[name]), made, value.absent)
        for value in values
    ]


def weighted(matrix: Matrix, weight: float, columns: RawColumns) -> Values:
    dtype = np.result_type(common_type(matrix), weight)
    values = [Computed(each.step.cast(dtype), dtype, each.absent) for each in map(columns.number, matrix)]
    return _each(values, np.multiply, [weight] * len(values), breaks=() if weight else [-np.inf, np.inf])
