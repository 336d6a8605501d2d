"""XGBoost, LightGBM and CatBoost objects. Each holds its library's own file, which goes to that reader."""

import dataclasses
import re
from typing import Any

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats import lightgbm
from tensorwood.formats.catboost.read import read_cbm
from tensorwood.formats.missing import with_missing
from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.nodes import classes_of
from tensorwood.formats.xgboost import legacy
from tensorwood.formats.xgboost.read import read as read_xgboost
from tensorwood.model.head import Decision
from tensorwood.model.model import Model, single_forest

_CLASSES = {
    "xgboost": r"Booster|(Dask)?XGB(Model|Ranker|(RF)?(Classifier|Regressor))",
    "lightgbm": r"Booster|(Dask)?LGBM(Model|Ranker|Classifier|Regressor)",
    "catboost": r"CatBoost(Ranker|Classifier|Regressor)?",
}
# XGBoost's snapshot is an object of Config and then Model, in UBJSON or, before 1.6, in JSON.
_XGBOOST_MODEL = re.compile(rb'(?:\x05Model|"Model":)(?=\{)')


def is_booster(model: Record) -> bool:
    return model.library in _CLASSES and bool(re.fullmatch(_CLASSES[model.library], model.name))


def read_booster(model: Record, all_trees: bool = False) -> Model:
    """One forest, from a record for which `is_booster` holds. `Model.content` is the library's own file."""
    booster = model.get("_Booster", model)
    if isinstance(booster, Record) and not (booster is model or booster.is_a(model.library, "Booster")):
        raise model.fault("booster", f"is {described(booster)}")
    parts = booster.fields if isinstance(booster, Record) else {}
    held = next((name for name in ("handle", "_handle", "__model") if parts.get(name) is not None), None)
    if held is None:
        raise ModelError(f"This {model.name} has not been fitted. Train it before saving it.")
    if model.library == "xgboost":
        return _read_xgboost(model, booster, booster.value(held, bytes), all_trees)
    if model.library == "catboost":
        return read_cbm(booster.value(held, bytes))
    text, best = booster.text(held).encode(), booster.value("best_iteration", int | None, None) or 0
    to_best = text if best < 1 else _first_rounds(text, best)
    found = lightgbm.read(text if all_trees else to_best)
    found = dataclasses.replace(found, past_best_round=all_trees and to_best != text)
    return _relabelled(found, None if model.get("_classes") is None else classes_of(model, "_classes"))


def _read_xgboost(model: Record, booster: Record, snapshot: bytes, all_trees: bool) -> Model:
    if snapshot.startswith(b"{") and (start := _XGBOOST_MODEL.search(snapshot)):
        found = read_xgboost(snapshot[start.end() : snapshot.rfind(b"}")], all_trees)
    else:
        found = legacy.read(snapshot, all_trees)
    found = with_missing(found, model.value("missing", int | float | None, None))
    # Before 1.4 the names were kept beside the model, and made up as f0, f1, … for an array.
    if booster.get("feature_names") is not None:
        found = _renamed(found, classes_of(booster, "feature_names"))
    # Only older classifiers keep classes of their own; since 2.0 they are always 0, 1, 2, ….
    if "classes_" in model:
        return _relabelled(found, classes_of(model))
    limits.OUTPUTS.check(count := model.integer("n_classes_", 0))
    return _relabelled(found, tuple(range(count)) or None)


def _first_rounds(text: bytes, rounds: int) -> bytes:
    """LightGBM's text as `save_model` writes it after early stopping. A pickle holds every round."""
    per_round = re.search(rb"\nnum_tree_per_iteration=(\d{1,9})\n", text)
    count = min(rounds, limits.TREES.most) * (int(per_round[1]) if per_round else 1)
    start, end = text.find(b"\nTree=%d\n" % count), text.find(b"\nend of trees")
    if not 0 <= start < end:
        return text
    kept = text[:start] + text[end:]
    return re.sub(rb"\ntree_sizes=.*", lambda line: b" ".join(line[0].split(b" ")[:count]), kept, count=1)


def _renamed(model: Model, names: tuple[Any, ...]) -> Model:
    (ensemble,) = model.ensembles
    if len(names) != len(ensemble.features) or all(name == f"f{at}" for at, name in enumerate(names)):
        return model
    pairs = zip(ensemble.features, names, strict=True)
    features = tuple(dataclasses.replace(feature, name=str(name)) for feature, name in pairs)
    ensembles, inputs, combining = single_forest(ensemble.forest, features, ensemble.output_names)
    return dataclasses.replace(model, ensembles=ensembles, inputs=inputs, combining=combining)


def _relabelled(model: Model, classes: tuple[Any, ...] | None) -> Model:
    """With the classes of the scikit-learn wrapper, which the booster's own file does not hold."""
    if classes is None:
        return model
    (ensemble,) = model.ensembles
    head = ensemble.forest.head
    if head.labels is None:
        warning = (
            "The classifier's objective gives no probabilities, so the model gives scores and no labels."
        )
        return dataclasses.replace(model, warnings=(*model.warnings, warning))
    if head.labels.decision is Decision.EACH:
        return model
    if len(classes) != len(head.labels.classes):
        raise ModelError(
            f"The classifier names {len(classes)} classes and its trees score {len(head.labels.classes)}. "
            "Train it again, on rows of every class."
        )
    head = dataclasses.replace(head, labels=dataclasses.replace(head.labels, classes=classes))
    forest = dataclasses.replace(ensemble.forest, head=head)
    names = tuple(map(str, classes)) if forest.n_outputs == len(classes) else ()
    ensembles, _, combining = single_forest(forest, ensemble.features, names)
    return dataclasses.replace(model, ensembles=ensembles, combining=combining)
