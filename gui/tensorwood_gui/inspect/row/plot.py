"""The row's margin, building up tree by tree."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeyEvent

from tensorwood.analysis.score import cutoff_margin
from tensorwood.explanation.row import BuildUp, Explanation, build_up
from tensorwood.explanation.words import signed
from tensorwood.model.arrays import Floats
from tensorwood.model.evaluate import starting_margins
from tensorwood.model.forest import Aggregate
from tensorwood.model.phrases import number
from tensorwood_gui.inspect.pointing import Pointer
from tensorwood_gui.inspect.selection import Change, Selection
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import small_font
from tensorwood_gui.theme import theme

_MOST_DOTS = 25
_MOST_RIVALS = 12
_MOST_BOLD_POINTS = 600


class _TreeAxis(pg.AxisItem):  # type: ignore[misc]
    """Whole trees only, and the base score before the first."""

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        least = max((high - low) / max(size / 55, 1), 1)
        power = 10 ** np.floor(np.log10(least))
        return [(next(step * power for step in (1, 2, 5, 10) if step * power >= least), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{value:,.0f}" if value >= 0 else {-1.0: "base"}.get(value, "") for value in values]


class _MarginAxis(pg.AxisItem):  # type: ignore[misc]
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [number(float(f"{value:.10g}") if abs(value) > spacing / 100 else 0) for value in values]


class BuildUpPlot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, inspection: Inspection) -> None:
        axes: dict[str, pg.AxisItem] = {"bottom": _TreeAxis("bottom"), "left": _MarginAxis("left")}
        super().__init__(axisItems=axes, enableMenu=False)
        self._inspection = inspection
        self.shown = BuildUp(np.zeros(0, int), np.zeros(0))
        plot = self.getPlotItem()
        plot.hideButtons()
        plot.setAutoVisible(y=True)
        plot.setMouseEnabled(x=True, y=False)
        plot.setContentsMargins(4, 6, 8, 0)
        self._rivals, self._before, self._curve = (
            pg.PlotCurveItem(connect="finite", antialias=True) for _ in range(3)
        )
        self._dots, self._marker = pg.ScatterPlotItem(size=5, pen=None), pg.ScatterPlotItem(size=10)
        for item in (self._rivals, self._before, self._curve, self._dots, self._marker):
            plot.addItem(item)
        self.cutoff = pg.InfiniteLine(
            angle=0, label="cut-off", labelOpts={"position": 1, "anchors": [(1, 0)] * 2}
        )
        self.cutoff.label.setFont(small_font(self))
        plot.addItem(self.cutoff)
        for axis in axes.values():
            axis.setStyle(
                tickFont=small_font(self), maxTickLevel=0, tickLength=3, hideOverlappingLabels=False
            )
        axes["left"].setTickDensity(1.5)
        Pointer(self.viewport(), self.describe).clicked.connect(self._open)
        self.setAccessibleName("Score, tree by tree")
        self.setMinimumSize(120, 60)
        inspection.changed.connect(self._follow)
        inspection.scoring.changed.connect(self._place_cutoff)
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
        added = float(selection.shares[tree])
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
        self.cutoff.setPen(theme.colours.muted, style=Qt.PenStyle.DashLine)
        self.cutoff.label.setColor(theme.colours.muted)
        self._place_cutoff()
        self._follow(Change.ROW | Change.TREE)

    def _place_cutoff(self) -> None:
        model, score = self._inspection.model, self._inspection.scoring.score
        margin = cutoff_margin(model, score) if model is not None and score is not None else None
        self.cutoff.setVisible(margin is not None)
        self.cutoff.setValue(margin or 0)

    def _follow(self, change: Change) -> None:
        selection, colours = self._inspection.selection, theme.colours
        if selection is None or not change & (Change.ROW | Change.TREE | Change.OUTPUT):
            return
        self.shown = shown = build_up(selection.forest, selection.explanation, selection.output)
        self.getViewBox().invertY(selection.sense < 0)
        self._draw_curves(selection)
        here = (shown.trees == selection.tree) & np.isfinite(shown.margins)
        self._marker.setData(shown.trees[here], shown.margins[here], brush=colours.path, pen=colours.surface)
        if Change.ENSEMBLE in change:
            forest = selection.forest
            first, last = -int(_starts_from_base(selection)), forest.n_trees - 1
            spare = max((last - first) * 0.03, 0.3)
            self.setLimits(xMin=first - spare, xMax=last + spare, minXRange=min(last - first + 2 * spare, 5))
            self.setXRange(first - spare, last + spare, padding=0)
            self.enableAutoRange(y=True)

    def _draw_curves(self, selection: Selection) -> None:
        forest, output, colours = selection.forest, selection.output, theme.colours
        points, nothing = _points(selection, selection.explanation, output), np.zeros((2, 0))
        dots = points[:, np.isfinite(points[1])] if points.shape[1] <= _MOST_DOTS else nothing
        self._dots.setData(*dots, brush=colours.accent)
        edited = selection.explanation is not selection.unedited
        before = _points(selection, selection.unedited, output) if edited else nothing
        rivals = [nothing]
        # Classes compete on one scale, so the others are drawn too, faintly.
        if forest.head.labels and forest.n_outputs <= _MOST_RIVALS:
            for rival in set(range(forest.n_outputs)) - {output}:
                rivals += [_points(selection, selection.explanation, rival), np.full((2, 1), np.nan)]
        # Wide and dashed pens are slow on long curves.
        short = points.shape[1] <= _MOST_BOLD_POINTS
        for curve, (x, y), pen in (
            (self._curve, points, pg.mkPen(colours.accent, width=2 if short else 1)),
            (self._before, before, pg.mkPen(colours.muted, dash=[4, 3] if short else None)),
            (self._rivals, np.hstack(rivals), pg.mkPen(colours.line)),
        ):
            curve.setData(x, y, pen=pen, connect="finite")

    def _open(self, point: QPointF) -> None:
        if (place := self._nearest(point)) is not None:
            self._inspection.select_tree(int(self.shown.trees[place]))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        selection, trees = self._inspection.selection, self.shown.trees
        if selection is None or not len(trees) or event.key() not in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            event.ignore()
            return
        back = event.key() == Qt.Key.Key_Left
        place = np.searchsorted(trees, selection.tree, "left" if back else "right") - back
        self._inspection.select_tree(int(trees.take(place, mode="clip")))


def _starts_from_base(selection: Selection) -> bool:
    """A base of 0 may be hidden in the first trees, and a leap from there would flatten the rest."""
    forest = selection.forest
    return forest.aggregate is Aggregate.SUM and bool(
        forest.base.any() or selection.held_base or forest.offset is not None or forest.n_trees == 1
    )


def _points(selection: Selection, row: Explanation, output: int) -> Floats:
    """[2, points] the trees and margins, with the base score and any offset as tree −1."""
    found = build_up(selection.forest, row, output)
    points = np.array([found.trees, found.margins], float)
    if _starts_from_base(selection) and len(found.trees):
        base = starting_margins(selection.forest, row.row[None])[0, output]
        points = np.c_[[-1, base + selection.held_base.get(int(found.trees[0]), 0)], points]
    return points
