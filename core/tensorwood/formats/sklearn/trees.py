"""Estimators made of scikit-learn's `Tree`: single trees, forests and classic gradient boosting."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.foreign import class_labels
from tensorwood.formats.sklearn.nodes import boosting_head, children, joined
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.forest import Aggregate, Forest, Rule
from tensorwood.model.head import Decision, Head, Labels

_LEAF = -1
_CONSTANT_STRATEGIES = {"prior", "most_frequent", "constant", "mean", "median", "quantile"}


def read_forest(model: Any, trees: Sequence[Any]) -> Forest:
    """`trees` are the model's estimators, or the model itself if it is one tree."""
    values = _values(trees)  # [nodes, targets, classes]
    if not hasattr(model, "classes_"):
        value, head = values[:, :, 0], Head()
    elif values.shape[1] == 1:
        value, head = _shares(values)[:, 0], Head((), Labels(class_labels(model.classes_)))
    else:
        value, head = _shares(values)[:, :, -1], Head((), _multilabel(model))
    return assemble(
        *_nodes(trees, value),
        n_features=int(model.n_features_in_),
        base=np.zeros(value.shape[1]),
        precision=np.float32,
        aggregate=Aggregate.AVERAGE if len(trees) > 1 else Aggregate.SUM,
        head=head,
    )


def read_boosting(model: Any) -> Forest:
    n_features, (rounds, outputs) = int(model.n_features_in_), model.estimators_.shape
    limits.FEATURES.check(n_features)
    start = model.init_
    is_dummy = type(start).__module__ == "sklearn.dummy" and start.strategy in _CONSTANT_STRATEGIES
    if not (is_dummy or start == "zero"):
        raise ModelError(
            f"This gradient boosting model starts from a {type(start).__name__}, whose prediction is not one "
            'constant, so its trees are not the whole model. Train it with init=None or init="zero".'
        )
    trees = model.estimators_.ravel()
    return assemble(
        *_nodes(trees, _values(trees)[:, 0] * float(model.learning_rate)),
        n_features=n_features,
        base=model._raw_predict_init(np.zeros((1, n_features), np.float32))[0],
        precision=np.float32,
        tree_output=np.tile(np.arange(outputs), rounds),
        head=boosting_head(model, Decision.AT_LEAST),
    )


def _values(trees: Sequence[Any]) -> Floats:
    limits.TREES.check(len(trees))
    values = [tree.tree_.value for tree in trees]
    limits.LEAF_VALUES.check(sum(value.size for value in values))
    return np.concatenate(values)


def _shares(values: Floats) -> Floats:
    """Before version 1.4 a classifier's nodes held counts."""
    totals = values.sum(axis=2, keepdims=True)
    shares: Floats = values / np.where(np.isclose(totals, 1, rtol=1e-12, atol=0) | (totals == 0), 1, totals)
    return shares


def _multilabel(model: Any) -> Labels:
    pairs = {class_labels(classes) for classes in model.classes_}
    if len(pairs) != 1 or len(classes := pairs.pop()) != 2:
        raise ModelError(
            "This classifier has several targets that do not share the same two classes, and the converted "
            "model has one table of probabilities. Train one classifier for each target."
        )
    return Labels(classes, Decision.EACH, cut=0.5)


def _nodes(trees: Sequence[Any], value: Floats) -> tuple[Nodes, Ints]:
    records, starts = joined([tree.tree_.__getstate__()["nodes"] for tree in trees])
    is_split = records["left_child"] != _LEAF
    nodes = Nodes(
        left=children(records["left_child"], is_split, starts),
        right=children(records["right_child"], is_split, starts),
        feature=records["feature"],
        threshold=records["threshold"],
        value=value,
        rule=Rule.LE,
        missing_left=records["missing_go_to_left"] != 0,
    )
    return nodes, starts[:-1]
