"""`Model`: the one shape that every file is read into.

raw columns -> [derived columns] -> forests -> [combining step] -> outputs
"""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tensorwood.model.arrays import FloatType
from tensorwood.model.boundaries import Boundaries
from tensorwood.model.columns import Column, Domain
from tensorwood.model.columns import Feeds as Feeds
from tensorwood.model.columns import Input as Input
from tensorwood.model.decimals import cut_for_float32
from tensorwood.model.features import Category, Feature
from tensorwood.model.fold import fold
from tensorwood.model.forest import Forest
from tensorwood.model.head import Decision
from tensorwood.model.lineage import Derived, Lineage
from tensorwood.model.lookups import Lookup
from tensorwood.model.phrases import counted
from tensorwood.model.unfolded import Unfolded, Wrapper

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


class Absent(enum.Enum):
    """What an entry that a sparse matrix does not hold stands for."""

    ZERO = "zero"
    MISSING = "missing"
    UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Ensemble:
    name: str
    forest: Forest
    """Over all the raw columns and then this ensemble's derived ones, with preprocessing folded in."""
    features: tuple[Feature, ...]
    """One for each of those columns."""
    location: str = ""
    """Where it lives in a host graph, in words; empty at the top level."""
    every_row: bool = True
    """Each row reaches it exactly once. In a branch or a loop, only a run of the host graph tells."""
    output_names: tuple[str, ...] = ()
    """A name for each margin, where the file has them."""
    lineage: Lineage | None = None
    """None when the file's trees read the raw columns themselves."""
    unfolded: Unfolded | None = None
    """Where a reader has folded a pipeline for good, so that `forest` is also what gets converted."""
    own_names: tuple[str, ...] = ()
    """What the user calls its classes or, with none, its outputs. They are only ever shown."""

    @property
    def stored(self) -> Forest:
        """The trees that the host graph feeds. They have the node ids of `forest`."""
        return self.forest if self.lineage is None else self.lineage.stored

    @property
    def summed_in(self) -> FloatType:
        """The narrowest type that its library may add the leaves up in. Folding may widen `precision`."""
        return (self.unfolded.trained if self.unfolded else self.stored).precision

    @property
    def derived(self) -> tuple[Derived, ...]:
        """The last of its columns."""
        return () if self.lineage is None else tuple(self.lineage.derived.values())

    def behind(self, lineage: Lineage) -> "Ensemble":
        """This ensemble with the stored trees of `lineage`, folded."""
        forest = fold(lineage.stored, lineage.sources, lineage.columns)
        features = tuple(column.feature for column in lineage.columns)
        return replace(self, forest=forest, features=features, lineage=lineage)


@dataclass(frozen=True)
class Combining:
    """What lies between the forests' scores and the model's outputs."""

    operators: tuple[str, ...] = ()
    """The kinds of node that compute with the scores; empty when they are only handed on."""
    columns: dict[str, tuple[Category, ...]] = field(default_factory=dict)
    """By output, what its columns stand for, where the file leaves no doubt."""
    classes: tuple[Category, ...] = ()
    """What the label of a generated host can be."""
    exact: frozenset[str] = frozenset()
    """The tensors of a generated host that stay float64, with all that leads to them."""


@dataclass(frozen=True)
class SavedPreprocessing:
    """The file of a scaler or encoder that the user has put in front of a model."""

    path: Path
    sha256: str


