"""The selected split's feature among the rows that reach it, with the threshold and the selected row."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from tensorwood.explanation.traffic import Histogram, Traffic, by_category
from tensorwood.explanation.words import brief, is_about_zero, node_name, side
from tensorwood.model.arrays import Floats
from tensorwood.model.features import feature_name
from tensorwood.model.phrases import counted, number, value_text
from tensorwood_gui.inspect.bars import apart, draw_bars, place_of
from tensorwood_gui.inspect.pointing import Pointer
from tensorwood_gui.inspect.selection import Change, Selection
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import CENTRE, LEFT, RIGHT, small_font, write
from tensorwood_gui.theme import theme

_BINS, _CATEGORIES, _MOST_ROWS = 40, 12, 50_000
_GAP, _LEGIBLE = 10, 14
"""Pixels between labels, and the letters that a name keeps at the least."""


class HistogramView(QWidget):
    """For a leaf it shows the split above."""

    def __init__(self, inspection: Inspection) -> None:
        super().__init__()
        self._inspection = inspection
        self.histogram: Histogram | None = None
        self.caption = ""
        self._split = 0
        self.setFont(small_font(self))
        self.setMinimumHeight(round(self.fontMetrics().height() * 4.4))
        Pointer(self, self._describe)
        self.setAccessibleName("Histogram of the split's feature")
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        selection, data = self._inspection.selection, self._inspection.data
        if change & (Change.NODE | Change.TRAFFIC):
            self.histogram, self.caption = None, "Following the rows…"
            wanted = (
                selection is not None and len(selection.path) > 1 and data is not None and len(data.rows) > 0
            )
            self.setVisible(wanted)
            if wanted and selection is not None and selection.traffic is not None:
                self._count(selection, selection.traffic)
            self.setAccessibleDescription(self.caption)
        self.update()

    def _count(self, selection: Selection, traffic: Traffic) -> None:
        forest, node = selection.forest, selection.focus
        self._split = split = int(forest.parent[node]) if forest.is_leaf[node] else node
        bins = _CATEGORIES if by_category(forest, split) else _BINS
        self.histogram = found = traffic.histogram(split, bins, _MOST_ROWS)
        total = int(found.left.sum() + found.right.sum()) + found.others + found.missing
        parts = [
            feature_name(selection.ensemble.features, int(forest.feature[split])),
            f"{counted(traffic.count(split), 'row')} at {node_name(forest, split)}",
        ]
        for count, what in ((found.missing, "missing"), (found.others, "in rarer categories")):
            if count:
                parts.append(f"{count / total:.0%} {what}" if count >= total / 100 else f"under 1% {what}")
        self.caption = ", ".join(parts) + (" (bars from a sample)" if found.sampled else "")

    def _area(self) -> QRectF:
        line = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(10, line + 4, -10, -line - 1)

    def _bin_name(self, index: int) -> str:
        selection, found = self._inspection.selection, self.histogram
        assert selection is not None and found is not None
        if found.categories is not None:
            feature = int(selection.forest.feature[self._split])
            return value_text(selection.ensemble.features, feature, float(found.categories[index]))
        assert found.edges is not None
        low, high = _edge_text(found.edges, index), _edge_text(found.edges, index + 1)
        return {0: f"up to {high}", len(found.left) - 1: f"from {low}"}.get(index, f"{low} to {high}")

    def _describe(self, point: QPointF) -> str:
        found, area = self.histogram, self._area()
        if found is None or not len(found.left) or not area.contains(point):
            return f"{self.caption}\nThe dot is this row."
        index = min(int((point.x() - area.left()) / area.width() * len(found.left)), len(found.left) - 1)
        left, right = int(found.left[index]), int(found.right[index])
        going = f", going {side(left > right)}" if left + right else ""
        return f"{self._bin_name(index)}: {counted(left + right, 'row')}{going}"

    def paintEvent(self, event: QPaintEvent) -> None:
        selection, found, colours, area = (
            self._inspection.selection,
            self.histogram,
            theme.colours,
            self._area(),
        )
        with QPainter(self) as painter:
            painter.setPen(QColor(colours.line))
            painter.drawLine(0, 0, self.width(), 0)
            painter.drawLine(area.bottomLeft(), area.bottomRight())
            painter.setPen(QColor(colours.muted))
            write(painter, QRectF(8, 2, self.width() - 16, self.fontMetrics().height()), self.caption, LEFT)
            if selection is None or found is None or not (found.left + found.right).any():
                return
            self._draw_scale(painter, found)
            draw_bars(painter, area, found, colours)
            place = place_of(found, float(selection.explanation.row[selection.forest.feature[self._split]]))
            if place is not None:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(colours.surface), 1.5))
                painter.setBrush(QColor(colours.path))
                painter.drawEllipse(QPointF(area.left() + place * area.width(), area.bottom() - 3), 4.5, 4.5)

    def category_labels(self) -> list[tuple[QRectF, str]]:
        """As many as can be read: the row's own first, then those on the side that has fewer."""
        selection, found, area, metrics = (
            self._inspection.selection,
            self.histogram,
            self._area(),
            self.fontMetrics(),
        )
        assert selection is not None and found is not None and found.categories is not None
        pitch, left = area.width() / len(found.left), found.left > found.right
        own = found.categories == selection.explanation.row[selection.forest.feature[self._split]]
        labels = []
        for index in np.lexsort((left != (left.mean() <= 0.5), ~own)).tolist():
            room = max(pitch - _GAP, metrics.averageCharWidth() * _LEGIBLE)
            name = metrics.elidedText(self._bin_name(index), Qt.TextElideMode.ElideRight, int(room))
            box = QRectF(0, area.bottom() + 1, metrics.horizontalAdvance(name) + 2, metrics.height())
            middle = area.left() + (index + 0.5) * pitch
            box.moveLeft(max(min(middle - box.width() / 2, self.width() - box.width() - 2), 2))
            labels.append((box, name))
        return [labels[at] for at in apart([(box.center().x(), box.width()) for box, _ in labels], _GAP - 2)]

    def _draw_scale(self, painter: QPainter, found: Histogram) -> None:
        area, metrics, threshold = self._area(), self.fontMetrics(), found.threshold
        under = QRectF(area.left(), area.bottom() + 1, area.width(), metrics.height())
        if found.edges is None:
            for box, name in self.category_labels():
                write(painter, box, name, CENTRE)
            return
        bound = number(0 if is_about_zero(threshold) else threshold)
        cut = QRectF(0, under.top(), metrics.horizontalAdvance(bound) + 8, under.height())
        middle = area.left() + (place_of(found, threshold) or 0) * area.width()
        cut.moveLeft(np.clip(middle - cut.width() / 2, 2, self.width() - cut.width() - 2))
        for edge, end in ((0, LEFT), (-1, RIGHT)):
            words = _edge_text(found.edges, edge)
            if not painter.boundingRect(under, end, words).intersects(cut):
                write(painter, under, words, end)
        painter.setPen(QColor(theme.colours.text))
        write(painter, cut, bound, CENTRE)


def _edge_text(edges: Floats, index: int) -> str:
    """With the digits that tell it from the next edge."""
    widths = abs(edges[index]) / ((edges[1] - edges[0]) or 1)
    return brief(float(edges[index]), len(str(int(widths))) + 1)
