"""What an estimator is read into: one forest wherever that will do, else tensors of the host graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from tensorwood.encode.head import HeadWriter
from tensorwood.formats.compose import Composer, Scores
from tensorwood.model.features import Category
from tensorwood.model.forest import Forest
from tensorwood.model.head import Decision, Head, Labels, Link, Mix
from tensorwood.model.steps import Step
from tensorwood.model.unfolded import Booster

Classes = tuple[Category, ...]


@dataclass(frozen=True, eq=False)
class PendingForest:
    """A forest that is not in the graph yet, so that a wrapper can still change it or join it to others."""

    forest: Forest
    sources: Sequence[Step]
    name: str
    output_names: tuple[str, ...] = ()
    decision: float | None = None
    """`decision_function` is the margins times this; None when the estimator has no such method."""
    booster: Booster | None = None

    @property
    def classes(self) -> Classes:
        return self.forest.head.labels.classes if self.forest.head.labels else ()

    @property
    def width(self) -> int:
        return self.forest.head.width(self.forest.n_outputs)

    @property
    def multilabel(self) -> bool:
        return self.forest.head.labels is not None and self.forest.head.labels.decision is Decision.EACH

    @property
    def details(self) -> tuple[Sequence[Step], str, tuple[str, ...], Booster | None]:
        """The rest of what `Composer.add_forest` takes."""
        return self.sources, self.name, self.output_names, self.booster

    def under(self, head: Head) -> "PendingForest":
        return replace(self, forest=replace(self.forest, head=head))


@dataclass(frozen=True)
class Answers:
    """The tensors of an estimator's methods, all float64."""

    scores: str | None  # [rows, width] `predict_proba`, or a regressor's `predict`
    width: int
    classes: Classes = ()
    choice: str | None = None  # [rows, 1] the label's place among the classes
    decision: str | None = None  # [rows, width], or [rows, 1] for two classes
    multilabel: bool = False
    """There are several targets, and `choice` has a column for each."""
    names: Classes = ()
    """What the columns of `scores` stand for, where that is not the classes."""


Member = PendingForest | Answers


def relabelled(member: Member, classes: Classes) -> Member:
    """With another name for each class."""
    if isinstance(member, Answers):
        return replace(member, classes=classes)
    head = member.forest.head
    assert head.labels is not None
    names = tuple(map(str, classes)) if len(classes) == member.forest.n_outputs else ()
    labels = replace(head.labels, classes=classes)  # type: ignore[arg-type]
    return replace(member, output_names=names).under(replace(head, labels=labels))


