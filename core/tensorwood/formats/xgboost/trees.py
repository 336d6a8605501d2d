"""XGBoost's per-tree arrays, joined into one set of nodes."""

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.xgboost.document import Section, damaged
from tensorwood.model.arrays import Array, Ints, offsets, runs
from tensorwood.model.assemble import Nodes
from tensorwood.model.forest import NONE, Rule, Sets

CATEGORY_END = 2**24
"""XGBoost treats a category from here up as in no set, even one that lists it."""


def join_trees(trees: list[Section], outputs: Ints, weights: Array, n_outputs: int) -> tuple[Nodes, Ints]:
    """The nodes and the roots. `outputs` and `weights` hold one entry for each tree."""
    sizes = np.array([len(tree.numbers("left_children")) for tree in trees], np.int64)
    limits.NODES.check(int(sizes.sum()))
    start = offsets(sizes)
    owner = np.repeat(np.arange(len(trees), dtype=np.int32), sizes)
    sized = list(zip(trees, sizes.tolist(), strict=True))
    widths = [_width(tree, size, n_outputs) for tree, size in sized]
    limits.LEAF_VALUES.check(len(owner) * max(widths))

    def column(key: str, optional: bool = False) -> Ints:
        return np.concatenate(
            [
                np.zeros(size, np.int64) if optional and key not in tree else tree.ints(key, size)
                for tree, size in sized
            ]
        )

    def flags(key: str, optional: bool = False) -> Array:
        if ((values := column(key, optional)) >> 1).any():
            damaged(f"`{key}` holds something other than 0 and 1")
        return values.astype(bool)

    def placed(children: Ints) -> Ints:
        """A child outside its own tree must not land in the next one: it becomes a dangling index."""
        inside = (children >= 0) & (children < sizes[owner])
        return np.where(inside, children + start[owner], len(owner)).astype(np.int32)

    left, right = column("left_children"), column("right_children")
    condition = np.concatenate([tree.floats("split_conditions", size) for tree, size in sized])
    leaf = left == NONE
    value = np.zeros((len(owner), max(widths)), np.float32)
    if value.shape[1] == 1:
        value[:, 0] = condition
    else:
        for index, tree in enumerate(trees):
            leaves = start[index] + np.flatnonzero(leaf[start[index] : start[index + 1]])
            if widths[index] == 1:
                value[leaves, outputs[index]] = condition[leaves]
            else:
                value[leaves] = _vectors(tree, leaves - start[index], right[leaves], n_outputs)
    with np.errstate(all="ignore"):
        value *= weights[owner, None]

    # A member goes right in XGBoost and left in a Forest, so a category split swaps its sides.
    by_set = flags("split_type", optional=True) & ~leaf
    set_id, sets = _category_sets(trees, start)
    left, right = placed(np.where(by_set, right, left)), placed(np.where(by_set, left, right))
    hessians = np.concatenate([tree.floats("sum_hessian") for tree in trees])
    nodes = Nodes(
        left=np.where(leaf, NONE, left),
        right=right,
        feature=column("split_indices"),
        threshold=condition,
        value=value,
        rule=np.where(by_set, Rule.IN_FLOOR, Rule.LT).astype(np.int8),
        missing_left=flags("default_left") != by_set,
        set_id=set_id,
        sets=sets,
        weight=hessians if len(hessians) == len(owner) else None,
    )
    return nodes, start[:-1]


def _width(tree: Section, size: int, n_outputs: int) -> int:
    parameters = tree.section("tree_param")
    if not size or parameters.count("num_nodes") != size:
        damaged(f"{tree.name} declares {parameters.count('num_nodes'):,} nodes and holds {size:,}")
    width = max(1, parameters.count("size_leaf_vector", 1))
    if width not in (1, n_outputs):
        damaged(f"the leaves of {tree.name} hold {width:,} values, for {n_outputs:,} outputs")
    return width


def _vectors(tree: Section, leaves: Ints, right: Ints, width: int) -> Array:
    """[leaves, width]. From 3.2 a leaf's right child is its row of `leaf_weights`."""
    key, rows = ("leaf_weights", right) if "leaf_weights" in tree else ("base_weights", leaves)
    table = tree.floats(key)
    if len(table) % width or ((rows < 0) | (rows >= len(table) // width)).any():
        damaged(f"`{key}` of {tree.name} lacks the values of a leaf")
    vectors: Array = table.reshape(-1, width)[rows]
    return vectors


def _category_sets(trees: list[Section], start: Ints) -> tuple[Ints, Sets]:
    set_id = np.full(start[-1], NONE, np.int32)
    sizes, members = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    n_sets = n_members = 0
    for index, tree in enumerate(trees):
        if not len(nodes := tree.ints("categories_nodes")):
            continue
        listed = tree.ints("categories")
        first, size = tree.ints("categories_segments", len(nodes)), tree.ints("categories_sizes", len(nodes))
        # XGBoost reads the list in step with the nodes, and would pass over one that is out of order.
        if nodes.min() < 0 or nodes.max() >= start[index + 1] - start[index] or (np.diff(nodes) <= 0).any():
            damaged(f"`categories_nodes` of {tree.name} does not list its nodes in order")
        outside = min(first.min(), size.min()) < 0 or (size > len(listed) - first).any()
        if outside or size.sum() > len(listed):
            damaged(f"a category set of {tree.name} lies outside its list of categories")
        n_members += int(size.sum())
        limits.SET_MEMBERS.check(n_members)
        set_id[start[index] + nodes] = n_sets + np.arange(len(nodes))
        n_sets += len(nodes)
        sizes.append(size)
        members.append(listed[runs(first, size)])
    joined = np.concatenate(members)
    valid = (joined >= 0) & (joined < CATEGORY_END)
    return set_id, Sets(offsets(valid)[offsets(np.concatenate(sizes))], joined[valid].astype(np.float64))
