"""One fitted scikit-learn tree model, from its record."""

from collections.abc import Callable

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.formats.foreign import MALFORMED
from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.histogram import date_columns, named_categories, read_histogram
from tensorwood.formats.sklearn.nodes import classes_of, damaged, release
from tensorwood.formats.sklearn.trees import read_boosting, read_forest
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.forest import Forest
from tensorwood.model.head import Decision
from tensorwood.model.model import Format, Model, single_forest

_OLDEST, _NEWEST = (0, 24), (1, 9)
_FAMILIES: dict[str, tuple[Callable[[Record], Forest], tuple[int, int] | None]] = {
    "DecisionTree": (read_forest, (1, 3)),
    "ExtraTree": (read_forest, (1, 6)),
    "RandomForest": (read_forest, (1, 4)),
    "ExtraTrees": (read_forest, (1, 6)),
    "GradientBoosting": (read_boosting, None),
    "HistGradientBoosting": (read_histogram, (0, 0)),
}
"""The reader, and the first release in which the family takes missing values."""
_ESTIMATORS = {
    name + task: family for name, family in _FAMILIES.items() for task in ("Classifier", "Regressor")
}


def is_tree_model(model: Record) -> bool:
    return model.is_a("sklearn", *_ESTIMATORS)


def takes_missing(model: Record) -> bool:
    """Whether the version that saved this tree model scores a row with NaN, rather than rejecting it."""
    since = _ESTIMATORS[model.name][1]
    return since is not None and release(model) >= since


def gap_warning(model: Record) -> str:
    return f"This {model.name} rejects rows with missing values. The converted model scores them anyway."


def read_estimator(model: Record) -> Model:
    """One forest, with its features and classes, from a record for which `is_tree_model` holds."""
    name, version = model.name, model.text("_sklearn_version", "")[:40]
    if not any(part in model for part in ("tree_", "estimators_", "_predictors")):
        raise ModelError(f"This {name} has not been fitted. Call fit() before saving it.")
    try:
        # A damaged file's numbers may overflow on their way to `assemble`, which refuses them.
        with np.errstate(all="ignore"):
            forest = _ESTIMATORS[name][0](model)
        features = _features(model, forest.n_features)
    except MALFORMED as error:
        raise damaged(f"the parts of its {name} do not fit together") from error
    facts, notes = {"Estimator": name}, []
    if isinstance(loss := model.get("loss", model.get("criterion")), str):
        facts["Objective"] = loss[:80]
    if not _OLDEST <= release(model) <= _NEWEST:
        known = "{}.{} to {}.{}".format(*_OLDEST, *_NEWEST)
        notes.append(
            f"The file was saved by scikit-learn {version or 'of an unknown version'}, and Tensorwood knows "
            f"{known}. Check the result against a column of the original's own predictions."
        )
    if not takes_missing(model):
        notes.append(gap_warning(model))
    labels = forest.head.labels
    by_class = labels.classes if labels and labels.decision is Decision.LARGEST else ()
    return Model(
        Format.SKLEARN,
        *single_forest(forest, features, tuple(map(str, by_class))),
        library_version=version,
        facts=facts,
        warnings=tuple(notes),
    )


def _features(model: Record, count: int) -> tuple[Feature, ...]:
    names = classes_of(model, "feature_names_in_") if "feature_names_in_" in model else [""] * count
    categories, dates = named_categories(model), date_columns(model)
    return tuple(
        Feature(
            str(name) or None,
            categories.get(column),
            Unseen.MISSING if column in categories else Unseen.REFUSED,
            dates=column in dates,
        )
        for column, name in zip(range(count), names, strict=True)
    )
