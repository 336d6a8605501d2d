"""Models that are only their inputs, for matching tables to."""

from tensorwood.model.columns import Input
from tensorwood.model.features import Feature
from tensorwood.model.model import Format, Model


def model_reading(*features):
    """Each feature is a name, None, or a `Feature`."""
    features = tuple(feature if isinstance(feature, Feature) else Feature(feature) for feature in features)
    return Model(Format.XGBOOST, (), (Input("features", "float32", (None, len(features)), features),))
