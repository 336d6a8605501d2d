"""Ask all of a tree's distinct tests at once, and read their answers as the bits of a table index.

A depth-3 tree has at most 7 tests, and an oblivious tree has one per level. Walks start this way too.
"""

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.encode.decide import Columns
from tensorwood.encode.routes.routed import Routed
from tensorwood.encode.splits import Splits
from tensorwood.model.arrays import Ints, offsets, runs
from tensorwood.model.forest import Forest


def distinct_tests(forest: Forest, splits: Splits, trees: Ints, levels: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Numbers the tests in the top levels of each tree.

    Returns those splits, each one's place in `trees` and its test's number, and the tests in each tree.
    """
    sizes = np.minimum(np.diff(forest.tree_start)[trees], 2 ** min(levels, 30) - 1)
    nodes, place = runs(forest.roots[trees], sizes), np.repeat(np.arange(len(trees)), sizes)
    asked = ~forest.is_leaf[nodes] & (forest.depth[nodes] < levels)
    nodes, place = nodes[asked], place[asked]
    test_id, every_test, _ = splits.distinct
    pairs, pair = np.unique(place * len(every_test) + test_id[nodes], return_inverse=True)
    counts = np.bincount(pairs // len(every_test), minlength=len(trees))
    return nodes, place, pair - offsets(counts)[place], counts


def route(b: Builder, forest: Forest, columns: Columns, trees: Ints, levels: int) -> Routed:
    """Descend `levels` levels. In a deeper tree the slots mean the splits where a walk goes on."""
    splits = columns.splits
    nodes, place, number, counts = distinct_tests(forest, splits, trees, levels)
    n_tests = max(1, int(counts.max()))
    column, cut = np.zeros((len(trees), n_tests), np.int32), np.full((len(trees), n_tests), np.inf)
    column[place, number], cut[place, number] = splits.column[nodes], splits.cut[nodes]

    bit = np.zeros(forest.n_nodes, np.int32)
    bit[nodes] = number
    answers = np.arange(2**n_tests, dtype=np.int32)
    at = np.repeat(forest.roots[trees, None], len(answers), axis=1)  # [trees, answers]
    for _ in range(levels):
        goes_right = (answers >> bit[at] & 1) != splits.holds_left[at]
        at = np.where(forest.is_leaf[at], at, forest.left[at] + goes_right)

    index = columns.passes(b, column, cut)  # [trees, tests, rows]
    if n_tests > 1:
        # Powers of two, 0 and 1 pass through TF32 unchanged.
        index = b.op("MatMul", b.constant(np.exp2(np.arange(n_tests))[None]), index)
    slot = b.cast(b.reshape(index, len(trees), -1), np.int32)
    return Routed(trees, slot, np.full(len(trees), len(answers)), at.ravel())
