"""The data table: the loaded rows that reach the selected ensemble, with their scores."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QTimer, Signal

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.progress import Progress
from tensorwood.data.filters import parse_filter, passing
from tensorwood.model.arrays import Bools, Floats
from tensorwood.model.forest import NONE
from tensorwood.model.phrases import counted
from tensorwood_gui.inspect.listing.columns import LazyColumns
from tensorwood_gui.inspect.listing.copying import as_cells
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.row.cells import TableCells
from tensorwood_gui.inspect.row.editing import Editor
from tensorwood_gui.inspect.row.scored import FilteredCells, RowScores, ScoredTable
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.jobs import Jobs

_SCORES, _FILTER, _COPY = "inspect-scores", "inspect-filter", "inspect-copy"
_MOST_COPIED = 2_000_000


class RowsTable(Listing):
    """Its items are places in `Inspection.data`."""

    narrowed = Signal()
    """Other rows are on show."""
    refused = Signal(str)

    def __init__(self, inspection: Inspection, jobs: Jobs, editor: Editor) -> None:
        super().__init__("Rows of the data", jobs)
        self._inspection = inspection
        self.table: ScoredTable | None = None
        self.filter = ""
        """As typed. It stays when the model or the table changes."""
        self._passed: Bools | None = None
        self._scores: RowScores | None = None
        self._only_reaching = self._unscorable = False
        self._cells = TableCells(inspection, editor, self._latest, self._scores_of)
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._score_those_in_view)
        self.select_cells()
        self.chosen.connect(inspection.select_row)
        inspection.changed.connect(self._follow)
        inspection.scoring.changed.connect(self._rescore)

    @property
    def count(self) -> int:
        return 0 if self.table is None else len(self.table.data.rows)

    def set_only_reaching(self, only: bool) -> None:
        """Keep to the rows that reach the selected node."""
        self._only_reaching = only
        self._narrow()

    def set_filter(self, typed: str) -> None:
        """One that cannot be applied is `refused`, and leaves every row on show."""
        self.filter, self._passed = typed.strip(), None
        self._jobs.cancel(_FILTER)
        if (table := self.table) is None or not self.filter:
            self._narrow()
            return
        count = self.count

        def work(progress: Progress) -> Bools:
            cells = FilteredCells(table, np.arange(count))
            return passing(parse_filter(typed, cells.names), cells, count, progress)

        def done(passed: Bools | None) -> None:
            self._passed = passed
            self._narrow()

        def failed(error: Exception) -> None:
            done(None)
            self._refuse(error)

        self._jobs.start(_FILTER, "Filtering the rows", work, done, failed)

    def move_by(self, lines: int) -> None:
        """Pick the row this many lines from the picked one."""
        if len(self.items) and (selection := self._inspection.selection) is not None:
            at = np.flatnonzero(self.items == (NONE if selection.data_row is None else selection.data_row))
            self._inspection.select_row(int(self.items.take(at[0] + lines if len(at) else 0, mode="clip")))

    def copy(self, whole_rows: bool = False) -> None:
        """With every digit, where the screen has a few."""
        items, places = self.selected()
        if (table := self.table) is None or not len(items):
            return
        columns = table.exported if whole_rows else [table.columns[place] for place in places]
        if len(items) * len(columns) > _MOST_COPIED:
            self.refused.emit(f"{counted(len(items), 'row')} are too many for the clipboard. Export them.")
            return
        self._jobs.start(
            _COPY,
            "Copying",
            lambda progress: as_cells(table.batches(columns, items, progress)),
            self.to_clipboard,
            self._refuse,
        )

    def _refuse(self, error: Exception) -> None:
        if isinstance(error, TensorwoodError):
            self.refused.emit(str(error))
        else:
            self._jobs.failed.emit(error)

    def _latest(self) -> ScoredTable:
        assert self.table is not None
        return self.table

    def _follow(self, change: Change) -> None:
        if Change.DATA in change:
            self._build()
        if (selection := self._inspection.selection) is None or self.table is None:
            return
        if self._only_reaching and change & (Change.NODE | Change.TRAFFIC):
            self._narrow()
        if change & (Change.ROW | Change.DATA):
            self.table = replace(self.table, edits=dict(self._inspection.edits))
            self.mark(selection.data_row)
            self.refresh()

    def _rescore(self) -> None:
        if (before := self.table) is None or before.score == self._inspection.scoring.score:
            return
        header, across = self.horizontalHeader(), self.horizontalScrollBar().value()
        place, order = header.sortIndicatorSection(), header.sortIndicatorOrder()
        self._build()
        if self.table is not None and before.score is not None and len(before.columns) > place:
            header.setSortIndicator(place, order)
            self.horizontalScrollBar().setValue(across)
        self._follow(Change.ROW)

    def _build(self) -> None:
        state, score = self._inspection, self._inspection.scoring.score
        self._jobs.cancel(_SCORES, _FILTER)
        self._passed, self._unscorable = None, False
        if score is None or self._scores is None or self._scores.rows is not state.rows:
            self._scores = None
        if state.model is None or state.selection is None or state.rows is None or state.data is None:
            self.clear()
            self.table = None
            self.narrowed.emit()
            return
        if score is not None:
            self._scores = self._scores or RowScores(state.model, state.rows, score)
        self.clear()
        self.table = ScoredTable(
            state.model,
            state.selection.ensemble,
            state.rows,
            state.data,
            score,
            self._scores,
            dict(state.edits),
        ).laid_out()
        self.fill(LazyColumns(len(self.table.columns), self._cells.column), np.arange(self.count))
        self.set_filter(self.filter)

    def _narrow(self) -> None:
        if (selection := self._inspection.selection) is None or self.table is None:
            return
        items = np.arange(self.count)
        if self._only_reaching:
            items = selection.traffic.reaching(selection.focus) if selection.traffic else items[:0]
        self.narrow(items if self._passed is None else items[self._passed[items]])
        self.narrowed.emit()

    def _scores_of(self, item: int) -> Floats | None:
        table = self._latest()
        assert table.scores is not None
        place = int(table.data.source_row[item])
        found = table.scores.known(place, table.edits.get(place))
        if found is None and not self._jobs.running(_SCORES) and not self._unscorable:
            self._soon.start()
        return found

    def _score_those_in_view(self) -> None:
        if (table := self.table) is None or (scores := table.scores) is None:
            return
        top, seen = (
            max(self.rowAt(0), 0),
            self.viewport().height() // self.verticalHeader().defaultSectionSize(),
        )
        places = table.data.source_row[self.items[top : top + seen + 2]]

        def failed(error: Exception) -> None:
            self._unscorable = True
            self._refuse(error)

        if any(scores.known(place, table.edits.get(place)) is None for place in places.tolist()):
            self._jobs.quietly(
                _SCORES,
                lambda progress: scores.of(places, table.edits, progress),
                lambda _: self.refresh(),
                failed,
            )
