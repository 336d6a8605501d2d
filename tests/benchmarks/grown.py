"""Forests of the speed suite's shapes, grown at random, for a machine that has no library to train them.

Rows are uniform between 0 and 1, so a node's share of the rows is the volume of its box.
"""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper

FEATURES, CATEGORICAL, CATEGORIES = 30, 4, 24


@dataclass(frozen=True)
class Shape:
    trees: int
    depth: int
    least_share: float = 0.0
    """A node with less of the rows than this is a leaf, which makes a tree uneven."""
    bins: int = 256
    symmetric: bool = False
    outputs: int = 1
    categories: bool = False
    """With missing values, too."""


SHAPES = {
    "xgb_depth3": Shape(500, 3),
    "xgb_depth6": Shape(500, 6),
    "xgb_depth8": Shape(500, 8, 0.001),
    "lgbm_255_leaves": Shape(200, 24, 0.008),
    "random_forest": Shape(50, 48, 0.00016, bins=1 << 16),
    "catboost_depth6": Shape(500, 6, symmetric=True),
    "xgb_10_classes": Shape(500, 6, outputs=10),
    "lgbm_nan_categories": Shape(200, 16, 0.03, categories=True),
}


def rows_for(shape, count):
    rng = np.random.default_rng(1)
    rows = rng.random((count, FEATURES), np.float32)
    if shape.categories:
        rows[:, :CATEGORICAL] = np.floor(rows[:, :CATEGORICAL] * CATEGORIES)
        rows[rng.random(rows.shape) < 0.05] = np.nan
    return rows


def grow(shape):
    """As an ONNX model with the tree operator."""
    rng = np.random.default_rng(0)
    tree, levels, first = np.arange(shape.trees), [], 0
    box = np.tile(
        np.array([[0], [1]], np.float32), (shape.trees, 1, FEATURES)
    )  # [nodes, low and high, features]
    for depth in range(shape.depth + 1):
        count, at = len(tree), np.arange(len(tree))
        drawn = tree if shape.symmetric else at
        feature, where = rng.integers(0, FEATURES, count)[drawn], rng.random(count)[drawn]
        low, high = (0, 1) if shape.symmetric else box[at, :, feature].T
        cut = np.round((low + where * (high - low)) * shape.bins) / shape.bins
        splits = (depth < shape.depth) & (np.prod(box[:, 1] - box[:, 0], axis=1) >= shape.least_share)
        first += count
        levels.append((tree, feature, cut, np.where(splits, first + 2 * np.cumsum(splits) - 2, -1)))
        tree, box = np.repeat(tree[splits], 2), np.repeat(box[splits], 2, axis=0)
        lefts = np.arange(0, len(tree), 2)
        box[lefts, 1, feature[splits]] = box[lefts + 1, 0, feature[splits]] = cut[splits]
    return _as_onnx(shape, rng, *map(np.concatenate, zip(*levels, strict=True)))


def _as_onnx(shape, rng, tree, feature, cut, left):
    """The arrays are [nodes], level by level; a right child follows its left, and a leaf's `left` is −1."""
    order = np.argsort(tree, kind="stable")
    number = np.empty_like(order)  # within its tree
    number[order] = np.arange(len(order)) - np.searchsorted(tree[order], tree[order])
    leaf, equal = left < 0, shape.categories & (feature < CATEGORICAL)
    nodes = {
        "treeids": tree,
        "nodeids": number,
        "featureids": feature,
        "modes": np.select([leaf, equal], ["LEAF", "BRANCH_EQ"], "BRANCH_LEQ"),
        "values": np.where(equal, np.floor(cut * CATEGORIES), cut),
        "truenodeids": np.where(leaf, 0, number[left]),
        "falsenodeids": np.where(leaf, 0, number[left + 1]),
        "missing_value_tracks_true": rng.integers(0, 1 + shape.categories, len(tree)),
    }
    targets = {"treeids": tree, "nodeids": number, "ids": tree % shape.outputs}
    targets["weights"] = rng.normal(0, 0.1, len(tree))
    operator = helper.make_node(
        "TreeEnsembleRegressor",
        ["features"],
        ["prediction"],
        domain="ai.onnx.ml",
        n_targets=shape.outputs,
        **{f"nodes_{name}": values[order].tolist() for name, values in nodes.items()},
        **{f"target_{name}": values[order[leaf[order]]].tolist() for name, values in targets.items()},
    )
    given, made = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])]
        for name, width in (("features", FEATURES), ("prediction", shape.outputs))
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(
        helper.make_graph([operator], "grown", given, made), ir_version=8, opset_imports=opsets
    )
