"""The whole tree in small, with the part in view marked."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF, QTransform
from PySide6.QtWidgets import QWidget

from tensorwood_gui.inspect.selection import Selection
from tensorwood_gui.inspect.tree.layout import TreeLayout
from tensorwood_gui.inspect.tree.picture import segments
from tensorwood_gui.theme import Colours, mix, theme

_INSET = 5


class Minimap(QWidget):
    pointed = Signal(QPointF)
    """With a layout x and a level."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._shown: tuple[Selection, TreeLayout] | None = None
        self._seen = QRectF()
        self._onto_map = QTransform()
        self._drawn: tuple[TreeLayout, Colours, QPixmap] | None = None
        self.setFixedSize(112, 60)
        self.setAccessibleName("Minimap of the tree")
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_part(self, selection: Selection, layout: TreeLayout, seen: QRectF) -> None:
        self._shown, self._seen = (selection, layout), seen
        across = (self.width() - 2 * _INSET) / max(float(np.ptp(layout.x)), 1)
        down = (self.height() - 2 * _INSET) / max(layout.depth, 1)
        self._onto_map = QTransform(across, 0, 0, down, _INSET - float(layout.x.min()) * across, _INSET)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._shown is None:
            return
        (selection, layout), colours = self._shown, theme.colours
        frame = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawPixmap(0, 0, self._outline(layout, colours))
            path = [
                QPointF(float(layout.x[at]), float(layout.level[at])) for at in layout.places(selection.path)
            ]
            painter.setPen(QPen(QColor(colours.path), 1.5))
            painter.drawPolyline(self._onto_map.map(QPolygonF(path)))
            painter.setPen(QColor(colours.line))
            painter.drawRect(frame)
            glass = QColor(colours.accent)
            painter.setPen(glass)
            glass.setAlpha(30)
            painter.setBrush(glass)
            painter.drawRect(self._onto_map.mapRect(self._seen).adjusted(-1, 0, 1, 0).intersected(frame))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pointed.emit(self._onto_map.inverted()[0].map(event.position()))

    mouseMoveEvent = mouseDoubleClickEvent = mousePressEvent

    def _outline(self, layout: TreeLayout, colours: Colours) -> QPixmap:
        if self._drawn is None or self._drawn[:2] != (layout, colours):
            pixmap = QPixmap(self.size() * self.devicePixelRatioF())
            pixmap.setDevicePixelRatio(self.devicePixelRatioF())
            pixmap.fill(QColor(colours.surface))
            onto = self._onto_map
            x, y = layout.x * onto.m11() + onto.dx(), layout.level * onto.m22() + onto.dy()
            with QPainter(pixmap) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(mix(colours.line, colours.muted, 0.3)), 0))
                painter.drawPath(segments(x[layout.parent], y[layout.parent], x, y))
            self._drawn = layout, colours, pixmap
        return self._drawn[2]
