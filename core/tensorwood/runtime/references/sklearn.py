"""scikit-learn's own predictions."""

import copy

import numpy as np

from tensorwood.model.arrays import Array, Bools
from tensorwood.runtime.references.base import Adapter, none_in_row


class ScikitLearn(Adapter):
    module, title = "sklearn", "scikit-learn"

    def load(self) -> None:
        from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

        from tensorwood.formats.sklearn.load import estimator

        self._model = estimator(self.source.content)
        self._histogram = hasattr(self._model, "_predictors")
        if hasattr(self._model, "n_jobs"):
            self._model.n_jobs = self.threads
        threadpool_limits(self.threads)

    def prepared(self, rows: Array) -> Array:
        from tensorwood.formats.sklearn.load import library_rows

        return library_rows(self._model, rows)

    def acceptable(self, rows: Array) -> Bools:
        from sklearn.utils import get_tags

        if self._histogram:
            categorical = self._model.is_categorical_
            return none_in_row(np.isinf(rows[:, [] if categorical is None else categorical]))
        rounded = rows.astype(np.float32, copy=False)
        refused = np.isinf(rounded) if get_tags(self._model).input_tags.allow_nan else ~np.isfinite(rounded)
        return none_in_row(refused)

    def native(self, rows: Array) -> Array:
        scores: Array = (
            self._model.predict_proba(rows) if self.source.head.labels else self._model.predict(rows)
        )
        return scores

    def answer(self, rows: Array) -> tuple[Array, Array | None]:
        scores = self.native(rows)
        if isinstance(scores, list):  # One [rows, 2] for each label of a multi-label model.
            scores = np.stack([both[:, 1] for both in scores], axis=1)
        return scores, self._model.predict(rows) if self.source.head.labels else None

    def reached(self, rows: Array) -> Array:
        if not self._histogram:
            leaves: Array = self._model.apply(rows)
            return leaves
        # It has no `apply`, so each tree predicts from a copy whose leaves hold their own ids.
        seen = self._model._preprocess_X(rows, reset=False)
        known, positions = self._model._bin_mapper.make_known_categories_bitsets()
        columns = []
        for tree in (copy.copy(tree) for iteration in self._model._predictors for tree in iteration):
            tree.nodes = tree.nodes.copy()
            tree.nodes["value"] = np.arange(len(tree.nodes))
            columns.append(tree.predict(seen, known, positions, self.threads or 1))
        return np.stack(columns, axis=1)
