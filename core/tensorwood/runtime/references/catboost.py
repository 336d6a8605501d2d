"""CatBoost's own predictions, as its classifier or its regressor gives them."""

import json
import tempfile
from pathlib import Path

import numpy as np

from tensorwood.model.arrays import Array
from tensorwood.model.head import Decision
from tensorwood.runtime.references.base import Adapter, LibraryUnavailable, Table
from tensorwood.runtime.references.tables import cells_of, frame


class CatBoost(Adapter):
    module, title = "catboost", "CatBoost"

    def load(self) -> None:
        import catboost

        content = self.source.content
        if not (is_binary := content.startswith(b"CBM1")) and _has_fractional_sums(content):
            raise LibraryUnavailable("It misreads mean counters in its own JSON; save the model as .cbm.")
        self._model = (
            catboost.CatBoostClassifier() if self.source.head.labels else catboost.CatBoostRegressor()
        )
        self._threads = self.threads or -1
        with tempfile.TemporaryDirectory() as folder:  # It reads JSON only from a file.
            path = Path(folder, "model")
            path.write_bytes(content)
            self._model.load_model(str(path), format="cbm" if is_binary else "json")

    def prepared(self, rows: Array) -> Table:
        features = self.source.features
        if cells := cells_of(features, rows):
            return frame(features, self.column_names(), rows, cells)
        return rows.astype(np.float32, copy=False)

    def borrowed(self) -> str:
        return (
            "CatBoost knows its categories by hash. It hashed text itself, but it was given text made to "
            "have the hash where no name is known, and any data of yours as Tensorwood spelt its cells."
            if any(feature.hashes for feature in self.source.features)
            else ""
        )

    def native(self, rows: Table) -> Array:
        call = self._model.predict_proba if self.source.head.labels else self._model.predict
        scores: Array = call(self._pool(rows), thread_count=self._threads)
        return scores

    def answer(self, rows: Table) -> tuple[Array, Array | None]:
        labels = self.source.head.labels
        if labels is None:
            return self.native(rows), None
        chosen = np.asarray(self._model.predict(self._pool(rows), thread_count=self._threads))
        if labels.decision is not Decision.EACH and isinstance(labels.classes[0], bool):
            chosen = np.isin(chosen.astype(str), ["True", "true", "1"])  # It gives these back as text.
        return self.native(rows), chosen

    def reached(self, rows: Table) -> Array:
        leaves: Array = self._model.calc_leaf_indexes(rows, thread_count=self._threads)
        return leaves

    def _pool(self, rows: Table) -> Table:
        if self.offset is None:
            return rows
        import catboost

        categorical = self._model.get_cat_feature_indices()
        return catboost.Pool(rows, cat_features=categorical, baseline=self.offset, thread_count=self._threads)


def _has_fractional_sums(content: bytes) -> bool:
    """CatBoost reads every number of a counter's table as a whole one."""
    tables = (json.loads(content).get("ctr_data") or {}).values() if b"TargetMeanValue" in content else ()
    return any(isinstance(each, float) and each % 1 for table in tables for each in table["hash_map"])
