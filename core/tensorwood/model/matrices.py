"""C, D and V of one tree. Conversion, pictures and diagnosis all take them from here."""

from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.evaluate import as_seen, goes_left
from tensorwood.model.forest import Forest


@dataclass(frozen=True, eq=False)
class Matrices:
    """Rows of C are the splits, breadth first. Its columns are the leaves, from left to right.

    In that order a row of C is one run of +1 and then one run of −1, so three numbers hold it.
    """

    splits: Ints  # [splits] node ids, ascending
    leaves: Ints  # [leaves] node ids
    start: Ints  # [splits] +1 from this column
    middle: Ints  # [splits] −1 from this column
    end: Ints  # [splits] 0 from this column
    V: Floats  # [leaves, width]

    @property
    def C(self) -> Ints:
        """[splits, leaves] int8. It grows with the square of the tree; `block` gives a part."""
        return self.block(np.arange(len(self.splits)), np.arange(len(self.leaves)))

    @property
    def D(self) -> Ints:
        """[leaves] left turns on the way to each leaf."""
        return self._column_sums(np.ones(len(self.splits), np.int64), right=0)

    def block(self, rows: Ints, columns: Ints) -> Ints:
        """These rows and columns of C."""
        start, middle, end = (edge[rows, None] <= columns for edge in (self.start, self.middle, self.end))
        cells: Ints = start.astype(np.int8) - 2 * middle.astype(np.int8) + end
        return cells

    def product(self, P: Bools) -> Ints:
        """[leaves] P·C for one row, without making C. It equals D at the reached leaf alone."""
        return self._column_sums(P.astype(np.int64), right=-1)

    def _column_sums(self, weight: Ints, right: int) -> Ints:
        steps = np.zeros(len(self.leaves) + 1, np.int64)
        for edge, change in ((self.start, 1), (self.middle, right - 1), (self.end, -right)):
            np.add.at(steps, edge, change * weight)
        return np.cumsum(steps[:-1])


def matrices(forest: Forest, tree: int) -> Matrices:
    nodes = np.arange(forest.tree_start[tree], forest.tree_start[tree + 1])
    splits = nodes[~forest.is_leaf[nodes]]
    leaves = forest.leaf_nodes(tree, np.arange(forest.tree_leaves[tree]))
    start = forest.first_leaf[splits]
    middle = forest.first_leaf[forest.right[splits]]
    return Matrices(splits, leaves, start, middle, start + forest.leaves_below[splits], forest.value[leaves])


def decisions(forest: Forest, splits: Ints, row: Array) -> Bools:
    """[splits] P for one row, [features]: True where it would go left."""
    return goes_left(forest, splits, as_seen(forest, row[None])[0, forest.feature[splits]])
