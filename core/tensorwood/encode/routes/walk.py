"""Walk down level by level, at any depth.

One table per group holds every slot of a `SlotNumbering`. A leaf is its own first child and its test always
fails, so a row that has finished stays where it is.
"""

from collections.abc import Callable, Iterator
from typing import ClassVar, Self

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.builder import Builder
from tensorwood.encode.costs import Cost
from tensorwood.encode.numbering import SlotNumbering
from tensorwood.encode.routes.lookup import LookupRoute, table_cost
from tensorwood.encode.routes.route import GroupShape, Route, Routed, RouteInput, RouteOptions
from tensorwood.encode.strategy import Strategy
from tensorwood.model.arrays import Ints, offsets, runs

Step = Callable[[str], str]
"""From this level's slots to the next level's, both [trees, rows] int32."""

_MOST_TOP_LEVELS = 3


class Walk(Route):
    """Looks up the top levels. Then four look-ups a level: column, cut, child, and the row's value."""

    strategy = Strategy.TRAVERSAL
    node_bytes: ClassVar[int] = 12

    @classmethod
    def fitting(cls, shape: GroupShape, options: RouteOptions) -> Iterator[Self]:
        most = 1 if options.asked is Strategy.TRAVERSAL else max(1, min(_MOST_TOP_LEVELS, shape.depth - 1))
        return map(cls, range(1, most + 1))

    @property
    def counts_as(self) -> Strategy:
        return (
            Strategy.LOOKUP if self.strategy is Strategy.TRAVERSAL and self.top_levels > 1 else self.strategy
        )

    def cost(self, shape: GroupShape, options: RouteOptions) -> Cost:
        steps = max(0, shape.depth - self.top_levels)
        nodes = shape.trees * shape.slots if steps > 1 else 0
        tables = shape.all_slots * options.slot_bytes + nodes * self.node_bytes
        top = table_cost(shape.trees, 2**self.top_levels - 1, self.node_bytes, options)
        return top + self._work(options).over(shape.trees, steps, tables)

    def emit(self, b: Builder, given: RouteInput, trees: Ints) -> Routed:
        numbering, forest = given.numbering, given.numbering.forest
        steps = int(forest.tree_depth[trees].max()) - self.top_levels
        if steps > 0 and self.strategy not in given.shared:
            stage = b.stage
            given.shared[self.strategy], b.stage = self._emit_values(b, given), stage
        top = LookupRoute(self.top_levels).emit(b, given, trees)
        if steps <= 0:
            return top
        sizes, node = numbering.tree_slots[trees], numbering.slot_nodes(trees)
        own_slot = np.zeros(forest.n_nodes, np.int32)
        own_slot[node] = runs(np.zeros_like(sizes), sizes)

        def step_from(nodes: Ints) -> Step:
            child = np.where(forest.is_leaf[nodes], own_slot[nodes], numbering.first_child[nodes])
            return self._step(b, numbering, given.shared[self.strategy], nodes, child)

        slot = step_from(top.node.reshape(len(sizes), -1))(top.slot)
        if steps > 1:
            # Padding repeats a tree's last slot; no row reaches it.
            within = np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
            step = step_from(node[offsets(sizes)[:-1, None] + within])
            for _ in range(steps - 1):
                slot = step(slot)
        return Routed(trees, slot, sizes, node)

    def _work(self, options: RouteOptions) -> costs.Work:
        return costs.BRANCHING_STEP if options.branching_share else costs.PLAIN_STEP

    def _emit_values(self, b: Builder, given: RouteInput) -> str:
        """[columns, rows], which every step picks from."""
        b.stage, columns = "decide", given.columns
        if not given.numbering.branching:
            return columns.tested
        others = [b.cast(part, columns.tests.dtype) for part in columns.floors + columns.codes]
        return b.concat([columns.numeric, *others])

    def _step(self, b: Builder, numbering: SlotNumbering, values: str, nodes: Ints, child: Ints) -> Step:
        """From the node and the first child's slot at each slot, both [trees, slots]."""
        tests = numbering.tests
        columns = b.table("node_column", numbering.column[nodes])
        cuts = b.table("node_cut", tests.cut[nodes], tests.dtype)
        children = b.table("node_child", child)
        branches = numbering.branches[nodes].any()

        def step(slot: str) -> str:
            column = b.pick(columns, slot, 1)
            value = b.pick(values, b.cast(column, np.int32), 0)
            outcome = b.flag("Greater", value, b.pick(cuts, slot, 1))
            if branches:
                code = value if tests.dtype is np.float32 else b.cast(value, np.float32)
                outcome = b.op("Where", b.op("Less", column, b.constant(tests.n_ordered)), outcome, code)
            return b.cast(b.op("Add", b.pick(children, slot, 1), outcome), np.int32)

        return step
