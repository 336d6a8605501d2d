"""A table's rows counted at every node of a model: the leaves that few reach, and sums over those that do."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tensorwood.base.progress import Progress, silent, span
from tensorwood.explanation.shapley.weights import node_weights
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.columns import Feeds
from tensorwood.model.evaluate import path_to, reach
from tensorwood.model.forest import Aggregate, Forest, Rule
from tensorwood.model.model import Ensemble, Model
from tensorwood.model.phrases import only_missing, split_text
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

    def __len__(self) -> int:
        return len(self.node)


def census(
    model: Model, feeds: Feeds, quantities: Sequence[Floats] = (), progress: Progress = silent
) -> Census:
    """Each of `quantities` is [rows]. A row that comes to a forest twice, as in a Loop, counts twice."""
    parts, count = [], len(model.ensembles)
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
        nodes = np.arange(forest.n_nodes)
        parts.append((np.full(len(nodes), index), nodes, forest.tree, sums[0].astype(np.int64), sums[1:]))
    return Census(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))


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
    return RareLeaves(ensemble, node, tree, rows, effect[rare], few, int(is_leaf.sum()))


def _effects(forest: Forest, rows: Ints, output: int) -> Floats:
    values = forest.value[:, min(output, forest.width - 1)]
    means = np.bincount(forest.tree, values * rows * forest.is_leaf) / np.maximum(rows[forest.roots], 1)
    effects: Floats = values - means[forest.tree]
    return effects / forest.n_trees if forest.aggregate is Aggregate.AVERAGE else effects


def conditions(ensemble: Ensemble, node: int) -> str:
    """What a row must be to reach a node: `income ≤ 52,000 and region in {north}`. A later bound on a column
    stands for an earlier one on the same side."""
    forest, path = ensemble.forest, path_to(ensemble.forest, node).tolist()
    kept: dict[object, tuple[float, str]] = {}
    for split, below in pairwise(path):
        left, rule = bool(below == forest.left[split]), forest.rule[split]
        words = split_text(forest, ensemble.features, split, left)
        if rule > Rule.GT or only_missing(forest, split) is not None:
            kept[words] = (0, words)
            continue
        upper = left == (rule <= Rule.LT)
        key, bound = (
            (forest.feature[split], upper),
            (float(forest.threshold[split]) * (1 if upper else -1), words),
        )
        kept[key] = min(kept.get(key, bound), bound)
    return " and ".join(words for _, words in kept.values()) or "every row"
