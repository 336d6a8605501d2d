"""Walk down level by level, at any depth.

One table per group holds every node. Siblings are adjacent, the one for a failed test first, so the next
slot is `child + passed`. A leaf is its own child and always fails, so a finished row stays where it is.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.encode.decide import Columns
from tensorwood.encode.routes.routed import Routed
from tensorwood.encode.splits import Splits
from tensorwood.model.arrays import Ints, runs
from tensorwood.model.forest import NONE, Forest

Step = Callable[[str], str]
"""From this level's slots to the next level's, both [trees, rows] int32."""
Stepper = Callable[[Builder, Ints, Ints], Step]
"""Makes a `Step` from the node and the first child's slot at each slot, both [trees, slots]."""


def route(b: Builder, forest: Forest, splits: Splits, top: Routed, steps: int, stepper: Stepper) -> Routed:
    """Go on for `steps` levels from where a lookup of the top levels ended."""
    trees = top.trees
    roots, sizes = forest.roots[trees, None], np.diff(forest.tree_start)[trees]

    def swapped(nodes: Ints) -> Ints:
        """A node, or its sibling where the parent's passing side is the left one."""
        parent = forest.parent[nodes]
        swap = (parent != NONE) & splits.holds_left[parent]
        return np.where(swap, 2 * forest.left[parent] + 1 - nodes, nodes)

    def step_from(nodes: Ints) -> Step:
        return stepper(b, nodes, np.where(forest.is_leaf[nodes], swapped(nodes), forest.left[nodes]) - roots)

    slot = step_from(top.node.reshape(len(trees), -1))(top.slot)
    if steps > 1:
        # Padding repeats a tree's last node; no row reaches it.
        step = step_from(swapped(roots + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)))
        for _ in range(steps - 1):
            slot = step(slot)
    return Routed(trees, slot, sizes, swapped(runs(forest.roots[trees], sizes)))


@dataclass(frozen=True)
class Plain:
    """Four look-ups a level: the node's column, cut and child, and the row's value."""

    columns: Columns

    def __call__(self, b: Builder, nodes: Ints, child: Ints) -> Step:
        splits = self.columns.splits
        column = b.table("node_column", splits.column[nodes])
        cut = b.table("node_cut", splits.cut[nodes], splits.dtype)
        children = b.table("node_child", child)

        def step(slot: str) -> str:
            value = b.pick(self.columns.every, b.cast(b.pick(column, slot, 1), np.int32), 0)
            passed = b.flag("Greater", value, b.pick(cut, slot, 1))
            return b.cast(b.op("Add", b.pick(children, slot, 1), passed), np.int32)

        return step
