"""A group is a set of like trees, padded to one shape and sent down one route. Here is what each costs."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

from tensorwood.encode import costs
from tensorwood.encode.costs import Cost


class Strategy(enum.Enum):
    GEMM = "gemm"
    TRAVERSAL = "traversal"
    LOOKUP = "lookup"
    RANKED = "ranked"


DESCRIPTIONS = {
    Strategy.GEMM: "The C, D and V matrices themselves. Work grows with the square of a tree's leaves.",
    Strategy.TRAVERSAL: "Walks down level by level. Fits any tree.",
    Strategy.LOOKUP: "Asks all of a tree's tests at once and reads a table. For small or oblivious trees.",
    Strategy.RANKED: "Ranks each value once, then walks with half the look-ups. For boosters.",
}

NO_LOOKUP = 99
"""In place of a count of tests, for a tree whose table would be too large."""
_MOST_TOP_LEVELS = 3


@dataclass(frozen=True)
class Shape:
    """Of a group: how many trees and nodes it has, and the largest of each measure."""

    trees: int
    all_nodes: int
    nodes: int
    depth: int
    tests: int

    def __or__(self, other: "Shape") -> "Shape":
        return Shape(
            self.trees + other.trees,
            self.all_nodes + other.all_nodes,
            max(self.nodes, other.nodes),
            max(self.depth, other.depth),
            max(self.tests, other.tests),
        )


@dataclass(frozen=True)
class Route:
    strategy: Strategy
    top_levels: int
    """Levels settled by one look-up; the rest are walked. 0 under GEMM."""
    cost: Cost


def routes(shape: Shape, asked: Strategy | None, ranked_slots: int, slot_bytes: int) -> Iterator[Route]:
    """The ways to send a group. Trees that an asked strategy cannot take are walked instead.

    `slot_bytes` is what the score stage stores for each slot.
    """
    trees = shape.trees
    if asked in (None, Strategy.GEMM):
        leaves = (shape.nodes + 1) // 2
        cost = costs.TEST.over(trees * leaves, table_bytes=16 * trees * leaves)
        cost += costs.INVERSION.over(trees * leaves) + costs.MATCH.over(trees * leaves)
        cost += costs.MULTIPLY_ADD.over(
            trees * leaves * leaves, table_bytes=4 * trees * leaves * (leaves - 1)
        )
        yield Route(Strategy.GEMM, 0, cost + costs.SLOT.over(trees, 1, shape.all_nodes // 2 * slot_bytes))
        if asked:
            return
    if asked in (None, Strategy.LOOKUP) and shape.tests != NO_LOOKUP:
        yield Route(Strategy.LOOKUP, shape.depth, _lookup(trees, shape.tests, slot_bytes))
        if asked:
            return
    ranked = asked in (None, Strategy.RANKED) and shape.nodes <= ranked_slots
    most = 1 if asked is Strategy.TRAVERSAL else max(1, min(_MOST_TOP_LEVELS, shape.depth - 1))
    for top in range(1, most + 1):
        if ranked:
            yield Route(Strategy.RANKED, top, _walk(shape, top, costs.RANKED_STEP, 4, slot_bytes))
        if not (ranked and asked):
            strategy = Strategy.TRAVERSAL if top == 1 else Strategy.LOOKUP
            yield Route(strategy, top, _walk(shape, top, costs.PLAIN_STEP, 12, slot_bytes))


def _lookup(trees: int, tests: int, slot_bytes: int) -> Cost:
    tests = max(1, tests)
    return costs.TEST.over(trees * tests, table_bytes=8 * trees * tests) + costs.SLOT.over(
        trees, table_bytes=trees * slot_bytes << tests
    )


def _walk(shape: Shape, top: int, step: costs.Work, node_bytes: int, slot_bytes: int) -> Cost:
    steps = max(0, shape.depth - top)
    tables = shape.all_nodes * slot_bytes + (shape.trees * shape.nodes * node_bytes if steps > 1 else 0)
    return _lookup(shape.trees, 2**top - 1, node_bytes) + step.over(shape.trees, steps, tables)
