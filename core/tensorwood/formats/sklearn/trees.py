"""Estimators made of scikit-learn's `Tree`: single trees, forests and classic gradient boosting."""

from collections.abc import Sequence

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.nodes import (
    boosting_head,
    children,
    classes_of,
    damaged,
    feature_count,
    joined,
    link_of,
    plain_labels,
    release,
)
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.forest import Aggregate, Forest, Rule
from tensorwood.model.head import Decision, Head, Labels

_LEAF = -1
TREES = ("DecisionTreeClassifier", "DecisionTreeRegressor", "ExtraTreeClassifier", "ExtraTreeRegressor")
_CONSTANT_STRATEGIES = ("prior", "most_frequent", "constant", "mean", "median", "quantile")


def read_forest(model: Record) -> Forest:
    """A forest, or a single tree."""
    trees = _inner([model] if model.name in TREES else model.records("estimators_"))
    values = _values(trees)  # [nodes, targets, classes]
    if model.name.endswith("Regressor"):
        value, head = values[:, :, 0], Head()
    elif values.shape[1] == 1:
        value, head = _shares(values)[:, 0], Head((), Labels(classes_of(model)))
    else:
        value, head = _shares(values)[:, :, -1], Head((), _multilabel(model))
    return assemble(
        *_nodes(trees, value),
        n_features=feature_count(model),
        base=np.zeros(value.shape[1]),
        precision=np.float32,
        aggregate=Aggregate.AVERAGE if len(trees) > 1 else Aggregate.SUM,
        head=head,
    )


def read_boosting(model: Record) -> Forest:
    stages = model.array("estimators_", (None, None), "O")  # [rounds, outputs]
    trees, (rounds, outputs) = _inner(list(stages.flat)), stages.shape
    # Before 1.4 the label was the first of the largest probabilities, except under the exponential loss.
    first_on_ties = release(model) < (1, 4) and link_of(model) == "LogitLink"
    return assemble(
        *_nodes(trees, _values(trees)[:, 0] * model.number("learning_rate")),
        n_features=feature_count(model),
        base=_start(model, outputs),
        precision=np.float32,
        tree_output=np.tile(np.arange(outputs), rounds),
        head=boosting_head(model, Decision.ABOVE if first_on_ties else Decision.AT_LEAST),
    )


def _start(model: Record, outputs: int) -> Floats:
    """[outputs] the margins before the first tree."""
    if model.value("init_", str | Record) == "zero":
        return np.zeros(outputs)
    start = model.record("init_")
    is_dummy = start.is_a("sklearn", "DummyClassifier", "DummyRegressor")
    if not (is_dummy and start.text("strategy") in _CONSTANT_STRATEGIES):
        raise ModelError(
            f"This gradient boosting model starts from {described(start)}, whose prediction is not one "
            'constant, so its trees are not the whole model. Train it with init=None or init="zero".'
        )
    if start.name == "DummyRegressor":
        return start.floats("constant_").reshape(outputs)
    shares = start.floats("class_prior_", (max(2, outputs),))
    if start.text("strategy") == "most_frequent":
        shares = (np.arange(len(shares)) == shares.argmax()).astype(np.float64)
    elif start.text("strategy") == "constant":
        shares = (start.floats("classes_", shares.shape) == start.floats("constant")).astype(np.float64)
    margin = np.finfo(np.float32).eps if release(model) < (1, 8) else np.finfo(np.float64).eps
    shares = np.clip(shares, margin, 1 - margin)
    if outputs == 1:
        odds: Floats = np.log(shares[1:] / (1 - shares[1:]))
        return odds * (0.5 if link_of(model) == "HalfLogitLink" else 1)
    logs: Floats = np.log(shares)
    return logs if release(model) < (1, 4) else logs - logs.mean()


def _inner(estimators: Sequence[object]) -> list[Record]:
    """Each estimator's `Tree`."""
    limits.TREES.check(len(estimators))
    trees = []
    for estimator in estimators:
        if not (isinstance(estimator, Record) and estimator.is_a("sklearn", *TREES)):
            raise ModelError(f"One of the model's trees is {described(estimator)}, not scikit-learn's own.")
        if not (tree := estimator.record("tree_")).is_a("sklearn", "Tree"):
            raise estimator.fault("tree_", f"is {described(tree)}")
        trees.append(tree)
    return trees


def _values(trees: Sequence[Record]) -> Floats:
    values = [tree.array("values", (len(_records(tree)), None, None), "f") for tree in trees]
    limits.LEAF_VALUES.check(sum(value.size for value in values))
    if len({value.shape[1:] for value in values}) != 1 or not values[0].size:
        raise damaged("it has no trees, or its trees have different outputs")
    return np.concatenate(values, dtype=np.float64)


def _records(tree: Record) -> Array:
    return tree.array("nodes", (None,), "V")


def _shares(values: Floats) -> Floats:
    """Before version 1.4 a classifier's nodes held counts."""
    totals = values.sum(axis=2, keepdims=True)
    shares: Floats = values / np.where(np.isclose(totals, 1, rtol=1e-12, atol=0) | (totals == 0), 1, totals)
    return shares


def _multilabel(model: Record) -> Labels:
    pairs = {plain_labels(model, "classes_", classes) for classes in model.sequence("classes_")}
    if len(pairs) != 1 or len(classes := pairs.pop()) != 2:
        raise ModelError(
            "This classifier has several targets that do not share the same two classes, and the converted "
            "model has one table of probabilities. Train one classifier for each target."
        )
    return Labels(classes, Decision.EACH, cut=0.5)


def _nodes(trees: Sequence[Record], value: Floats) -> tuple[Nodes, Ints]:
    records, starts = joined(list(map(_records, trees)))
    is_split = records["left_child"] != _LEAF
    routes_missing = "missing_go_to_left" in (records.dtype.names or ())
    nodes = Nodes(
        left=children(records["left_child"], is_split, starts),
        right=children(records["right_child"], is_split, starts),
        feature=records["feature"],
        threshold=records["threshold"],
        value=value,
        rule=Rule.LE,
        missing_left=records["missing_go_to_left"] != 0 if routes_missing else False,
        weight=records["weighted_n_node_samples"],
    )
    return nodes, starts[:-1]
