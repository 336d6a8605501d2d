"""Node weights: where a row goes at a split whose column is left out."""

import numpy as np

from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Array, Floats
from tensorwood.model.evaluate import reach
from tensorwood.model.forest import Forest

_BLOCK = 1 << 21
"""Row-tree pairs counted at a time."""


def counted_weights(forest: Forest, rows: Array, progress: Progress = silent) -> Floats:
    """[nodes] how many of the rows end in each leaf, to stand for `Forest.weight`."""
    counts, step = np.zeros(forest.n_nodes), max(1, _BLOCK // forest.n_trees)
    for start in range(0, len(rows), step):
        progress(start / len(rows), "Counting the rows at each node")
        counts += np.bincount(reach(forest, rows[start : start + step]).ravel(), minlength=forest.n_nodes)
    return counts


def node_weights(forest: Forest, weight: Floats) -> Floats:
    """[nodes] the weight of all the leaves under each node."""
    total = weight.copy()
    for nodes in forest.levels[:0:-1]:
        total[forest.parent[nodes[::2]]] = total[nodes[::2]] + total[nodes[1::2]]
    return total


def branch_shares(forest: Forest, weight: Floats) -> Floats:
    """[nodes] each node's share of its parent's weight: 1 for a root, and half under a node with none."""
    total = node_weights(forest, weight)
    above = total[forest.parent]
    shares: Floats = np.divide(total, above, out=np.full(forest.n_nodes, 0.5), where=above > 0)
    shares[forest.roots] = 1
    return shares
