"""CatBoost's two ways of storing trees, as plain nodes. A row goes right when it is above the border."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats import refusals
from tensorwood.model.arrays import Floats, Ints, offsets, runs
from tensorwood.model.assemble import Nodes
from tensorwood.model.forest import NONE, Rule

Entry = dict[str, Any]


@dataclass(frozen=True, eq=False)
class _Shape:
    """Trees without their tests. A split's right child follows its left child."""

    roots: Ints  # [trees]
    left: Ints  # [nodes]
    splits: list[Entry]
    split_of: Ints  # [split nodes] into `splits`
    values: Floats  # [leaf nodes, width]
    source_id: Ints  # [nodes]


def damaged(fault: str) -> ModelError:
    return refusals.damaged("CatBoost", fault, refusals.CATBOOST_EXPORT)


def read_trees(document: Entry, floats: list[Entry]) -> tuple[Nodes, Ints]:
    """The nodes and the roots. `floats` is the file's list of float features."""
    symmetric = "oblivious_trees" in document
    if not (trees := document["oblivious_trees" if symmetric else "trees"]):
        raise damaged("it holds no trees")
    limits.TREES.check(len(trees))
    shape = _symmetric(trees) if symmetric else _nested(trees)
    if any(split.get("split_type", "FloatFeature") != "FloatFeature" for split in shape.splits):
        raise damaged("a split is not on a float feature, though the model has no others")
    place = {entry["feature_index"]: at for at, entry in enumerate(floats)}
    used = np.array([place.get(split["float_feature_index"], NONE) for split in shape.splits], np.intp)
    if (used == NONE).any():
        raise damaged("a split reads a feature that is not there")
    border = _numbers([split["border"] for split in shape.splits]).astype(np.float32)
    if symmetric:
        _check_split_indices(shape.splits, floats, used, border)

    count, is_split = len(shape.left), shape.left != NONE
    feature, threshold = np.zeros(count, np.intp), np.zeros(count)
    feature[is_split], threshold[is_split] = used[shape.split_of], border[shape.split_of]
    value = np.zeros((count, shape.values.shape[1]))
    value[~is_split] = shape.values
    nodes = Nodes(
        left=shape.left,
        right=shape.left + 1,
        feature=np.array([entry["flat_feature_index"] for entry in floats], np.int64)[feature],
        threshold=threshold,
        value=value,
        rule=Rule.LE,
        missing_left=np.array([_nan_goes_left(entry) for entry in floats])[feature],
        source_id=shape.source_id,
    )
    return nodes, shape.roots


def _nan_goes_left(feature: Entry) -> bool:
    treatment = feature.get("nan_value_treatment", "AsIs")
    if treatment not in ("AsIs", "AsFalse", "AsTrue"):
        raise damaged("a feature has an unknown nan_value_treatment")
    return not (treatment == "AsTrue" and feature["has_nans"])


def _numbers(values: list[Any]) -> Floats:
    if not set(map(type, values)) <= {int, float}:
        raise damaged("a border or a leaf value is not a number")
    return np.array(values, np.float64)


def _check_split_indices(splits: list[Entry], floats: list[Entry], used: Ints, border: Floats) -> None:
    """CatBoost takes a symmetric tree's test from its index among all borders, not from what it says."""
    if not all("split_index" in split for split in splits):
        return
    borders = [entry.get("borders") or [] for entry in floats]
    listed = _numbers([value for values in borders for value in values]).astype(np.float32)
    owner = np.repeat(np.arange(len(floats)), list(map(len, borders)))
    index = np.array([split["split_index"] for split in splits], np.int64)
    if (
        ((index < 0) | (index >= len(listed))).any()
        or (listed[index] != border).any()
        or (owner[index] != used).any()
    ):
        raise damaged("a split's border is not the one that its split_index names")


def _symmetric(trees: list[Entry]) -> _Shape:
    depth = np.array([len(tree["splits"] or ()) for tree in trees])
    stored = np.array([len(tree["leaf_values"]) for tree in trees])
    leaves = 1 << np.minimum(depth, 32)
    width = int(stored[0] // leaves[0])
    if not width or (stored != leaves * width).any():
        raise damaged("a tree has too few or too many leaf values for its depth")
    sizes = 2 * leaves - 1
    limits.NODES.check(int(sizes.sum()))
    roots = offsets(sizes)[:-1]
    tree = np.repeat(np.arange(len(trees)), sizes)
    place = runs(np.zeros_like(sizes), sizes)  # breadth first within the tree
    first_leaf = leaves[tree] - 1
    is_split = place < first_leaf
    level = np.frexp(place[is_split] + 1)[1] - 1
    return _Shape(
        roots=roots,
        left=np.where(is_split, roots[tree] + 2 * place + 1, NONE),
        splits=[split for entry in trees for split in entry["splits"] or ()],
        # The last split gives the leaf index its highest bit, so with it at the root the leaves are in order.
        split_of=offsets(depth)[tree[is_split] + 1] - 1 - level,
        values=np.concatenate([_numbers(entry["leaf_values"]) for entry in trees]).reshape(-1, width),
        source_id=np.where(is_split, place, place - first_leaf),
    )


def _nested(trees: list[Entry]) -> _Shape:
    """CatBoost nests these trees in the JSON, so this takes a step for each node, a tree at a time."""
    entries: list[Entry] = []
    roots, left, source_id = [], [], []
    for tree in trees:
        roots.append(root := len(entries))
        entries.append(tree)
        left.append(NONE)
        source_id.append(0)
        waiting, leaves = [root], 0
        while waiting:
            entry = entries[node := waiting.pop()]
            if "value" in entry:
                source_id[node], leaves = leaves, leaves + 1
            else:
                left[node], source_id[node] = len(entries), node - root
                waiting += [len(entries) + 1, len(entries)]
                entries += [entry["left"], entry["right"]]
                left += [NONE, NONE]
                source_id += [0, 0]
    values = [entry["value"] for entry in entries if "value" in entry]
    values = [value if isinstance(value, list) else [value] for value in values]
    if len(set(map(len, values))) != 1 or not values[0]:
        raise damaged("its leaves do not all hold the same number of values")
    splits = [entry["split"] for entry in entries if "value" not in entry]
    return _Shape(
        roots=np.array(roots),
        left=np.array(left),
        splits=splits,
        split_of=np.arange(len(splits)),
        values=_numbers([number for value in values for number in value]).reshape(len(values), -1),
        source_id=np.array(source_id),
    )
