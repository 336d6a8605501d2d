"""`Model`: the forests of one file, with its names, its inputs and, for ONNX, the graph around them."""

import enum
from dataclasses import dataclass, field
from pathlib import Path

from tensorwood.model.arrays import Array
from tensorwood.model.features import Feature
from tensorwood.model.forest import Forest

Feeds = dict[str, Array]
"""Rows for a model, by input name. The first axis of each array counts the rows."""

FEATURES = "features"
LABEL = "label"
PROBABILITIES = "probabilities"
PREDICTION = "prediction"
LEAF_IDS = "leaf_ids"


class Format(enum.Enum):
    ONNX = "ONNX"
    XGBOOST = "XGBoost"
    LIGHTGBM = "LightGBM"
    CATBOOST = "CatBoost"
    SKLEARN = "scikit-learn"


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    """A NumPy type name, or "str"."""
    shape: tuple[int | None, ...] | None
    """As declared, with None for a free axis; None when even the rank is not declared."""
    features: tuple[Feature, ...]
    """One for each value of a row."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    name: str
    forest: Forest
    features: tuple[Feature, ...]
    """One for each of the forest's own features, which behind preprocessing are not the model's."""
    location: str = ""
    """Where it lives in a host graph, in words; empty at the top level."""
    direct_input: str | None = FEATURES
    """The model input that the trees always read unchanged, if there is one."""
    output_names: tuple[str, ...] = ()
    """A name for each margin, where the file has them."""


@dataclass(frozen=True, eq=False)
class Model:
    """An opened model file. It can be pickled, so it can pass between processes."""

    format: Format
    ensembles: tuple[Ensemble, ...]
    inputs: tuple[Input, ...]
    library_version: str = ""
    """The version of the library that wrote the file, where the file says."""
    facts: dict[str, str] = field(default_factory=dict)
    """Lines for the summary, such as the objective or the exporter."""
    warnings: tuple[str, ...] = ()
    rounds: int | None = None
    """The boosting rounds in use, when early stopping leaves later ones out."""
    host: bytes | None = field(default=None, repr=False)
    """For ONNX: the serialised graph, ready for splicing, with its tree nodes' tables removed."""
    content: bytes = field(default=b"", repr=False)
    """The model as its own library loads it, for use as a reference."""
    category_columns: tuple[str, ...] = ()
    """What the user named, to settle which columns LightGBM's category lists belong to."""
    path: Path | None = None
    sha256: str = ""


def single_forest(
    forest: Forest, features: tuple[Feature, ...] = (), output_names: tuple[str, ...] = ()
) -> tuple[tuple[Ensemble, ...], tuple[Input, ...]]:
    """`Model.ensembles` and `Model.inputs` for a file that is one forest and nothing else."""
    features = features or (Feature(),) * forest.n_features
    ensemble = Ensemble("trees", forest, features, output_names=output_names)
    return (ensemble,), (Input(FEATURES, "float32", (None, forest.n_features), features),)
