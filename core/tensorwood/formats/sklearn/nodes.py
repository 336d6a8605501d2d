"""What the readers of scikit-learn's two kinds of tree share."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats import refusals
from tensorwood.formats.foreign import class_labels
from tensorwood.formats.pickles.records import GlobalName, Record, described
from tensorwood.model.arrays import Array, Bools, Ints, offsets
from tensorwood.model.forest import NONE
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link, Mix

_LINKS: dict[str, tuple[Link | Mix, ...]] = {
    "IdentityLink": (),
    "LogLink": (Link.EXP,),
    "LogitLink": (MIRROR, Link.SIGMOID),
    "HalfLogitLink": (Mix((0, 0), (-2.0, 2.0), (0.0, 0.0)), Link.SIGMOID),
    "MultinomialLogit": (Link.SOFTMAX,),
}
_OLD_LOSSES = {
    loss: link
    for link, losses in {
        "IdentityLink": "LeastSquaresError LeastAbsoluteError HuberLossFunction QuantileLossFunction "
        "LeastSquares LeastAbsoluteDeviation",
        "LogLink": "Poisson",
        "LogitLink": "BinomialDeviance BinaryCrossEntropy",
        "HalfLogitLink": "ExponentialLoss",
        "MultinomialLogit": "MultinomialDeviance CategoricalCrossEntropy",
    }.items()
    for loss in losses.split()
}
"""A loss had no link object before 1.1 in histogram boosting, and before 1.4 in the classic kind."""


def release(model: Record, parts: int = 2) -> tuple[int, ...]:
    """The version of scikit-learn that saved it: major, minor and, with three parts, patch."""
    return tuple(map(int, re.findall(r"\d{1,4}", model.text("_sklearn_version", ""))[:parts]))


def plain_labels(model: Record, name: str, labels: Iterable[Any]) -> tuple[Any, ...]:
    """Classes or categories, from the field `name`, as plain values of one type."""
    labels = list(labels)
    for label in labels:
        if isinstance(label, Record | GlobalName | list | tuple | dict | set | np.ndarray):
            raise model.fault(name, f"holds {described(label)}")
    return class_labels(labels)


def classes_of(model: Record, name: str = "classes_") -> tuple[Any, ...]:
    return plain_labels(model, name, model.sequence(name))


def feature_count(model: Record) -> int:
    count = model.integer("n_features_in_" if "n_features_in_" in model else "n_features_")
    limits.FEATURES.check(count)
    return count


def damaged(fault: str) -> ModelError:
    return refusals.damaged("scikit-learn", fault, refusals.PICKLE_EXPORT)


def joined(trees: Sequence[Array]) -> tuple[Array, Ints]:
    """The node records of all trees, end to end, and [trees + 1] where each starts."""
    starts = offsets(np.array([len(tree) for tree in trees], np.int64))
    limits.NODES.check(int(starts[-1]))
    if not len(trees) or not np.diff(starts).all():
        raise damaged("it has no trees, or a tree has no nodes")
    if len({tree.dtype.names for tree in trees}) > 1:
        raise damaged("its trees are of different kinds")
    return np.concatenate(trees), starts


def children(own: Array, is_split: Bools, starts: Ints) -> Ints:
    """Child indices within each tree become indices into all nodes. scikit-learn never checks them."""
    sizes = np.diff(starts)
    own = own.astype(np.int64)
    if (stray := is_split & ((own < 0) | (own >= np.repeat(sizes, sizes)))).any():
        tree = np.searchsorted(starts, stray.argmax(), "right") - 1
        raise damaged(f"tree {tree} points to a node that is not there")
    return np.where(is_split, own + np.repeat(starts[:-1], sizes), NONE)


def link_of(model: Record) -> str:
    """The name of the class that scikit-learn has for this booster's link."""
    loss = model.record("loss_" if "loss_" in model else "_loss")
    link = loss.record("link") if loss.library == "sklearn" and "link" in loss else None
    if link is not None and link.is_a("sklearn", *_LINKS):
        return link.name
    if link is None and loss.is_a("sklearn", *_OLD_LOSSES):
        return _OLD_LOSSES[loss.name]
    raise ModelError(
        f"The {model.name} turns its scores into predictions with {described(link or loss)}, which is not "
        "scikit-learn's own, so Tensorwood cannot tell what it does. Train it with a built-in loss."
    )


def boosting_head(model: Record, binary: Decision) -> Head:
    """The boosting classifiers break a tie at margin 0 differently, hence `binary`."""
    steps = _LINKS[link_of(model)]
    if model.name.endswith("Regressor"):
        return Head(steps)
    if len(classes := classes_of(model)) < 2:
        raise ModelError("The classifier was trained on one class only. Train it on at least two.")
    return Head(steps, Labels(classes, Decision.LARGEST if Link.SOFTMAX in steps else binary))
