"""Score against score. A row that crosses the cut-off lies in one of two corners, and points its way."""

import numpy as np
import pyqtgraph as pg
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from tensorwood.comparison.scatter import drawn_rows, limits, points
from tensorwood.comparison.scored import ScoredTable
from tensorwood_gui.theme import theme
from tensorwood_gui.views.compare.focus import Focus
from tensorwood_gui.views.plot import Plot

_CROWD = 3000
_REACH = 12
"""Pixels from a click to the row that it picks."""


class ScatterPane(Plot):
    def __init__(self, focus: Focus) -> None:
        self._focus = focus
        self._ring: pg.ScatterPlotItem | None = None
        super().__init__("Score against score", "Old", "New", zoomable=True)
        self._key = QLabel()
        self.top.addWidget(self._key)
        self.card.moved.connect(self._show)
        self.setToolTip("Click a dot to pick its row. The wheel zooms.")
        self.item.scene().sigMouseClicked.connect(self._clicked)
        for signal in (focus.compared, focus.cutoff_moved, focus.segment_changed):
            signal.connect(self._show)
        focus.row_changed.connect(self._mark)

    def _show(self) -> None:
        self.show_drawing(self._draw_rows)

    def _draw_rows(self, plot: pg.PlotItem) -> None:
        self._ring = None
        self._key.clear()
        if (table := self._focus.table) is None:
            return
        colours, rows, segment = theme.colours, drawn_rows(table), self._focus.segment
        inside = np.ones(len(rows), bool) if segment is None else np.isin(rows, segment.rows)
        way, dot = table.crossing[rows], (2 if len(rows) > _CROWD else 4) + 2 * self.card.filling
        for which, symbol, size, colour in (
            (~inside, "o", dot, colours.line),
            (inside & (way == 0), "o", dot, colours.muted + ("90" if segment is None else "d0")),
            (inside & (way > 0), "t1", dot + 2, colours.positive + "b0"),
            (inside & (way < 0), "t", dot + 2, colours.negative + "b0"),
        ):
            plot.addItem(
                pg.ScatterPlotItem(
                    *points(table, rows[which]), symbol=symbol, size=size, brush=colour, pen=None
                )
            )
        plot.addItem(pg.InfiniteLine(angle=45, pen=pg.mkPen(colours.muted)), ignoreBounds=True)
        if table.score.cutoff is not None:
            self._draw_cutoff(plot, table, table.score.cutoff)
        self._ring = pg.ScatterPlotItem(size=12, pen=pg.mkPen(colours.path, width=2.5), brush=None)
        plot.addItem(self._ring, ignoreBounds=True)
        plot.setRange(xRange=limits(table), yRange=limits(table), padding=0)
        self._mark()

    def _draw_cutoff(self, plot: pg.PlotItem, table: ScoredTable, cutoff: float) -> None:
        colours, segment = theme.colours, self._focus.segment
        for angle in (0, 90):
            pen = pg.mkPen(colours.muted, style=Qt.PenStyle.DashLine)
            plot.addItem(pg.InfiniteLine((cutoff, cutoff), angle, pen=pen), ignoreBounds=True)
        up, down = table.crossings(slice(None) if segment is None else segment.rows)
        self._key.setText(
            f'<span style="color: {colours.positive}">▲ {up:,}</span> &nbsp;'
            f'<span style="color: {colours.negative}">▼ {down:,}</span>'
        )
        self._key.setToolTip(f"{up:,} cross the cut-off upward, and {down:,} downward")

    def _mark(self) -> None:
        if (table := self._focus.table) is not None and self._ring is not None:
            row = np.array([self._focus.row])
            self._ring.setData(*points(table, row[table.finite[row]]))

    def _clicked(self, event: MouseClickEvent) -> None:
        table, view, segment = self._focus.table, self.item.getViewBox(), self._focus.segment
        if table is None or not table.finite.any() or not view.sceneBoundingRect().contains(event.scenePos()):
            return
        rows = np.flatnonzero(table.finite) if segment is None else segment.rows
        place, pixel = view.mapSceneToView(event.scenePos()), np.array(view.viewPixelSize())
        distance = np.hypot(*((points(table, rows).T - (place.x(), place.y())) / pixel).T)
        if distance.min() <= _REACH:
            self._focus.pick(int(rows[distance.argmin()]))
