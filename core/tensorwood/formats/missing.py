"""XGBoost's `missing=`: a number that counts as missing, which the booster's own file does not record."""

import math
from dataclasses import replace

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.formats.offset import booster_of
from tensorwood.model.features import feature_name
from tensorwood.model.model import Format, Model
from tensorwood.model.phrases import number, quoted


def with_missing(model: Model, value: float | None) -> Model:
    """NaN is missing in any case, so giving it only states that no number is."""
    if value is None:
        return model
    with np.errstate(over="ignore"):
        seen = None if math.isnan(value) else float(np.float32(value)) + 0.0
    if seen == (booster_of(model) or model).missing:
        return model
    if seen is None or model.missing is not None or model.format is not Format.XGBOOST:
        raise ModelError(f"--missing does not fit this model. {_obstacle(model)}")
    (ensemble,) = model.ensembles
    for at, feature in enumerate(ensemble.features):
        if seen.is_integer() and 0 <= seen < len(feature.categories or ()):
            raise ModelError(
                f"The missing value {number(seen)} is also the code of a category of "
                f"{quoted(feature_name(ensemble.features, at))}, so XGBoost's predictions turn on how each "
                "table numbers its categories. Train with NaN for missing values."
            )
    return replace(
        model,
        ensembles=(replace(ensemble, forest=replace(ensemble.forest, missing_value=seen)),),
        missing=seen,
        facts=model.facts | {"Missing values": f"{number(seen, exact=True)}, and empty cells"},
    )


def _obstacle(model: Model) -> str:
    if model.missing is not None:
        return f"Its file says that {number(model.missing, exact=True)} counts as missing, so leave it out."
    if model.drop_in:
        return (
            "An ONNX graph settles for itself what is missing. Give the flag with XGBoost's own file, and "
            "convert that."
        )
    if model.composed:
        return (
            "A pipeline or wrapper records the missing value of each XGBoost model in it, so leave it out. "
            "If the trees were trained apart from it, save them with save_model() and open that."
        )
    return (
        f"Only XGBoost can take a number for missing without its file saying so, and this is from "
        f"{model.format.value}. Leave it out."
    )
