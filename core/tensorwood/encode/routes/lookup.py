"""Ask all of a tree's distinct tests at once, and read their answers as the bits of a table index.

A depth-3 tree has at most 7 tests, and an oblivious tree has one per level. Walks start this way too.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.builder import Builder
from tensorwood.encode.costs import Cost
from tensorwood.encode.cut_tests import CutTests
from tensorwood.encode.routes.route import GroupShape, Route, Routed, RouteInput, RouteOptions
from tensorwood.encode.strategy import Strategy
from tensorwood.model.arrays import Ints, offsets, runs
from tensorwood.model.forest import NONE, Forest

TOO_MANY = 99
"""In place of a count of tests, for a tree whose table would be too large."""
_MOST_TESTS = 16
_SMALL_TABLE = 256


def tests_in_table(forest: Forest, tests: CutTests) -> Ints:
    """[trees] distinct tests, where a table of all their answers is little larger than the tree."""
    shallow = np.flatnonzero(forest.tree_depth <= _MOST_TESTS)
    counts = _distinct_tests(forest, tests, shallow, _MOST_TESTS)[3]
    entries = np.clip(2 * forest.tree_leaves[shallow], _SMALL_TABLE, 2**_MOST_TESTS)
    in_table = np.full(forest.n_trees, TOO_MANY)
    in_table[shallow] = np.where(counts <= np.log2(entries), counts, TOO_MANY)
    return in_table


def table_cost(trees: int, tests: int, entry_bytes: int, options: RouteOptions) -> Cost:
    tests = max(1, tests)
    return options.asking(trees * tests) + costs.SLOT.over(trees, 1, trees * entry_bytes << tests)


def _distinct_tests(
    forest: Forest, tests: CutTests, trees: Ints, levels: int
) -> tuple[Ints, Ints, Ints, Ints]:
    """Numbers the tests in the top levels of each tree.

    Returns those splits, each one's place in `trees` and its test's number, and the tests in each tree.
    """
    sizes = np.minimum(np.diff(forest.tree_start)[trees], 2 ** min(levels, 30) - 1)
    nodes, place = runs(forest.roots[trees], sizes), np.repeat(np.arange(len(trees)), sizes)
    asked = ~forest.is_leaf[nodes] & (forest.depth[nodes] < levels)
    nodes, place = nodes[asked], place[asked]
    test_id, every_test, _ = tests.distinct
    pairs, pair = np.unique(place * len(every_test) + test_id[nodes], return_inverse=True)
    counts = np.bincount(pairs // len(every_test), minlength=len(trees))
    return nodes, place, pair - offsets(counts)[place], counts


def answer_table(forest: Forest, tests: CutTests, trees: Ints, levels: int) -> tuple[Ints, Ints]:
    """[tests, trees] a node that asks each test, or NONE; and [trees, answers] where the answers lead."""
    nodes, place, number, counts = _distinct_tests(forest, tests, trees, levels)
    asking = np.full((max(1, int(counts.max())), len(trees)), NONE)
    asking[number, place] = nodes
    bit = np.zeros(forest.n_nodes, np.int32)
    bit[nodes] = number
    answers = np.arange(2 ** len(asking), dtype=np.int32)
    at = np.repeat(forest.roots[trees, None], len(answers), axis=1)
    for _ in range(levels):
        goes_right = (answers >> bit[at] & 1) != tests.holds_left[at]
        at = np.where(forest.is_leaf[at], at, forest.left[at] + goes_right)
    return asking, at


class LookupRoute(Route):
    strategy = Strategy.LOOKUP

    @classmethod
    def fitting(cls, shape: GroupShape, options: RouteOptions) -> Iterator[Self]:
        if shape.tests != TOO_MANY:
            yield cls(shape.depth)

    def cost(self, shape: GroupShape, options: RouteOptions) -> Cost:
        return table_cost(shape.trees, shape.tests, options.slot_bytes, options)

    def emit(self, b: Builder, given: RouteInput, trees: Ints) -> Routed:
        """In a tree deeper than `top_levels`, the slots mean the splits where a walk goes on."""
        tests = given.columns.tests
        asking, node = answer_table(given.numbering.forest, tests, trees, self.top_levels)
        n_tests, cut = len(asking), np.where(asking == NONE, np.inf, tests.cut[asking])
        index = given.columns.passes(b, tests.column[asking], cut)  # [tests × trees, rows]
        if n_tests > 1:
            # Powers of two, 0 and 1 pass through TF32 unchanged.
            bits = b.constant(np.exp2(np.arange(n_tests))[None])
            index = b.op("MatMul", bits, b.reshape(index, n_tests, -1))
        slot = b.cast(b.reshape(index, len(trees), -1), np.int32)
        return Routed(trees, slot, np.full(len(trees), node.shape[1]), node.ravel())
