"""The row's card: the loaded rows to pick from, and the picked one to edit."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from tensorwood_gui import text
from tensorwood_gui.inspect.exporting import Exporter
from tensorwood_gui.inspect.row.data_view import DataView
from tensorwood_gui.inspect.row.editing import Editor
from tensorwood_gui.inspect.row.values import ValuesTable
from tensorwood_gui.inspect.searching import FeatureSearch
from tensorwood_gui.inspect.selection import Change, Selection
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import Line, Pane, make_action, padded, small_font
from tensorwood_gui.jobs import Jobs

_VALUES, _DATA = range(2)


class RowPane(Pane):
    data_requested = Signal()

    def __init__(self, inspection: Inspection, jobs: Jobs, exporter: Exporter) -> None:
        super().__init__("Row pane")
        self._inspection = inspection
        editor = Editor(inspection, self)
        self.values = ValuesTable(inspection, jobs, editor)
        self.data = DataView(inspection, jobs, editor, exporter)
        self.rows, self.only_reaching = self.data.rows, self.data.only_reaching
        self.search = FeatureSearch(inspection, self.values)
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setAccessibleName("This row or all rows")
        self.tabs.addTab("This row")
        self.tabs.addTab("All rows")
        stack = QStackedWidget()
        stack.addWidget(_over(self.values, self.search))
        stack.addWidget(self.data)
        self.tabs.currentChanged.connect(stack.setCurrentIndex)
        self.note = Line(muted=True)
        self.note.setFont(small_font(self))
        self.fault = text.label(wrap=True)
        editor.refused.connect(self._complain)
        self.rows.refused.connect(self._complain)
        self.rows.narrowed.connect(lambda: self._complain(inspection.data_fault))

        self.undo = make_action(
            self, "Undo the edits to the row", inspection.undo_edits, "Ctrl+Z", short="Undo edits"
        )
        self.show_rows = make_action(self, "Show the rows that reach the node", self._show_reaching)
        self.commands = [
            make_action(self, "Previous row", partial(self.rows.move_by, -1), "Alt+Up"),
            make_action(self, "Next row", partial(self.rows.move_by, 1), "Alt+Down"),
            self.show_rows,
            self.undo,
            self.data.export,
        ]
        self.row_keys = [*self.commands[:2], self.undo]
        """The commands that serve every tab that speaks of the row."""
        self.header.setContentsMargins(2, 0, 0, 0)
        self.header.addWidget(self.tabs)
        self.header.addStretch()
        self._undo_button = self.add_button(self.undo)
        self._load_button = self.add_button(make_action(self, "Load data…", self.data_requested.emit))
        self._export_button = self.add_button(self.data.export)
        self._more = self.add_menu("More for the table", self.data.commands)
        self.tabs.currentChanged.connect(self._show_buttons)
        self.card.moved.connect(self._show_buttons)
        self.body.addWidget(stack, 1)
        self.body.addWidget(padded(self.fault))
        self.body.addWidget(padded(self.note))
        inspection.changed.connect(self._follow)
        inspection.wants_table.connect(self._show_table)

    def edit_feature(self, feature: int) -> None:
        self.tabs.setCurrentIndex(_VALUES)
        self.search.clear()
        self.values.edit_feature(feature)

    def _show_table(self) -> None:
        """In the whole window."""
        self.tabs.setCurrentIndex(_DATA)
        self.card.set_filling(True)

    def _show_buttons(self) -> None:
        self._more.setVisible(of_table := self.tabs.currentIndex() == _DATA)
        self._export_button.setVisible(of_table and self.card.filling)

    def _follow(self, change: Change) -> None:
        inspection = self._inspection
        if (selection := inspection.selection) is None:
            return
        has_data = inspection.data is not None and len(inspection.data.rows) > 0
        if Change.DATA in change:
            self.tabs.setTabEnabled(_DATA, has_data)
            self.tabs.setTabVisible(_DATA, inspection.rows is not None)
            self.tabs.setCurrentIndex(_DATA if has_data and selection.divergence is None else _VALUES)
            self._load_button.setVisible(inspection.rows is None)
            self._show_buttons()
        if change & (Change.ROW | Change.DATA):
            self._complain(inspection.data_fault)
            edited = selection.explanation is not selection.unedited
            self.undo.setEnabled(edited)
            self._undo_button.setVisible(edited)
            self.note.setText(self._about(selection))
            self.note.setVisible(bool(self.note.text()))
            self.tabs.setTabText(
                _VALUES, "This row" if selection.data_row is None else f"Row {self._line():,}"
            )
            if selection.divergence is not None:
                self.tabs.setCurrentIndex(_VALUES)
        for command in (*self.commands[:3], self.data.export):
            command.setEnabled(has_data)

    def _line(self) -> int:
        assert self._inspection.rows is not None
        return int(self._inspection.rows.lines[self._inspection.source_row])

    def _about(self, selection: Selection) -> str:
        rows, data = self._inspection.rows, self._inspection.data
        if selection.divergence is not None:
            return "A row on which the conversion differs from the original."
        if rows is None:
            return "A made-up row. Type your own values."
        if data is None:
            return "" if self._inspection.data_fault else "Following the rows to these trees…"
        if (
            selection.data_row is None
            and len(data.rows) > 0
            and self._inspection.source_row not in data.source_row
        ):
            return f"Row {self._line():,} does not reach these trees; this one is made up. {data.note}"
        return data.note

    def _complain(self, words: str) -> None:
        self.fault.setText(words)
        self.fault.setVisible(bool(words))

    def _show_reaching(self) -> None:
        self.tabs.setCurrentIndex(_DATA)
        self.only_reaching.setChecked(True)
        self.only_reaching.show()
        self.rows.setFocus()


def _over(table: QWidget, *controls: QWidget) -> QWidget:
    """A table with a line of controls under it."""
    line = QHBoxLayout()
    line.setContentsMargins(7, 0, 4, 0)
    for control in controls:
        line.addWidget(control, 1)
    whole = QWidget()
    layout = QVBoxLayout(whole)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(2)
    layout.addWidget(table)
    layout.addLayout(line)
    return whole
