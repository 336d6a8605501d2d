"""`Site`: where an estimator stands in a model, and what it is given there."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from tensorwood.base.errors import ModelError
from tensorwood.formats.compose import Composer
from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.preprocessing.matrix import Computed, Matrix
from tensorwood.formats.sklearn.preprocessing.nodes import as_tensor
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns
from tensorwood.formats.sklearn.preprocessing.walk import joined
from tensorwood.formats.sklearn.wrappers.members import Combiner, Member, PendingForest
from tensorwood.model.features import Category
from tensorwood.model.phrases import quoted
from tensorwood.model.steps import Step
from tensorwood.model.unfolded import WrappedEstimator


@dataclass(frozen=True, eq=False)
class Site:
    raw: RawColumns
    read: Callable[["Site", Record], Member]
    """The dispatch on a record's kind, handed down so that any reader can hold any other."""
    columns: Matrix
    """What the estimator's `X` holds."""
    place: tuple[str, ...] = ()
    """The members that lead here, outermost first."""
    kind: str = ""
    """The class of the estimator that is being read."""
    reads_only_scores: bool = False
    part: WrappedEstimator = field(default_factory=WrappedEstimator)
    """What verification is to know of the estimator that is being read."""
    warnings: dict[str, None] = field(default_factory=dict)
    """One for the whole model, in order and without repeats."""

    @property
    def composer(self) -> Composer:
        return self.raw.composer

    @property
    def combiner(self) -> Combiner:
        return Combiner(self.composer)

    @property
    def name(self) -> str:
        """For an ensemble that is made here."""
        return " › ".join(self.place) or "trees"

    def within(self, name: str) -> "Site":
        return replace(self, place=(*self.place, name[:60]))

    def numbered(self, model: Record, members: str = "estimators_") -> list[tuple["Site", Record]]:
        if not (records := model.records(members)):
            raise model.fault(members, "is empty")
        word = "member" if members == "estimators_" else "fold"
        if len(records) == 1:
            return [(self, records[0])]
        return [(self.within(f"{word} {at}"), each) for at, each in enumerate(records, 1)]

    def subsets(self, model: Record, count: int) -> list[list[int]]:
        """The columns that each of that many members is given."""
        listed = Record(model.module, model.name)
        subsets = []
        for subset in model.sequence("estimators_features_", count):
            listed.state = {"estimators_features_": subset}
            subsets.append(listed.integers("estimators_features_", (None,)).tolist())
            if not all(0 <= at < len(self.columns) for at in subsets[-1]):
                raise model.fault("estimators_features_", "name a column that is not there")
        return subsets

    def taking(self, subset: Iterable[int]) -> "Site":
        return replace(self, columns=[self.columns[at] for at in subset])

    def scores_as_columns(self, tensor: str, names: Sequence[str]) -> list[Step]:
        columns = self.composer.derive(tensor, names, self.raw.origins(self.columns))
        self.part.made += [step.column for step in columns]
        return columns

    def stacked(self, scores: Sequence[Step], passthrough: bool) -> "Site":
        columns = joined([[*map(Computed, scores)], self.columns if passthrough else []], self.raw)
        return replace(self, columns=columns, reads_only_scores=not passthrough)

    def matrix(self) -> str:
        """[rows, columns] for a linear model, which takes no gaps."""
        values = [self.raw.number(value) for value in self.columns]
        self.raw.refuse_gaps(values)
        self.part.sources = [value.step for value in values]
        return as_tensor(self.columns, self.raw)

    def member(self, record: Record, classifier: bool) -> Member:
        """Reads an estimator of one target, or a regressor."""
        member = self.read(self, record)
        if bool(member.classes) != classifier or member.multilabel:
            wanted = "a classifier of one target" if classifier else "a regressor"
            raise replace(self, kind=record.name).refusal(f"is not {wanted}")
        if classifier and member.width != len(member.classes):
            raise replace(self, kind=record.name).refusal("does not give a probability for each class")
        return member

    def coded_member(self, record: Record, classes: Sequence[Category]) -> Member:
        """A member that was fitted on the places of these classes, if any. It is shown with their names."""
        member = self.member(record, bool(classes))
        if isinstance(member, PendingForest) and classes and len(member.output_names) == len(classes):
            return replace(member, output_names=tuple(map(str, classes)))
        return member

    def places(self, member: Member, classes: Sequence[Category]) -> list[int]:
        """Where each of a member's classes stands among these."""
        place = {label: at for at, label in enumerate(classes)}
        if not place.keys() >= set(member.classes):
            raise self.refusal("has a member whose classes are not among its own")
        return [place[label] for label in member.classes]

    def warn(self, text: str) -> None:
        self.warnings[text] = None

    def refusal(self, fault: str) -> ModelError:
        where = f" at {quoted(self.name)}" if self.place else ""
        return ModelError(f"The {self.kind[:80]}{where} {fault}.")
