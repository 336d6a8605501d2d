"""A read-only table of a few thousand rows at most, sortable by what its cells stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QTableView

from tensorwood.model.phrases import size_text
from tensorwood_gui import text
from tensorwood_gui.icons import icon
from tensorwood_gui.state.notices import Tone
from tensorwood_gui.theme import theme
from tensorwood_gui.views.banner import tone_colour

Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_ROOT = QModelIndex()


@dataclass(frozen=True)
class Cell:
    text: str
    number: float | None = None
    """What it sorts by. A cell that has one is aligned to the right."""
    tip: str = ""
    tone: Tone | None = None
    muted: bool = False

    @classmethod
    def of_size(cls, count: int | None, tip: str = "") -> "Cell":
        return cls("" if count is None else size_text(count), count, tip)

    @property
    def key(self) -> tuple[int, float, str]:
        if self.number is None:
            return 0, 0.0, self.text.casefold()
        return (1, self.number, "") if self.number == self.number else (2, 0.0, "")


class _Cells(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.headers: Sequence[str] = ()
        self.rows: Sequence[Sequence[Cell]] = ()
        self.order: list[int] = []

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation is Qt.Orientation.Horizontal and section < len(self.headers):
            if role == _Role.DisplayRole:
                return text.menu_text(self.headers[section])
            if role == _Role.TextAlignmentRole:
                return _alignment(any(row[section].number is not None for row in self.rows[:50]))
        return None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        cell = self.rows[self.order[index.row()]][index.column()]
        if role == _Role.DisplayRole:
            return cell.text
        if role == _Role.ToolTipRole:
            return text.tooltip(cell.tip or cell.text)
        if role == _Role.TextAlignmentRole:
            return _alignment(cell.number is not None)
        if role == _Role.DecorationRole and cell.tone is not None:
            return icon(cell.tone.value, tone_colour(cell.tone))
        if role == _Role.ForegroundRole and cell.muted:
            return QColor(theme.colours.muted)
        return None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        self.order = list(range(len(self.rows)))
        if 0 <= column < len(self.headers):
            descending = order is Qt.SortOrder.DescendingOrder
            self.order.sort(key=lambda row: self.rows[row][column].key, reverse=descending)
        self.endResetModel()


def _alignment(number: bool) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if number else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


class Grid(QTableView):
    """Its signals and methods number the rows as they were given, however they are sorted."""

    moved = Signal()
    """Another row is the current one, or none is."""
    entered_row = Signal()
    """Enter was pressed on the current row."""

    def __init__(self, name: str, *, sortable: bool = True) -> None:
        super().__init__()
        self._cells = _Cells(self)
        self.setModel(self._cells)
        self.setObjectName("card")
        self.setAccessibleName(name)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(30)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        self.setSortingEnabled(sortable)
        self.selectionModel().currentRowChanged.connect(self.moved)
        self._cells.modelReset.connect(self.moved)

    def fill(self, headers: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        """Show these rows, keeping the order that the user chose."""
        cells, header = self._cells, self.horizontalHeader()
        cells.headers, cells.rows = headers, rows
        cells.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        em = self.fontMetrics().averageCharWidth()
        for column in range(len(headers) - 1):
            wanted = max(self.sizeHintForColumn(column) + em, header.sectionSizeHint(column))
            self.setColumnWidth(column, min(wanted, 42 * em))

    def wrap_to(self, lines: int) -> None:
        self.setWordWrap(True)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().lineSpacing() * lines + 8)

    def fit_height(self) -> None:
        rows = self.verticalHeader().length() + self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(rows + 2 * self.frameWidth() + self.horizontalScrollBar().sizeHint().height())

    @property
    def order(self) -> list[int]:
        return self._cells.order

    @property
    def current(self) -> int | None:
        row = self.currentIndex().row()
        return self.order[row] if row >= 0 else None

    def pick(self, row: int | None) -> None:
        if row in self.order:
            self.selectRow(self.order.index(row))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.current is not None and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.entered_row.emit()
        else:
            super().keyPressEvent(event)
