"""Walk down level by level, at any depth.

One table per group holds every slot of a `SlotNumbering`. A leaf is its own first child and its test always
fails, so a row that has finished stays where it is.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import ClassVar, Self

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.builder import Builder
from tensorwood.encode.costs import Cost
from tensorwood.encode.numbering import SlotNumbering
from tensorwood.encode.routes.lookup import LookupRoute, table_cost
from tensorwood.encode.routes.route import GroupShape, Route, Routed, RouteInput, RouteOptions
from tensorwood.encode.routes.sliced import MOST_LEVELS, SlicedLevels
from tensorwood.encode.routes.walkers import Everyone, Stragglers, Walkers, thinnings
from tensorwood.encode.strategy import Strategy
from tensorwood.model.arrays import Ints, offsets, runs

Step = Callable[[Walkers, str], str]
"""From the walkers' slots at this level to those at the next, both int32."""

_MOST_TOP_LEVELS = 3
_SLICED_TOP_LEVELS = range(5, MOST_LEVELS + 1)


@dataclass(frozen=True)
class Walk(Route):
    """Looks up or slices the top levels. Then four look-ups a level: column, cut, child and value."""

    strategy = Strategy.TRAVERSAL
    node_bytes: ClassVar[int] = 12
    thinned_to: ClassVar[float] = 0.45
    """Picking out the rows that walk on pays once they are no more than this share."""
    sliced_top: bool = False
    thinnings: tuple[tuple[int, float], ...] = ()

    @classmethod
    def fitting(cls, shape: GroupShape, options: RouteOptions) -> Iterator[Self]:
        most = 1 if options.asked is Strategy.TRAVERSAL else max(1, min(_MOST_TOP_LEVELS, shape.depth - 1))
        tops = [] if options.asked is Strategy.SLICED else [(levels, False) for levels in range(1, most + 1)]
        if options.words:
            tops += [(levels, True) for levels in _SLICED_TOP_LEVELS if levels < shape.depth]
        for levels, sliced in tops:
            yield cls(levels, sliced)
            if options.thins and (
                found := thinnings(shape.walking / shape.trees, levels, shape.depth, cls.thinned_to)
            ):
                yield cls(levels, sliced, tuple(found))

    @classmethod
    def serves(cls, asked: Strategy | None) -> bool:
        return asked is Strategy.SLICED or super().serves(asked)

    @property
    def counts_as(self) -> Strategy:
        if self.sliced_top:
            return Strategy.SLICED
        looks_up = self.strategy is Strategy.TRAVERSAL and self.top_levels > 1
        return Strategy.LOOKUP if looks_up else self.strategy

    def cost(self, shape: GroupShape, options: RouteOptions) -> Cost:
        steps = max(0, shape.depth - self.top_levels)
        nodes = shape.trees * shape.slots if steps > 1 else 0
        tables = shape.all_slots * options.slot_bytes + nodes * self.node_bytes
        if self.sliced_top:
            top = SlicedLevels(self.top_levels).cost(shape, options)
        else:
            top = table_cost(shape.trees, 2**self.top_levels - 1, self.node_bytes, options)
        work, walkers = self._work(options), shape.trees
        lasts = [*(level for level, _ in self.thinnings), shape.depth - 1]
        cost = top + work.over(walkers, min(steps, lasts[0] + 1 - self.top_levels), tables)
        for (level, share), last in zip(self.thinnings, lasts[1:], strict=True):
            among, walkers = walkers, ceil(share * shape.trees)
            cost += costs.THINNING.over(among) + costs.STRAGGLER.over(walkers)
            cost += work.over(walkers, last - level) + costs.STRAGGLING_STEP.over(walkers, last - level)
        return cost

    def emit(self, b: Builder, given: RouteInput, trees: Ints) -> Routed:
        numbering, forest = given.numbering, given.numbering.forest
        steps = int(forest.tree_depth[trees].max()) - self.top_levels
        if steps > 0 and self.strategy not in given.shared:
            given.shared[self.strategy] = self._emit_values(b, given)
        top = (SlicedLevels if self.sliced_top else LookupRoute)(self.top_levels).emit(b, given, trees)
        if steps <= 0:
            return top
        sizes, node = numbering.tree_slots[trees], numbering.slot_nodes(trees)
        own_slot = np.zeros(forest.n_nodes, np.int32)
        own_slot[node] = runs(np.zeros_like(sizes), sizes)

        def step_from(nodes: Ints) -> Step:
            child = np.where(forest.is_leaf[nodes], own_slot[nodes], numbering.first_child[nodes])
            return self._step(b, numbering, given.shared[self.strategy], nodes, child)

        walkers: Everyone | Stragglers = Everyone(b)
        slot = step_from(top.node.reshape(len(sizes), -1))(walkers, top.slot)
        if steps > 1:
            # Padding repeats a tree's last slot; no row reaches it.
            within = np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
            step = step_from(node[offsets(sizes)[:-1, None] + within])
            for level in range(self.top_levels + 1, self.top_levels + steps):
                before, slot = slot, step(walkers, slot)
                if level in dict(self.thinnings):
                    walkers = Stragglers(b, walkers, before, slot, within.shape[1])
                    slot = walkers.slot
        while isinstance(walkers, Stragglers):
            slot = walkers.rejoined(slot)
            walkers = walkers.among
        return Routed(trees, slot, sizes, node)

    def _work(self, options: RouteOptions) -> costs.Work:
        return costs.BRANCHING_STEP if options.branching_share else costs.PLAIN_STEP

    def _emit_values(self, b: Builder, given: RouteInput) -> str:
        """[columns, rows], which every step picks from."""
        columns = given.columns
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

        def step(walkers: Walkers, slot: str) -> str:
            column, cut, first_child = walkers.entries(slot, columns, cuts, children)
            value = walkers.value(values, b.cast(column, np.int32))
            outcome = b.flag("Greater", value, cut)
            if branches:
                code = value if tests.dtype is np.float32 else b.cast(value, np.float32)
                outcome = b.op("Where", b.op("Less", column, b.constant(tests.n_ordered)), outcome, code)
            return b.cast(b.op("Add", first_child, outcome), np.int32)

        return step
