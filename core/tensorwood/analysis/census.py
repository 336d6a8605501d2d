"""A table's rows counted at every node of a model: the leaves that few reach, and sums over those that do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorwood.base.progress import Progress, silent, span
from tensorwood.explanation.shapley.weights import node_weights
from tensorwood.model.arrays import Bools, Floats, Ints
from tensorwood.model.columns import Feeds
from tensorwood.model.evaluate import reach
from tensorwood.model.forest import Aggregate, Forest
from tensorwood.model.model import Model
from tensorwood.runtime.ensemble_rows import ensemble_rows

FEW = 5
"""Rows, unless told otherwise."""

_BLOCK = 1 << 20
"""Row-tree pairs counted at a time."""


@dataclass(frozen=True, eq=False)
class Census:
    """Of all the nodes of all the ensembles, end to end."""

    ensemble: Ints  # [nodes]
    node: Ints  # [nodes] the id in its own forest
    tree: Ints  # [nodes]
    rows: Ints  # [nodes]
    sums: Floats  # [quantities, nodes] over those rows
    gaps: tuple[Bools, ...]
    """For each ensemble: which of its columns are missing in some row."""


@dataclass(frozen=True, eq=False)
class RareLeaves:
    """Those that stand out most first."""

    ensemble: Ints
    node: Ints
    tree: Ints
    rows: Ints
    effect: Floats
    """What the leaf adds to the margin, less what its tree adds on average over the table."""
    few: int
    leaves: int
    """In the whole model."""
    gaps: tuple[Bools, ...]

    def __len__(self) -> int:
        return len(self.node)


def census(
    model: Model, feeds: Feeds, quantities: Sequence[Floats] = (), progress: Progress = silent
) -> Census:
    """Each of `quantities` is [rows]. A row that comes to a forest twice, as in a Loop, counts twice."""
    parts, gaps, count = [], [], len(model.ensembles)
    for index, ensemble in enumerate(model.ensembles):
        forest, own = ensemble.forest, span(progress, index / count, (index + 1) / count)
        reaching = ensemble_rows(model, feeds, index, span(own, 0, 0.2))
        sums, step = np.zeros((1 + len(quantities), forest.n_nodes)), max(1, _BLOCK // forest.n_trees)
        for start in range(0, len(reaching.rows), step):
            own(0.2 + 0.8 * start / len(reaching.rows), "Counting the rows at each node")
            leaves = reach(forest, reaching.rows[start : start + step]).ravel()
            source = reaching.source_row[start : start + step]
            sums[0] += np.bincount(leaves, minlength=forest.n_nodes)
            for total, values in zip(sums[1:], quantities, strict=True):
                total += np.bincount(leaves, np.repeat(values[source], forest.n_trees), forest.n_nodes)
        sums = np.array([node_weights(forest, each) for each in sums])
        gaps.append(np.atleast_1d(np.isnan(reaching.rows).any(axis=0)))
        nodes = np.arange(forest.n_nodes)
        parts.append((np.full(len(nodes), index), nodes, forest.tree, sums[0].astype(np.int64), sums[1:]))
    own_of, nodes, trees, rows, sums = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    return Census(own_of, nodes, trees, rows, sums, tuple(gaps))


def rare_leaves(model: Model, counts: Census, few: int = FEW, output: int = 0) -> RareLeaves:
    """The leaves that at most `few` rows reach. Where a leaf has several values, `output` picks one."""
    forests = [each.forest for each in model.ensembles]
    is_leaf = np.concatenate([forest.is_leaf for forest in forests])
    effect = np.concatenate(
        [_effects(forest, counts.rows[counts.ensemble == at], output) for at, forest in enumerate(forests)]
    )
    rare = np.flatnonzero(is_leaf & (counts.rows <= few))
    rare = rare[np.lexsort((counts.rows[rare], -np.abs(effect[rare])))]
    columns = (counts.ensemble, counts.node, counts.tree, counts.rows)
    ensemble, node, tree, rows = (each[rare] for each in columns)
    return RareLeaves(ensemble, node, tree, rows, effect[rare], few, int(is_leaf.sum()), counts.gaps)


def _effects(forest: Forest, rows: Ints, output: int) -> Floats:
    values = forest.value[:, min(output, forest.width - 1)]
    means = np.bincount(forest.tree, values * rows * forest.is_leaf) / np.maximum(rows[forest.roots], 1)
    effects: Floats = values - means[forest.tree]
    return effects / forest.n_trees if forest.aggregate is Aggregate.AVERAGE else effects
