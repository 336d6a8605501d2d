"""Walk down level by level, at any depth.

One table per group holds every slot of a `Layout`. A leaf is its own first child and its test always
fails, so a row that has finished stays where it is.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.encode.decide import Columns
from tensorwood.encode.layout import Layout
from tensorwood.encode.routes.routed import Routed
from tensorwood.model.arrays import Ints, offsets, runs

Step = Callable[[str], str]
"""From this level's slots to the next level's, both [trees, rows] int32."""
Stepper = Callable[[Builder, Ints, Ints], Step]
"""Makes a `Step` from the node and the first child's slot at each slot, both [trees, slots]."""


def route(b: Builder, layout: Layout, top: Routed, steps: int, stepper: Stepper) -> Routed:
    """Go on for `steps` levels from where a lookup of the top levels ended."""
    sizes, node = layout.tree_slots[top.trees], layout.slot_nodes(top.trees)
    own_slot = np.zeros(layout.forest.n_nodes, np.int32)
    own_slot[node] = runs(np.zeros_like(sizes), sizes)

    def step_from(nodes: Ints) -> Step:
        return stepper(
            b, nodes, np.where(layout.forest.is_leaf[nodes], own_slot[nodes], layout.first_child[nodes])
        )

    slot = step_from(top.node.reshape(len(sizes), -1))(top.slot)
    if steps > 1:
        # Padding repeats a tree's last slot; no row reaches it.
        step = step_from(
            node[offsets(sizes)[:-1, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)]
        )
        for _ in range(steps - 1):
            slot = step(slot)
    return Routed(top.trees, slot, sizes, node)


@dataclass(frozen=True, eq=False)
class Plain:
    """Four look-ups a level: the node's column, cut and child, and the row's value."""

    layout: Layout
    values: str  # [columns, rows]

    def __call__(self, b: Builder, nodes: Ints, child: Ints) -> Step:
        splits = self.layout.splits
        columns = b.table("node_column", self.layout.column[nodes])
        cuts = b.table("node_cut", splits.cut[nodes], splits.dtype)
        children = b.table("node_child", child)
        branches = self.layout.branches[nodes].any()

        def step(slot: str) -> str:
            column = b.pick(columns, slot, 1)
            value = b.pick(self.values, b.cast(column, np.int32), 0)
            outcome = b.flag("Greater", value, b.pick(cuts, slot, 1))
            if branches:
                code = value if splits.dtype is np.float32 else b.cast(value, np.float32)
                outcome = b.op("Where", b.op("Less", column, b.constant(splits.n_ordered)), outcome, code)
            return b.cast(b.op("Add", b.pick(children, slot, 1), outcome), np.int32)

        return step


def emit_plain(b: Builder, layout: Layout, columns: Columns) -> Stepper:
    if not layout.branching:
        return Plain(layout, columns.tested)
    others = [b.cast(part, layout.splits.dtype) for part in columns.floors + columns.codes]
    return Plain(layout, b.concat([columns.numeric, *others]))
