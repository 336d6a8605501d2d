"""LightGBM's per-tree lines, joined into one set of nodes."""

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.lightgbm_text import KeyedLines, damaged
from tensorwood.model.arrays import Array, Bools, Ints, offsets, runs
from tensorwood.model.assemble import Nodes
from tensorwood.model.forest import NONE, ZERO_BAND, LinearLeaves, Rule, Sets

# The bits of `decision_type`. The two above these say what counts as missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_MISSING, _ZERO_MISSING, _NAN_MISSING = range(3)


def join_trees(trees: list[KeyedLines]) -> tuple[Nodes, Ints]:
    """The nodes and the roots. Each tree is laid out as its splits, then its leaves."""
    counts = [tree.count("num_leaves") for tree in trees]
    limits.NODES.check(2 * sum(counts) - len(trees))
    if 0 in counts:
        damaged(f"tree {counts.index(0)} has no leaves")
    value = np.concatenate(
        [tree.floats("leaf_value", count) for tree, count in zip(trees, counts, strict=True)]
    )
    n_splits = np.array(counts) - 1
    start = offsets(2 * n_splits + 1)
    splits, leaves = runs(start[:-1], n_splits), runs(start[:-1] + n_splits, n_splits + 1)
    owner = np.repeat(np.arange(len(trees)), n_splits)  # [splits]

    def column(key: str) -> Ints:
        return np.concatenate([tree.ints(key, count - 1) for tree, count in zip(trees, counts, strict=True)])

    def spread(values: Array, at: Ints = splits) -> Array:
        full = np.full(start[-1], NONE, values.dtype)
        full[at] = values
        return full

    def children(key: str) -> Ints:
        """A negative child c is leaf ~c. One outside its own tree becomes a dangling index."""
        child, size = column(key), n_splits[owner]
        inside = (child < size) & (~child <= size)
        return spread(np.where(inside, start[owner] + np.where(child < 0, size + ~child, child), start[-1]))

    threshold = np.concatenate(
        [tree.floats("threshold", count - 1) for tree, count in zip(trees, counts, strict=True)]
    )
    decision = column("decision_type")
    by_set, missing = (decision & _CATEGORICAL) != 0, decision >> 2
    if ((missing < 0) | (missing > _NAN_MISSING)).any():
        damaged("a split has an unknown `decision_type`")
    set_id, sets = _category_sets(trees, owner, by_set, threshold)
    # Where nothing counts as missing, NaN is compared as 0. At a category split it always goes right.
    missing_left = (
        np.where(missing == _NOTHING_MISSING, threshold >= 0, (decision & _DEFAULT_LEFT) != 0) & ~by_set
    )
    # LightGBM turns every value in the band around 0 into 0, so a threshold inside it moves to its edge.
    below, above = (threshold >= -ZERO_BAND) & (threshold < 0), (threshold >= 0) & (threshold < ZERO_BAND)
    rows = _leaf_rows(trees, counts)
    nodes = Nodes(
        left=children("left_child"),
        right=children("right_child"),
        feature=spread(column("split_feature")),
        threshold=spread(np.select([below, above], [-ZERO_BAND, ZERO_BAND], threshold)),
        value=spread(value, leaves),
        rule=spread(np.select([by_set, below], [Rule.IN_TRUNC, Rule.LT], Rule.LE).astype(np.int8)),
        missing_left=spread(missing_left),
        zero_missing=spread(missing == _ZERO_MISSING),
        set_id=spread(set_id),
        sets=sets,
        source_id=runs(
            np.zeros(2 * len(trees), np.int64), np.stack([n_splits, n_splits + 1], axis=1).ravel()
        ),
        linear=_linear_leaves(trees, counts, spread(value, leaves), leaves),
        weight=None if rows is None else spread(rows, leaves),
    )
    return nodes, start[:-1]


def _leaf_rows(trees: list[KeyedLines], counts: list[int]) -> Array | None:
    """[leaves] the training rows in each. A tree of one leaf may list none, and no prediction needs any."""
    try:
        return np.concatenate(
            [
                tree.floats("leaf_count", count) if count > 1 else np.ones(1)
                for tree, count in zip(trees, counts, strict=True)
            ]
        )
    except ModelError:
        return None


def _category_sets(
    trees: list[KeyedLines], owner: Ints, by_set: Bools, threshold: Array
) -> tuple[Ints, Sets]:
    """Each split's set, and the sets. A set is a run of 32-bit words, and the threshold says which."""
    counts = np.array([tree.count("num_cat") for tree in trees])
    if not ((threshold >= 0) & (threshold < counts[owner]))[by_set].all():
        damaged("a split names a category set that is not there")
    lengths, parts = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for index in np.flatnonzero(counts):
        edges = trees[index].ints("cat_boundaries", counts[index] + 1)
        if edges[0] != 0 or (edges[1:] < edges[:-1]).any():
            damaged(f"`cat_boundaries` of tree {index} does not rise from 0")
        lengths.append(np.diff(edges))
        parts.append(trees[index].ints("cat_threshold", edges[-1]))
    edges, words = offsets(np.concatenate(lengths)), np.concatenate(parts)
    if (words >> 32).any():
        damaged("`cat_threshold` holds a number that is not a 32-bit word")
    # A set with a high category is nearly all empty words, so only the others are unpacked.
    used = np.flatnonzero(words)
    limits.SET_MEMBERS.check(int(np.bitwise_count(words[used]).sum(dtype=np.int64)))
    bits = np.flatnonzero(np.unpackbits(words[used].astype("<u4").view(np.uint8), bitorder="little"))
    position = used[bits >> 5] * 32 + (bits & 31)
    start = np.searchsorted(position, edges * 32)
    members = position - np.repeat(edges[:-1] * 32, np.diff(start))
    set_id = offsets(counts)[owner] + np.where(by_set, threshold, 0).astype(np.int64)
    return set_id, Sets(start, members.astype(np.float64))


def _linear_leaves(
    trees: list[KeyedLines], counts: list[int], value: Array, leaves: Ints
) -> LinearLeaves | None:
    """`value` is [nodes]; a plain tree among linear ones has it as its constant, with no terms."""
    linear = [index for index, tree in enumerate(trees) if tree.count("is_linear", 0)]
    if not linear:
        return None
    at = leaves[runs(offsets(np.array(counts))[linear], np.array(counts)[linear])]
    sizes = [trees[index].ints("num_features", counts[index]) for index in linear]
    n_terms = np.concatenate(sizes)
    if n_terms.min() < 0:
        damaged("a leaf has a negative number of terms")
    width = max(1, int(n_terms.max()))
    # A term holds a feature and a coefficient.
    limits.LEAF_VALUES.check(len(value) * width * 2)
    blocks = [(trees[index], int(size.sum())) for index, size in zip(linear, sizes, strict=True)]
    features = np.concatenate([tree.ints("leaf_features", total) for tree, total in blocks])
    coefficients = np.concatenate([tree.floats("leaf_coeff", total) for tree, total in blocks])
    if (features < 0).any():
        damaged("a leaf reads a feature below 0")
    terms = LinearLeaves(value, np.full((len(value), width), NONE), np.zeros((len(value), width)))
    terms.constant[at] = np.concatenate(
        [trees[index].floats("leaf_const", counts[index]) for index in linear]
    )
    slots = runs(at * width, n_terms)
    terms.feature.flat[slots], terms.coefficient.flat[slots] = features, coefficients
    return terms
