"""What the verbs take for a model, and the verbs that need nothing else."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, silent
from tensorwood.conversion.build import Conversion
from tensorwood.formats import load as loading
from tensorwood.formats.options import ModelOptions, missing_number, offset_names
from tensorwood.formats.xgboost import write as writing
from tensorwood.model.model import Model
from tensorwood.model.summary import Summary, summarise


def load(
    path: StrPath,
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

    The options are the flags of every command that takes a MODEL. `offset` names the column that was
    `base_margin`, `init_score` or `baseline` in training, or one for each class.
    """
    options = ModelOptions(
        all_trees,
        trust_pickle,
        tuple(category_columns),
        None if preprocess is None else Path(preprocess),
        trees_only,
        offset_names(offset),
        missing_number(missing),
    )
    return loading.load(path, options, progress or silent)


def inspect(model: Model | StrPath) -> Summary:
    """What the model holds: its inputs, its ensembles and their sizes."""
    return summarise(model_of(model))


def export_xgboost(model: Model | StrPath, output: StrPath) -> tuple[str, ...]:
    """Save as JSON for XGBoost 3.2 and later, and return warnings about what that file cannot keep."""
    return writing.export_xgboost(model_of(model), output)


def model_of(model: Model | StrPath) -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise TensorwoodError(
            f"A model is a file's path or the result of tensorwood.load, not a {type(model).__name__}. "
            "Save it with its library's save_model(), skops.io.dump() or onnx.save() first."
        )
    return load(model)


@contextmanager
def opened(model: Model | Conversion | StrPath) -> Iterator[Model]:
    """A conversion goes by way of a file, the only form that a graph past 2 GB has."""
    if not isinstance(model, Conversion):
        yield model_of(model)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "converted.onnx")
        model.save(path)
        yield load(path)
