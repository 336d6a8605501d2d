"""The splits behind a change of score: where two versions of the same rows part."""

from dataclasses import dataclass, replace

import numpy as np

from tensorwood.analysis.cases import Cases, differs
from tensorwood.analysis.responder import Responder
from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.evaluate import as_seen, goes_left, leaf_values, reach
from tensorwood.model.forest import Aggregate, Forest
from tensorwood.model.model import Model
from tensorwood.runtime.ensemble_rows import ensemble_rows

_BLOCK = 1 << 19
"""Row-tree pairs walked at a time."""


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
        forest = ensemble.forest
        one, other = (ensemble_rows(model, cases.feeds(), index) for cases in (before, after))
        source, *both = np.intersect1d(one.source_row, other.source_row, return_indices=True)
        rows = [as_seen(forest, each.rows[at]) for each, at in zip((one, other), both, strict=True)]
        trees, step = _affected(forest, *rows), max(1, _BLOCK // max(1, len(source)))
        for start in range(0, len(trees), step):
            progress((index + start / len(trees)) / len(model.ensembles), "Finding the splits")
            leaves = [reach(forest, each, trees[start : start + step]) for each in rows]
            column = min(responder.score.column, forest.width - 1)
            old, new = (leaf_values(forest, *each)[..., column] for each in zip(rows, leaves, strict=True))
            row, tree = np.nonzero(leaves[0] != leaves[1])
            change = (new - old)[row, tree] / (forest.n_trees if forest.aggregate is Aggregate.AVERAGE else 1)
            order = np.argsort(-np.abs(change), stable=True)
            parted = forest.lowest_above(leaves[0][row, tree], leaves[1][row, tree])[order]
            splits, most, which, counts = np.unique(
                parted, return_index=True, return_inverse=True, return_counts=True
            )
            means = np.bincount(which, change[order], len(splits)) / len(before)
            parts = (splits, means, counts, source[row[order][most]])
            found += [Cause(index, *each) for each in zip(*(part.tolist() for part in parts), strict=True)]
    return _largest_first(_merged(responder.model, _largest_first(found)))


def _largest_first(found: list[Cause]) -> list[Cause]:
    return sorted(found, key=lambda cause: -abs(cause.change))


def _merged(model: Model, found: list[Cause]) -> list[Cause]:
    """A tree may ask the same in several branches, as CatBoost's do. The first stands for all."""
    alike: dict[tuple[object, ...], Cause] = {}
    for cause in found:
        forest = model.ensembles[cause.ensemble].forest
        parts = (forest.tree, forest.feature, forest.rule, forest.threshold, forest.set_id)
        if first := alike.get(key := (cause.ensemble, *(part[cause.split] for part in parts))):
            cause = replace(first, change=first.change + cause.change, rows=first.rows + cause.rows)
        alike[key] = cause
    return [each for each in alike.values() if each.change]


def _affected(forest: Forest, one: Floats, other: Floats) -> Ints:
    """The trees with a split at which the two versions of a row could part."""
    found = [np.zeros(0, np.int64)]
    for column in np.flatnonzero(differs(one, other).any(axis=0)).tolist():
        splits, pairs = (
            np.flatnonzero(forest.feature == column),
            np.column_stack([one[:, column], other[:, column]]),
        )
        if not differs(pairs, pairs[:1]).any():
            ways = [goes_left(forest, splits, np.full(len(splits), value)) for value in pairs[0]]
            splits = splits[ways[0] != ways[1]]
        found.append(forest.tree[splits])
    return np.unique(np.concatenate(found))
