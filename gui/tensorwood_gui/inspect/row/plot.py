"""The row's margin, building up tree by tree."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip

from tensorwood.model.analysis_row import BuildUp, Explanation, build_up, contributions
from tensorwood.model.analysis_words import signed
from tensorwood.model.arrays import Floats
from tensorwood.model.forest import Aggregate
from tensorwood.model.phrases import number
from tensorwood_gui.inspect.selection import Change, Selection
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import is_click, small_font
from tensorwood_gui.text import tooltip
from tensorwood_gui.theme import theme

_MOST_DOTS = 40
_MOST_BOLD_POINTS = 600


class _TreeAxis(pg.AxisItem):  # type: ignore[misc]
    """Whole trees only, and the base score before the first."""

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        least = max((high - low) / max(size / 55, 1), 1)
        power = 10 ** np.floor(np.log10(least))
        return [(next(step * power for step in (1, 2, 5, 10) if step * power >= least), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{value:,.0f}" if value >= 0 else "base" * (value == -1) for value in values]


class _MarginAxis(pg.AxisItem):  # type: ignore[misc]
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [number(float(f"{value:.10g}") if abs(value) > spacing / 100 else 0) for value in values]


class BuildUpPlot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, inspection: Inspection) -> None:
        axes: dict[str, pg.AxisItem] = {"bottom": _TreeAxis("bottom"), "left": _MarginAxis("left")}
        super().__init__(axisItems=axes, enableMenu=False)
        self._inspection = inspection
        self._pressed: QPointF | None = None
        self.shown = BuildUp(np.zeros(0, int), np.zeros(0))
        plot = self.getPlotItem()
        plot.hideButtons()
        plot.setMouseEnabled(x=True, y=False)
        plot.setContentsMargins(0, 4, 8, 0)
        self._rivals, self._before, self._curve = (
            pg.PlotCurveItem(connect="finite", antialias=True) for _ in range(3)
        )
        self._dots, self._marker = pg.ScatterPlotItem(size=5, pen=None), pg.ScatterPlotItem(size=10)
        for item in (self._rivals, self._before, self._curve, self._dots, self._marker):
            plot.addItem(item)
        for axis in axes.values():
            axis.setStyle(
                tickFont=small_font(self), maxTickLevel=0, tickLength=3, hideOverlappingLabels=False
            )
        axes["left"].setTickDensity(1.5)
        self.setAccessibleName("Score, tree by tree")
        self.setMinimumSize(120, 60)
        inspection.changed.connect(self._follow)
        theme.changed.connect(self._recolour)
        self._recolour()

    def point_of(self, tree: int) -> QPointF:
        margin = float(self.shown.margins[np.searchsorted(self.shown.trees, tree)])
        return QPointF(self.mapFromScene(self.getViewBox().mapViewToScene(QPointF(tree, margin))))

    def describe(self, point: QPointF) -> str:
        selection, place = self._inspection.selection, self._nearest(point)
        if selection is None or place is None:
            return ""
        tree = int(self.shown.trees[place])
        added = float(contributions(selection.forest, selection.explanation, selection.output)[tree])
        so_far = number(self.shown.margins[place])
        return f"Tree {tree:,} contributes {signed(added)}.\nScore so far: {so_far}\nClick to open the tree."

    def _nearest(self, point: QPointF) -> int | None:
        if not len(self.shown.trees):
            return None
        return int(np.abs(self.shown.trees - self.getViewBox().mapSceneToView(point).x()).argmin())

    def _recolour(self) -> None:
        self.setBackground(theme.colours.surface)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(theme.colours.line)
            self.getAxis(side).setTextPen(theme.colours.muted)
        self._follow(Change.ROW | Change.TREE)

    def _follow(self, change: Change) -> None:
        selection, colours = self._inspection.selection, theme.colours
        if selection is None or not change & (Change.ROW | Change.TREE | Change.OUTPUT):
            return
        forest, output = selection.forest, selection.output
        self.shown = build_up(forest, selection.explanation, output)
        x, y = _points(selection, selection.explanation, output)
        bold = len(x) <= _MOST_BOLD_POINTS
        self._curve.setData(x, y, pen=pg.mkPen(colours.accent, width=2 if bold else 1), connect="finite")
        self._dots.setData(
            *(each[np.isfinite(y)][: len(x) * (len(x) <= _MOST_DOTS)] for each in (x, y)),
            brush=colours.accent,
        )
        edited = selection.explanation is not selection.unedited
        before = _points(selection, selection.unedited, output) if edited else np.zeros((2, 0))
        self._before.setData(
            *before,
            pen=pg.mkPen(colours.muted, style=Qt.PenStyle.DashLine if bold else Qt.PenStyle.SolidLine),
            connect="finite",
        )
        # Classes compete on one scale, so the others are drawn too, faintly.
        rivals = (
            range(forest.n_outputs) if forest.head.labels and forest.n_outputs <= len(colours.series) else ()
        )
        lines = [
            np.c_[_points(selection, selection.explanation, rival), [np.nan] * 2]
            for rival in rivals
            if rival != output
        ]
        self._rivals.setData(
            *np.hstack([np.zeros((2, 0)), *lines]), pen=pg.mkPen(colours.line), connect="finite"
        )
        here = (self.shown.trees == selection.tree) & np.isfinite(self.shown.margins)
        self._marker.setData(
            self.shown.trees[here], self.shown.margins[here], brush=colours.path, pen=colours.surface
        )
        if Change.ENSEMBLE in change:
            span = (
                forest.n_trees - 1 - (first := -int(forest.aggregate is Aggregate.SUM and forest.base.any()))
            )
            spare = max(span * 0.03, 0.3)
            self.setLimits(xMin=first - spare, xMax=first + span + spare, minXRange=min(span + 2 * spare, 5))
            self.setXRange(first - spare, first + span + spare, padding=0)
            self.enableAutoRange(y=True)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), tooltip(self.describe(QPointF(event.pos()))), self)
            return True
        return bool(super().viewportEvent(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position()
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if is_click(self._pressed, event) and (place := self._nearest(event.position())) is not None:
            self._inspection.select_tree(int(self.shown.trees[place]))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        selection, trees = self._inspection.selection, self.shown.trees
        if selection is None or not len(trees) or event.key() not in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            event.ignore()
            return
        back = event.key() == Qt.Key.Key_Left
        place = np.searchsorted(trees, selection.tree, "left" if back else "right") - back
        self._inspection.select_tree(int(trees.take(place, mode="clip")))


def _points(selection: Selection, row: Explanation, output: int) -> Floats:
    """[2, points] the trees and margins; a sum starts from its base score, if it has one."""
    found = build_up(selection.forest, row, output)
    points = np.array([found.trees, found.margins], float)
    if selection.forest.aggregate is Aggregate.SUM and selection.forest.base[output] and len(found.trees):
        points = np.c_[[-1, selection.forest.base[output]], points]
    return points
