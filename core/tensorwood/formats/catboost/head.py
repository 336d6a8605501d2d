"""What CatBoost's classifier and regressor make of the raw sums, by loss."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.catboost.saved import damaged
from tensorwood.formats.foreign import class_labels
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link, Mix

_BINARY = {"Logloss", "CrossEntropy", "Focal"}
_MULTICLASS = {"MultiClass": Link.SOFTMAX, "MultiClassOneVsAll": Link.SIGMOID}
_MULTILABEL = {"MultiLogloss", "MultiCrossEntropy"}
_CUSTOM = {"PythonUserDefinedPerObject", "PythonUserDefinedMultiTarget", "Custom", ""}
_LINKED: dict[str, tuple[Link | Mix, ...]] = {
    "Poisson": (Link.EXP,),
    "Tweedie": (Link.EXP,),
    "RMSEWithUncertainty": (Mix((0, 1), (1.0, 2.0), (0.0, 0.0)), Link.EXP_SECOND),
}
_RAW = {
    *("RMSE", "MAE", "MAPE", "RMSPE", "Quantile", "MultiQuantile", "LogLinQuantile", "Expectile", "Lq"),
    *("Huber", "LogCosh", "Cox", "SurvivalAft", "MultiRMSE", "MultiRMSEWithMissingValues", "Combination"),
    *("PairLogit", "PairLogitPairwise", "YetiRank", "YetiRankPairwise", "LambdaMart", "StochasticFilter"),
    *("StochasticRank", "QueryRMSE", "QuerySoftMax", "QueryCrossEntropy", "GroupQuantile"),
    *("UserPerObjMetric", "UserQuerywiseMetric"),
}
_SEVERAL_TARGETS = {
    *_MULTILABEL,
    *("MultiRMSE", "MultiRMSEWithMissingValues", "SurvivalAft", "PythonUserDefinedMultiTarget"),
}
_LABEL_TYPES = {"Integer": int, "Float": float, "Boolean": bool}


@dataclass(frozen=True)
class Outputs:
    loss: str
    head: Head
    count: int
    """More than the leaves hold when a declared class had no training rows."""
    columns: list[int] = field(default_factory=list)
    """In that case, the output that each of a leaf's values feeds."""
    names: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def read_head(about: dict[str, Any], width: int) -> Outputs:
    """From `model_info`, for leaves of `width` values."""
    params = _unpacked(about.get("params"))
    loss = _loss(about)
    classes = _unpacked(about.get("class_params") or about.get("multiclass_params"))
    names = classes.get("class_names") or _unpacked(params.get("data_processing_options")).get("class_names")
    names = [
        _LABEL_TYPES.get(classes.get("class_label_type", ""), lambda name: name)(name) for name in names or ()
    ]
    custom_classifier = loss in _CUSTOM and bool(classes)

    if loss in _MULTILABEL:
        labels = Labels((0, 1), Decision.EACH, cut=_cut(about))
        named = tuple(map(str, names)) if len(names) == width and names != [*range(width)] else ()
        return Outputs(loss, Head((Link.SIGMOID,), labels), width, names=named)
    if loss in _BINARY or (custom_classifier and width == 1):
        if width != 1:
            raise damaged(f"its leaves hold {width} values, and {loss} has one")
        labels = Labels(class_labels(names or [0, 1]), Decision.ABOVE, cut=_cut(about))
        return Outputs(loss, Head((MIRROR, Link.SIGMOID), labels), width)
    if loss in _MULTICLASS or custom_classifier:
        return _multiclass(loss, classes, names, width)
    if loss in _LINKED and params:
        return Outputs(loss, Head(_LINKED[loss]), width)
    if loss in _RAW:
        return Outputs(loss, Head(), width)
    if loss in _CUSTOM or loss in _LINKED:
        warning = "The file does not say how to transform the scores, so they are raw, as in CatBoost."
        return Outputs(loss, Head(), width, warnings=(warning,))
    raise ModelError(
        f"Tensorwood does not know the CatBoost loss {loss[:60]!r}, so it cannot tell what it predicts. "
        'Try model.save_model("model.onnx", format="onnx") and open that.'
    )


def counts_in_several_ways(about: dict[str, Any]) -> bool:
    """Whether training could make two tables of one type for one combination."""
    options = _unpacked(_unpacked(about.get("params")).get("cat_feature_params"))
    lists = [options.get("simple_ctrs"), options.get("combinations_ctrs")]
    lists += _unpacked(options.get("per_feature_ctrs")).values()
    ways = [
        {(each["ctr_type"], str(each.get("target_binarization"))) for each in listed or ()}
        for listed in lists
    ]
    return _loss(about) in _SEVERAL_TARGETS or any(len(dict(each)) < len(each) for each in ways)


def _loss(about: dict[str, Any]) -> str:
    # A sum of models has no parameters, and keeps its loss beside them.
    stated = _unpacked(about.get("params")).get("loss_function") or about.get("loss_function")
    return str(_unpacked(stated).get("type", ""))


def _multiclass(loss: str, classes: dict[str, Any], names: list[Any], width: int) -> Outputs:
    columns = [int(label) for label in classes.get("class_to_label") or range(width)]
    if not names and (count := int(classes.get("classes_count") or 0)):
        limits.OUTPUTS.check(count)
        names = [*range(count)]
    if not names:
        names, columns = columns, [*range(len(columns))]
    if (
        len(columns) != width
        or columns != sorted(set(columns))
        or columns[0] < 0
        or columns[-1] >= len(names)
    ):
        raise damaged(f"its classes do not fit leaves of {width} values")
    head = Head((_MULTICLASS.get(loss, Link.SOFTMAX),), Labels(class_labels(names)))
    return Outputs(loss, head, len(names), columns, tuple(map(str, names)))


def _cut(about: dict[str, Any]) -> float:
    """The margin at the probability given to `set_probability_threshold`."""
    share = float(about.get("binclass_probability_threshold", 0.5))
    if not 0 <= share <= 1:
        raise damaged("its probability threshold is not between 0 and 1")
    if share in (0, 1):
        return math.copysign(float(np.finfo(np.float32).max), share - 0.5)
    return math.log(share / (1 - share))


def _unpacked(entry: Any) -> dict[str, Any]:
    """Some entries are objects in one release and JSON inside a string in another."""
    unpacked: dict[str, Any] = (json.loads(entry) if entry and isinstance(entry, str) else entry) or {}
    return unpacked
