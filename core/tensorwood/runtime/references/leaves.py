"""From leaves as a library numbers them to node ids."""

from collections.abc import Callable

import numpy as np

from tensorwood.model.arrays import Ints, offsets
from tensorwood.model.forest import NONE, Forest


def leaf_finder(forest: Forest) -> Callable[[Ints], Ints]:
    """The function takes [rows, trees], and gives NONE for a number that names no leaf."""
    leaves = np.flatnonzero(forest.is_leaf)
    # One more slot after each tree's largest number takes those that name no leaf.
    last = np.maximum.reduceat(np.where(forest.is_leaf, forest.source_id, 0), forest.roots) + 1
    start = offsets(last + 1)
    table = np.full(start[-1], NONE, np.int32)
    table[start[forest.tree[leaves]] + forest.source_id[leaves]] = leaves
    return lambda numbers: table[start[:-1] + np.clip(numbers, NONE, last)]
