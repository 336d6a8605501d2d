"""LightGBM's own predictions, read as its scikit-learn wrapper reads them."""

import numpy as np

from tensorwood.model.arrays import Array
from tensorwood.runtime.references.base import Adapter, LibraryUnavailable, Table, both_classes


class LightGBM(Adapter):
    module, title = "lightgbm", "LightGBM"
    needless = ("pandas", "sklearn")

    def load(self) -> None:
        import lightgbm

        self._booster = lightgbm.Booster(model_str=self.source.content.decode(errors="replace"))

    def column_names(self) -> list[str | int]:
        return [feature.name or f"Column_{at}" for at, feature in enumerate(self.source.features)]

    def obstacle(self) -> str:
        dated = any(feature.dates for feature in self.source.features)
        return (
            "it cannot match dates with the text that its file keeps of them" if dated else super().obstacle()
        )

    def takes_columns(self, categorical: int) -> bool:
        return categorical == len(self._booster.pandas_categorical or ())

    def borrowed(self) -> str:
        return (
            "A LightGBM file does not say which columns its lists of categories belong to. "
            "LightGBM coded the values itself, but took that choice of columns from Tensorwood."
            if self._booster.pandas_categorical
            else ""
        )

    def native(self, rows: Table, **wanted: bool) -> Array:
        scores: Array = self._booster.predict(
            rows, validate_features=True, num_threads=self.threads or 0, **wanted
        )
        return scores

    def _with_offset(self, rows: Table, plain: Array, offset: Array) -> Array:
        """LightGBM leaves it to its users to add init_score to the raw scores, and to transform the sum.

        That takes our reading of the transform, so it is first held against LightGBM's own.
        """
        head, raw = self.source.head, self.native(rows, raw_score=True).reshape(offset.shape)
        ours = head.scores(raw)[:, -offset.shape[1] :]
        if not np.allclose(ours, plain.reshape(offset.shape), 1e-9, 1e-12, equal_nan=True):
            raise LibraryUnavailable("It transforms its raw scores otherwise than Tensorwood does")
        return head.scores(raw + offset)

    def answer(self, rows: Table) -> tuple[Array, Array | None]:
        scores = self.native(rows)
        if self.offset is not None:
            scores = self._with_offset(rows, scores, self.offset)
        if self.source.head.labels is None:
            return scores, None
        if scores.ndim == 1:
            scores = both_classes(scores)
        return scores, self.named(scores.argmax(axis=1))

    def reached(self, rows: Table) -> Array:
        return self.native(rows, pred_leaf=True)