class Combiner:
    """The arithmetic that wrappers share, on tensors of [rows, columns]."""

    def __init__(self, composer: Composer) -> None:
        self._composer, self._b = composer, composer.b
        self._head = HeadWriter(composer.b, np.float64)

    def op(self, kind: str, *operands: str | ArrayLike) -> str:
        """What is not a tensor's name is a constant."""
        b = self._b
        return b.op(kind, *(x if isinstance(x, str) else b.constant(x, np.float64) for x in operands))

    def flag(self, comparison: str, left: str | ArrayLike, right: str | ArrayLike) -> str:
        return self._b.cast(self.op(comparison, left, right), np.float64)

    def column(self, tensor: str, *columns: int) -> str:
        return self._b.columns(tensor, columns)

    def beside(self, tensors: Sequence[str]) -> str:
        return self._b.concat(tensors, axis=1)

    def row_sum(self, tensor: str) -> str:
        return self._b.total(tensor, -1, keep=True)

    def through(self, tensor: str, width: int, *steps: Link | Mix) -> str:
        return self._head.scores(Head(steps), tensor, width)

    def largest(self, tensor: str, width: int) -> str:
        """[rows, 1] the place of the first largest value."""
        return self.through(tensor, width, Link.ARGMAX)

    def look_up(self, table: ArrayLike, places: str) -> str:
        return self._b.look_up("table", np.asarray(table, np.float64), self._b.cast(places, np.int32), 1)

    def weighted(self, tensors: Sequence[str], weights: Sequence[float], divisor: float) -> str:
        terms = [x if w == 1 else self.op("Mul", x, w) for x, w in zip(tensors, weights, strict=True)]
        total = terms[0]
        for term in terms[1:]:
            total = self.op("Add", total, term)
        return total if divisor == 1 else self.op("Div", total, divisor)

    def shares(self, tensor: str, otherwise: float) -> str:
        """Each value over its row's sum, and `otherwise` in a row of zeros."""
        total = self.row_sum(tensor)
        empty = self.flag("LessOrEqual", total, 0)
        shares = self.op("Div", tensor, self.op("Add", total, empty))
        return self.op("Add", shares, self.op("Mul", empty, otherwise)) if otherwise else shares

    def spread(self, tensor: str, places: Sequence[int], width: int) -> str:
        """Each column at its place among `width`, with zeros in the others."""
        if list(places) == list(range(width)):
            return tensor
        taken = [places.index(at) if at in places else 0 for at in range(width)]
        return self.op("Mul", self.column(tensor, *taken), np.isin(np.arange(width), places))

    def interpolated(self, x: str, knots: ArrayLike, values: ArrayLike) -> str:
        """[rows, 1] as `numpy.interp`: a sum of ramps, which needs no search."""
        knots, values = np.asarray(knots, np.float64), np.asarray(values, np.float64)
        rises = np.diff(values, append=values[-1])
        kept = np.flatnonzero(rises) if rises.any() else np.zeros(1, int)
        steepness = 1 / np.maximum(np.diff(knots, append=knots[-1])[kept], 1e-30)
        along = self._b.clip(self.op("Mul", self.op("Sub", x, knots[kept]), steepness), 0, 1, np.float64)
        return self.op("Add", self.row_sum(self.op("Mul", along, rises[kept])), values[0])

    def votes(self, answers: Answers) -> str:
        """[rows, classes] 1 for the label's class, and 0 for the others."""
        assert answers.choice is not None
        return self.flag("Equal", answers.choice, np.arange(len(answers.classes)))

    def probabilities(self, answers: Answers) -> str:
        """A classifier without `predict_proba` is sure of its label."""
        return answers.scores or self.votes(answers)

    def by_largest(self, scores: str, classes: Classes) -> Answers:
        return Answers(scores, len(classes), classes, self.largest(scores, len(classes)))

    def answers(self, member: Member) -> Answers:
        """Puts a forest in the graph, so call it once for a member."""
        if isinstance(member, Answers):
            return member
        forest, head = member.forest, member.forest.head
        if head.labels is None:
            scores = self._composer.add_forest(forest, *member.details)
            return Answers(scores.values, scores.width, names=scores.names)
        # Its margins lead to all three methods, and those that the wrapper does not call are dropped.
        bare = replace(forest, head=Head())
        margins = self._composer.add_forest(bare, *member.details).values
        choice = self._head.label_index(head.labels, margins, None, forest.n_outputs)
        return Answers(
            self._head.scores(head, margins, forest.n_outputs),
            member.width,
            member.classes,
            self._b.cast(choice if member.multilabel else self._b.reshape(choice, -1, 1), np.float64),
            None if member.decision is None else self.weighted([margins], [member.decision], 1),
            member.multilabel,
        )

    def result(self, member: Member) -> Scores:
        """The outputs of a model that is this member."""
        b = self._b
        if isinstance(member, PendingForest):
            return self._composer.add_forest(member.forest, *member.details)
        scores = self.probabilities(member)
        if member.choice is None:
            return Scores(scores, member.width, names=member.names)
        table = Labels(member.classes).table  # type: ignore[arg-type]
        index = b.cast(member.choice if member.multilabel else b.reshape(member.choice, -1), np.int32)
        if member.multilabel:
            labels = b.look_up("classes", table, index, member.width)
        else:
            labels = b.pick_labels(b.table("classes", table, table.dtype), table.dtype, index)
        names = member.names if member.multilabel else member.classes
        return Scores(scores, member.width, labels, member.classes, names)
