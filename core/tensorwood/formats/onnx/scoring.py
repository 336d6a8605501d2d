"""What the tree operators make of their leaves' weights: onnxruntime's rules, each oddity named."""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.onnx.attributes import Attributes
from tensorwood.formats.onnx.leaves import Leaves
from tensorwood.formats.onnx.structure import Votes, Warn
from tensorwood.host.normalise import damaged
from tensorwood.host.walk import ENSEMBLE
from tensorwood.model.arrays import Floats
from tensorwood.model.forest import Aggregate, Forest
from tensorwood.model.head import COMPLEMENT, MIRROR, Decision, Head, Labels, Link, Mix

_LINKS: dict[str, tuple[Link, ...]] = {
    "NONE": (),
    "LOGISTIC": (Link.SIGMOID,),
    "SOFTMAX": (Link.SOFTMAX,),
    "SOFTMAX_ZERO": (Link.SOFTMAX_ZERO,),
    "PROBIT": (Link.PROBIT,),
}
"""In the order of onnxruntime's numbers for them."""
_FIRST_ALONE = Mix((0, 0), (1.0, 0.0), (0.0, 0.0))
_SECOND_ALONE = Mix((0, 0), (0.0, 1.0), (0.0, 0.0))

Classes = tuple[int, ...] | tuple[str, ...]


def regressor(shape: Forest, votes: Votes, attributes: Attributes, warn: Warn) -> Forest:
    """TreeEnsembleRegressor and TreeEnsemble."""
    count = attributes.integer("n_targets", 0)
    if count < 1:
        damaged("a tree operator does not give `n_targets`")
    limits.OUTPUTS.check(count)
    if attributes.op_type == ENSEMBLE:
        aggregate = attributes.numbered("aggregate_function", ("AVERAGE", "SUM", "MIN", "MAX"), 1)
        transform = attributes.numbered("post_transform", tuple(_LINKS), 0)
        if count > 1 and transform in ("LOGISTIC", "SOFTMAX"):
            warn(
                "Swapped post_transform: onnxruntime reads TreeEnsemble's 1 as LOGISTIC and 2 as SOFTMAX, "
                f"the reverse of the specification. As there, this model gets {transform}."
            )
    else:
        aggregate = attributes.choice("aggregate_function", ("SUM", "AVERAGE", "MIN", "MAX"))
        transform = attributes.choice("post_transform", tuple(_LINKS))
    base = np.zeros(0) if attributes.op_type == ENSEMBLE else _base(attributes, count)
    base = base if len(base) else np.zeros(count)
    leaves = Leaves(shape, votes if count > 1 else _first_votes(votes, warn), count, Aggregate[aggregate])
    if count == 1:
        return leaves.forest(base, Head(_one_column(transform, warn)))
    if base[~leaves.sure].any():
        warn(
            "Target without a leaf: as in onnxruntime, one that no reached leaf carries is 0, without its "
            "base value."
        )
    base = np.where(leaves.used, base, 0)
    return leaves.forest(base, Head(_LINKS[transform]), keep_carried=bool(base[~leaves.sure].any()))


def _base(attributes: Attributes, *lengths: int) -> Floats:
    base = attributes.numbers("base_values")
    if len(base) not in (0, *lengths):
        damaged(f"`base_values` has {len(base):,} entries for {lengths[0]:,} outputs")
    if not np.isfinite(base).all():
        damaged("a base value is not finite")
    return base


def _first_votes(votes: Votes, warn: Warn) -> Votes:
    """For a single output. skl2onnx's `decision_path` relies on this."""
    nodes, first = np.unique(votes.node, return_index=True)
    if len(nodes) == len(votes.node):
        return votes
    warn("Repeated weights: as in onnxruntime, only a leaf's first counts when there is a single target.")
    return Votes(nodes, votes.output[first], votes.weight[first])


def _one_column(transform: str, warn: Warn) -> tuple[Link, ...]:
    if transform not in ("NONE", "PROBIT"):
        warn(f"post_transform ignored: as in onnxruntime, {transform} is not applied to a single target.")
        return ()
    return _LINKS[transform]


def _undefined(cause: str) -> NoReturn:
    raise ModelError(
        f"The classifier has no defined result in onnxruntime: {cause}. "
        "Open the file of the library that trained it instead."
    )


