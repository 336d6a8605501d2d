"""What the readers of scikit-learn's two kinds of tree share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats import refusals
from tensorwood.formats.foreign import class_labels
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


def damaged(fault: str) -> ModelError:
    return refusals.damaged("scikit-learn", fault, refusals.SKLEARN_EXPORT)


def joined(trees: Sequence[Array]) -> tuple[Array, Ints]:
    """The node records of all trees, end to end, and [trees + 1] where each starts."""
    starts = offsets(np.array([len(tree) for tree in trees], np.int64))
    limits.NODES.check(int(starts[-1]))
    if not len(trees) or not np.diff(starts).all():
        raise damaged("it has no trees, or a tree has no nodes")
    return np.concatenate(trees), starts


def children(own: Array, is_split: Bools, starts: Ints) -> Ints:
    """Child indices within each tree become indices into all nodes. scikit-learn never checks them."""
    sizes = np.diff(starts)
    own = own.astype(np.int64)
    if (stray := is_split & ((own < 0) | (own >= np.repeat(sizes, sizes)))).any():
        tree = np.searchsorted(starts, stray.argmax(), "right") - 1
        raise damaged(f"tree {tree} points to a node that is not there")
    return np.where(is_split, own + np.repeat(starts[:-1], sizes), NONE)


def boosting_head(model: Any, binary: Decision) -> Head:
    """The two boosting classifiers break a tie at margin 0 differently, hence `binary`."""
    if (steps := _LINKS.get(type(model._loss.link).__name__)) is None:
        raise ModelError("The model was trained with a custom loss, whose link Tensorwood does not know.")
    if not hasattr(model, "classes_"):
        return Head(steps)
    if len(classes := class_labels(model.classes_)) < 2:
        raise ModelError("The classifier was trained on one class only. Train it on at least two.")
    return Head(steps, Labels(classes, Decision.LARGEST if Link.SOFTMAX in steps else binary))
