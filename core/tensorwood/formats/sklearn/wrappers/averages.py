"""Voting and bagging."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.nodes import classes_of
from tensorwood.formats.sklearn.wrappers.join import joinable, joined, placing
from tensorwood.formats.sklearn.wrappers.members import Answers, Classes, Member
from tensorwood.formats.sklearn.wrappers.site import Site
from tensorwood.model.arrays import Floats
from tensorwood.model.head import Head, Labels


def voting(site: Site, model: Record) -> Member:
    classes = classes_of(model) if model.name == "VotingClassifier" else ()
    members = [site.within(name).coded_member(each, classes) for name, each in named_members(model).values()]
    weights: Floats = np.ones(len(members))
    if model.get("weights") is not None:
        weights = model.floats("weights", (len(model.sequence("estimators")),))[list(named_members(model))]
    if not (np.isfinite(weights).all() and weights.sum()):
        raise model.fault("weights", "do not add up to a number other than 0")
    if not classes or model.text("voting") == "soft":
        return _average(site, members, weights.tolist(), classes)
    c = site.combiner
    ballots = [
        c.spread(c.votes(c.answers(m)), site.places(m, range(len(classes))), len(classes)) for m in members
    ]
    choice = c.largest(c.weighted(ballots, weights.tolist(), 1), len(classes))
    if (weights * 1024 % 1).any() or np.abs(weights).sum() > 1024:
        # Whether 0.1 + 0.2 beats 0.3 depends on the type in which they are added.
        site.composer.exact(choice)
    return Answers(None, len(classes), classes, choice)


def named_members(model: Record) -> dict[int, tuple[str, Record]]:
    """The fitted members of a vote or a stack with their names, by place among those that it was given."""
    given = model.sequence("estimators")
    if not all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str) for pair in given
    ):
        raise model.fault("estimators", "are not pairs of a name and an estimator")
    kept = {at: name for at, (name, each) in enumerate(given) if isinstance(each, Record)}
    if not kept:
        raise model.fault("estimators", "are all dropped")
    return dict(
        zip(kept, zip(kept.values(), model.records("estimators_", len(kept)), strict=True), strict=True)
    )


def bagging(site: Site, model: Record) -> Member:
    classes = classes_of(model) if model.name == "BaggingClassifier" else ()
    fitted = site.numbered(model)
    subsets = site.subsets(model, len(fitted))
    members = [
        inner.taking(subset).coded_member(each, classes)
        for (inner, each), subset in zip(fitted, subsets, strict=True)
    ]
    return _average(site, members, [1.0] * len(members), classes, decides=True)


def _average(
    site: Site, members: Sequence[Member], weights: list[float], classes: Classes, decides: bool = False
) -> Member:
    """The members of a classifier were fitted on its classes' places, and may have seen only some."""
    width, total = len(classes) or members[0].width, sum(weights)
    if not classes and {member.width for member in members} != {width}:
        raise site.refusal("has members with different numbers of outputs")
    places = [site.places(member, range(width)) if classes else list(range(width)) for member in members]
    if joinable(members) and not any(member.forest.head.steps for member in members):
        mixes = [weight * placing(own, width) for weight, own in zip(weights, places, strict=True)]
        return joined(members, mixes, total, Head((), Labels(classes) if classes else None), site.name)  # type: ignore[arg-type]
    c = site.combiner
    answers = list(map(c.answers, members))
    scores = [c.spread(c.probabilities(each), own, width) for each, own in zip(answers, places, strict=True)]
    mean = c.weighted(scores, weights, total)
    if not classes:
        return Answers(mean, width)
    decisions = [each.decision for each in answers if each.decision]
    decides &= len(decisions) == len(answers) and all(len(own) == width for own in places)
    decision = c.weighted(decisions, weights, total) if decides else None
    return replace(c.by_largest(mean, classes), decision=decision)
