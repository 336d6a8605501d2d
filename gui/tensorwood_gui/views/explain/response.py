"""A column's response curve, for the picked row or over the table, and the splits behind a step of it."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QSplitter, QVBoxLayout, QWidget

from tensorwood.analysis.cases import Cases, some_of
from tensorwood.analysis.causes import Cause, causes
from tensorwood.analysis.chart import Chart
from tensorwood.analysis.reasons import ensemble_name
from tensorwood.analysis.responder import Responder
from tensorwood.analysis.responses import THIS_ROW
from tensorwood.base.progress import Progress
from tensorwood.explanation.words import output_names, signed
from tensorwood.model.columns import TEXT
from tensorwood.model.features import feature_name
from tensorwood.model.forest import NONE
from tensorwood.model.model import Ensemble
from tensorwood.model.phrases import split_text
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.listing.columns import Cell, ListColumn, counts, of_cells
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.on_demand import OnDemand
from tensorwood_gui.inspect.responding import Plan
from tensorwood_gui.inspect.widgets import padded
from tensorwood_gui.views.controls import combo, link, offer
from tensorwood_gui.views.curve_plot import CurvePlot
from tensorwood_gui.views.explain.waiting import WaitingPane


@dataclass(frozen=True)
class _Step:
    of_row: bool
    value: float
    start: float | None
    """What it is a step from; None for each row's own value."""
    rows: int
    words: str


