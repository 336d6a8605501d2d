"""The model's ensembles: where each lives, how many rows reach it, and whether it ran for this one."""

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget

from tensorwood.base.progress import Progress
from tensorwood.model.arrays import Ints
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted
from tensorwood_gui import text
from tensorwood_gui.inspect.listing.columns import ListColumn, counts
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import padded, small_font
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.theme import theme

_JOB = "inspect-visits"
_MOST_LINES = 4


class EnsemblesView(QWidget):
    """Hidden for a model that is one ensemble at the top level."""

    def __init__(self, inspection: Inspection, jobs: Jobs) -> None:
        super().__init__()
        self._inspection, self._jobs = inspection, jobs
        self._rows: object = None
        self._visits: list[Ints] = []
        self.table = Listing("Ensembles", jobs)
        self.table.chosen.connect(inspection.select_ensemble)
        self.table.chosen.connect(inspection.wants_page)
        self.where = text.label(wrap=True, muted=True)
        self.where.setFont(small_font(self))
        self.where.setMinimumWidth(1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.table)
        layout.addWidget(padded(self.where))
        self.hide()
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        model, rows = self._inspection.model, self._inspection.rows
        wanted = model is not None and (
            len(model.ensembles) > 1 or any(each.location for each in model.ensembles)
        )
        if Change.MODEL in change or rows is not self._rows:
            self._jobs.cancel(_JOB)
            self._rows = rows
            self.setVisible(wanted)
            self._fill([])
            if model is not None and rows is not None and any(each.location for each in model.ensembles):

                def work(progress: Progress) -> list[Ints]:
                    from tensorwood.runtime.ensemble_rows import visits

                    return visits(model, rows.feeds, progress)

                # The row pane reports a graph that cannot be run.
                self._jobs.quietly(_JOB, work, self._fill, lambda _: None)
        elif wanted and change & (Change.ENSEMBLE | Change.ROW):
            self._mark()

    def _runs(self, index: int) -> int:
        """How many times the ensemble ran for the picked row."""
        first, last = np.searchsorted(self._visits[index], self._inspection.source_row + np.arange(2))
        return int(last - first)

    def _ran(self, index: int) -> str:
        runs = self._runs(index)
        return {0: "skipped", 1: "ran"}.get(runs, f"ran {runs:,}×")

    def _fill(self, visits: list[Ints]) -> None:
        model, self._visits = self._inspection.model, visits
        if model is None:
            self.table.clear()
            return
        ensembles = model.ensembles
        columns = [
            ListColumn(
                "Ensemble",
                lambda index: " · ".join(
                    filter(None, [ensembles[index].location.split(" › ")[-1], ensembles[index].name])
                ),
                np.asarray,
                tip=lambda index: _where(model, index),
            )
        ]
        if visits:
            columns += [
                counts("Rows", np.array([len(each) for each in visits]), "How many rows reach it"),
                ListColumn(
                    "This row",
                    self._ran,
                    sample="skipped",
                    about="Whether it ran for the picked row, as that stands in the file",
                    tint=lambda index: theme.colours.path if self._runs(index) else None,
                ),
            ]
        else:
            columns.append(counts("Trees", np.array([each.forest.n_trees for each in ensembles], int)))
        self.table.fill(columns, np.arange(len(ensembles)))
        lines = min(len(ensembles), _MOST_LINES) * self.table.verticalHeader().defaultSectionSize()
        self.table.setFixedHeight(lines + self.table.horizontalHeader().height())
        self._mark()

    def _mark(self) -> None:
        model, selection = self._inspection.model, self._inspection.selection
        if model is not None and selection is not None:
            self.table.mark(selection.index)
            self.table.refresh()
            unknown = self._inspection.rows is None and selection.ensemble.location
            hint = " Load data to see when it runs." if unknown else ""
            self.where.setText(_where(model, selection.index) + hint)


def _where(model: Model, index: int) -> str:
    ensemble = model.ensembles[index]
    place = f"in the {ensemble.location}" if ensemble.location else "at the top level of the graph"
    return f"{ensemble.name}: {counted(ensemble.forest.n_trees, 'tree')} {place}."
