"""The splits behind a change of score: where two versions of the same rows part."""

from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.cases import Cases
from tensorwood.analysis.responder import Responder
from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Ints
from tensorwood.model.evaluate import leaf_values, reach
from tensorwood.model.forest import Aggregate, Forest
from tensorwood.runtime.ensemble_rows import ensemble_rows


@dataclass(frozen=True)
class Cause:
    ensemble: int
    split: int
    change: float
    """Of the margin that its tree feeds, as a mean over all the rows."""
    rows: int
    """How many of them part there."""
    row: int
    """The one whose margin changes most."""


def causes(responder: Responder, before: Cases, after: Cases, progress: Progress = silent) -> list[Cause]:
    """The largest first."""
    found, model = [], responder.model
    for index, ensemble in enumerate(model.ensembles):
        progress(index / len(model.ensembles), "Finding the splits")
        forest = ensemble.forest
        one, other = (ensemble_rows(model, cases.feeds(), index) for cases in (before, after))
        source, *both = np.intersect1d(one.source_row, other.source_row, return_indices=True)
        rows = [each.rows[at] for each, at in zip((one, other), both, strict=True)]
        leaves = [reach(forest, each) for each in rows]
        column = min(responder.score.column, forest.width - 1)
        old, new = (leaf_values(forest, *each)[..., column] for each in zip(rows, leaves, strict=True))
        row, tree = np.nonzero(leaves[0] != leaves[1])
        change = (new - old)[row, tree] / (forest.n_trees if forest.aggregate is Aggregate.AVERAGE else 1)
        order = np.argsort(-np.abs(change), stable=True)
        parted = _parting(forest, leaves[0][row, tree], leaves[1][row, tree])[order]
        splits, most, which, counts = np.unique(
            parted, return_index=True, return_inverse=True, return_counts=True
        )
        means = np.bincount(which, change[order], len(splits)) / len(before)
        parts = (splits, means, counts, source[row[order][most]])
        found += [Cause(index, *each) for each in zip(*(part.tolist() for part in parts), strict=True)]
    return sorted(found, key=lambda cause: -abs(cause.change))


def _parting(forest: Forest, one: Ints, other: Ints) -> Ints:
    """The lowest node above both. Nodes are numbered breadth first, so the later is never the higher."""
    while (one != other).any():
        one, other = (
            np.where(one > other, forest.parent[one], one),
            np.where(other > one, forest.parent[other], other),
        )
    return one
