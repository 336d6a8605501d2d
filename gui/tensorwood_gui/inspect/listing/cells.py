"""The Qt model behind a listing, and how its cells and titles are painted."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QRectF,
    QSize,
    Qt,
)
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPalette
from PySide6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from tensorwood.model.arrays import Ints
from tensorwood_gui.icons import icon
from tensorwood_gui.inspect.listing.columns import Columns, ListColumn
from tensorwood_gui.inspect.widgets import LEFT, RIGHT, shorten, write
from tensorwood_gui.text import tooltip
from tensorwood_gui.theme import theme

PAD = 6
_ICON = 16
Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_READ_ONLY = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _READ_ONLY | Qt.ItemFlag.ItemIsEditable


class Lines(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.columns: Columns = ()
        self.items: Ints = np.zeros(0, np.int64)

    def replace(self, columns: Columns, items: Ints) -> None:
        self.beginResetModel()
        self.columns, self.items = columns, items
        self.endResetModel()

    def at(self, index: Index) -> tuple[ListColumn, int]:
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
        if role == _Role.InitialSortOrderRole and column.bar:
            return Qt.SortOrder.DescendingOrder.value
        if role == _Role.ToolTipRole:
            return tooltip(column.about or column.title)
        return column.title if role in (_Role.DisplayRole, _Role.AccessibleTextRole) else None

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


class CellPainter(QStyledItemDelegate):
    """Painting a cell in one call is several times faster than answering Qt role by role."""

    def __init__(self, lines: Lines) -> None:
        super().__init__(lines)
        self._lines = lines
        self.lit: Callable[[], int | None] = lambda: None
        """Gives the item that is the picked row."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        (column, item), colours, cell = self._lines.at(index), theme.colours, option.rect
        if item == self.lit():
            painter.fillRect(cell, QColor(colours.tint(colours.path, 0.2)))
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(cell, QColor(colours.tint(colours.accent, 0.2)))
        if column.tint and (tint := column.tint(item)):
            painter.fillRect(cell.adjusted(1, 1, -1, -1), QColor(colours.tint(tint, 0.28)))
        if column.bar and (share := column.bar(item)):
            length = (cell.width() - 4) * min(abs(share), 1)
            bar = QRectF(cell.right() - 1 - length, cell.top() + 3, length, cell.height() - 6)
            painter.fillRect(
                bar, QColor(colours.tint(colours.negative if share < 0 else colours.positive, 0.3))
            )
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(QColor(colours.tint(colours.accent, 0.7)))
            painter.drawRect(cell.adjusted(0, 0, -1, -1))
        inner = cell.adjusted(PAD, 0, -PAD, 0)
        words, metrics = column.text(item), option.fontMetrics
        if column.tone and (tone := column.tone(item)):
            icon(tone.value, tone.colour).paint(
                painter, QRect(inner.left(), inner.top(), _ICON, inner.height())
            )
            inner.setLeft(inner.left() + _ICON + PAD)
        if column.lead and (over := metrics.horizontalAdvance(words) - inner.width()) > 0:
            lead = column.lead(item)
            room = max(metrics.horizontalAdvance(lead) - over - 1, inner.width() / 4)
            words = shorten(QFontMetricsF(metrics), lead, room) + words.removeprefix(lead)
        painter.setPen(QColor(colours.muted if column.muted else colours.text))
        if inner.height() >= 2 * metrics.lineSpacing() and not column.numeric:
            painter.drawText(inner, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap, words)
        else:
            write(painter, inner, words, RIGHT if column.numeric else LEFT)

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        column, item = self._lines.at(index)
        if not column.editing or not (choices := column.editing.choices(item)):
            editor: QWidget = QLineEdit(parent, alignment=Qt.AlignmentFlag.AlignRight)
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
        self.commitData.emit(editor := self.sender())
        self.closeEditor.emit(editor, QStyledItemDelegate.EndEditHint.NoHint)


class Titles(QHeaderView):
    """Flat, and aligned with the cells."""

    def __init__(self, lines: Lines, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self._lines = lines
        self.setAccessibleName("Column titles")
        self.setSectionsClickable(True)
        self.setSortIndicatorShown(True)
        self.setSortIndicatorClearable(True)
        self.setMinimumSectionSize(24)
        self.setFixedHeight(self.fontMetrics().height() + 8)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.viewport().setBackgroundRole(QPalette.ColorRole.Base)

    def sectionSizeFromContents(self, place: int) -> QSize:
        return QSize(self.defaultSectionSize(), self.height())

    def paintSection(self, painter: QPainter, rect: QRect, place: int) -> None:
        column, colours, sorts = (
            self._lines.columns[place],
            theme.colours,
            self.sortIndicatorSection() == place,
        )
        painter.fillRect(rect, QColor(colours.surface))
        painter.setPen(QColor(colours.line))
        painter.drawLine(rect.bottomLeft(), rect.bottomRight())
        painter.setPen(QColor(colours.accent if sorts else colours.muted))
        inner = rect.adjusted(PAD, 0, -PAD, 0)
        words = self.fontMetrics().elidedText(column.title, Qt.TextElideMode.ElideRight, inner.width() + 2)
        painter.drawText(inner, (RIGHT if column.numeric else LEFT) | Qt.TextFlag.TextDontClip, words)
        if sorts:
            # Over the title, so that a narrow column needs no room for it.
            up = self.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder
            x = inner.right() - 6 if column.numeric else inner.left() + 6
            tip, base = (0, 4) if up else (4, 0)
            painter.setBrush(painter.pen().color())
            painter.drawPolygon([QPoint(x - 4, base), QPoint(x + 4, base), QPoint(x, tip)])
