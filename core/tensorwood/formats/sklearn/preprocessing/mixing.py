"""The transformers that read several columns for one result. They stay as nodes, and make derived columns."""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement, islice

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.pickles.records import Record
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
from tensorwood.formats.sklearn.preprocessing.nodes import as_tensor
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns
from tensorwood.model.features import feature_name
from tensorwood.model.steps import Step

_EPSILON = 2.0**-52
_NO_VARIANCE = 1e-20
"""A component with this share of the largest one's variance is made of rounding errors."""


def projection(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    """PCA, IncrementalPCA and TruncatedSVD."""
    (steps, x), b = _given(matrix, columns), columns.composer.b
    weights = record.floats("components_", (None, len(steps))).T
    variance = record.floats("explained_variance_", weights.shape[1:])
    if record.get("mean_") is not None:
        x = b.op("Sub", x, b.table("mean", record.floats("mean_", (len(steps),)), DOUBLE))
    x = b.op("MatMul", x, b.table("components", weights, DOUBLE))
    if record.flag("whiten", False):
        x = b.op("Div", x, b.table("spread", np.maximum(np.sqrt(variance), _EPSILON), DOUBLE))
    made = _derived(x, [f"{record.name.lower()}{at}" for at in range(len(variance))], steps, columns)
    columns.noise.update(made[at].column for at in np.flatnonzero(variance <= _NO_VARIANCE * variance.max()))
    return [Computed(step) for step in made]


def normaliser(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    (steps, x), b, norm = _given(matrix, columns), columns.composer.b, record.text("norm")
    sizes = b.op("Mul", x, x) if norm == "l2" else b.op("Abs", x)
    size = b.extreme("Max", sizes, len(steps), 1) if norm == "max" else b.total(sizes, -1, keep=True)
    size = b.op("Sqrt", size) if norm == "l2" else size
    least = 10 * _EPSILON if since(record, 1, 0) and not is_sparse(matrix) else 5e-324
    size = b.op("Where", b.op("Less", size, b.constant(least, DOUBLE)), b.constant(1, DOUBLE), size)
    names = [f"normalised {_name(step, columns)}" for step in steps]
    made = sparse if is_sparse(matrix) else Computed
    return [made(step, DOUBLE) for step in _derived(b.op("Div", x, size), names, steps, columns)]


def polynomial(record: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    """The constant and the terms of the first degree still fold."""
    (steps, x), b = _given(matrix, columns), columns.composer.b
    degrees = record.integers("degree").ravel().tolist()
    choose = combinations if record.flag("interaction_only") else combinations_with_replacement
    limits.FEATURES.check(total := record.integer("n_output_features_"))
    limits.DEPTH.check(degrees[-1])
    result = [steps[0].then(np.ones_like, jumps_only=True)] if record.flag("include_bias") else []
    for degree in range(max(1, degrees[0]) if len(degrees) > 1 else 1, degrees[-1] + 1):
        terms = np.array([*islice(choose(range(len(steps)), degree), total + 1 - len(result))])
        if degree == 1:
            result += steps
        elif len(terms):
            product = b.columns(x, terms[:, -1])
            for factors in terms.T[-2::-1]:
                product = b.op("Mul", product, b.columns(x, factors))
            names = [" × ".join(_name(steps[at], columns) for at in term) for term in terms.tolist()]
            origins = [columns.composer.origins(steps[at] for at in term) for term in terms.tolist()]
            result += columns.composer.derive(product, names, origins)
    made = sparse if is_sparse(matrix) else Computed
    return [made(step, DOUBLE) for step in result]


def _given(matrix: Matrix, columns: RawColumns) -> tuple[list[Step], str]:
    """The steps, and their results as a tensor."""
    values = columns.floats(matrix)
    if common_type(values) != DOUBLE:
        raise Unsupported("it mixes columns in float32, whose rounding depends on the machine")
    columns.refuse_gaps(values)
    return [value.step for value in values], as_tensor(values, columns)


def _derived(tensor: str, names: Sequence[str], steps: list[Step], columns: RawColumns) -> list[Step]:
    return columns.composer.derive(tensor, names, columns.composer.origins(steps))


def _name(step: Step, columns: RawColumns) -> str:
    features = tuple(columns.composer.features)
    return feature_name(features, step.column) if step.column < len(features) else "a derived column"
