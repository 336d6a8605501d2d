"""Which forest is encoded for each ensemble, and which ensembles share one set of routes.

Bagging and isolation forests are exported as hundreds of ensembles. Those that read the same rows are routed
as one forest, and only their sums and heads stay apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorwood.conversion.options import ConversionOptions
from tensorwood.encode.plan import Planner
from tensorwood.graph.narrow import needs_doubles
from tensorwood.graph.raw_columns import folds_exactly
from tensorwood.model.arrays import FloatType, offsets
from tensorwood.model.assemble import assemble, end_to_end
from tensorwood.model.forest import Forest
from tensorwood.model.model import Ensemble, Model

_FEWEST_SHARING = 3
_MOST_SHARED_NODES = 300_000
"""Beyond this the tables outweigh the operators that sharing saves, and `verify` loads them many times."""


@dataclass(frozen=True, eq=False)
class JointForests:
    forests: dict[int, Forest]
    """By ensemble."""
    row_type: FloatType
    folded: bool
    """They are the folded forests, which take the place of a source's preprocessing."""

    def planner(self) -> Planner:
        return Planner(_only_splits(list(self.forests.values())), self.row_type)


def joint_forests(model: Model, options: ConversionOptions) -> list[JointForests]:
    """Each ensemble is in one of these."""
    alike: dict[object, list[int]] = {}
    for index, ensemble in enumerate(model.ensembles):
        alike.setdefault(_rows_read(model, ensemble, options) or index, []).append(index)
    found = []
    for indices in alike.values():
        shares = len(indices) >= _FEWEST_SHARING
        sizes = offsets(np.array([model.ensembles[at].forest.n_nodes for at in indices]))[:-1]
        part = sizes // _MOST_SHARED_NODES if shares else np.arange(len(indices))
        for some in np.split(indices, np.flatnonzero(np.diff(part)) + 1):
            folded = (shares or options.portable) and folds_exactly(model, model.ensembles[some[0]])
            encoded = {at: _encoded(model, model.ensembles[at], options, folded) for at in some.tolist()}
            row_type = encoded[some[0]][1]
            found.append(JointForests({at: forest for at, (forest, _) in encoded.items()}, row_type, folded))
    return found


def _rows_read(model: Model, ensemble: Ensemble, options: ConversionOptions) -> tuple[object, ...] | None:
    """Equal for ensembles that can be given one tensor of rows; None where that is not certain."""
    lineage, stored = ensemble.lineage, ensemble.stored
    if ensemble.location or not ensemble.every_row or ensemble.derived or model.combining.exact:
        return None
    kind = stored.precision, stored.missing_value
    if lineage is None or lineage.is_plain:
        return "run", lineage.sources[0].column if lineage else 0, stored.n_features, *kind
    only_selects = not any(step.function for step in lineage.sources)
    if (only_selects or options.portable) and folds_exactly(model, ensemble):
        return "folded", ensemble.forest.precision, ensemble.forest.missing_value, *kind
    return None


def _encoded(
    model: Model, ensemble: Ensemble, options: ConversionOptions, folded: bool
) -> tuple[Forest, FloatType]:
    """The forest, and the float type in which its rows will arrive."""
    if model.drop_in:
        forest = ensemble.forest if folded else ensemble.stored
        return forest, forest.precision
    if options.float_type(model) == "float64" or needs_doubles(ensemble):
        return ensemble.stored, np.float64
    return model.float32_forest(ensemble) if model.reads_decimals else ensemble.stored, np.float32


def _only_splits(forests: Sequence[Forest]) -> Forest:
    """Several as one, which has no leaf values."""
    first = forests[0]
    if len(forests) == 1:
        return first
    nodes, roots = end_to_end(forests, np.zeros(sum(forest.n_nodes for forest in forests)))
    forest = assemble(nodes, roots, n_features=first.n_features, base=np.zeros(1), precision=first.precision)
    return replace(forest, missing_value=first.missing_value)
