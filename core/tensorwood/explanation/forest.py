"""How a forest uses its features."""

from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Bools, Ints
from tensorwood.model.forest import Aggregate, Forest


@dataclass(frozen=True, eq=False)
class Usage:
    splits: Ints  # [features] splits that read each
    trees: Ints  # [features] trees that split on each


def usage(forest: Forest) -> Usage:
    splits = np.flatnonzero(~forest.is_leaf)
    features = forest.feature[splits]
    pairs = np.sort(forest.tree[splits].astype(np.int64) * forest.n_features + features)
    distinct = pairs[np.diff(pairs, prepend=-1) != 0]
    return Usage(
        np.bincount(features, minlength=forest.n_features),
        np.bincount(distinct % forest.n_features, minlength=forest.n_features),
    )


def splits_on(forest: Forest, feature: int) -> Ints:
    """The node ids of every split that reads a feature, ascending."""
    return np.flatnonzero(forest.feature == feature)


def split_number(forest: Forest, split: int) -> int:
    """A split's place in its tree, breadth first, which is its row of C."""
    return int(forest.left[split] - forest.roots[forest.tree[split]]) // 2


def is_above(forest: Forest, nodes: Ints, below: Ints) -> Bools:
    """Whether each node lies on the way to the leaf of its own tree that stands beside it."""
    place = forest.first_leaf[below] - forest.first_leaf[nodes]
    above: Bools = (place >= 0) & (place < forest.leaves_below[nodes])
    return above


def prepare(forest: Forest) -> None:
    """Work out the arrays that a forest makes on first use, so that no later question waits for them."""
    forest.leaf_nodes(0, 0)
    _ = forest.right, forest.tree_depth, forest.sets.contains(np.zeros(0, np.int64), np.zeros(0))


def held_base(forest: Forest) -> dict[int, float]:
    """By tree, the base score that lies in all its leaves. LightGBM and its exports have no other.

    It is known by a first tree that is far from 0 as a whole, where the next is not.
    """
    if forest.aggregate is not Aggregate.SUM or forest.width > 1 or forest.base.any():
        return {}

    def mean_and_spread(tree: int) -> tuple[float, float]:
        nodes = np.arange(*forest.tree_start[tree : tree + 2])
        leaves = nodes[forest.is_leaf[nodes]]
        weights = None if forest.weight is None or not forest.weight[leaves].any() else forest.weight[leaves]
        with np.errstate(invalid="ignore", over="ignore"):
            mean = float(np.average(values := forest.value[leaves, 0], weights=weights))
            return mean, float(np.average((values - mean) ** 2, weights=weights) ** 0.5)

    held = {}
    for output in range(forest.n_outputs):
        if len(trees := np.flatnonzero(forest.tree_output == output)[:2].tolist()) == 2:
            (mean, spread), (next_mean, _) = map(mean_and_spread, trees)
            if abs(mean) > max(1.5 * spread, 5 * abs(next_mean)):
                held[trees[0]] = mean
    return held
