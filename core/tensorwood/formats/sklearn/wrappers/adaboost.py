"""AdaBoost: a classifier's weighted votes, and a regressor's weighted median."""

from dataclasses import replace

import numpy as np

from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.nodes import classes_of, release
from tensorwood.formats.sklearn.wrappers.join import joinable, joined, placing
from tensorwood.formats.sklearn.wrappers.members import Answers, Member, PendingForest
from tensorwood.formats.sklearn.wrappers.several import side_by_side
from tensorwood.formats.sklearn.wrappers.site import Site
from tensorwood.model.arrays import Floats
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link, Mix

_LEAST_SHARE = float(np.finfo(np.float64).eps)
_AGAINST_SINCE = (1, 3, 1)
"""From this version on, a vote for one class also counts against the others."""


def classifier(site: Site, model: Record) -> Member:
    classes, members = classes_of(model), [inner.member(each, True) for inner, each in site.numbered(model)]
    count, weights = len(classes), _weights(model, len(members))
    if count < 2 or any(member.classes != classes for member in members):
        raise site.refusal("was trained on one class, or has members that know other classes than it does")
    by_shares = model.get("algorithm") == "SAMME.R"
    # [classes, classes] what a member's vote, or the logarithm of its share, adds to each class.
    if by_shares:
        worth = (count - 1) * (np.eye(count) - 1 / count)
    else:
        against = 1 / (count - 1) if release(model, 3) >= _AGAINST_SINCE else 0
        worth = np.where(np.eye(count), 1, -against)
    factors = np.ones(len(members)) if by_shares else weights[: len(members)]
    head = Head((Mix.scaling(1 / (count - 1), count), Link.SOFTMAX), Labels(classes))
    if count == 2:
        worth = worth[:, 1:] - worth[:, :1]
        head = Head((MIRROR, Link.SIGMOID), Labels(classes, Decision.ABOVE))
    if joinable(members) and all(each.forest.n_trees == 1 and not each.forest.head.steps for each in members):
        ballots = [_ballot(member, worth, by_shares) for member in members]
        mixes = [factor * np.eye(worth.shape[1]) for factor in factors]
        return replace(joined(ballots, mixes, weights.sum(), head, site.name), decision=1.0)
    if by_shares and any(each.library == "xgboost" for each in model.records("estimators_")):
        raise site.refusal("takes logarithms of XGBoost's float32 probabilities, which rounding would decide")
    c, ballots_in = site.combiner, []
    for answers in map(c.answers, members):
        if by_shares:
            # The logarithm tells apart shares that float32 would round to 0.
            shares = site.composer.exact(c.probabilities(answers))
            ballots_in.append(c.op("Log", c.op("Max", shares, _LEAST_SHARE)))
        else:
            ballots_in.append(c.votes(answers))
    tally = c.weighted(ballots_in, factors.tolist(), weights.sum())
    decision = c.beside([c.row_sum(c.op("Mul", tally, column)) for column in worth.T])
    choice = c.flag("Greater", decision, 0) if count == 2 else c.largest(decision, count)
    return Answers(c.through(decision, worth.shape[1], *head.steps), count, classes, choice, decision)


def _ballot(tree: PendingForest, worth: Floats, by_shares: bool) -> PendingForest:
    """The tree with what each leaf adds to the decision in place of its shares of the classes."""
    shares = tree.forest.value  # [nodes, classes]
    cast = (
        np.log(np.maximum(shares, _LEAST_SHARE))
        if by_shares
        else placing(shares.argmax(axis=1).tolist(), len(worth))
    )
    return replace(tree, forest=replace(tree.forest, value=cast @ worth, base=np.zeros(worth.shape[1])))


def regressor(site: Site, model: Record) -> Member:
    members = [inner.member(each, False) for inner, each in site.numbered(model)]
    b, c, count = site.composer.b, site.combiner, len(members)
    predictions = c.answers(side_by_side(site, members))
    assert predictions.scores is not None
    ascending, order = b.multiple("TopK", [predictions.scores, b.ints(count)], 2, axis=1, largest=0)
    # A weight is a whole number and a rest, so that its sums lose next to nothing in float32.
    weights = _weights(model, count)[:count]
    scaled = weights * 2.0 ** (22 - np.ceil(np.log2(weights.sum())))
    leads = [
        c.op(
            "Sub",
            b.op("CumSum", b.look_up("weights", part, order, count), b.constant(1, np.int64)),
            part.sum() / 2,
        )
        for part in (np.floor(scaled), scaled % 1)
    ]
    past_half = c.op("GreaterOrEqual", c.op("Add", *leads), 0)
    candidates = c.op("Where", past_half, ascending, c.column(ascending, count - 1))
    return Answers(b.extreme("Min", candidates, count, 1), 1)


def _weights(model: Record, members: int) -> Floats:
    """Training may stop early, and then the last weights have no member."""
    weights = model.floats("estimator_weights_", (None,))
    if len(weights) < members or not 0 < weights[:members].sum() <= weights.sum() * 1.001 < np.inf:
        raise model.fault("estimator_weights_", "do not fit its members, or give none of them a say")
    return weights
