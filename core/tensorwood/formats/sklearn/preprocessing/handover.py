"""From a pipeline's last matrix into the trees that read it."""

import numpy as np

from tensorwood.base.errors import ModelError, PreprocessingError
from tensorwood.formats.catboost.lookup import derive
from tensorwood.formats.sklearn.preprocessing.matrix import (
    NAN,
    Computed,
    Matrix,
    Raw,
    Unsupported,
    Value,
    is_sparse,
)
from tensorwood.formats.sklearn.preprocessing.nodes import as_tensor
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.forest import ZERO_BAND
from tensorwood.model.model import Format, Model
from tensorwood.model.phrases import counted
from tensorwood.model.steps import Step
from tensorwood.model.unfolded import Booster


def sources_of(trees: Model, matrix: Matrix, columns: RawColumns) -> tuple[list[Step], Booster | None]:
    """What `Composer.add_forest` needs. `trees` is one forest, with any lookups before it."""
    (ensemble,) = trees.ensembles
    forest, features = ensemble.forest, trees.inputs[0].features
    if len(matrix) != len(features):
        raise ModelError(
            f"The preprocessing gives {counted(len(matrix), 'column')}, and the trees after it read "
            f"{len(features):,}. They were not fitted together."
        )
    columns.read(matrix)
    doubted = [
        value.column
        for value, each in zip(matrix, features, strict=True)
        if each.doubt and isinstance(value, Raw)
    ]
    if doubted != sorted(set(doubted)):
        raise PreprocessingError(
            "LightGBM's file does not say which columns had categories, and the pipeline changes their order."
        )
    sources = [_source(value, feature, columns) for value, feature in zip(matrix, features, strict=True)]
    if trees.lookups:
        sources += _looked_up(trees, sources, matrix, columns)
    absent = [value.absent for value in matrix if isinstance(value, Computed) and value.absent]
    if is_sparse(matrix) and trees.format is Format.XGBOOST:
        sources = [
            Step(source.column, np.where, (where, np.nan, source))
            for source, where in zip(sources, absent, strict=True)
        ]
    if is_sparse(matrix) and trees.format is Format.LIGHTGBM and not forest.zero_missing.any():
        # Only in a dense matrix does LightGBM take the very edge of its band around zero for zero.
        edge = np.float64(-ZERO_BAND)
        for at in np.unique(forest.feature[forest.threshold == edge]).tolist():
            sources[at] = sources[at].cast(np.float64).replacing(edge, np.nextafter(edge, -1))
    if any(sources[at].column in columns.noise for at in np.unique(forest.feature[~forest.is_leaf]).tolist()):
        raise PreprocessingError(
            "The trees split on a component that has no variance, so their predictions turn on rounding "
            "errors. Train the pipeline with fewer components."
        )
    if forest.linear and any(sources[at].function for at in np.unique(forest.linear.feature) if at >= 0):
        raise PreprocessingError("The trees have linear leaves, which preprocessing cannot be folded into.")
    return sources, None if trees.format is Format.SKLEARN else Booster(trees, tuple(absent))


def _looked_up(trees: Model, sources: list[Step], matrix: Matrix, columns: RawColumns) -> list[Step]:
    def numbers(wanted: list[int]) -> str:
        return as_tensor([matrix[at] for at in wanted], columns)

    try:
        return derive(columns.composer, trees.lookups, trees.inputs[0].features, sources, numbers)
    except Unsupported as fault:
        raise PreprocessingError(f"CatBoost counts by a combination of columns: {fault}.") from None


def _source(value: Value, feature: Feature, columns: RawColumns) -> Step:
    """An estimator that was trained on pandas' categories codes them itself, by their names."""
    is_named = feature.is_categorical or feature.doubt
    if is_named and isinstance(value, Raw) and not value.fills and (step := columns.adopt(value, feature)):
        return step
    if feature.hashes is not None:
        raise PreprocessingError(
            "CatBoost's categorical columns must reach it as they are in the table, and one is changed or "
            "also read by another step, or by a member that knows other categories."
        )
    if not feature.categories or feature.doubt:
        return columns.number(value).step
    position, count = columns.position(value, [*feature.categories, NAN]), len(feature.categories)
    if feature.unseen is Unseen.REFUSED:
        columns.refuse(position.equals(np.intp(count + 1)))
    codes = np.array([*range(count), NAN, count if feature.unseen is Unseen.OTHER else NAN])
    return Step(position.column, np.take, (codes, position))
