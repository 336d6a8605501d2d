"""The picked row's reasons under both models, side by side."""

from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex, Qt

from tensorwood.comparison import wording
from tensorwood.comparison.columns import TableColumn
from tensorwood.comparison.names import ROLES
from tensorwood.comparison.reasons import PairedReasons
from tensorwood.comparison.scored import ScoredTable
from tensorwood.model.arrays import Floats
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.widgets import Line, Pane, make_action, padded
from tensorwood_gui.views.compare.focus import REASONS, Focus

_JOB = "compare-row"
_FIRST_ROLE = 1
"""The listing's column for the old model. The new one's follows."""


class ReasonsPane(Pane):
    """Its items are the reasons' names, then the base and the total."""

    def __init__(self, focus: Focus) -> None:
        super().__init__("Reasons side by side")
        self._focus = focus
        self._detail = self.add_title("Reasons")[1]
        self._retry = self.add_button(make_action(self, "Work them out", focus.explain))
        self._opening = {}
        for role in ROLES:
            action = make_action(
                self, f"Open the row in the {role} model", partial(focus.open, role), short=f"Open in {role}"
            )
            self._opening[role] = self.add_button(action)
            self._opening[role].setObjectName("link")
        self._list = Listing("Both models' reasons", focus.jobs)
        self._list.setMouseTracking(True)
        self._note = Line(muted=True)
        self.body.addWidget(self._list, 1)
        self.body.addWidget(padded(self._note))
        self._list.chosen.connect(self._choose)
        self._list.clicked.connect(self._open)
        self._list.opened.connect(lambda _: self._open(self._list.currentIndex()))
        self._list.entered.connect(self._point)
        for signal in (focus.compared, focus.explained, focus.row_changed, focus.cutoff_moved):
            signal.connect(self._work_out)
        focus.column_changed.connect(self._mark)
        focus.jobs.changed.connect(self._offer_retry)

    def _offer_retry(self) -> None:
        focus = self._focus
        self._retry.setVisible(focus.explainer is None and not focus.jobs.running(REASONS))

    def _work_out(self) -> None:
        focus = self._focus
        table, explainer, row = focus.table, focus.explainer, focus.row
        focus.jobs.cancel(_JOB)
        self._offer_retry()
        for role, button in self._opening.items():
            button.setVisible(focus.can_open(role))
        if table is None or explainer is None:
            self._list.clear()
            self._note.setText("")
            self._detail.setText("")
            return
        done = partial(self._fill, table, row, explainer.notes)
        focus.jobs.quietly(_JOB, partial(explainer.reasons, np.array([row])), done)

    def _fill(self, table: ScoredTable, row: int, notes: list[str], found: PairedReasons) -> None:
        title = wording.row_cells(table, row)[0]
        self._detail.setText(title.removeprefix(f"{wording.id_name(table)} "))
        edited = (
            ["Your edits to this row are left out."] if row in self._focus.document.inspection.edits else []
        )
        self._note.setText(" ".join([*edited, *wording.reasons_note(found), *notes]))
        lines = wording.reason_lines(table, found, 0, row)
        count = len(found.names)
        sizes = np.abs(found.levelled[:, 0]).max() or 1

        def numbers(title: str, at: int, bars: Floats, tip: str) -> ListColumn:
            return ListColumn(
                title,
                lambda item: lines[item][at],
                numeric=True,
                sample=max((line[at] for line in lines), key=len) + "000",
                about=tip,
                tip=lambda item: tip if item < count and lines[item][at] else "",
                bar=lambda item: float(bars[item] / sizes) if item < count else 0,
            )

        columns = [ListColumn("Column", lambda item: lines[item][0])]
        for at, role in enumerate(ROLES):
            tip = f"Click a reason to open its splits in the {role} model"
            columns.append(numbers(role.capitalize(), 1 + at, found.levelled[at, 0], tip))
        if found.same_unit:
            columns.append(numbers("Change", 3, found.shift[0], "The new reason less the old"))
        self._list.fill(
            columns, np.concatenate([[len(lines) - 1], found.order(0), np.arange(count, len(lines) - 1)])
        )
        self._mark()

    def _column(self, item: int) -> TableColumn | None:
        columns = self._focus.table.columns if self._focus.table else ()
        return columns[item] if item < len(columns) else None

    def _mark(self) -> None:
        table, column = self._focus.table, self._focus.column
        if table is not None and column is not None and len(self._list.items):
            across = self._list.verticalScrollBar().value()
            self._list.mark(table.columns.index(column))
            self._list.verticalScrollBar().setValue(across)

    def _choose(self, item: int) -> None:
        if column := self._column(item):
            self._focus.choose_column(column.name)

    def _target(self, index: QModelIndex) -> tuple[str, TableColumn] | None:
        side, column = index.column() - _FIRST_ROLE, self._column(int(self._list.items[index.row()]))
        if (
            side in (0, 1)
            and column
            and column.place(ROLES[side]) is not None
            and self._focus.can_open(ROLES[side])
        ):
            return ROLES[side], column
        return None

    def _point(self, index: QModelIndex) -> None:
        shape = Qt.CursorShape.PointingHandCursor if self._target(index) else Qt.CursorShape.ArrowCursor
        self._list.viewport().setCursor(shape)

    def _open(self, index: QModelIndex) -> None:
        if target := self._target(index):
            self._focus.open_splits(*target)
