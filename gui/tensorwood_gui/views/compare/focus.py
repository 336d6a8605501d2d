"""What the Compare tab's panes share: the comparison, its reasons, and the segment and column in hand."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from tensorwood.analysis.score import Score
from tensorwood.base.progress import Progress, span
from tensorwood.comparison.columns import TableColumn
from tensorwood.comparison.names import ROLES
from tensorwood.comparison.reasons import ColumnWeights, PairedExplainer
from tensorwood.comparison.scored import ScoredTable
from tensorwood.comparison.segments import Segment
from tensorwood_gui.document import Document, Select
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.state.scoring import ScoreChoices

REASONS = "compare-reasons"


class Focus(QObject):
    compared = Signal()
    cutoff_moved = Signal()
    explained = Signal()
    row_changed = Signal()
    segment_changed = Signal()
    column_changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.document, self.comparing, self.jobs = document, document.comparing, document.jobs
        self.explainer: PairedExplainer | None = None
        self.weights: ColumnWeights | None = None
        self.segment: Segment | None = None
        self.column: TableColumn | None = None
        self.row = 0
        self._wanted = ""
        """The column that the user last chose, which outlasts a change of class or table."""
        self.comparing.changed.connect(self.take)
        self.comparing.cutoff_moved.connect(self.cutoff_moved)
        document.inspection.changed.connect(self._follow)

    @property
    def table(self) -> ScoredTable | None:
        return None if self.comparing.found is None else self.comparing.found.table

    def take(self) -> None:
        self.jobs.cancel(REASONS)
        table, self.row = self.table, self.document.inspection.source_row
        self.explainer = self.weights = self.segment = self.column = None
        if table is not None:
            by_name = {column.name: column for column in table.columns}
            moved = [name for segment in table.segments for name in segment.columns]
            self.column = next(by_name[name] for name in (self._wanted, *moved, *by_name) if name in by_name)
        self.compared.emit()
        self.explain()

    def explain(self) -> None:
        if (table := self.table) is None:
            return

        def work(progress: Progress) -> tuple[PairedExplainer, ColumnWeights]:
            explainer = PairedExplainer(table, span(progress, 0, 0.3))
            return explainer, explainer.weights(span(progress, 0.3, 1))

        def done(found: tuple[PairedExplainer, ColumnWeights]) -> None:
            self.explainer, self.weights = found
            self.explained.emit()

        self.jobs.start(REASONS, "Working out both models' reasons", work, done)

    def pick(self, row: int) -> None:
        self.document.inspection.pick(row)
        self._follow(Change.ROW)

    def choose_segment(self, segment: Segment | None) -> None:
        self.segment = segment
        self.segment_changed.emit()
        for name in segment.columns[:1] if segment else ():
            self.choose_column(name)

    def choose_column(self, name: str) -> None:
        found = next((each for each in self.table.columns if each.name == name), None) if self.table else None
        if found is not None and found is not self.column:
            self.column, self._wanted = found, name
            self.column_changed.emit()

    def can_open(self, role: str) -> bool:
        """A converted file has no trees to show."""
        return (model := self.comparing.models[role]) is not None and bool(model.ensembles)

    def open(self, role: str, select: Select | None = None, row: int | None = None) -> None:
        """A row under either model: the open one here, and the other in a window of its own."""
        document, other, row = self.document, self.comparing.other, self.row if row is None else row
        if role == self.comparing.role:
            document.inspection.show_row(row)
            document.select_when_ready(select)
        elif other is not None and self.can_open(role):
            assert other.path is not None and self.table is not None
            arrive = partial(_arrive, self.table.sides[ROLES.index(role)].score, select)
            document.open_beside(other.path, self.comparing.loading, row, select=arrive)

    def open_splits(self, role: str, column: TableColumn) -> None:
        """In the first ensemble that has any."""
        model, place = self.comparing.models[role], column.place(role)
        if model is not None and place is not None:
            reading = (at for at, each in enumerate(model.ensembles) if (each.forest.feature == place).any())
            self.open(role, partial(_show_splits, next(reading, 0), place))

    def _follow(self, change: Change) -> None:
        if Change.ROW in change and (row := self.document.inspection.source_row) != self.row:
            self.row = row
            if (table := self.table) is not None and row < len(table):
                self.row_changed.emit()


def _arrive(score: Score, select: Select | None, inspection: Inspection) -> None:
    """The other window follows the same class and cut-off, whatever its model calls the class."""
    plain, labels = replace(score, names={}), enumerate(score.labels)
    names = {label: score.name(at) for at, label in labels if score.name(at) != plain.name(at)}
    inspection.scoring.adopt(ScoreChoices(score.labels, score.label, score.cutoff, names))
    if select is not None:
        select(inspection)


def _show_splits(ensemble: int, column: int, inspection: Inspection) -> None:
    inspection.show_splits(ensemble, column)
