"""The data table with its filter, its count and its commands."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QMenu, QVBoxLayout, QWidget

from tensorwood.base.progress import silent
from tensorwood.data.filters import condition_text, narrower
from tensorwood.explanation.words import node_name
from tensorwood.model.forest import NONE
from tensorwood.model.phrases import counted, number
from tensorwood_gui import text
from tensorwood_gui.inspect.exporting import Exporter
from tensorwood_gui.inspect.row.editing import Editor
from tensorwood_gui.inspect.row.scored import SCORED, FilteredCells, Holds
from tensorwood_gui.inspect.row.table import RowsTable
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import make_action, separator, small_font
from tensorwood_gui.jobs import Jobs

_HOW = """Type conditions and press Enter, or right-click a cell.

score > 0.5 and income <= 40,000
region = south or east
age is missing
purpose contains home

A word alone is looked for in every column of text."""


class DataView(QWidget):
    def __init__(self, inspection: Inspection, jobs: Jobs, editor: Editor, exporter: Exporter) -> None:
        super().__init__()
        self._inspection, self._exporter = inspection, exporter
        self.rows = rows = RowsTable(inspection, jobs, editor)
        self.filter = QLineEdit(placeholderText="Filter, as in score > 0.5", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter the rows")
        self.filter.setToolTip(text.tooltip(_HOW))
        self.filter.returnPressed.connect(lambda: rows.set_filter(self.filter.text()))
        self.filter.editingFinished.connect(self._take_filter)
        self.filter.textChanged.connect(lambda typed: None if typed else self._take_filter())
        self.count = text.label(muted=True)
        self.count.setFont(small_font(self))
        self.only_reaching = QCheckBox()
        self.only_reaching.toggled.connect(rows.set_only_reaching)
        self.only_reaching.setMinimumWidth(1)
        self.export = make_action(
            self, "Export the rows on show, with scores…", self._export, short="Export…"
        )
        self._edited = make_action(self, "Show the edited rows", self._show_edited)
        self._undo_all = make_action(self, "Undo the edits to all rows", inspection.undo_all_edits)
        self.commands = [
            make_action(self, "Copy the selected cells", rows.copy),
            make_action(self, "Copy the selected rows", partial(rows.copy, whole_rows=True)),
            self.export,
            separator(self),
            self._edited,
            self._undo_all,
        ]
        rows.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        rows.customContextMenuRequested.connect(self._open_menu)
        rows.narrowed.connect(self._show_count)
        line = QHBoxLayout()
        line.addWidget(self.filter, 1)
        line.addWidget(self.count)
        under = QVBoxLayout()
        under.setContentsMargins(7, 0, 7, 0)
        under.addWidget(self.only_reaching)
        under.addLayout(line)
        line.setSpacing(8)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(rows)
        layout.addLayout(under)
        inspection.changed.connect(self._follow)

    def filters_here(self) -> list[str]:
        """Conditions that the current cell suggests."""
        table, index = self.rows.table, self.rows.currentIndex()
        if table is None or not index.isValid():
            return []
        column, item = table.columns[index.column()], self.rows.items[index.row()]
        if column.holds in SCORED and table.score is not None and column.holds is not Holds.LEADER:
            cutoff = table.score.cutoff
            if cutoff is not None and (column.holds is Holds.SIDE or column.at == table.score.column):
                title = next(each.title for each in table.columns if each.holds is Holds.SCORE)
                return [f"{title} {test} {number(cutoff, exact=True)}" for test in (">", "<=")]
        value = table.values(column, np.array([item]), silent)[0]
        is_text = table.holds_text(column)
        words = str(value) if is_text else "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
        tests: Sequence[str] = ("=", "≠") if is_text or not words else ("=", "≥", "≤")
        return [condition_text(column.title, test, words, is_text=is_text) for test in tests]

    def _open_menu(self, point: QPoint) -> None:
        menu = QMenu(self.rows)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for condition in self.filters_here():
            action = QAction(text.menu_text(f"Filter: {condition[:80]}"), menu)
            action.triggered.connect(lambda _=False, condition=condition: self._add_filter(condition))
            menu.addAction(action)
        menu.addSeparator()
        menu.addActions(self.commands)
        menu.popup(self.rows.viewport().mapToGlobal(point))

    def _add_filter(self, condition: str) -> None:
        if (table := self.rows.table) is not None:
            self.filter.setText(
                narrower(self.rows.filter, FilteredCells(table, self.rows.items).names, condition)
            )
            self._take_filter()

    def _show_edited(self) -> None:
        if (table := self.rows.table) is not None:
            self.filter.setText(f"{table.columns[-1].title} is not missing")
            self._take_filter()

    def _take_filter(self) -> None:
        if self.filter.text().strip() != self.rows.filter:
            self.rows.set_filter(self.filter.text())

    def _follow(self, change: Change) -> None:
        if (selection := self._inspection.selection) is None:
            return
        if Change.DATA in change:
            self.only_reaching.setChecked(False)
        count = "" if selection.traffic is None else f" ({selection.traffic.count(selection.focus):,})"
        self.only_reaching.setText(f"Only those at {node_name(selection.forest, selection.focus)}{count}")
        self.only_reaching.setVisible(selection.node != NONE or self.only_reaching.isChecked())
        for action in (self._edited, self._undo_all):
            action.setEnabled(bool(self._inspection.edits))

    def _show_count(self) -> None:
        shown, total = len(self.rows.lines), self.rows.count
        self.count.setText(counted(total, "row") if shown == total else f"{shown:,} of {total:,}")

    def _export(self) -> None:
        if (table := self.rows.table) is not None:
            self._exporter.save_table("scored", partial(table.batches, table.exported, self.rows.items))
