"""What a model is, in plain values that can be printed or stored as JSON."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tensorwood.base.display import card
from tensorwood.model.columns import Input
from tensorwood.model.forest import Rule
from tensorwood.model.model import Ensemble, Model, headline
from tensorwood.model.phrases import counted, listed

JSON_VERSION = 1
_LISTED = 12

Label = str | int | float | bool


@dataclass(frozen=True)
class InputSummary:
    name: str
    type: str
    shape: tuple[int | None, ...] | None
    """None for a free axis, or as a whole when the rank is not declared."""
    features: tuple[str | None, ...]
    """The name of each value of a row, where the file has one."""
    categories: tuple[tuple[Label, ...] | None, ...]
    """For each value of a row, its categories in the order of their codes, where the file has them."""


@dataclass(frozen=True)
class EnsembleSummary:
    name: str
    location: str
    """Where it lives in an ONNX graph; empty at the top level."""
    trees: int
    nodes: int
    leaves: int
    depth: int
    """Of the deepest tree."""
    features: int
    features_used: int
    category_splits: int
    linear_leaves: bool
    precision: str
    outputs: int
    aggregate: str
    transform: str
    classes: tuple[Label, ...] | None


@dataclass(frozen=True)
class Summary:
    """What a model file holds. A converted file has no ensembles."""

    path: str | None
    sha256: str
    library: str
    library_version: str
    """Empty when the file does not say."""
    facts: dict[str, str]
    """Lines for people, such as the objective. Their wording may change between releases."""
    inputs: tuple[InputSummary, ...]
    ensembles: tuple[EnsembleSummary, ...]
    warnings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dump`."""
        return {"format": "tensorwood-summary", "version": JSON_VERSION} | asdict(self)

    def __repr__(self) -> str:
        return f"<Summary: {self._headline}>"

    def _repr_html_(self) -> str:
        return card(self._headline, summary_lines(self), self.warnings)

    @property
    def _headline(self) -> str:
        trees, columns = sum(e.trees for e in self.ensembles), sum(len(e.features) for e in self.inputs)
        return headline(self.library, trees, columns, self.warnings)


def summarise(model: Model) -> Summary:
    return Summary(
        path=str(model.path) if model.path else None,
        sha256=model.sha256,
        library=model.format.value,
        library_version=model.library_version,
        facts=model.facts | _preprocessing(model),
        inputs=tuple(map(_input, model.column_inputs or model.inputs)),
        ensembles=tuple(map(_ensemble, model.ensembles)),
        warnings=model.warnings,
    )


def summary_lines(summary: Summary) -> Iterator[tuple[str, str]]:
    """For people: each a label and its text."""
    if summary.path:
        yield "File", summary.path
    yield "Format", f"{summary.library} {summary.library_version}"
    yield from summary.facts.items()
    for given in summary.inputs[:_LISTED]:
        shape = ", ".join("any" if size is None else str(size) for size in given.shape or ())
        yield (
            "Input",
            f"{given.name}: {given.type} " + ("of any shape" if given.shape is None else f"[{shape}]"),
        )
        names = [name or f"x[{at}]" for at, name in enumerate(given.features)]
        if any(given.features) and names != [given.name]:
            yield "  features", listed(names, most=_LISTED)
        coded = [(name, values) for name, values in zip(names, given.categories, strict=True) if values]
        yield from (
            ("  categories", f"{name}: {listed(values, most=_LISTED)}") for name, values in coded[:_LISTED]
        )
    if len(summary.inputs) > _LISTED:
        yield "Inputs", f"{len(summary.inputs) - _LISTED:,} more; --json lists them all"
    ensembles = summary.ensembles
    if not ensembles:
        yield "Trees", "none: this graph has no tree operator, so there is nothing to convert"
        return
    totals = [sum(getattr(each, part) for each in ensembles) for part in ("trees", "nodes", "leaves")]
    yield "Trees", "{:,}, with {:,} nodes and {:,} leaves".format(*totals)
    yield "Greatest depth", f"{max(each.depth for each in ensembles):,}"
    if len(ensembles) > 1:
        yield "Ensembles", f"{len(ensembles):,}"
        return
    (only,) = ensembles
    if only.location:
        yield "Location", only.location
    yield "Features used", f"{only.features_used:,} of {only.features:,}, compared as {only.precision}"
    if only.category_splits:
        yield "Category splits", f"{only.category_splits:,}"
    leaves = "linear leaves" if only.linear_leaves else "leaves"
    yield "Outputs", f"{only.outputs:,}: the {only.aggregate} of the {leaves}; transform: {only.transform}"
    if only.classes:
        yield "Classes", listed(only.classes, most=_LISTED)


def _preprocessing(model: Model) -> dict[str, str]:
    lineages = [each.lineage for each in model.ensembles if each.lineage and not each.lineage.is_plain]
    derived = {each.name for lineage in lineages for each in lineage.derived.values()}
    words = f"makes {counted(len(derived), 'derived column')}" if derived else "folds into the splits"
    return {"Preprocessing": words} if lineages or model.reads_decimals else {}


def _input(given: Input) -> InputSummary:
    names = tuple(feature.name for feature in given.features)
    categories = tuple(feature.categories and _storable(feature.categories) for feature in given.features)
    return InputSummary(given.name, given.dtype, given.shape, names, categories)


def _ensemble(ensemble: Ensemble) -> EnsembleSummary:
    forest = ensemble.stored
    splits = ~forest.is_leaf
    return EnsembleSummary(
        name=ensemble.name,
        location=ensemble.location,
        trees=forest.n_trees,
        nodes=forest.n_nodes,
        leaves=int(forest.tree_leaves.sum()),
        depth=int(forest.tree_depth.max()),
        features=forest.n_features,
        features_used=int(np.count_nonzero(np.bincount(forest.feature[splits]))),
        category_splits=int(np.count_nonzero(forest.rule[splits] >= Rule.IN)),
        linear_leaves=forest.linear is not None,
        precision=np.dtype(forest.precision).name,
        outputs=forest.n_outputs,
        aggregate=forest.aggregate.value,
        transform=str(forest.head),
        classes=_storable(forest.head.labels.classes) if forest.head.labels else None,
    )


def _storable(values: tuple[Label, ...]) -> tuple[Label, ...]:
    """JSON has no NaN or infinity."""
    return tuple(
        str(each) if isinstance(each, float) and not math.isfinite(each) else each for each in values
    )
