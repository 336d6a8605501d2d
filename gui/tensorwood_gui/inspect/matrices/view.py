"""The widget that shows a tree's tensors: C in a pyqtgraph view box, with the rest aligned around it."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QFontMetricsF,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsView

from tensorwood.explanation.cells import Part, cell_text, score_text
from tensorwood.explanation.forest import split_number
from tensorwood.explanation.matrices import picture
from tensorwood.model.forest import NONE
from tensorwood_gui.inspect.matrices.geometry import Axis, Geometry
from tensorwood_gui.inspect.matrices.ink import palette_of_C
from tensorwood_gui.inspect.matrices.picture import MatricesPicture
from tensorwood_gui.inspect.pointing import Pointer
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import small_font
from tensorwood_gui.theme import theme

_ZOOM_STEP = 1.4


class MatricesView(pg.GraphicsView):  # type: ignore[misc]
    def __init__(self, inspection: Inspection) -> None:
        self.places: Geometry | None = None
        self.picture: MatricesPicture | None = None
        self._inspection = inspection
        self.box: pg.ViewBox = None  # pyqtgraph's constructor resizes the view before there is one.
        super().__init__(background=theme.colours.surface)
        self.box = pg.ViewBox(invertY=True, enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self.image = pg.ImageItem(axisOrder="row-major")
        self.box.addItem(self.image)
        self.addItem(self.box)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        Pointer(self.viewport(), self.describe).clicked.connect(self._select_at)
        self.setAccessibleName("Matrices")
        self.setMinimumSize(280, 200)
        self.box.sigRangeChanged.connect(self._draw_C)
        inspection.changed.connect(self._follow)
        theme.changed.connect(self._recolour)
        self._follow(Change.BELOW_MODEL)

    def axes(self) -> tuple[Axis, Axis]:
        """Of the splits, and of the leaves."""
        selection = self._inspection.selection
        assert selection is not None and self.places is not None
        (splits, leaves), area, (across, down) = selection.worked.shape, self.places.C, self.box.viewRange()
        return Axis(area.top(), area.height(), splits, *down), Axis(
            area.left(), area.width(), leaves, *across
        )

    def point_of(self, part: Part, line: int = 0, leaf: int = 0) -> QPointF:
        """The middle of a cell."""
        assert self.places is not None
        rows, columns = self.axes()
        x = self.places.P.center().x() if part in (Part.P, Part.SPLIT) else columns.pixel(leaf + 0.5)
        strip = self.places.strips.get(part)
        return QPointF(x, strip.top() + self.places.line / 2 if strip else rows.pixel(line + 0.5))

    def cell_at(self, point: QPointF) -> tuple[Part, int, int] | None:
        """The part, line and leaf at a point."""
        if self.places is None or self.picture is None or (part := self.places.part_at(point)) is None:
            return None
        rows, columns = self.axes()
        line = rows.index(point.y())
        if part is Part.V:
            strip, outputs = self.places.strips[part], self.places.outputs
            line = outputs[
                min(int((point.y() - strip.top()) / strip.height() * len(outputs)), len(outputs) - 1)
            ]
        elif part is Part.SPLIT:
            reach = max(rows.cell, self.places.line) / 2
            line = next(
                (index for index, y in self.picture.labels.items() if abs(y - point.y()) <= reach), NONE
            )
        if line == NONE and part not in self.places.strips:
            return None
        return part, line, columns.index(point.x())

    def describe(self, point: QPointF) -> str:
        selection, cell = self._inspection.selection, self.cell_at(point)
        if selection is None or self.places is None:
            return ""
        if cell is None:
            on_score = self.places.score.contains(point)
            return score_text(selection.ensemble, selection.tree, selection.worked) if on_score else ""
        return cell_text(selection.ensemble, selection.worked, selection.explanation.row, *cell)

    def fit(self) -> None:
        if (selection := self._inspection.selection) is not None:
            splits, leaves = selection.worked.shape
            self.box.setRange(xRange=(0, leaves), yRange=(0, max(splits, 1)), padding=0)

    def zoom_to_numbers(self, centre: tuple[int, int] | None = None) -> None:
        """Close enough to read, around a row and column of C; by default, those of the selection."""
        if self.places is not None:
            area, line = self.places.C, self.places.line
            self._look_at(
                *(centre or self._selected_cell()), area.height() / (line + 2), area.width() / (line * 2.9)
            )

    def _selected_cell(self) -> tuple[int, int]:
        """A split with its nearest leaf to the row's; a leaf with the split above it."""
        selection = self._inspection.selection
        assert selection is not None
        forest, found = selection.forest, selection.worked.matrices
        node = int(selection.path[-1]) if selection.node == NONE else selection.node
        if forest.is_leaf[node]:
            above = int(forest.parent[node])
            return 0 if above == NONE else split_number(forest, above), int(forest.leaf_id[node])
        line = split_number(forest, node)
        return line, int(np.clip(selection.worked.leaf, found.start[line], found.end[line] - 1))

    def _look_at(self, line: int, leaf: int, lines: float, leaves: float) -> None:
        across, down = (
            (leaf + 0.5 - leaves / 2, leaf + 0.5 + leaves / 2),
            (line + 0.5 - lines / 2, line + 0.5 + lines / 2),
        )
        self.box.setRange(xRange=across, yRange=down, padding=0)

    def _follow(self, change: Change) -> None:
        if not change & (Change.TREE | Change.ROW | Change.NODE | Change.OUTPUT):
            return
        self._arrange(fit=Change.TREE in change)
        if (selection := self._inspection.selection) is None:
            return
        self.setAccessibleDescription(score_text(selection.ensemble, selection.tree, selection.worked))
        (rows, columns), (line, leaf) = self.axes(), self._selected_cell()
        follows = Change.NODE in change if selection.node != NONE else Change.ROW in change
        if follows and rows.count and (line not in rows.seen or leaf not in columns.seen):
            self._look_at(line, leaf, rows.high - rows.low, columns.high - columns.low)

    def _arrange(self, fit: bool) -> None:
        self.places = self.picture = None
        if self.box is None or (selection := self._inspection.selection) is None:
            self.viewport().update()
            return
        places = Geometry(selection, QSizeF(self.size()), QFontMetricsF(small_font(self)).height())
        splits, leaves = selection.worked.shape
        splits = max(splits, 1)
        self.box.setGeometry(places.C)
        self.box.setLimits(
            xMin=0,
            xMax=leaves,
            yMin=0,
            yMax=splits,
            minXRange=min(leaves, places.C.width() / (places.line * 4.5)),
            minYRange=min(splits, places.C.height() / (places.line * 1.8)),
        )
        if fit:
            self.fit()
        self.places = places
        self._draw_C()

    def _draw_C(self) -> None:
        if self.places is None or (selection := self._inspection.selection) is None:
            return
        rows, columns = self.axes()
        self.image.setVisible(rows.count > 0)
        if rows.count:
            size = self.places.C.size().toSize()
            cells = picture(selection.worked.matrices, rows.seen, columns.seen, size.height(), size.width())
            self.image.setImage(
                palette_of_C(theme.colours, rows.cell < 4)[cells], autoLevels=False, levels=None
            )
            self.image.setRect(QRectF(columns.seen.start, rows.seen.start, len(columns.seen), len(rows.seen)))
        self.picture = MatricesPicture(selection, self.places, rows, columns, theme.colours)
        # Through the scene, so that this and the image's own update make one repaint.
        self.scene().update()

    def _recolour(self) -> None:
        self.setBackground(theme.colours.surface)
        self._draw_C()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self.picture is not None:
            painter.save()
            painter.setFont(small_font(self))
            self.picture.paint(painter)
            painter.restore()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._arrange(fit=False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        selection, cell = self._inspection.selection, self.cell_at(event.position())
        if selection and cell and cell[0] is Part.V and selection.forest.width > 1:
            output = selection.output - np.sign(event.angleDelta().y())
            self._inspection.select_output(int(np.clip(output, 0, selection.forest.width - 1)))
        elif cell:
            self._zoom(
                _ZOOM_STEP ** (event.angleDelta().y() / 120), self.box.mapSceneToView(event.position())
            )

    def _zoom(self, factor: float, about: QPointF) -> None:
        """Each axis stops at its own limit, without drifting."""
        seen, least = self.box.viewRect(), self.box.state["limits"]
        across, down = least["xRange"][0] / seen.width(), least["yRange"][0] / seen.height()
        self.box.scaleBy((max(1 / factor, across), max(1 / factor, down)), about)

    def _select_at(self, point: QPointF) -> None:
        if (selection := self._inspection.selection) is not None:
            (part, line, leaf), found = self.cell_at(point) or (None, 0, 0), selection.worked.matrices
            if part in (Part.SPLIT, Part.P, Part.C):
                self._inspection.select_node(int(found.splits[line]))
            else:
                self._inspection.select_node(NONE if part is None else int(found.leaves[leaf]))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if cell := self.cell_at(event.position()):
            self.zoom_to_numbers(cell[1:] if cell[0] is Part.C else None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (selection := self._inspection.selection) is None:
            return
        key, (line, leaf) = Qt.Key(event.key()), self._selected_cell()
        found, on_leaf = (
            selection.worked.matrices,
            selection.node != NONE and selection.forest.is_leaf[selection.node],
        )
        on_split = selection.node != NONE and not on_leaf
        if key in (Qt.Key.Key_Up, Qt.Key.Key_Down) and len(found.splits):
            if on_split:
                line += 1 if key == Qt.Key.Key_Down else -1
            self._inspection.select_node(int(found.splits.take(line, mode="clip")))
        elif key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            if on_leaf:
                leaf += 1 if key == Qt.Key.Key_Right else -1
            self._inspection.select_node(int(found.leaves.take(leaf, mode="clip")))
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self._zoom(
                1 / _ZOOM_STEP if key == Qt.Key.Key_Minus else _ZOOM_STEP, QPointF(leaf + 0.5, line + 0.5)
            )
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.zoom_to_numbers()
        elif key == Qt.Key.Key_0:
            self.fit()
        else:
            event.ignore()
