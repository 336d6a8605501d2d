"""LightGBM's own predictions, read as its scikit-learn wrapper reads them."""

from tensorwood.model.arrays import Array
from tensorwood.runtime.references.base import Adapter, Table, both_classes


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

    def native(self, rows: Table, leaves: bool = False) -> Array:
        scores: Array = self._booster.predict(
            rows, pred_leaf=leaves, validate_features=True, num_threads=self.threads or 0
        )
        return scores

    def answer(self, rows: Table) -> tuple[Array, Array | None]:
        scores = self.native(rows)
        if self.source.head.labels is None:
            return scores, None
        if scores.ndim == 1:
            scores = both_classes(scores)
        return scores, self.named(scores.argmax(axis=1))

    def reached(self, rows: Table) -> Array:
        return self.native(rows, leaves=True)
