"""Which score of the new model answers to the old one's. Classes are matched by name, never by order."""

from dataclasses import dataclass, replace
from typing import TypeAlias

from tensorwood.analysis.score import Score, score_of
from tensorwood.base.errors import ModelError, TensorwoodError
from tensorwood.comparison.names import blaming, meaning
from tensorwood.model.features import Category
from tensorwood.model.model import Model
from tensorwood.model.phrases import listed, quoted

Interest: TypeAlias = Category | tuple[Category | None, Category | None] | None
"""A class or an output; or what the old model calls it, and what the new one does."""


class UnmatchedClasses(ModelError):
    """The two models name their classes differently. The user can say which is which."""


@dataclass(frozen=True)
class MatchedScores:
    old: Score
    new: Score
    """It has the old one's cut-off, and its names."""
    shared: dict[int, int]
    """By the old model's class, the new one's."""
    warnings: tuple[str, ...] = ()


def matched_scores(old: Model, new: Model, interest: Interest, cutoff: float | None) -> MatchedScores:
    first, second = interest if isinstance(interest, tuple) else (interest, None)
    with blaming("old", old.path, "has no such score"):
        one = score_of(old, first, cutoff)
    with blaming("new", new.path, "has no such score"):
        other = score_of(new, second)
    if first is None and second is not None:
        places = {new_at: old_at for old_at, new_at in _by_name(one, other).items()}
        if other.column not in places:
            raise _unmatched(one, other)
        one = score_of(old, one.labels[places[other.column]], cutoff)
    found = match_classes(one, other, first is not None, second is not None and first is not None)
    own = (score_of(new, found.new.label).cutoff, found.old.cutoff) if cutoff is None else (None, None)
    if None not in own and own[0] != own[1]:
        warning = (
            f"The old model changes its label at {own[1]:g} and the new one at {own[0]:g}. Crossings are "
            f"counted at {own[1]:g} for both."
        )
        return replace(found, warnings=(*found.warnings, warning))
    return found


def match_classes(old: Score, new: Score, chosen: bool, paired: bool) -> MatchedScores:
    """`chosen`: the user picked the old score's class. `paired`: they also said that the new one's is it."""
    check_alike(old, new)
    shared = _by_name(old, new)
    if paired and shared.get(old.column) != new.column:
        shared = {old.column: new.column}
        if len(old.labels) == len(new.labels) == 2 and old.of_classes:
            shared[1 - old.column] = 1 - new.column
    if not shared:
        raise _unmatched(old, new)
    if old.column not in shared:
        if chosen:
            raise ModelError(
                f"Only one of the models has {old.name()}. Choose from those that both have: "
                f"{listed([old.labels[at] for at in shared], quoted, most=20)}."
            )
        old = replace(old, column=next(iter(shared)))
    warnings = []
    if len(old.labels) != len(new.labels) and _is_numbered(old) and _is_numbered(new) and len(shared) > 1:
        warnings.append(
            f"The models only number their {_noun(old)}, {len(old.labels)} and {len(new.labels)} of them. "
            "Check that each number still stands for the same one."
        )
    names = {new.labels[theirs]: old.name(ours) for ours, theirs in shared.items()}
    new = replace(new, column=shared[old.column], cutoff=old.cutoff, names=names)
    return MatchedScores(old, new, shared, tuple(warnings))


def following(score: Score, role: str, other: Model, label: str | None) -> MatchedScores:
    """`score` is that of the model with this role. `label` is what the other calls its class, if known."""
    theirs = score_of(other, label)
    pair = (score, theirs) if role == "old" else (theirs, score)
    check_alike(*pair)
    try:
        found = match_classes(score, theirs, chosen=True, paired=label is not None)
    except UnmatchedClasses:
        raise _unmatched(*pair) from None
    if role == "old":
        return found
    return MatchedScores(found.new, found.old, {to: at for at, to in found.shared.items()}, found.warnings)


def check_alike(old: Score, new: Score) -> None:
    if old.is_probability and new.is_probability:
        return
    if old.of_classes != new.of_classes or (old.of_classes and old.is_probability != new.is_probability):
        raise ModelError(
            f"The old model gives {kind_of(old)} and the new one {kind_of(new)}, so their scores are not on "
            "one scale. Compare two classifiers that give probabilities, or two regressors."
        )


def kind_of(score: Score) -> str:
    if score.is_probability:
        return "probabilities"
    return "raw scores of classes" if score.of_classes else "a prediction that is no probability"


def _by_name(old: Score, new: Score) -> dict[int, int]:
    """Empty where the names leave a doubt."""
    widths = len(old.labels), len(new.labels)
    if widths == (1, 1):
        return {0: 0}
    if 1 in widths:
        # A lone probability is that of the label 1.
        wide = old if widths[0] > 1 else new
        names = [meaning(label) for label in wide.labels]
        if not (wide.of_classes and set(names) == {0, 1}):
            return {}
        return {names.index(1): 0} if wide is old else {0: names.index(1)}
    ours, theirs = ({meaning(label): at for at, label in enumerate(each.labels)} for each in (old, new))
    # A booster numbers its classes from 0, so its 1 need not be the 1 among another model's 1, 2 and 3.
    if ours.keys() != theirs.keys() and _is_numbered(old) != _is_numbered(new):
        return {}
    return {at: theirs[name] for name, at in ours.items() if name in theirs}


def _is_numbered(score: Score) -> bool:
    return {meaning(label) for label in score.labels} == set(range(len(score.labels)))


def _noun(score: Score) -> str:
    return "classes" if score.of_classes else "outputs"


def _unmatched(old: Score, new: Score) -> TensorwoodError:
    return UnmatchedClasses(
        f"The old model's {_noun(old)} are {listed(old.labels, quoted)} and the new one's are "
        f"{listed(new.labels, quoted)}, so nothing tells which is which. Say what each calls the one that "
        "you follow."
    )
