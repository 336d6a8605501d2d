"""The selected split's feature among the rows that reach it, with the threshold and the selected row."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QHelpEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from tensorwood.model.analysis_traffic import Histogram
from tensorwood.model.analysis_words import brief, node_name
from tensorwood.model.model import feature_name
from tensorwood.model.phrases import number, value_text
from tensorwood_gui.inspect.bars import draw_bars, place_of
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import CENTRE, LEFT, RIGHT, small_font
from tensorwood_gui.text import counted, tooltip
from tensorwood_gui.theme import theme

_BINS, _CATEGORIES, _MOST_ROWS = 40, 12, 50_000


class HistogramView(QWidget):
    """For a leaf it shows the split above."""

    def __init__(self, inspection: Inspection) -> None:
        super().__init__()
        self._inspection = inspection
        self.histogram: Histogram | None = None
        self.caption = ""
        self._split = 0
        self.setFont(small_font(self))
        self.setFixedHeight(round(self.fontMetrics().height() * 4.4))
        self.setAccessibleName("Histogram of the split's feature")
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        selection, data = self._inspection.selection, self._inspection.data
        if change & (Change.NODE | Change.TRAFFIC):
            self.histogram, self.caption = None, "Following the rows…"
            self.setVisible(
                selection is not None and data is not None and len(selection.path) > 1 and len(data.rows) > 0
            )
            if selection is not None and selection.traffic is not None and len(selection.path) > 1:
                forest, node = selection.forest, selection.focus
                self._split = split = int(forest.parent[node]) if forest.is_leaf[node] else node
                bins = _CATEGORIES if forest.set_id[split] >= 0 else _BINS
                self.histogram = found = selection.traffic.histogram(split, bins, _MOST_ROWS)
                name = feature_name(selection.ensemble.features, int(forest.feature[split]))
                self.caption = (
                    f"{name}, {counted(selection.traffic.count(split), 'row')} at {node_name(forest, split)}"
                )
                total = int(found.left.sum() + found.right.sum()) + found.others + found.missing
                for count, what in ((found.missing, "missing"), (found.others, "in rarer categories")):
                    self.caption += (
                        f", {count / total:.0%} {what}".replace(" 0%", " under 1%") if count else ""
                    )
                self.caption += " (bars from a sample)" * found.sampled
            self.setAccessibleDescription(self.caption)
        self.update()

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
        low, high = (number(float(edge)) for edge in found.edges[index : index + 2])
        return (
            f"up to {high}"
            if not index
            else f"from {low}"
            if index == len(found.left) - 1
            else f"{low} to {high}"
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        selection, found, colours = self._inspection.selection, self.histogram, theme.colours
        area, metrics = self._area(), QFontMetricsF(self.font())
        with QPainter(self) as painter:

            def write(box: QRectF, words: str, side: int) -> None:
                painter.drawText(
                    box, side, metrics.elidedText(words, Qt.TextElideMode.ElideRight, box.width())
                )

            painter.setPen(QColor(colours.line))
            painter.drawLine(0, 0, self.width(), 0)
            painter.drawLine(area.bottomLeft(), area.bottomRight())
            painter.setPen(QColor(colours.muted))
            write(QRectF(8, 2, self.width() - 16, metrics.height()), self.caption, LEFT)
            if selection is None or found is None or not (found.left + found.right).any():
                return
            threshold = float(selection.forest.threshold[self._split])
            under = QRectF(area.left(), area.bottom() + 1, area.width(), metrics.height())
            if found.edges is None:
                width = under.width() / len(found.left)
                for index in range(len(found.left)):
                    box = QRectF(under.left() + index * width, under.top(), width, under.height())
                    write(box, self._bin_name(index), CENTRE)
            else:
                cut = QRectF(0, under.top(), metrics.horizontalAdvance(number(threshold)) + 8, under.height())
                middle = area.left() + (place_of(found, threshold) or 0) * area.width()
                cut.moveLeft(np.clip(middle - cut.width() / 2, 2, self.width() - cut.width() - 2))
                for edge, side in ((0, LEFT), (-1, RIGHT)):
                    words = brief(float(found.edges[edge]), 3)
                    if not painter.boundingRect(under, side, words).intersects(cut):
                        write(under, words, side)
                painter.setPen(QColor(colours.text))
                write(cut, number(threshold), CENTRE)
            draw_bars(painter, area, found, threshold, colours)
            place = place_of(found, float(selection.explanation.row[selection.forest.feature[self._split]]))
            if place is not None:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(colours.surface), 1.5))
                painter.setBrush(QColor(colours.path))
                painter.drawEllipse(QPointF(area.left() + place * area.width(), area.bottom() - 3), 4.5, 4.5)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            words, found, area = f"{self.caption}\nThe dot is this row.", self.histogram, self._area()
            if found is not None and len(found.left) and area.contains(event.pos()):
                index = min(
                    int((event.x() - area.left()) / area.width() * len(found.left)), len(found.left) - 1
                )
                left, right = int(found.left[index]), int(found.right[index])
                words = f"{self._bin_name(index)}: {counted(left + right, 'row')}"
                words += f", going {'left' if left else 'right'}" * bool(left + right)
            QToolTip.showText(event.globalPos(), tooltip(words), self)
            return True
        return super().event(event)
