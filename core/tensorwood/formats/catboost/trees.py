"""CatBoost's ways of storing trees, as plain nodes."""

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.catboost.saved import Trees, damaged
from tensorwood.model.arrays import Array, Floats, Ints, offsets, runs
from tensorwood.model.forest import NONE

WRONG_LEAF_COUNT = "a tree has too few or too many leaf values for its depth"


def check_count(trees: int) -> None:
    if not trees:
        raise damaged("it holds no trees")
    limits.TREES.check(trees)


def symmetric(depth: Ints, tests: Ints, values: Floats, weights: Floats) -> Trees:
    """`tests` has one for each level of each tree, `values` is [leaves, width] and `weights` [leaves]."""
    check_count(len(depth))
    leaves = 1 << np.minimum(depth, 32)
    if leaves.sum() != len(values):
        raise damaged(WRONG_LEAF_COUNT)
    sizes = 2 * leaves - 1
    limits.NODES.check(int(sizes.sum()))
    roots = offsets(sizes)[:-1]
    tree = np.repeat(np.arange(len(depth)), sizes)
    place = runs(np.zeros_like(sizes), sizes)  # breadth first within the tree
    first_leaf = leaves[tree] - 1
    is_split = place < first_leaf
    level = np.frexp(place[is_split] + 1)[1] - 1
    return Trees(
        roots=roots,
        left=np.where(is_split, roots[tree] + 2 * place + 1, NONE),
        # The last split gives the leaf index its highest bit, so with it at the root the leaves are in order.
        test=tests[offsets(depth)[tree[is_split] + 1] - 1 - level],
        values=values,
        source_id=np.where(is_split, place, place - first_leaf),
        symmetric=True,
        weights=weights if len(weights) == len(values) else None,
    )


def stepped(
    sizes: Ints, tests: Ints, steps: Array, value_starts: Array, values: Floats, weights: Floats
) -> Trees:
    """`steps` is [entries, 2]: how far ahead an entry's children lie. A step of 0 ends at the entry's value.

    So one entry may be a split and a leaf too. `value_starts` counts through `values`, [leaves, width].
    """
    check_count(len(sizes))
    if not len(steps) == len(value_starts) == len(tests) or not sizes.all():
        raise damaged("its trees' parts differ in length")
    starts, tree = offsets(sizes), np.repeat(np.arange(len(sizes)), sizes)
    splits = np.flatnonzero(steps.any(axis=1))
    limits.NODES.check(count := len(sizes) + 2 * len(splits))
    limits.LEAF_VALUES.check(count * values.shape[1])
    children = splits[:, None] + steps[splits]  # [splits, 2]
    if (children >= starts[tree[splits] + 1, None]).any():
        raise damaged("a split points outside its tree")
    # The nodes are the roots, and then a pair for each split.
    entry = np.concatenate([starts[:-1], children.ravel()])
    is_split = steps[entry].any(axis=1)
    is_split[len(sizes) :] &= steps[splits].ravel() > 0
    leaf, misplaced = np.divmod(value_starts[entry[~is_split]].astype(np.int64), values.shape[1])
    if misplaced.any() or (leaf >= len(values)).any():
        raise damaged("a leaf's values are not there")
    first_leaf = np.full(len(sizes), len(values))
    np.minimum.at(first_leaf, owner := tree[entry[~is_split]], leaf)
    source_id = entry - starts[tree[entry]]
    source_id[~is_split] = leaf - first_leaf[owner]
    left = np.where(is_split, len(sizes) + 2 * np.searchsorted(splits, entry), NONE)
    return Trees(
        np.arange(len(sizes)),
        left,
        tests[entry[is_split]],
        values[leaf],
        source_id,
        symmetric=False,
        weights=weights[leaf] if len(weights) == len(values) else None,
    )
