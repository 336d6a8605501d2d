"""The waterfall: a listing of a row's reasons, with a bar for each on one axis."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QPen, QPolygonF, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from tensorwood.analysis.row_reasons import RowReasons
from tensorwood.analysis.waterfall import Fall, Waterfall
from tensorwood.model.phrases import number
from tensorwood_gui.inspect.listing.cells import PAD, Index
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.row.editing import Editor
from tensorwood_gui.inspect.widgets import CENTRE, small_font
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.theme import theme

VALUE, BARS = 1, 2
BASE, REST, TOTAL = -2, -3, -4
"""The items that are no column. To a listing, −1 is no item."""
_INSET = 10
_POINT = 5
_FEWEST = 5


class WaterfallView(Listing):
    picked = Signal(int)
    """With the column of a reason that was clicked or moved to."""
    asked_about = Signal()
    """A reason was clicked, and not on its value, which is for editing."""

    def __init__(self, jobs: Jobs, editor: Editor) -> None:
        super().__init__("Reasons", jobs)
        self._editor = editor
        self.waterfall: Waterfall | None = None
        self.falls: dict[int, Fall] = {}
        self._row: RowReasons | None = None
        self._unfolded, self._selected = False, 0
        self.entry_column = VALUE
        self.setEditTriggers(self.editTriggers() & ~QAbstractItemView.EditTrigger.SelectedClicked)
        self.setItemDelegateForColumn(BARS, _Bars(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._axis = _Axis(self)
        self.horizontalHeader().setSectionsClickable(False)
        self.horizontalHeader().sectionResized.connect(self._place_axis)
        self.chosen.connect(self._pick)
        self.clicked.connect(self._click)

    def show_row(self, row: RowReasons, waterfall: Waterfall, selected: int) -> None:
        self._selected = selected
        if waterfall is not self.waterfall:
            self._unfolded &= self._row is not None and self._row.explainer is row.explainer
            self._row, self.waterfall = row, waterfall
            self._lay_out()
        elif selected in self.falls:
            self.mark(selected)

    @property
    def cutoff_text(self) -> str:
        cutoff = self._row.score.cutoff if self._row else None
        return "" if cutoff is None else f"cut-off {number(cutoff, exact=True)}"

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.state() != QAbstractItemView.State.EditingState:
            self._lay_out()

    def edit(  # type: ignore[override]
        self,
        index: Index,
        trigger: QAbstractItemView.EditTrigger = QAbstractItemView.EditTrigger.AllEditTriggers,
        event: QEvent | None = None,
    ) -> bool:
        editable = index.isValid() and self._is_raw(int(self.items[index.row()]))
        return editable and super().edit(index, trigger, event)  # type: ignore[arg-type]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Space does what a click does, and so does Enter where there is nothing to edit."""
        index, enters = self.currentIndex(), event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if index.isValid() and (
            event.key() == Qt.Key.Key_Space or (enters and not self._is_raw(int(self.items[index.row()])))
        ):
            self._click(index.siblingAtColumn(0))
        else:
            super().keyPressEvent(event)

    def _is_raw(self, item: int) -> bool:
        return self._row is not None and 0 <= item < self._row.explainer.raw

    def _pick(self, item: int) -> None:
        if item >= 0:
            self.picked.emit(item)

    def _click(self, index: Index) -> None:
        on_value, item = index.column() == VALUE, int(self.items[index.row()])
        self._open(item)
        if item >= 0 and not on_value:
            self.asked_about.emit()

    def _open(self, item: int) -> None:
        self._pick(item)
        if item == REST:
            self._unfolded = True
            self._lay_out()

    def _lay_out(self) -> None:
        """As many lines as fit, with the smallest reasons in the last of them."""
        if (row := self._row) is None or (waterfall := self.waterfall) is None:
            return
        least, room = self.fontMetrics().height() + 6, self.viewport().height()
        falls = waterfall.falls(None if self._unfolded else max(room // least - 2, _FEWEST))
        self.falls = {
            BASE: Fall(None, "Base", waterfall.base, 0),
            **{REST if fall.column is None else fall.column: fall for fall in falls},
            TOTAL: Fall(None, "This row", waterfall.total, 0),
        }
        down = self.verticalScrollBar().value()
        self.verticalHeader().setDefaultSectionSize(int(np.clip(room // len(self.falls), least, least * 1.6)))
        self.fill(self._columns(row, waterfall), np.array([*self.falls]))
        self.horizontalHeader().setSectionResizeMode(BARS, QHeaderView.ResizeMode.Stretch)
        self.verticalScrollBar().setValue(down)
        self.mark(self._selected)
        self._place_axis()

    def _columns(self, row: RowReasons, waterfall: Waterfall) -> list[ListColumn]:
        falls, aspect, edited = self.falls, waterfall.aspect, row.edited
        base = aspect.score_at(waterfall.base)
        scores = {} if base is None else {BASE: row.score.text(base), TOTAL: row.score.text(row.result)}

        def value(item: int) -> str:
            return scores.get(item, "") if item < 0 else row.value(item)

        def amount(item: int) -> str:
            is_end = item in (BASE, TOTAL)
            return waterfall.text(falls[item].start if is_end else falls[item].amount, sign=not is_end)

        def tip(item: int) -> str:
            if item == BASE:
                return (
                    f"The {aspect.title} before any column is known: its mean over the weights of the nodes."
                )
            if item == TOTAL:
                return f"The {aspect.title} of this row: the base and all the reasons added up."
            if item == REST:
                return "Click to list them all."
            was = f" (was {row.value(item, exact=True, unedited=True)})" if item in edited else ""
            named = " = ".join(filter(None, (falls[item].name, row.value(item, exact=True))))
            return f"{named}{was}\n{amount(item)} on the {aspect.title}"

        def widest(text: Callable[[int], str], most: int) -> str:
            return (
                max((text(item)[:most] for item in [*falls][:100]), key=self.fontMetrics().horizontalAdvance)
                + "0"
            )

        editing = self._editor.editing(int)
        guarded = replace(
            editing, commit=lambda item, typed: editing.commit(item, typed) if self._is_raw(item) else None
        )
        return [
            ListColumn(
                "Column", name := lambda item: falls[item].name, sample=widest(name, 32), lead=name, tip=tip
            ),
            ListColumn(
                "Value",
                value,
                numeric=True,
                sample=max(widest(value, 18), "000,000,000", key=len),
                tip=tip,
                tint=lambda item: theme.colours.edited if item in edited else None,
                editing=guarded,
            ),
            ListColumn("", lambda _: "", about=f"The {row.score.title if scores else aspect.title}", tip=tip),
            ListColumn(
                "Reason", amount, numeric=True, sample=widest(amount, 20), about=aspect.reading, tip=tip
            ),
        ]

    def _place_axis(self) -> None:
        header = self.horizontalHeader()
        self._axis.setGeometry(
            header.sectionViewportPosition(BARS), 0, header.sectionSize(BARS), header.height()
        )
        self._axis.update()


def _x(area: QRectF, waterfall: Waterfall, place: float) -> float:
    return area.left() + _INSET + waterfall.along(place) * (area.width() - 2 * _INSET)


class _Axis(QWidget):
    """Over the title of the bars, where it stays in view."""

    def __init__(self, view: WaterfallView) -> None:
        super().__init__(view.horizontalHeader().viewport())
        self._view = view
        self.setFont(small_font(view))
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, event: QPaintEvent) -> None:
        if (waterfall := self._view.waterfall) is None:
            return
        area, colours = QRectF(self.rect()), theme.colours
        marks = [(*mark, colours.muted) for mark in waterfall.marks()]
        if waterfall.cutoff is not None and waterfall.shows_cutoff:
            marks.insert(0, (waterfall.cutoff, self._view.cutoff_text, colours.text))
        taken: list[QRectF] = []
        with QPainter(self) as painter:
            for place, words, colour in marks:
                width = self.fontMetrics().horizontalAdvance(words) + PAD
                left = min(max(_x(area, waterfall, place) - width / 2, 0), area.width() - width)
                box = QRectF(left, 0, width, area.height())
                if not any(map(box.intersects, taken)):
                    taken.append(box)
                    painter.setPen(QColor(colour))
                    painter.drawText(box, CENTRE, words)


class _Bars(QStyledItemDelegate):
    def __init__(self, view: WaterfallView) -> None:
        super().__init__(view)
        self._view = view
        self._grid: tuple[Waterfall | None, list[float]] = None, []

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if (waterfall := self._view.waterfall) is None:
            return
        item, area, colours = int(self._view.items[index.row()]), QRectF(option.rect), theme.colours
        fall, middle = self._view.falls[item], area.center().y()
        start, end = _x(area, waterfall, fall.start), _x(area, waterfall, fall.end)

        def upright(x: float, colour: str, top: float, bottom: float, dashed: bool = False) -> None:
            painter.setPen(QPen(QColor(colour), 1, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
            painter.drawLine(QLineF(round(x), top, round(x), bottom))

        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, QColor(colours.tint(colours.accent, 0.2)))
        if self._grid[0] is not waterfall:
            self._grid = waterfall, [place for place, _ in waterfall.marks()]
        for place in self._grid[1]:
            upright(_x(area, waterfall, place), colours.tint(colours.line, 0.5), area.top(), area.bottom())
        if waterfall.cutoff is not None and waterfall.shows_cutoff:
            upright(
                _x(area, waterfall, waterfall.cutoff), colours.text, area.top(), area.bottom(), dashed=True
            )
        if item != BASE:
            upright(start, colours.disabled, area.top(), middle)
        if item != TOTAL:
            upright(end, colours.disabled, middle, area.bottom())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if item in (BASE, TOTAL):
            painter.setBrush(QColor(colours.path if item == TOTAL else colours.muted))
            painter.drawEllipse(QPointF(start, middle), 6, 6)
        elif fall.amount:
            way, half = (1 if fall.amount > 0 else -1), area.height() * 0.3
            length = max(abs(end - start), 1.5)
            tip, neck = start + way * length, start + way * max(length - _POINT, 0)
            corners = ((start, -half), (neck, -half), (tip, 0), (neck, half), (start, half))
            painter.setBrush(QColor(colours.positive if way > 0 else colours.negative))
            painter.drawPolygon(QPolygonF([QPointF(x, middle + y) for x, y in corners]))
        painter.restore()
