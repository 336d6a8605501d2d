"""XGBoost's own predictions, read as its scikit-learn wrapper reads them."""

import numpy as np

from tensorwood.model.arrays import Array, Bools
from tensorwood.model.head import Decision, Link, apply_step
from tensorwood.runtime.references.base import Adapter, LibraryUnavailable, both_classes, none_in_row, release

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
        self._options = {"iteration_range": (0, source.rounds or 0), "validate_features": False}
        self._objective = source.facts.get("Objective")

    def prepared(self, rows: Array) -> Array:
        return rows.astype(np.float32, copy=False)

    def acceptable(self, rows: Array) -> Bools:
        # `reached` must stand the largest float in for infinity, which an extreme threshold would notice.
        return none_in_row(np.isinf(self.prepared(rows)) & self.source.extreme_thresholds)

    def native(self, rows: Array, kind: str = "value") -> Array:
        scores: Array = self._booster.inplace_predict(rows, predict_type=kind, **self._options)
        return scores

    def answer(self, rows: Array) -> tuple[Array, Array | None]:
        labels = self.source.head.labels
        if self._objective == "reg:quantileerror" and release(self.source.version) < (3, 4):
            return self.native(rows, "margin"), None  # From 3.4 it sorts them, which the writer did not.
        scores = self.native(rows)
        if labels is None:
            return scores, None
        if self._objective == "multi:softmax":
            return apply_step(Link.SOFTMAX, self.native(rows, "margin")), self.named(scores)
        if labels.decision is Decision.LARGEST:
            return scores, self.named(scores.reshape(len(rows), -1).argmax(axis=1))
        return scores if labels.decision is Decision.EACH else both_classes(scores), self.named(scores > 0.5)

    def reached(self, rows: Array) -> Array:
        import xgboost

        # Only a DMatrix gives leaves, and it rejects infinity.
        matrix = xgboost.DMatrix(np.clip(rows, -_LARGEST, _LARGEST), nthread=self.threads or -1)
        leaves: Array = self._booster.predict(matrix, pred_leaf=True, **self._options)
        return leaves
