"""CatBoost's own predictions, as its classifier or its regressor gives them."""

import tempfile
from pathlib import Path

import numpy as np

from tensorwood.model.arrays import Array
from tensorwood.model.head import Decision
from tensorwood.runtime.references.base import Adapter


class CatBoost(Adapter):
    module, title = "catboost", "CatBoost"

    def load(self) -> None:
        import catboost

        content = self.source.content
        self._model = (
            catboost.CatBoostClassifier() if self.source.head.labels else catboost.CatBoostRegressor()
        )
        self._threads = self.threads or -1
        with tempfile.TemporaryDirectory() as folder:  # It reads JSON only from a file.
            path = Path(folder, "model")
            path.write_bytes(content)
            self._model.load_model(str(path), format="cbm" if content.startswith(b"CBM1") else "json")

    def prepared(self, rows: Array) -> Array:
        return rows.astype(np.float32, copy=False)

    def obstacle(self) -> str:
        return "its own check of names is not used"

    def native(self, rows: Array) -> Array:
        call = self._model.predict_proba if self.source.head.labels else self._model.predict
        scores: Array = call(rows, thread_count=self._threads)
        return scores

    def answer(self, rows: Array) -> tuple[Array, Array | None]:
        labels = self.source.head.labels
        if labels is None:
            return self.native(rows), None
        chosen = np.asarray(self._model.predict(rows, thread_count=self._threads))
        if labels.decision is not Decision.EACH and isinstance(labels.classes[0], bool):
            chosen = np.isin(chosen.astype(str), ["True", "true", "1"])  # It gives these back as text.
        return self.native(rows), chosen

    def reached(self, rows: Array) -> Array:
        leaves: Array = self._model.calc_leaf_indexes(rows, thread_count=self._threads)
        return leaves
