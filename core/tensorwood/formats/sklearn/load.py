"""From bytes to an estimator, and from our rows to its rows. Call these in a child process only."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats import refusals
from tensorwood.formats.foreign import MALFORMED
from tensorwood.formats.json_text import parse_json
from tensorwood.formats.sklearn.histogram import coded_categories
from tensorwood.formats.unpickle import unpickle
from tensorwood.model.arrays import Array

SUPPORTED = {
    f"{family}{task}": kind
    for kind, families in {
        "tree": ("DecisionTree", "ExtraTree"),
        "forest": ("RandomForest", "ExtraTrees"),
        "boosting": ("GradientBoosting",),
        "histogram": ("HistGradientBoosting",),
    }.items()
    for family in families
    for task in ("Classifier", "Regressor")
}
_SEARCHES = {"GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"}
_ONNX_EXPORT = 'open("model.onnx", "wb").write(skl2onnx.to_onnx(model, X[:1]).SerializeToString())'
_VERSION = re.compile(rb"(?s)_sklearn_version.{1,400}?(\d\.\d+\.\d+)")
_TRUSTED = [
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "functools.partial",
    "sklearn.utils.validation.check_array",
    "numpy.dtype",
]
"""Beyond what skops trusts by itself. The indices in the first two are checked when they are read."""


def estimator(content: bytes) -> Any:
    """The estimator in `Model.content`. That is a pickle only if the user agreed to open it."""
    return _load_skops(content) if content.startswith(b"PK") else best_of(unpickle(content))


def best_of(loaded: Any) -> Any:
    """A parameter search predicts with its best estimator."""
    return getattr(loaded, "best_estimator_", loaded) if type(loaded).__name__ in _SEARCHES else loaded


def library_rows(model: Any, rows: Array) -> Array:
    """[rows, features] as `model.predict` takes them: category codes become the categories themselves."""
    if (categorical := getattr(model, "is_categorical_", None)) is not None:
        # The encoder rejects infinity, which to the forest is one more unseen category.
        rows = np.where(categorical & np.isinf(rows), np.nan, rows)
    if not (coded := coded_categories(model)):
        return rows
    given = rows.astype(object)
    for column, categories in coded.items():
        known = np.isin(rows[:, column], np.arange(len(categories)))
        given[:, column] = np.nan
        given[known, column] = np.array(categories, object)[rows[known, column].astype(np.intp)]
    return given


def refuse_other(module: str, name: str) -> NoReturn:
    """Refuse an object that is not one of the supported estimators, with the way to get a usable file."""
    package = module.partition(".")[0]
    if name in _SEARCHES:
        remedy = "Save its best_estimator_ instead."
    elif package in ("xgboost", "lightgbm", "catboost"):
        remedy = "Save the model with its own save_model() instead."
    elif package == "sklearn" or name.endswith("Pipeline"):
        remedy = f"If it has trees inside, export it whole with skl2onnx, and open that file: {_ONNX_EXPORT}"
    else:
        remedy = f"Save the fitted tree model by itself, with {refusals.SKLEARN_EXPORT}"
    raise ModelError(
        f"The file holds a {package[:40]} {name[:80]}. Tensorwood reads scikit-learn's decision trees, "
        f"random and extra forests, gradient boosting and histogram boosting. {remedy}"
    )


def _load_skops(content: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.UNPACKED_BYTES.check(sum(entry.file_size for entry in archive.infolist()))
        with archive.open("schema.json") as stream:
            text = stream.read(archive.getinfo("schema.json").file_size)
    schema = parse_json(text, refusals.SKLEARN_EXPORT)
    module, name = str(schema["__module__"]), str(schema["__class__"])
    if name not in SUPPORTED or not module.startswith("sklearn."):
        refuse_other(module, name)

    import skops.io

    with blaming_version(text):
        if untrusted := sorted(set(skops.io.get_untrusted_types(data=content)) - set(_TRUSTED)):
            raise ModelError(
                "The skops file holds types that a tree model does not need, and that could run code: "
                f"{', '.join(untrusted[:10])}. Train the model without custom parts, and save it again."
            )
        return skops.io.loads(content, trusted=_TRUSTED)


def _saved_version(text: bytes) -> str | None:
    """The version of scikit-learn that a pickle or a skops schema names, if it is not the installed one."""
    if not (found := _VERSION.search(text)):
        return None
    import sklearn

    return None if sklearn.__version__.startswith(version := found[1].decode()) else version


@contextmanager
def blaming_version(text: bytes) -> Iterator[None]:
    """scikit-learn's inner classes change between versions, which is the usual reason that a load fails."""
    try:
        yield
    except (ModelError, ImportError, *MALFORMED) as error:
        if not (version := _saved_version(text)):
            raise
        raise other_version(version) from error


def other_version(version: str) -> ModelError:
    import sklearn

    return ModelError(
        f"The model was saved by scikit-learn {version}, and {sklearn.__version__}, which is installed here, "
        f"cannot load it. Where it was trained, export it with skl2onnx, and open that file: {_ONNX_EXPORT}"
    )
