"""A fitted scikit-learn estimator as a `Model`."""

import warnings
from collections.abc import Callable
from typing import Any

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, silent
from tensorwood.formats.foreign import MALFORMED, run_library
from tensorwood.formats.sklearn.histogram import date_columns, named_categories, read_histogram
from tensorwood.formats.sklearn.load import SUPPORTED, estimator, other_version, refuse_other
from tensorwood.formats.sklearn.nodes import damaged
from tensorwood.formats.sklearn.trees import read_boosting, read_forest
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.forest import Forest
from tensorwood.model.head import Decision
from tensorwood.model.model import Format, Model, single_forest

_INSTALL_OR_EXPORT = (
    "Install Tensorwood's `reference` extra, or export the model with skl2onnx and open that."
)

_READERS: dict[str, Callable[[Any], Forest]] = {
    "tree": lambda model: read_forest(model, [model]),
    "forest": lambda model: read_forest(model, model.estimators_),
    "boosting": read_boosting,
    "histogram": read_histogram,
}


def read_skops(content: bytes, progress: Progress = silent) -> Model:
    return run_library(
        "scikit-learn",
        _read_skops,
        content,
        absent=_INSTALL_OR_EXPORT,
        failed=lambda fault: damaged(f"skops cannot load it ({fault})"),
        progress=progress,
    )


def _read_skops(content: bytes) -> Model:
    loaded, version = with_version(estimator, content)
    return read_estimator(loaded, version, content)


def with_version(load: Callable[[bytes], Any], content: bytes) -> tuple[Any, str | None]:
    """The loaded object and, if another version of scikit-learn saved it, that version."""
    # Loading drops the version from the estimator, and only this warning keeps it.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loaded = load(content)
    versions = (getattr(warning.message, "original_sklearn_version", None) for warning in caught)
    return loaded, next(filter(None, versions), None)


def read_estimator(model: Any, version: str | None, content: bytes) -> Model:
    module, name = type(model).__module__, type(model).__name__
    # A subclass may predict in its own way, so only the classes themselves will do.
    if name not in SUPPORTED or not module.startswith("sklearn."):
        refuse_other(module, name)
    if not hasattr(model, "n_features_in_"):
        raise ModelError(f"This {name} has not been fitted. Call fit() before saving it.")

    import sklearn

    try:
        forest = _READERS[SUPPORTED[name]](model)
        features = _features(model, forest.n_features)
    except MALFORMED as error:
        if version is None:
            raise damaged(f"its parts do not fit together ({error})") from error
        raise other_version(version) from error
    facts, notes = {"Estimator": name}, []
    if isinstance(loss := getattr(model, "loss", getattr(model, "criterion", None)), str):
        facts["Objective"] = loss
    if version:
        notes.append(
            f"The file was saved by scikit-learn {version} and loaded by {sklearn.__version__}. "
            "Check the result against a column of the original's own predictions."
        )
    if SUPPORTED[name] == "boosting":
        notes.append(
            f"{name} rejects rows with missing values. The converted model scores them all the same."
        )
    labels = forest.head.labels
    by_class = labels.classes if labels and labels.decision is Decision.LARGEST else ()
    return Model(
        Format.SKLEARN,
        *single_forest(forest, features, tuple(map(str, by_class))),
        library_version=version or sklearn.__version__,
        facts=facts,
        warnings=tuple(notes),
        content=content,
    )


def _features(model: Any, count: int) -> tuple[Feature, ...]:
    names = [str(name) for name in getattr(model, "feature_names_in_", [""] * count)]
    categories, dates = named_categories(model), date_columns(model)
    return tuple(
        Feature(
            name or None,
            categories.get(column),
            Unseen.MISSING if column in categories else Unseen.REFUSED,
            dates=column in dates,
        )
        for column, name in zip(range(count), names, strict=True)
    )
