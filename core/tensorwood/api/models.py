"""What the verbs take for a model, and the verbs that need nothing else."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from onnx import ModelProto

from tensorwood.base.errors import ModelError, TensorwoodError
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, silent
from tensorwood.conversion.build import Conversion
from tensorwood.formats import live
from tensorwood.formats import load as loading
from tensorwood.formats.options import AS_SAVED, ModelOptions, missing_number, offset_names
from tensorwood.formats.recorded import load_as_converted
from tensorwood.formats.xgboost import write as writing
from tensorwood.model.model import Model
from tensorwood.model.summary import Summary, summarise


class Fitted(Protocol):
    """An estimator, a pipeline or a booster."""

    def predict(self, *arguments: Any, **keywords: Any) -> Any: ...


Unopened: TypeAlias = StrPath | bytes | bytearray | memoryview | ModelProto | Fitted
Source: TypeAlias = Model | Unopened


def load(
    path: Unopened,
    *,
    all_trees: bool = False,
    trust_pickle: bool = False,
    category_columns: Sequence[str] = (),
    preprocess: StrPath | None = None,
    trees_only: bool = False,
    offset: str | Sequence[str] | None = None,
    missing: float | None = None,
    progress: Progress | None = None,
) -> Model:
    """Open an ONNX, XGBoost, LightGBM, CatBoost or scikit-learn file, recognised by its content.

    In place of its path, give its bytes, or a fitted estimator, pipeline or booster, or an `onnx.ModelProto`.
    The options are the flags of every command that takes a MODEL. `offset` names the column that was
    `base_margin`, `init_score` or `baseline` in training, or one for each class.
    """
    if not isinstance(preprocess, str | os.PathLike | None):
        raise TensorwoodError(
            "preprocess is the path of a saved scaler or encoder. Save this one with joblib.dump(), or give "
            "it and the model as one scikit-learn Pipeline."
        )
    options = ModelOptions(
        all_trees,
        trust_pickle,
        tuple(category_columns),
        None if preprocess is None else Path(preprocess),
        trees_only,
        offset_names(offset),
        missing_number(missing),
    )
    with _as_saved(path, options) as (saved, options):
        return loading.load(saved, options, progress or silent)


def inspect(model: Source) -> Summary:
    """What the model holds: its inputs, its ensembles and their sizes."""
    return summarise(model_of(model))


def export_xgboost(model: Source, output: StrPath) -> tuple[str, ...]:
    """Save as JSON for XGBoost 3.2 and later, and return warnings about what that file cannot keep."""
    return writing.export_xgboost(model_of(model), output)


def model_of(model: Source) -> Model:
    return model if isinstance(model, Model) else load(model)


def source_of(model: Source, converted: ModelProto | Path) -> Model:
    """What is not open yet is opened with the options that `converted` records."""
    if isinstance(model, Model):
        return model
    with _as_saved(model, AS_SAVED) as (saved, options):
        return load_as_converted(saved, converted, options)[0]


@contextmanager
def _as_saved(model: Unopened, options: ModelOptions) -> Iterator[tuple[StrPath | bytes, ModelOptions]]:
    if isinstance(model, str) and model.startswith("tree\n"):
        yield model.encode(), options  # From LightGBM's model_to_string().
    elif isinstance(model, str | os.PathLike):
        yield model, options
    elif isinstance(model, bytes | bytearray | memoryview):
        yield bytes(model), options
    elif live.is_live(model):
        try:
            # Its code already runs in the caller's process, so the reference may run it too.
            yield live.content_of(model), replace(options, trust_pickle=True)
        except ModelError as error:
            error.args = (str(error).replace("The file holds", "This is").replace(" in this file", ""),)
            raise
    else:
        raise TensorwoodError(
            "A model is a path, bytes, a fitted estimator, pipeline or booster, an onnx.ModelProto or the "
            f"result of tensorwood.load, not a {type(model).__name__}. Give the model itself, or a file "
            "from its library's save_model()."
        )


@contextmanager
def opened(model: Source | Conversion) -> Iterator[Model]:
    """A conversion goes by way of a file, the only form that a graph past 2 GB has."""
    if not isinstance(model, Conversion):
        yield model_of(model)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "converted.onnx")
        model.save(path)
        yield load(path)
