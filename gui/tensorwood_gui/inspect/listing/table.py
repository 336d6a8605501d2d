"""The table widget: sorting, marking a line, and the keys for editing."""

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QFocusEvent, QGuiApplication, QKeyEvent, QKeySequence, QMouseEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QHeaderView,
    QTableView,
)

from tensorwood.model.arrays import Array, Ints
from tensorwood_gui.inspect.listing.cells import PAD, CellPainter, Lines, Titles
from tensorwood_gui.inspect.listing.columns import Columns, ListColumn
from tensorwood_gui.inspect.listing.copying import as_cells
from tensorwood_gui.jobs import Jobs

_SORTED_AT_ONCE = 30_000
_MEASURED_COLUMNS = 100


class Listing(QTableView):
    chosen = Signal(int)
    """With the item that the user moved to or clicked."""
    opened = Signal(int)
    """With the item that Enter was pressed on."""

    def __init__(self, name: str, jobs: Jobs, *, framed: bool = False, lines: int = 1) -> None:
        """A `framed` one is a card by itself. Text wraps where each item has several `lines`."""
        super().__init__()
        self._jobs, self._job = jobs, f"inspect-sort-{id(self)}"
        self._lines = Lines(self)
        self._items = self._lines.items
        self._marked: int | None = None
        self._quiet = False
        self.entry_column: int | None = None
        """The column that typing goes to, wherever in the line the cursor is."""
        self.setModel(self._lines)
        self._painter = CellPainter(self._lines)
        self.setItemDelegate(self._painter)
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        if framed:
            self.setObjectName("card")
        self.setShowGrid(False)
        self.setStyleSheet("QAbstractScrollArea::corner { border: none; background: transparent }")
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setEditTriggers(self.editTriggers() | QAbstractItemView.EditTrigger.SelectedClicked)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(
            self.fontMetrics().height() * lines + (10 if framed else 6)
        )
        self.setHorizontalHeader(header := Titles(self._lines, self))
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self.resort)
        self.selectionModel().currentRowChanged.connect(self._moved)
        self.clicked.connect(self._clicked)

    @property
    def items(self) -> Ints:
        """In the order shown."""
        return self._lines.items

    @property
    def lines(self) -> Ints:
        """The items on show, which may still be being sorted."""
        return self._items

    @property
    def marked(self) -> int | None:
        return self._marked

    def select_cells(self) -> None:
        """As in a spreadsheet. The marked line is then lit as the picked row is."""
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self._painter.lit = lambda: self._marked
        # A click on a title sorts, and must not also select its column.
        self.horizontalHeader().sectionPressed.disconnect()
        self.horizontalHeader().sectionEntered.disconnect()

    def selected(self) -> tuple[Ints, list[int]]:
        """The items and the columns that have a selected cell, as shown."""
        lines, columns = np.zeros(len(self.items), bool), set[int]()
        selection = self.selectionModel().selection()
        for block in map(selection.at, range(selection.count())):
            lines[block.top() : block.bottom() + 1] = True
            columns.update(range(block.left(), block.right() + 1))
        return self.items[lines], sorted(columns)

    def copy(self) -> None:
        items, places = self.selected()
        columns = [self._lines.columns[place] for place in places]
        cells = {
            each.title: np.array([each.text(item) for item in items.tolist()], object) for each in columns
        }
        if cells:
            self.to_clipboard(as_cells([cells]))

    def to_clipboard(self, cells: str) -> None:
        QGuiApplication.clipboard().setText(cells)

    def fill(self, columns: Columns, items: Ints) -> None:
        """New columns and lines, unsorted."""
        self._jobs.cancel(self._job)
        self._items, self._marked = items, None
        self._lines.replace(columns, items)
        header, metrics = self.horizontalHeader(), self.fontMetrics()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        for place in range(min(len(columns), _MEASURED_COLUMNS)):
            column = columns[place]
            stretches = column.sample is None
            header.setSectionResizeMode(
                place, QHeaderView.ResizeMode.Stretch if stretches else QHeaderView.ResizeMode.Interactive
            )
            width = max(metrics.horizontalAdvance(each) for each in (column.title[:22], column.sample or ""))
            header.resizeSection(place, width + 2 * PAD + 2)

    def refill(self, columns: Columns, count: int) -> None:
        """Items 0 to `count`, in the order that the user chose."""
        header = self.horizontalHeader()
        place, order = header.sortIndicatorSection(), header.sortIndicatorOrder()
        self.fill(columns, np.arange(count))
        header.setSortIndicator(place, order)

    def fit_height(self) -> None:
        lines = self.verticalHeader().length() + self.horizontalHeader().height()
        self.setFixedHeight(lines + 2 * self.frameWidth() + self.horizontalScrollBar().sizeHint().height())

    def clear(self) -> None:
        self.fill((), np.zeros(0, np.int64))

    def narrow(self, items: Ints) -> None:
        """Other lines under the same columns and order."""
        self._items = items
        self.resort()

    def refresh(self, column: int | None = None) -> None:
        """The cells' texts have changed, and with them the order of this column."""
        if column == self.horizontalHeader().sortIndicatorSection():
            self.resort()
        self.viewport().update()

    def resort(self) -> None:
        header, items = self.horizontalHeader(), self._items
        place, columns = header.sortIndicatorSection(), self._lines.columns
        column = columns[place] if 0 <= place < len(columns) else ListColumn("", str)
        keys, slow_keys = column.keys, column.slow_keys
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        self._jobs.cancel(self._job)
        if slow_keys is not None:
            self._jobs.start(
                self._job,
                f"Sorting by {column.title.lower()}",
                lambda progress: _sorted(items, slow_keys(items, progress), descending),
                self._show,
            )
        elif keys is None:
            header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
            self._show(items)
        elif len(items) <= _SORTED_AT_ONCE:
            self._show(_sorted(items, keys(items), descending))
        else:
            self._jobs.quietly(self._job, lambda _: _sorted(items, keys(items), descending), self._show)

    def mark(self, item: int | None) -> None:
        """Select an item's line, without `chosen`."""
        self._marked, current = item, self.currentIndex()
        if current.isValid() and self.items[current.row()] == item and self.selectionModel().hasSelection():
            return
        lines = np.flatnonzero(self.items == (-1 if item is None else item))
        self._quiet, across = True, self.horizontalScrollBar().value()
        if len(lines):
            self.selectionModel().setCurrentIndex(
                self._lines.index(int(lines[0]), max(current.column(), 0)), self._afresh()
            )
            self.scrollTo(self.currentIndex())
        else:
            self.clearSelection()
        self._quiet = False
        self.horizontalScrollBar().setValue(across)

    def _afresh(self) -> QItemSelectionModel.SelectionFlag:
        """Qt's own choice would depend on the keys that are held."""
        flag = QItemSelectionModel.SelectionFlag
        by_rows = self.selectionBehavior() == QAbstractItemView.SelectionBehavior.SelectRows
        return flag.ClearAndSelect | flag.Rows if by_rows else flag.ClearAndSelect

    def current(self) -> tuple[ListColumn, int] | None:
        return self._lines.at(self.currentIndex()) if self.currentIndex().isValid() else None

    def text_at(self, line: int, column: int) -> str:
        return str(self._lines.index(line, column).data())

    def focusInEvent(self, event: QFocusEvent) -> None:
        # Qt moves to the first line of a table that has none, which must not count as a choice.
        self._quiet = True
        super().focusInEvent(event)
        self._quiet = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
            return
        self._go_to_entry()
        column, item = self.current() or (None, 0)
        editing = column and self.state() != QAbstractItemView.State.EditingState and column.editing
        if editing and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            editing.commit(item, "")
        elif editing and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.edit(self.currentIndex())
        else:
            super().keyPressEvent(event)
            if column and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
                self.opened.emit(item)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        super().mouseDoubleClickEvent(event)
        if self._go_to_entry():
            self.edit(self.currentIndex())

    def _go_to_entry(self) -> bool:
        current = self.currentIndex()
        if (
            elsewhere := self.entry_column is not None
            and current.isValid()
            and current.column() != self.entry_column
        ):
            self.setCurrentIndex(current.siblingAtColumn(self.entry_column or 0))
        return elsewhere

    def _show(self, items: Ints) -> None:
        if not np.array_equal(items, self.items):
            across = self.horizontalScrollBar().value()
            self._lines.replace(self._lines.columns, items)
            self.mark(self._marked)
            self.scrollToTop()
            self.horizontalScrollBar().setValue(across)

    def _moved(self, index: QModelIndex) -> None:
        if index.isValid() and not self._quiet:
            self._marked = int(self.items[index.row()])
            self.chosen.emit(self._marked)

    def _clicked(self, index: QModelIndex) -> None:
        if index.row() < len(self.items) and self.items[index.row()] != self._marked:
            self._moved(index)


def _sorted(items: Ints, keys: Array, descending: bool) -> Ints:
    """Ties keep their order, and missing numbers come last, either way."""
    if not descending:
        return items[np.argsort(keys, stable=True)]
    if keys.dtype.kind in "fi":
        return items[np.argsort(-keys, stable=True)]
    return items[::-1][np.argsort(keys[::-1], stable=True)[::-1]]
