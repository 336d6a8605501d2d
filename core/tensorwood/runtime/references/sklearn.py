"""scikit-learn's own predictions."""

import copy
from typing import Any

import numpy as np

from tensorwood.model.arrays import Array, Bools
from tensorwood.model.features import Feature
from tensorwood.runtime.references.base import Adapter, Table, none_in_row
from tensorwood.runtime.references.unpickling import live_estimator


def library_rows(model: Any, features: tuple[Feature, ...], rows: Array) -> Array:
    """[rows, features] as `model.predict` takes them: category codes become the categories themselves."""
    if (categorical := getattr(model, "is_categorical_", None)) is None:
        return rows
    # The encoder rejects infinity, which to the forest is one more unseen category.
    given = rows = np.where(categorical & np.isinf(rows), np.nan, rows)
    lists = model._preprocessor.named_transformers_["encoder"].categories_
    for column, categories in zip(np.flatnonzero(categorical), lists, strict=True):
        names = features[column].categories or ()
        if names != tuple(range(len(names))):
            given = given.astype(object, copy=False)
            known = np.isin(rows[:, column], np.arange(len(names)))
            given[:, column] = np.nan
            given[known, column] = np.array(list(categories), object)[rows[known, column].astype(np.intp)]
    return given


class ScikitLearn(Adapter):
    module, title = "sklearn", "scikit-learn"

    def load(self) -> None:
        from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

        self._model = live_estimator(self.source.content, self.source.trusted, self.source.version)
        while self.source.trees_only and hasattr(self._model, "steps"):
            self._model = self._model.steps[-1][1]
        self._histogram = hasattr(self._model, "_predictors")
        if hasattr(self._model, "n_jobs"):
            self._model.n_jobs = self.threads
        threadpool_limits(self.threads)

    def prepared(self, rows: Array) -> Array:
        return library_rows(self._model, self.source.features, rows)

    def acceptable(self, rows: Array) -> Bools:
        from sklearn.utils import get_tags

        if self._histogram:
            categorical = self._model.is_categorical_
            return none_in_row(np.isinf(rows[:, [] if categorical is None else categorical]))
        rounded = rows.astype(np.float32, copy=False)
        refused = np.isinf(rounded) if get_tags(self._model).input_tags.allow_nan else ~np.isfinite(rounded)
        return none_in_row(refused)

    def native(self, rows: Table) -> Array:
        scores: Array = (
            self._model.predict_proba(rows) if self.source.has_labels else self._model.predict(rows)
        )
        return scores

    def answer(self, rows: Table) -> tuple[Array, Array | None]:
        scores = self.native(rows)
        if isinstance(scores, list):  # One [rows, 2] for each label of a multi-label model.
            scores = np.stack([both[:, 1] for both in scores], axis=1)
        return scores, self._model.predict(rows) if self.source.has_labels else None

    def reached(self, rows: Table) -> Array:
        return tree_leaves(self._model, rows, self.threads)


def tree_leaves(model: Any, rows: Table, threads: int | None) -> Array:
    if not hasattr(model, "_predictors"):
        leaves: Array = model.apply(rows)
        return leaves
    # It has no `apply`, so each tree predicts from a copy whose leaves hold their own ids.
    seen = model._preprocess_X(rows, reset=False)
    known, positions = model._bin_mapper.make_known_categories_bitsets()
    columns = []
    for tree in (copy.copy(tree) for iteration in model._predictors for tree in iteration):
        tree.nodes = tree.nodes.copy()
        tree.nodes["value"] = np.arange(len(tree.nodes))
        columns.append(tree.predict(seen, known, positions, threads or 1))
    return np.stack(columns, axis=1)
