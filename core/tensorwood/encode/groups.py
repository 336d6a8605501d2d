"""A group is a set of like trees, padded to one shape and sent down one route. Here is what each costs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tensorwood.encode import costs
from tensorwood.encode.costs import Cost
from tensorwood.encode.strategy import Strategy

NO_LOOKUP = 99
"""In place of a count of tests, for a tree whose table would be too large."""
_MOST_TOP_LEVELS = 3


@dataclass(frozen=True)
class Shape:
    """Of a group: how many trees and slots it has, and the largest of each measure."""

    trees: int = 0
    all_slots: int = 0
    slots: int = 0
    leaves: int = 0
    depth: int = 0
    tests: int = 0

    def __or__(self, other: "Shape") -> "Shape":
        return Shape(
            self.trees + other.trees,
            self.all_slots + other.all_slots,
            max(self.slots, other.slots),
            max(self.leaves, other.leaves),
            max(self.depth, other.depth),
            max(self.tests, other.tests),
        )


@dataclass(frozen=True)
class Route:
    strategy: Strategy
    top_levels: int
    """Levels whose tests are all asked at once; the rest are walked."""
    cost: Cost


@dataclass(frozen=True)
class Menu:
    """The routes on offer in one plan. Trees that an asked strategy cannot take are walked instead."""

    asked: Strategy | None
    ranked_slots: int
    """The largest tree that may be walked by ranks."""
    slot_bytes: int
    """What the score stage stores for each slot."""
    branching_share: float
    """The share of splits that branch by category in a walk, and need a flag anywhere else."""

    def routes(self, shape: Shape) -> Iterator[Route]:
        asked = self.asked
        if asked in (None, Strategy.GEMM):
            yield Route(Strategy.GEMM, shape.depth, self._gemm(shape))
            if asked:
                return
        if asked in (None, Strategy.LOOKUP) and shape.tests != NO_LOOKUP:
            yield Route(Strategy.LOOKUP, shape.depth, self._lookup(shape.trees, shape.tests, self.slot_bytes))
            if asked:
                return
        ranked = asked in (None, Strategy.RANKED) and shape.slots <= self.ranked_slots
        plain_step = costs.BRANCHING_STEP if self.branching_share else costs.PLAIN_STEP
        most = 1 if asked is Strategy.TRAVERSAL else max(1, min(_MOST_TOP_LEVELS, shape.depth - 1))
        for top in range(1, most + 1):
            if ranked:
                yield Route(Strategy.RANKED, top, self._walk(shape, top, costs.RANKED_STEP, 4))
            if not (ranked and asked):
                strategy = Strategy.TRAVERSAL if top == 1 else Strategy.LOOKUP
                yield Route(strategy, top, self._walk(shape, top, plain_step, 12))

    def _tests(self, count: int) -> Cost:
        flags = replace(costs.SET_FLAG.over(round(count * self.branching_share)), kernels=0)
        return costs.TEST.over(count, table_bytes=8 * count) + flags

    def _gemm(self, shape: Shape) -> Cost:
        leaves = shape.trees * shape.leaves
        cost = self._tests(leaves) + costs.INVERSION.over(leaves) + costs.MATCH.over(leaves, 1, 8 * leaves)
        cost += costs.MULTIPLY_ADD.over(leaves * shape.leaves, 1, 4 * leaves * (shape.leaves - 1))
        return cost + costs.SLOT.over(shape.trees, 1, leaves * self.slot_bytes)

    def _lookup(self, trees: int, tests: int, entry_bytes: int) -> Cost:
        tests = max(1, tests)
        return self._tests(trees * tests) + costs.SLOT.over(trees, 1, trees * entry_bytes << tests)

    def _walk(self, shape: Shape, top: int, step: costs.Work, node_bytes: int) -> Cost:
        steps = max(0, shape.depth - top)
        tables = shape.all_slots * self.slot_bytes + (
            shape.trees * shape.slots * node_bytes if steps > 1 else 0
        )
        return self._lookup(shape.trees, 2**top - 1, node_bytes) + step.over(shape.trees, steps, tables)
