"""`LibraryPredictor`: a model's predictions from the library that wrote it, in a child process."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

from tensorwood.base.child import Child
from tensorwood.base.errors import TensorwoodError
from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Array, Bools, Ints
from tensorwood.model.model import Feeds, Format, Model
from tensorwood.runtime.proxy import Proxy
from tensorwood.runtime.reasons import reason
from tensorwood.runtime.references.base import Adapter, NameCheck, Source
from tensorwood.runtime.references.base import LibraryUnavailable as LibraryUnavailable
from tensorwood.runtime.references.catboost import CatBoost
from tensorwood.runtime.references.lightgbm import LightGBM
from tensorwood.runtime.references.pipeline import WholeEstimator
from tensorwood.runtime.references.sklearn import ScikitLearn
from tensorwood.runtime.references.tables import Cells
from tensorwood.runtime.references.unpickling import check_usable
from tensorwood.runtime.references.xgboost import XGBoost

_ADAPTERS: dict[Format, type[Adapter]] = {
    Format.XGBOOST: XGBoost,
    Format.LIGHTGBM: LightGBM,
    Format.CATBOOST: CatBoost,
    Format.SKLEARN: ScikitLearn,
}


class LibraryPredictor(Proxy):
    """Every failure of the library is a `LibraryUnavailable`.

    `timeout` is the seconds allowed for loading the model, and for each block of rows.
    """

    def __init__(
        self, model: Model, *, timeout: float = 120, threads: int | None = None, progress: Progress = silent
    ) -> None:
        self.name = "onnxruntime" if model.format is Format.ONNX else model.format.value
        opener, source = _opening(model)
        super().__init__(Child("It"), timeout)
        self._keep(opener, source, threads, step=f"Loading the model in {self.name}", progress=progress)
        self.name = self._invoke("name")
        self._scoring = f"Scoring rows in {self.name}"

    def accepts(self, feeds: Feeds) -> Bools:
        """[rows] False where the library refuses a row, as scikit-learn does for infinity.

        Such a row gets NaN scores and a filler label from `predict`, and NONE from `leaves`.
        """
        accepted: Bools = self._invoke("accepts", feeds)
        return accepted

    def predict(
        self, feeds: Feeds, progress: Progress = silent, cells: Cells | None = None
    ) -> dict[str, Array]:
        """The outputs, with the names and shapes that the converted graph gives them.

        The library codes categories itself, from `cells` or else from the names that the codes stand for.
        """
        outputs: dict[str, Array] = self._invoke("predict", feeds, cells, progress=progress)
        return outputs

    def leaves(self, feeds: Feeds, progress: Progress = silent, cells: Cells | None = None) -> Ints | None:
        """[rows, trees] the `Forest.source_id` of each reached leaf; None where the library does not tell."""
        leaves: Ints | None = self._invoke("leaves", feeds, cells, progress=progress)
        return leaves

    def name_check(self) -> NameCheck:
        """So far: a refused table shows only once rows have been scored."""
        check: NameCheck = self._invoke("name_check")
        return check

    def _refusal(self, task: str, error: Exception) -> TensorwoodError:
        return LibraryUnavailable(f"{self.name} could not {task}: {reason(error)}.")


def _opening(model: Model) -> tuple[Any, Source | bytes | Path]:
    """What the child calls to load the model, and with what."""
    if model.format is Format.ONNX:
        from tensorwood.runtime.references.onnxruntime import OnnxRuntime
        from tensorwood.runtime.scorer import onnx_source

        return OnnxRuntime, onnx_source(model)
    if model.preprocess:
        raise LibraryUnavailable("The model and its preprocessing were saved apart, so no library runs both.")
    if model.composed and model.past_best_round:
        raise LibraryUnavailable("scikit-learn would stop the booster inside at its best round.")
    if model.composed and model.offset:
        raise LibraryUnavailable("A scikit-learn pipeline takes no column for an offset.")
    if not model.content:
        raise LibraryUnavailable("The model was built in Tensorwood, so no library wrote it.")
    adapter = _ADAPTERS[model.format]
    if importlib.util.find_spec(adapter.module) is None:
        if getattr(sys, "frozen", False):
            raise LibraryUnavailable(f"{adapter.title} is not part of this build of Tensorwood.")
        extra = "catboost" if adapter is CatBoost else "reference"
        raise LibraryUnavailable(f'{adapter.title} is not installed; Tensorwood\'s extra "{extra}" adds it.')
    if adapter is ScikitLearn:
        check_usable(model.content, model.trusted, model.library_version)
    return WholeEstimator if model.composed else adapter, Source.of(model)
