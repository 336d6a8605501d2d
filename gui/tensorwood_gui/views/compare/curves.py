"""Both models' response to one column, over the table or for the picked row."""

from functools import partial

from PySide6.QtWidgets import QHBoxLayout, QToolButton

from tensorwood.analysis.causes import Cause
from tensorwood.comparison.curves import PairedCurves, PairedResponder
from tensorwood_gui.inspect.widgets import Line, Pane, make_action, padded
from tensorwood_gui.state.notices import explain
from tensorwood_gui.views.compare.focus import Focus
from tensorwood_gui.views.controls import combo, offer
from tensorwood_gui.views.curve_plot import CurvePlot

_JOB, _CAUSES = "compare-curves", "compare-causes"
_OVER = {False: "whole table", True: "this row"}


class CurvesPane(Pane):
    def __init__(self, focus: Focus) -> None:
        super().__init__("Both response curves")
        self._focus, self._of_row = focus, False
        self._responder: PairedResponder | None = None
        self._averaged: dict[str, PairedCurves] = {}
        self._shown: PairedCurves | None = None
        self._step: tuple[str, int] | None = None
        self._column = combo("Column of the curves", "The column that is varied.", 12)
        self._column.activated.connect(self._choose_column)
        self._over = combo("Rows of the curves", "The mean of every row's curve, or the picked row's own.")
        self._over.activated.connect(self._choose_rows)
        self.add_title("Response to")
        self.header.insertSpacing(2, 4)
        self.header.insertWidget(3, self._column)
        self.header.addWidget(self._over)
        self._plot, self._note = CurvePlot("Both models' curves"), Line(muted=True)
        self._plot.chosen.connect(self._choose_step)
        self._plot.opened.connect(lambda: self._open())
        self._link = QToolButton(autoRaise=True)
        self._link.setObjectName("link")
        self._link.setDefaultAction(make_action(self, "Open its split", self._open))
        foot = QHBoxLayout()
        foot.addWidget(padded(self._note), 1)
        foot.addWidget(self._link)
        foot.addStrut(self._link.sizeHint().height())
        self.body.addWidget(self._plot, 1)
        self.body.addLayout(foot)
        focus.compared.connect(self._start_over)
        focus.column_changed.connect(self._work_out)
        focus.row_changed.connect(lambda: self._work_out() if self._of_row else None)
        focus.cutoff_moved.connect(lambda: self._shown and self._show(self._shown))
        focus.jobs.changed.connect(self._notice_cancel)

    def _start_over(self) -> None:
        table = self._focus.table
        self._responder, self._averaged = None if table is None else PairedResponder(table), {}
        self._work_out()

    def _choose_column(self) -> None:
        self._focus.choose_column(self._column.currentData())
        if self._shown is None and not self._focus.jobs.running(_JOB):
            self._work_out()

    def _choose_rows(self) -> None:
        self._of_row = self._over.currentData()
        self._work_out()

    def _work_out(self) -> None:
        focus, responder = self._focus, self._responder
        table, column, row = focus.table, focus.column, focus.row if self._of_row else None
        focus.jobs.cancel(_JOB, _CAUSES)
        self._shown = self._step = None
        self._link.hide()
        if table is None or column is None or responder is None:
            self._plot.show_chart(None)
            return
        offer(self._column, {each.name: each.name for each in table.columns}, column.name)
        offer(self._over, _OVER, self._of_row)
        if row is None and column.name in self._averaged:
            self._show(self._averaged[column.name])
            return

        def done(found: PairedCurves) -> None:
            if row is None:
                self._averaged[column.name] = found
            self._show(found)

        def failed(error: Exception) -> None:
            self._shown = PairedCurves(column, None, {}, None, (explain(error),))
            self._show(self._shown)

        focus.jobs.start(_JOB, f"Varying {column.name}", partial(responder.curves, column, row), done, failed)
        if row is None:  # A row's curves come at once, and would only flicker.
            self._plot.show_chart(None, "Working out both curves…")
            self._note.setText("")

    def _notice_cancel(self) -> None:
        if self._shown is None and not self._focus.jobs.running(_JOB):
            self._plot.show_chart(None, "Cancelled. Choose a column to go on.")

    def _show(self, found: PairedCurves) -> None:
        if (table := self._focus.table) is not None:
            self._shown, self._step, notes = found, None, " ".join(found.notes)
            self._plot.show_chart(found.chart(table.score), notes)
            self._note.setText(notes or "Click a step for its score and its split." if found.curves else "")
            self._link.hide()

    def _choose_step(self, at: int, step: int) -> None:
        if self._shown is not None and (table := self._focus.table) is not None:
            role, curve = list(self._shown.curves.items())[at]
            self._step = role, step
            self._note.setText(
                f"{role.capitalize()} model, {curve.where(step)}: {table.score.text(curve.of(step))}"
            )
            self._link.show()

    def _open(self) -> None:
        focus, shown, responder = self._focus, self._shown, self._responder
        if shown is None or responder is None or self._step is None:
            return
        role, step = self._step

        def done(found: Cause | None) -> None:
            if found is None:
                self._note.setText("No split makes this step.")
            else:
                focus.open(role, lambda there: there.show_node(found.ensemble, found.split), found.row)

        focus.jobs.start(_CAUSES, "Finding the split", partial(responder.cause, shown, role, step), done)