@dataclass(frozen=True, eq=False)
class Model:
    """An opened model file. It can be pickled, so it can pass between processes."""

    format: Format
    """Past the reader, it only picks the reference."""
    ensembles: tuple[Ensemble, ...]
    inputs: tuple[Input, ...]
    combining: Combining = Combining()
    domains: dict[int, Domain] = field(default_factory=dict)
    """By raw column, where preprocessing tells."""
    lookups: tuple[Lookup, ...] = field(default=(), repr=False)
    """The tables in which the host looks up derived columns, in the order of those."""
    library_version: str = ""
    """The version of the library that wrote the file, where the file says."""
    facts: dict[str, str] = field(default_factory=dict)
    """Lines for the summary, such as the objective or the exporter."""
    warnings: tuple[str, ...] = ()
    rounds: int | None = None
    """The boosting rounds in use, when early stopping leaves later ones out."""
    host: bytes | None = field(default=None, repr=False)
    """The graph that feeds the stored forests and combines their scores, serialised, with a stub for each
    forest. None when there is one forest and nothing else to run."""
    drop_in: bool = False
    """`host` is the user's own graph, so a conversion keeps its inputs, its types and its outputs."""
    boundaries: Boundaries | None = field(default=None, repr=False)
    """Of the float64 source, when this is its float32 conversion."""
    content: bytes = field(default=b"", repr=False)
    """The model as its own library loads it, for use as a reference."""
    transcribed: bool = False
    """`content` is our own transcription of a file that the library no longer reads."""
    trusted: bool = False
    """The user lets the library run `content` even if it is a pickle."""
    composed: bool = False
    """`content` is a pipeline or a wrapper, not one tree model."""
    wrapper: Wrapper | None = field(default=None, repr=False)
    past_best_round: bool = False
    """A booster was stopped early, and all its trees are in use."""
    reads_decimals: bool = False
    """It is a pipeline, so in its float32 conversion a number stands for its shortest decimal form."""
    none_gaps: tuple[int, ...] = ()
    """The raw columns whose gaps the pipeline knows as None, not as NaN."""
    trees_only: bool = False
    """The user asked for the trees behind the file's pipeline."""
    preprocess: SavedPreprocessing | None = None
    category_columns: tuple[str, ...] = ()
    """What the user named, to settle which columns LightGBM's category lists belong to."""
    missing: float | None = None
    """The number that an XGBoost model, opened on its own, takes for missing. It is a float32."""
    survival: bool = False
    """Its exp gives a hazard or a time, and no rate that an exposure would scale."""
    absent: Absent = Absent.UNKNOWN
    """As a converted file records it of its source."""
    column_inputs: tuple[Input, ...] = ()
    """What a converted file declares, if it takes each column by itself. `inputs` is then their matrix."""
    path: Path | None = None
    sha256: str = ""

    def __repr__(self) -> str:
        trees = sum(each.forest.n_trees for each in self.ensembles)
        return f"<Model: {headline(self.format.value, trees, len(self.columns), self.warnings)}>"

    def _repr_html_(self) -> str:
        from tensorwood.model.summary import summarise

        return summarise(self)._repr_html_()

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The raw columns, through all the inputs."""
        return raw_columns(self.inputs, self.domains)

    @property
    def offset(self) -> tuple[str, ...]:
        """The names of the offsets, which are the last raw columns."""
        return tuple(each.feature.name or "" for each in self.columns if each.feature.offset)

    def columns_of(self, ensemble: Ensemble) -> tuple[Column, ...]:
        """What an ensemble's `forest` reads: the raw columns, then its derived ones."""
        return self.columns if ensemble.lineage is None else ensemble.lineage.columns

    def float32_forest(self, ensemble: Ensemble) -> Forest:
        """What a float32 conversion makes of an ensemble's `forest`, on its raw columns."""
        moves = self.reads_decimals and ensemble.forest.precision is np.float64
        return cut_for_float32(ensemble.forest, len(self.columns)) if moves else ensemble.forest


def headline(library: str, trees: int, columns: int, warnings: Sequence[str]) -> str:
    doubts = f", {counted(len(warnings), 'warning')}" if warnings else ""
    return f"{library}, {counted(trees, 'tree')} on {counted(columns, 'column')}{doubts}"


def raw_columns(inputs: Sequence[Input], domains: dict[int, Domain]) -> tuple[Column, ...]:
    fed = ((feature, given.dtype) for given in inputs for feature in given.features)
    return tuple(
        Column(each, dtype, domains.get(at) or Domain(each.numbers, bool(each.numbers), not each.required))
        for at, (each, dtype) in enumerate(fed)
    )


def single_forest(
    forest: Forest, features: tuple[Feature, ...] = (), output_names: tuple[str, ...] = ()
) -> tuple[tuple[Ensemble, ...], tuple[Input, ...], Combining]:
    """`Model.ensembles`, `inputs` and `combining` for a file that is one forest and nothing else."""
    features = features or (Feature(),) * forest.n_features
    ensemble = Ensemble("trees", forest, features, output_names=output_names)
    columns: dict[str, tuple[Category, ...]] = dict.fromkeys((LABEL, PREDICTION, PROBABILITIES), output_names)
    if (labels := forest.head.labels) and labels.decision is not Decision.EACH:
        columns[PROBABILITIES] = labels.classes
    return (
        (ensemble,),
        (Input(FEATURES, "float32", (None, forest.n_features), features),),
        Combining((), columns),
    )
