"""LightGBM's own predictions, read as its scikit-learn wrapper reads them."""

from tensorwood.model.arrays import Array
from tensorwood.runtime.references.base import Adapter, both_classes


class LightGBM(Adapter):
    module, title = "lightgbm", "LightGBM"
    needless = ("pandas", "sklearn")

    def load(self) -> None:
        import lightgbm

        self._booster = lightgbm.Booster(model_str=self.source.content.decode(errors="replace"))

    def native(self, rows: Array, leaves: bool = False) -> Array:
        scores: Array = self._booster.predict(rows, pred_leaf=leaves, num_threads=self.threads or 0)
        return scores

    def answer(self, rows: Array) -> tuple[Array, Array | None]:
        scores = self.native(rows)
        if self.source.head.labels is None:
            return scores, None
        if scores.ndim == 1:
            scores = both_classes(scores)
        return scores, self.named(scores.argmax(axis=1))

    def reached(self, rows: Array) -> Array:
        return self.native(rows, leaves=True)
