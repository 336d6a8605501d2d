"""A member for each target or class: MultiOutput and one-vs-rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.foreign import class_labels
from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.nodes import classes_of, release
from tensorwood.formats.sklearn.wrappers.join import joinable, joined, placing
from tensorwood.formats.sklearn.wrappers.members import Answers, Member, PendingForest
from tensorwood.formats.sklearn.wrappers.site import Site
from tensorwood.model.arrays import Floats
from tensorwood.model.head import COMPLEMENT, Decision, Head, Labels, Link, Mix

_JUST_BELOW = 1e-30
"""No sum of leaves lies this near to 0 without being 0, and float32 can still hold it."""


def regressors(site: Site, model: Record) -> Member:
    return side_by_side(site, [inner.member(each, False) for inner, each in site.numbered(model)])


def side_by_side(site: Site, members: Sequence[Member]) -> Member:
    """Regressors of one output each, as one of that many."""
    limits.OUTPUTS.check(count := len(members))
    if any(member.width != 1 for member in members):
        raise site.refusal("has a member with several outputs")
    if joinable(members) and {each.forest.head.steps for each in members} in ({()}, {(Link.EXP,)}):
        mixes = [placing([at], count) for at in range(count)]
        return joined(members, mixes, 1, members[0].forest.head, site.name)
    c = site.combiner
    return Answers(c.beside([c.probabilities(c.answers(member)) for member in members]), count)


def classifiers(site: Site, model: Record) -> Member:
    """Targets of the same two classes give the second's probability. Others give every class's."""
    members = [inner.member(each, True) for inner, each in site.numbered(model)]
    limits.OUTPUTS.check(sum(member.width for member in members))
    pairs = {member.classes for member in members} == {members[0].classes[:2]} and members[0].width == 2
    if pairs and (whole := _one_forest(site, members)):
        return whole
    c, named = site.combiner, [label for member in members for label in member.classes]
    if len({type(label) for label in named}) > 1:
        raise site.refusal("has targets whose classes are of different types")
    classes, answers = class_labels(sorted(set(named))), list(map(c.answers, members))
    choice = c.beside([c.look_up(site.places(each, classes), each.choice or "") for each in answers])
    scores = [c.column(c.probabilities(each), 1) if pairs else c.probabilities(each) for each in answers]
    names = () if pairs else tuple(f"{at}_{label}" for at, m in enumerate(members) for label in m.classes)
    return Answers(c.beside(scores), len(names or members), classes, choice, multilabel=True, names=names)


def _one_forest(site: Site, members: Sequence[Member]) -> PendingForest | None:
    """Members of two classes as a forest with an output for each, if they share a link and a cut."""
    if not joinable(members) or len({member.forest.head for member in members}) > 1:
        return None
    head, count = members[0].forest.head, len(members)
    assert head.labels is not None
    labels = Labels(head.labels.classes, Decision.EACH, cut=head.labels.cut)
    takes_ties = head.labels.decision is Decision.AT_LEAST
    second: Floats = np.ones((1, 1))
    match head.steps:
        case ():
            second, head = np.array([[0.0], [1.0]]), Head((), replace(labels, cut=0.5))
        case (Mix((0, 0), (_, slope), (0, 0)), Link.SIGMOID):
            cut = labels.cut - (_JUST_BELOW if takes_ties else 0)
            steps = (Link.SIGMOID,) if slope == 1 else (Mix.scaling(slope, count), Link.SIGMOID)
            head = Head(steps, replace(labels, cut=cut))
        case _:
            return None
    return joined(members, [second @ placing([at], count) for at in range(count)], 1, head, site.name)


def one_vs_rest(site: Site, model: Record) -> Member:
    members = [inner.member(each, True) for inner, each in site.numbered(model)]
    classes, kind = classes_of(model), model.record("label_binarizer_").text("y_type_")
    count, multilabel = len(members), kind.startswith("multilabel")
    if any(member.width != 2 for member in members) or len(classes) != (2 if kind == "binary" else count):
        raise site.refusal("does not have a member of two classes for each of its own")
    c = site.combiner
    answers = list(map(c.answers, members))
    shares = c.beside([c.column(c.probabilities(each), 1) for each in answers])
    decisions = [each.decision for each in answers if each.decision]
    decision = c.beside(decisions) if len(decisions) == count else None
    # The label comes from the decision where there is one, and not from the probabilities.
    strength, cut = (decision, 0.0) if decision else (shares, 0.5)
    if kind == "multiclass":
        scores, choice = c.shares(shares, 0), c.largest(strength, count)
        if release(model) < (1, 8):  # A tie went to the last class.
            choice = c.op("Sub", count - 1, c.largest(c.column(strength, *reversed(range(count))), count))
    else:
        scores = shares if multilabel else c.through(shares, 1, COMPLEMENT)
        choice = c.flag("Greater", strength, cut)
    found = scores if multilabel or all(each.scores for each in answers) else None
    return Answers(found, len(classes), (0, 1) if multilabel else classes, choice, decision, multilabel)
