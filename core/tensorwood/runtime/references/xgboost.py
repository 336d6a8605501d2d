"""XGBoost's own predictions, read as its scikit-learn wrapper reads them."""

import json
from typing import Any

import numpy as np

from tensorwood.model.arrays import Array, Bools
from tensorwood.model.head import Decision, Link, apply_step
from tensorwood.runtime.references.base import (
    Adapter,
    LibraryUnavailable,
    Table,
    both_classes,
    none_in_row,
    release,
)

_LARGEST = np.finfo(np.float32).max


class XGBoost(Adapter):
    module, title = "xgboost", "XGBoost"
    needless = ("pandas", "sklearn")

    def load(self) -> None:
        import xgboost

        source = self.source
        if source.vector_leaves and release(source.version) < (3, 2) <= release(self.version):
            raise LibraryUnavailable(
                f"XGBoost {self.version} crashes on vector leaves written by XGBoost {source.version}."
            )
        self._booster = xgboost.Booster(model_file=bytearray(source.content))
        self._booster.set_param({"nthread": self.threads or 0})
        self._rounds = (0, source.rounds or 0)
        self._missing = np.nan if source.missing is None else source.missing
        # With DART's weights, `inplace_predict` counts a base_margin once for every tree.
        self._in_place = not (source.offsets and b"weight_drop" in source.content)
        self._objective = json.loads(self._booster.save_config())["learner"]["objective"]["name"]

    def prepared(self, rows: Array) -> Array:
        return rows.astype(np.float32, copy=False)

    def acceptable(self, rows: Array) -> Bools:
        # `reached` must stand the largest float in for infinity, which an extreme threshold would notice.
        return none_in_row(
            np.isinf(self.prepared(rows)) & (self.source.extreme_thresholds or not self._in_place)
        )

    def for_leaves(self, rows: Array) -> Array:
        """Only a DMatrix gives leaves, and it rejects infinity."""
        return np.where(self.prepared(rows) == self._missing, rows, np.clip(rows, -_LARGEST, _LARGEST))

    def column_names(self) -> list[str | int]:
        return [feature.name or f"f{at}" for at, feature in enumerate(self.source.features)]

    def obstacle(self) -> str:
        cut = any(feature.cut for feature in self.source.features)
        return "the file holds some category names only in part" if cut else super().obstacle()

    def denies_a_category(self, error: Exception) -> bool:
        return "not in the training set" in str(error)

    def native(self, rows: Table, kind: str = "value") -> Array:
        if not self._in_place:
            return self._by_matrix(rows, output_margin=kind == "margin")
        scores: Array = self._booster.inplace_predict(
            rows, predict_type=kind, missing=self._missing, base_margin=self.offset, **self._options(rows)
        )
        return scores

    def answer(self, rows: Table) -> tuple[Array, Array | None]:
        labels = self.source.head.labels
        if self._objective == "reg:quantileerror" and release(self.source.version) < (3, 4):
            return self.native(rows, "margin"), None  # From 3.4 it sorts them, which the writer did not.
        scores = self.native(rows)
        if labels is None:
            return scores, None
        if self._objective == "multi:softmax":
            return apply_step(Link.SOFTMAX, self.native(rows, "margin")), self.named(scores)
        if labels.decision is Decision.LARGEST:
            return scores, self.named(scores.reshape(rows.shape[0], -1).argmax(axis=1))
        return scores if labels.decision is Decision.EACH else both_classes(scores), self.named(scores > 0.5)

    def reached(self, rows: Table) -> Array:
        return self._by_matrix(rows, pred_leaf=True)

    def _by_matrix(self, rows: Table, **wanted: bool) -> Array:
        import xgboost

        given: dict[str, Any] = {"missing": self._missing, "base_margin": self.offset}
        matrix = xgboost.DMatrix(rows, enable_categorical=True, nthread=self.threads or -1, **given)
        found: Array = self._booster.predict(matrix, **wanted, **self._options(rows))
        return found

    def _options(self, rows: Table) -> dict[str, Any]:
        return {"iteration_range": self._rounds, "validate_features": not isinstance(rows, np.ndarray)}