def classifier(shape: Forest, votes: Votes, attributes: Attributes, warn: Warn) -> Forest:
    texts, numbers = attributes.texts("classlabels_strings"), attributes.ints("classlabels_int64s")
    if bool(texts) == bool(len(numbers)):
        damaged("a classifier needs either `classlabels_strings` or `classlabels_int64s`")
    classes: Classes = texts or tuple(numbers.tolist())
    transform = attributes.choice("post_transform", tuple(_LINKS))
    if len(classes) == 2:
        return _two_classes(shape, votes, _base(attributes, 2, 1), classes, transform, warn)
    votes = votes if len(classes) > 1 else _first_votes(votes, warn)
    base, leaves = _base(attributes, len(classes)), Leaves(shape, votes, len(classes), Aggregate.SUM)
    if len(classes) == 1:
        if texts:
            _undefined("it has a single class, named by text")
        warn("Single class: as in onnxruntime, the label is 1 where the score is positive and 0 elsewhere.")
        head = Head(_one_column(transform, warn), Labels((0, 1), Decision.ABOVE))
        return leaves.forest(base if len(base) else np.zeros(1), head)
    if len(base):
        return leaves.forest(base, Head(_LINKS[transform], Labels(classes)))
    if not leaves.always_votes:
        _undefined("a row may reach only leaves that vote for no class")
    # A class without votes scores 0, which can beat the others only if some weight is 0 or less.
    partial = bool(not leaves.sure.all() and leaves.weight.min() <= 0)
    if partial:
        warn(
            "Class without a leaf: as in onnxruntime, only classes that a reached leaf carries can be the "
            "label."
        )
    head = Head(_LINKS[transform], Labels(classes, carried_only=partial))
    return leaves.forest(np.zeros(len(classes)), head, keep_carried=partial)


def _two_classes(
    shape: Forest, votes: Votes, base: Floats, classes: Classes, transform: str, warn: Warn
) -> Forest:
    leaves = Leaves(shape, votes, 2, Aggregate.SUM)
    ids = np.unique(votes.output).tolist()
    first, second = np.pad(base, (0, 2 - len(base)))
    # With weights for class 0 alone and no base, a row that meets none simply scores 0.
    if not ids or not (leaves.sure[ids].all() or (ids == [0] and not base.any())):
        _undefined("its leaves do not all carry the same class ids, so some scores are left unset")
    if len(ids) == 2:
        return _both_ids(shape, votes, leaves, base, classes, transform, warn)

    positive = bool(votes.weight.min() >= 0)
    labels = Labels(classes, Decision.ABOVE, cut=0.5 if positive else 0.0)
    weight, steps = votes.weight, _LINKS[transform]
    if ids == [1]:
        margin, head = second, Head((_SECOND_ALONE, *steps), labels)
        if len(base) == 2:
            weight = np.zeros_like(weight)
            warn("Two classes, trees ignored: as in onnxruntime, every row scores the second base value.")
        else:
            warn(
                "Two classes, weights for class 1 only: as in onnxruntime, the first scores 0 and no base "
                "is added."
            )
    elif len(base) == 2:
        margin, head = first, Head((_FIRST_ALONE, *steps), labels)
        warn(
            "Two classes, two base values for one class id: as in onnxruntime, the first column holds the "
            "score and the second 0, yet a high score gives the second label."
        )
    else:
        margin, head = first, Head(_one_score(transform, positive, warn), labels)
    single = Leaves(shape, Votes(votes.node, np.zeros_like(votes.output), weight), 1, Aggregate.SUM)
    return single.forest(np.array([margin]), head)


def _one_score(transform: str, positive: bool, warn: Warn) -> tuple[Link | Mix, ...]:
    """The usual two-class export: one score, from which onnxruntime makes both columns."""
    if transform == "PROBIT":
        _undefined("with two classes, one score and PROBIT, the second column is left unset")
    if transform == "LOGISTIC":
        if positive:
            warn(
                "Two classes, no negative weight: as in onnxruntime 1.28 and later, the second label needs "
                "a raw score above 0.5, so it can contradict the probabilities. Earlier releases differ."
            )
        return MIRROR, Link.SIGMOID
    if transform != "NONE":
        warn(
            f"post_transform ignored: as in onnxruntime, {transform} is not applied to two classes with one "
            "score."
        )
    return (COMPLEMENT if positive else MIRROR,)


def _both_ids(
    shape: Forest, votes: Votes, leaves: Leaves, base: Floats, classes: Classes, transform: str, warn: Warn
) -> Forest:
    if isinstance(classes[0], int) and classes != (0, 1):
        warn(
            f"Two classes, literal labels: as in onnxruntime, they come out as 0 and 1, "
            f"not {classes[0]} and {classes[1]}."
        )
        classes = (0, 1)
    labels = Labels(classes, Decision.ABOVE)
    if len(base) == 2:
        warn(
            "Two classes, inverted trees: as in onnxruntime, the second class scores the first class's "
            "weights plus its own base value. This is unlikely to be what was trained; open the library's "
            "own file instead."
        )
        kept = votes.output == 0
        single = Leaves(
            shape, Votes(votes.node[kept], votes.output[kept], votes.weight[kept]), 1, Aggregate.SUM
        )
        return single.forest(base[1:], Head((MIRROR, *_LINKS[transform]), labels))
    forest = leaves.forest(
        np.pad(base, (0, 2 - len(base))), Head(_LINKS[transform], replace(labels, column=1))
    )
    if base.any() or forest.value.sum(axis=1).any():
        warn(
            "Two classes, label by sign: as in onnxruntime, the second wins when its score is above 0, not "
            "when it is the larger."
        )
    return forest