class ResponsePane(WaitingPane):
    def __init__(self, document: Document, of_row: bool) -> None:
        responding = document.responding
        super().__init__("Response pane", responding.own if of_row else responding.average)
        self._document, self._responding, self._of_row = document, responding, of_row
        self._chart: Chart | None = None
        self._step: _Step | None = None
        self._wanted: float | None = None
        self._causes: OnDemand[list[Cause]] = OnDemand(
            document.jobs, f"respond-step-{of_row}", self._plan_causes
        )
        self._causes.changed.connect(self._draw_step)
        self._column = combo("Column", "The column that changes, while the others stay", 16)
        self._column.activated.connect(lambda: document.explaining.select_column(self._column.currentData()))
        self._whole = QCheckBox("All steps")
        self._whole.setToolTip("Also show the steps that lie beyond the bulk of the table's values")
        self._whole.toggled.connect(self.refresh)
        self.header.addWidget(text.heading("Response to"))
        self.header.addSpacing(4)
        self.header.addWidget(self._column)
        self.header.addStretch(1)
        self.header.addWidget(self._whole)
        self.plot = CurvePlot()
        self.plot.chosen.connect(self._choose)
        self.plot.opened.connect(self._edit)
        self.note = text.label(muted=True, wrap=True)
        self._every_row = link("Use every row", responding.use_every_row)
        self._retry = link("Work it out", responding.average.reset)
        self.about = text.label(wrap=True)
        self._try = link("Give the row this value", self._edit)
        self.splits = Listing("Splits behind the step", document.jobs)
        self.splits.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.splits.clicked.connect(lambda index: self._open(int(self.splits.items[index.row()])))
        self.splits.opened.connect(self._open)
        parts = QSplitter(
            Qt.Orientation.Vertical if of_row else Qt.Orientation.Horizontal, childrenCollapsible=False
        )
        parts.addWidget(_stacked(self.plot, _beside(self.note, self._every_row, self._retry)))
        parts.addWidget(_stacked(_beside(self.about, self._try), self.splits, grows=1))
        parts.setSizes([6600, 3400] if of_row else [6200, 3800])
        self.content.addWidget(parts)
        if of_row:
            responding.average.changed.connect(self.refresh)
            responding.wants_step.connect(self._want)

    def _draw(self) -> None:
        responding, model = self._responding, self._document.inspection.model
        features = tuple(each.feature for each in model.columns) if model else ()
        if features:
            names = {at: feature_name(features, at) for at in range(len(features))}
            offer(self._column, names, min(self._document.explaining.column, len(names) - 1))
        own = responding.own.get() if self._of_row else None
        # The row's own curve is quick, and goes first.
        average = responding.average.get() if own or not self._of_row else None
        if (first := own if self._of_row else average) is None:
            self._chart = None
            self._set_step(None)
            self._whole.hide()
            needs_table = not (self._of_row or self._document.inspection.rows)
            self._say_why_not(
                "With a table, the curve averaged over its rows shows here. A single row's is under This row."
                if needs_table
                else self._document.scoring.fault
            )
            return
        self._say()
        curves = [*first.curves, *(average.curves if own and average else ())]
        chart, last = replace(first, curves=curves, whole=self._whole.isChecked()), self._chart
        self._chart = chart
        if last is None or (last.curves, last.whole, last.score) != (curves, chart.whole, chart.score):
            step = self._step
            self.plot.show_chart(chart)
            self._set_step(None)
            if step and self._wanted is None and step.of_row == self._of_row:
                self._select(step.value)
        if self._wanted is not None and responding.own.current:
            self._select(self._wanted)
            self._wanted = None
        curve, drawn = curves[-1][1], self.plot.drawing
        self._whole.setVisible(not curve.categories and bool(chart.whole or (drawn and drawn.left_out)))
        stopped = self._of_row and responding.average.cancelled
        self.note.setText("The table's average was cancelled." if stopped else curve.note)
        self.note.setVisible(bool(self.note.text()))
        self._every_row.setVisible(curve.rows < curve.of_rows)
        self._retry.setVisible(stopped)
        self._draw_step()

    def _want(self, value: float) -> None:
        self._wanted = value
        self.refresh()

    def _select(self, value: float) -> None:
        assert self._chart is not None
        step = NONE if np.isnan(value) else int(self._chart.curves[0][1].steps(np.array([value]))[0])
        self.plot.mark(0, step)
        self._choose(0, step)

    def _choose(self, index: int, step: int) -> None:
        assert self._chart is not None
        (name, curve), score, own = self._chart.curves[index], self._chart.score, self._chart.own
        words = f"{name}, {curve.where(step)}: {score.text(curve.of(step))}"
        start = None
        if (below := curve.before(step)) is not None:
            start, words = (
                curve.value(below, np.inf),
                f"{words}, a step of {signed(curve.of(step) - curve.of(below), 3)}",
            )
        value = curve.value(step, own if isinstance(own, float) else np.nan)
        self._set_step(_Step(name == THIS_ROW, value, start, curve.rows, words))

    def _set_step(self, step: _Step | None) -> None:
        if step or self._step:
            self._step = step
            self._causes.reset()

    def _plan_causes(self) -> Plan[list[Cause]]:
        step, picked, column = self._step, self._document.inspection.picked, self._document.explaining.column
        if step is None or picked is None:
            return None

        def work(responder: Responder, progress: Progress) -> list[Cause]:
            rows = Cases.typed(responder.model, picked.row)
            if responder.table and not step.of_row:
                rows = responder.table[some_of(len(responder.table), step.rows)]
            before = rows if step.start is None else rows.with_column(column, step.start)
            return causes(responder, before, rows.with_column(column, step.value), progress)

        return self._responding.plan("Finding the splits", work, quick=step.of_row or step.start is not None)

    def _draw_step(self) -> None:
        step, found = self._step, self._causes.get()
        self._try.setVisible(self._of_row and step is not None)
        self.splits.clear()
        if step is None:
            self.about.setText("Click a step of the curve to see the splits behind it.")
            return
        whose = "its own value" if step.of_row else "each row's own value"
        against = "" if step.start is not None else f" Splits that go another way than for {whose}:"
        nothing = " No split changes the score there." if found == [] else self._causes.fault or against
        self.about.setText(f"{step.words}.{nothing}")
        if found and (model := self._document.inspection.model):
            self._list(found, model.ensembles, step)

    def _list(self, found: list[Cause], ensembles: tuple[Ensemble, ...], step: _Step) -> None:
        change, own = np.array([each.change for each in found]), [ensembles[each.ensemble] for each in found]
        largest = float(np.abs(change).max()) or 1

        def split(at: int) -> str:
            words = split_text(own[at].forest, own[at].features, found[at].split)
            return (
                words
                if len(ensembles) == 1
                else f"{words} in {ensemble_name(self._responding.responder.model, own[at])}"
            )

        columns = [
            counts(
                "Tree", np.array([each.forest.tree[one.split] for each, one in zip(own, found, strict=True)])
            ),
            ListColumn("Split (click to open)", split),
            ListColumn(
                "Margin",
                lambda at: signed(float(change[at]), 3),
                change.__getitem__,
                numeric=True,
                sample="+0.000000",
                about="The change in the sum of leaves that its tree adds to, such as the log-odds"
                + ("" if step.of_row else ", as a mean over the rows"),
                bar=lambda at: float(change[at]) / largest,
            ),
        ]
        if any(each.forest.width < each.forest.n_outputs for each in ensembles):  # A tree for each class.
            names = [
                output_names(each)[each.forest.tree_output[each.forest.tree[one.split]]]
                for each, one in zip(own, found, strict=True)
            ]
            columns.append(of_cells("Of", [Cell(name) for name in names]))
        self.splits.fill(columns, np.arange(len(found)))

    def _open(self, at: int) -> None:
        if found := self._causes.value:
            self._document.inspection.show_node(found[at].ensemble, found[at].split)

    def _edit(self) -> None:
        inspection, column = self._document.inspection, self._document.explaining.column
        if self._of_row and self._step and inspection.model:
            own, value = inspection.model.columns[column], self._step.value
            inspection.apply(
                {column: (value, str(own.fed(np.array([value]))[0]) if own.dtype == TEXT else None)}
            )


def _beside(words: QWidget, *links: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 4, 0)
    layout.addWidget(padded(words), 1)
    for each in links:
        layout.addWidget(each)
    return holder


def _stacked(*widgets: QWidget, grows: int = 0) -> QWidget:
    holder = QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(2)
    for at, each in enumerate(widgets):
        layout.addWidget(each, at == grows)
    return holder
