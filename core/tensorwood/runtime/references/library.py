"""`LibraryPredictor`: a model's predictions from the library that wrote it, in a child process."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from tensorwood.base.child import Child, report
from tensorwood.base.errors import ChildError
from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Array, Bools, Ints
from tensorwood.model.model import Feeds, Format, Model
from tensorwood.runtime.providers import reason
from tensorwood.runtime.references.base import Adapter, Source
from tensorwood.runtime.references.base import LibraryUnavailable as LibraryUnavailable
from tensorwood.runtime.references.catboost import CatBoost
from tensorwood.runtime.references.lightgbm import LightGBM
from tensorwood.runtime.references.sklearn import ScikitLearn
from tensorwood.runtime.references.xgboost import XGBoost
from tensorwood.runtime.timing import Timing
from tensorwood.runtime.watchdog import watching

_ADAPTERS: dict[Format, type[Adapter]] = {
    Format.XGBOOST: XGBoost,
    Format.LIGHTGBM: LightGBM,
    Format.CATBOOST: CatBoost,
    Format.SKLEARN: ScikitLearn,
}


class LibraryPredictor:
    """Use it in a `with` block. Every failure of the library is a `LibraryUnavailable`.

    `timeout` is the seconds allowed for loading the model, and for each block of rows.
    """

    def __init__(
        self, model: Model, *, timeout: float = 120, threads: int | None = None, progress: Progress = silent
    ) -> None:
        self.name = "onnxruntime" if model.format is Format.ONNX else model.format.value
        self._timeout = timeout
        opener, source = _opening(model)
        self._child = Child("It")
        try:
            with self._explained("load the model"):
                watched = watching(progress, f"Loading the model in {self.name}", timeout)
                self._child.keep(opener, source, threads, progress=watched)
            self.name = self._invoke("name")
        except BaseException:
            self.close()
            raise

    def accepts(self, feeds: Feeds) -> Bools:
        """[rows] False where the library refuses a row, as scikit-learn does for infinity.

        Such a row gets NaN scores and a filler label from `predict`, and NONE from `leaves`.
        """
        accepted: Bools = self._invoke("accepts", feeds)
        return accepted

    def predict(self, feeds: Feeds, progress: Progress = silent) -> dict[str, Array]:
        """The outputs, with the names and shapes that the converted graph gives them."""
        outputs: dict[str, Array] = self._invoke("predict", feeds, report, progress=progress)
        return outputs

    def leaves(self, feeds: Feeds, progress: Progress = silent) -> Ints | None:
        """[rows, trees] the `Forest.source_id` of each reached leaf; None where the library does not tell."""
        leaves: Ints | None = self._invoke("leaves", feeds, report, progress=progress)
        return leaves

    def time(self, feeds: Feeds, seconds: float = 0.3, least: int = 3, progress: Progress = silent) -> Timing:
        """As `Session.time`, for the library's usual prediction call."""
        timing: Timing = self._invoke("time", feeds, seconds, least, report, progress=progress)
        return timing

    def memory(self) -> int:
        """As `Session.memory`."""
        risen: int = self._invoke("memory")
        return risen

    def close(self) -> None:
        self._child.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _invoke(self, method: str, *args: Any, progress: Progress = silent) -> Any:
        with self._explained("score the rows"):
            watched = watching(progress, f"Scoring rows in {self.name}", self._timeout)
            return self._child.invoke(method, *args, progress=watched)

    @contextmanager
    def _explained(self, task: str) -> Iterator[None]:
        try:
            yield
        except (ChildError, RuntimeError, MemoryError) as error:
            raise LibraryUnavailable(f"{self.name} could not {task}: {reason(error)}.") from error


def _opening(model: Model) -> tuple[Any, Source | bytes | Path]:
    """What the child calls to load the model, and with what."""
    if model.format is Format.ONNX:
        from tensorwood.runtime.references.onnxruntime import OnnxRuntime
        from tensorwood.runtime.runner import onnx_source

        return OnnxRuntime, onnx_source(model)
    if not model.content:
        raise LibraryUnavailable("The model was built in Tensorwood, so no library wrote it.")
    adapter = _ADAPTERS[model.format]
    if importlib.util.find_spec(adapter.module) is None:
        if getattr(sys, "frozen", False):
            raise LibraryUnavailable(f"{adapter.title} is not part of this build of Tensorwood.")
        extra = "catboost" if adapter is CatBoost else "reference"
        raise LibraryUnavailable(f'{adapter.title} is not installed; Tensorwood\'s extra "{extra}" adds it.')
    return adapter, Source.of(model)
