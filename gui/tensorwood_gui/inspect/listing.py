"""A table over arrays. It asks only for the cells in view, so a million lines cost no more than ten."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QFrame,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from tensorwood.base.progress import Progress
from tensorwood.model.arrays import Array, Ints
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.text import tooltip
from tensorwood_gui.theme import theme

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_SORTED_AT_ONCE = 30_000
_MEASURED_COLUMNS = 100
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_READ_ONLY = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _READ_ONLY | Qt.ItemFlag.ItemIsEditable


@dataclass(frozen=True)
class Editing:
    """Each takes an item."""

    text: Callable[[int], str]
    choices: Callable[[int], list[str]]
    commit: Callable[[int, str], None]


@dataclass(frozen=True)
class Column:
    """The functions take an item, which is whatever number the owner knows a line by."""

    title: str
    text: Callable[[int], str]
    keys: Callable[[Ints], Array] | None = None
    """What these items are sorted by."""
    numeric: bool = False
    sample: str | None = None
    """Text as wide as the column; None to take the spare room."""
    about: str = ""
    muted: bool = False
    tip: Callable[[int], str] | None = None
    bar: Callable[[int], float] | None = None
    """From −1 to 1."""
    tint: Callable[[int], str | None] | None = None
    editing: Editing | None = None
    slow_keys: Callable[[Ints, Progress], Array] | None = None
    """In place of `keys`, where finding them is long enough to need a Cancel button."""


class LazyColumns:
    """Columns made as they come into view, for tables with very many."""

    def __init__(self, count: int, make: Callable[[int], Column]) -> None:
        self._count, self._make = count, cache(make)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, place: int) -> Column:
        return self._make(place)


Columns = Sequence[Column] | LazyColumns


def counts(title: str, values: Array, about: str = "", *, bar: bool = False) -> Column:
    """A column of whole numbers, indexed by item."""
    most = int(values.max(initial=1))
    return Column(
        title,
        lambda item: f"{values[item]:,}",
        values.__getitem__,
        numeric=True,
        sample=f"{most:,}" + "000" * bar,
        about=about,
        bar=(lambda item: float(values[item]) / most) if bar else None,
    )


class _Lines(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.columns: Columns = ()
        self.items: Ints = np.zeros(0, np.int64)

    def replace(self, columns: Columns, items: Ints) -> None:
        self.beginResetModel()
        self.columns, self.items = columns, items
        self.endResetModel()

    def at(self, index: Index) -> tuple[Column, int]:
        return self.columns[index.column()], int(self.items[index.row()])

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.items)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _EDITABLE if index.isValid() and self.columns[index.column()].editing else _READ_ONLY

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical or section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == _Role.TextAlignmentRole:
            return _RIGHT if column.numeric else _LEFT
        if role == _Role.ToolTipRole:
            return tooltip(column.about or column.title)
        return column.title if role == _Role.DisplayRole else None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        column, item = self.at(index)
        if role in (_Role.DisplayRole, _Role.AccessibleTextRole):
            return column.text(item)
        if role == _Role.ToolTipRole:
            return tooltip((column.tip or column.text)(item))
        return column.editing.text(item) if role == _Role.EditRole and column.editing else None

    def setData(self, index: Index, value: Any, role: int = _Role.EditRole) -> bool:
        column, item = self.at(index)
        if column.editing and value != column.editing.text(item):
            column.editing.commit(item, value)
        return True


class _Cells(QStyledItemDelegate):
    """Painting a cell in one call is several times faster than answering Qt role by role."""

    def __init__(self, lines: _Lines) -> None:
        super().__init__(lines)
        self._lines = lines

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        (column, item), colours, cell = self._lines.at(index), theme.colours, option.rect
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(cell, QColor(colours.tint(colours.accent, 0.2)))
        if column.tint and (tint := column.tint(item)):
            painter.fillRect(cell.adjusted(1, 1, -1, -1), QColor(colours.tint(tint, 0.28)))
        if column.bar and (share := column.bar(item)):
            length = max((cell.width() - 8) * min(abs(share), 1), 1)
            bar = QRectF(cell.right() - 4 - length, cell.bottom() - 2, length, 2.5)
            painter.fillRect(bar, QColor(colours.negative if share < 0 else colours.positive))
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(QColor(colours.tint(colours.accent, 0.7)))
            painter.drawRect(cell.adjusted(0, 0, -1, -1))
        inner = cell.adjusted(5, 0, -5, 0)
        words = option.fontMetrics.elidedText(column.text(item), Qt.TextElideMode.ElideRight, inner.width())
        painter.setPen(QColor(colours.muted if column.muted else colours.text))
        painter.drawText(inner, (_RIGHT if column.numeric else _LEFT) | Qt.TextFlag.TextSingleLine, words)

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        column, item = self._lines.at(index)
        if not column.editing or not (choices := column.editing.choices(item)):
            editor = super().createEditor(parent, option, index)
        else:
            editor = box = QComboBox(parent, editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
            box.addItems(choices)
            box.activated.connect(self._commit_choice)
        editor.setAccessibleName("New value")
        return editor

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        super().setEditorData(editor, index)
        if isinstance(editor, QComboBox) and (typed := editor.lineEdit()):
            editor.setCurrentIndex(editor.findText(editor.currentText()))
            typed.selectAll()

    def _commit_choice(self) -> None:
        self.commitData.emit(self.sender())


class Listing(QTableView):
    chosen = Signal(int)
    """With the item that the user moved to or clicked."""

    def __init__(self, name: str, jobs: Jobs) -> None:
        super().__init__()
        self._jobs, self._job = jobs, f"inspect-sort-{id(self)}"
        self._lines = _Lines(self)
        self._items = self._lines.items
        self._marked: int | None = None
        self._quiet = False
        self.entry_column: int | None = None
        """The column that typing goes to, wherever in the line the cursor is."""
        self.setModel(self._lines)
        self.setItemDelegate(_Cells(self._lines))
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setEditTriggers(self.editTriggers() | QAbstractItemView.EditTrigger.SelectedClicked)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self.resort)
        self.selectionModel().currentRowChanged.connect(self._moved)
        self.clicked.connect(self._clicked)

    @property
    def items(self) -> Ints:
        """In the order shown."""
        return self._lines.items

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
            header.resizeSection(place, width + 16)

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
        column = columns[place] if 0 <= place < len(columns) else Column("", str)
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
        lines = np.flatnonzero(self.items == item) if item is not None else ()
        self._quiet, across = True, self.horizontalScrollBar().value()
        if len(lines):
            self.setCurrentIndex(self._lines.index(int(lines[0]), max(current.column(), 0)))
            self.scrollTo(self.currentIndex())
        else:
            self.clearSelection()
        self._quiet = False
        self.horizontalScrollBar().setValue(across)

    def current(self) -> tuple[Column, int] | None:
        return self._lines.at(self.currentIndex()) if self.currentIndex().isValid() else None

    def text_at(self, line: int, column: int) -> str:
        return str(self._lines.index(line, column).data())

    def focusInEvent(self, event: QFocusEvent) -> None:
        # Qt moves to the first line of a table that has none, which must not count as a choice.
        self._quiet = True
        super().focusInEvent(event)
        self._quiet = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._go_to_entry()
        column, item = self.current() or (None, 0)
        editing = column and self.state() != QAbstractItemView.State.EditingState and column.editing
        if editing and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            editing.commit(item, "")
        elif editing and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.edit(self.currentIndex())
        else:
            super().keyPressEvent(event)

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
        if items is not self.items:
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
