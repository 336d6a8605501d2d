"""The model inside a pickle that the user has agreed to open. A booster goes on to its own reader."""

import dataclasses
import re
from typing import Any

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, silent
from tensorwood.formats import catboost, lightgbm, refusals
from tensorwood.formats.foreign import class_labels, run_library
from tensorwood.formats.sklearn.load import best_of, blaming_version
from tensorwood.formats.sklearn.read import read_estimator, with_version
from tensorwood.formats.unpickle import is_pickle, unpacked, unpickle
from tensorwood.formats.xgboost.read import read as read_xgboost
from tensorwood.model.head import Decision
from tensorwood.model.model import Model

__all__ = ["is_pickle", "read"]

_SAVE_AGAIN = (
    f"Where the model was trained, save it with {refusals.SKLEARN_EXPORT} or the booster's own save_model(), "
    "or export it with skl2onnx."
)
# XGBoost's snapshot is an object of Config and then Model, in UBJSON or, before 1.6, in JSON.
_XGBOOST_MODEL = re.compile(rb'(?:\x05Model|"Model":)(?=\{)')


def read(content: bytes, all_trees: bool = False, progress: Progress = silent) -> Model:
    return run_library(
        "Python",
        _read,
        content,
        all_trees,
        absent=_SAVE_AGAIN,
        failed=lambda fault: ModelError(
            f"The pickle is damaged, or needs code or versions that are not here ({fault}). {_SAVE_AGAIN}"
        ),
        progress=progress,
    )


def _read(content: bytes, all_trees: bool) -> Model:
    plain = unpacked(content)
    if b"xgboost.core" in plain:
        _keep_xgboost_snapshots()
    with blaming_version(plain):
        loaded, version = with_version(unpickle, plain)
    loaded = best_of(loaded)
    library = type(loaded).__module__.partition(".")[0]
    if library == "xgboost":
        return _relabelled(read_xgboost(_xgboost_file(loaded), all_trees), _xgboost_classes(loaded))
    if library == "lightgbm":
        booster = _fitted(getattr(loaded, "_Booster", loaded), "model_to_string")
        text = booster.model_to_string(num_iteration=-1 if all_trees else None)
        return _relabelled(lightgbm.read(text.encode()), getattr(loaded, "classes_", None))
    if library == "catboost":
        _fitted(loaded if loaded.is_fitted() else None, "save_model")
        return catboost.read_fitted(loaded)
    return read_estimator(loaded, version, content)


def _fitted(booster: Any, needed: str) -> Any:
    if not hasattr(booster, needed):
        raise ModelError("The pickle holds no fitted model. Train the model, and save that alone.")
    return booster


def _keep_xgboost_snapshots() -> None:
    """XGBoost misreads some snapshots of its other versions, and crashes on others, so it gets none."""
    import xgboost

    def keep(booster: Any, state: dict[str, Any]) -> None:
        booster.snapshot = bytes(state["handle"])

    xgboost.Booster.__setstate__ = keep


def _xgboost_file(loaded: Any) -> bytes:
    snapshot: bytes = _fitted(vars(loaded).get("_Booster", loaded), "snapshot").snapshot
    missing = vars(loaded).get("missing")
    if missing is not None and missing == missing:
        raise ModelError(
            f"This {type(loaded).__name__} takes {missing} for a missing value, and a converted model knows "
            'only NaN. Save it with model.save_model("model.json"), open that, and give it NaN in place of '
            f"{missing}."
        )
    if not (found := _XGBOOST_MODEL.search(snapshot)):
        raise ModelError(
            "The pickle holds XGBoost's legacy binary format. With the version of XGBoost that wrote it, "
            f"save the model with {refusals.XGBOOST_EXPORT}"
        )
    return snapshot[found.end() : snapshot.rindex(b"}")]


def _xgboost_classes(loaded: Any) -> Any:
    """Only older classifiers keep classes of their own; since 2.0 they are always 0, 1, 2, …."""
    state = vars(loaded)
    return state.get("classes_", range(state["n_classes_"]) if "n_classes_" in state else None)


def _relabelled(model: Model, classes: Any) -> Model:
    """With the classes of the scikit-learn wrapper, which the booster's own file does not hold."""
    if classes is None:
        return model
    (ensemble,), classes = model.ensembles, class_labels(classes)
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
    ensemble = dataclasses.replace(
        ensemble,
        forest=dataclasses.replace(ensemble.forest, head=head),
        output_names=tuple(map(str, classes)) if ensemble.forest.n_outputs == len(classes) else (),
    )
    return dataclasses.replace(model, ensembles=(ensemble,))
