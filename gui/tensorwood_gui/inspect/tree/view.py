"""The widget that shows the tree: zoom, pan, folding, the minimap, the mouse and the keys."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from tensorwood.explanation.words import node_text
from tensorwood.model.arrays import Bools
from tensorwood.model.evaluate import path_to
from tensorwood.model.forest import NONE
from tensorwood.model.phrases import counted
from tensorwood_gui.inspect.legend import draw_legend
from tensorwood_gui.inspect.pointing import Pointer, is_drag
from tensorwood_gui.inspect.selection import Change, Selection
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.tree.camera import Camera
from tensorwood_gui.inspect.tree.cards import Sizes
from tensorwood_gui.inspect.tree.key import key_of
from tensorwood_gui.inspect.tree.layout import TreeLayout, lay_out
from tensorwood_gui.inspect.tree.minimap import Minimap
from tensorwood_gui.inspect.tree.picture import Picture
from tensorwood_gui.inspect.tree.scene import Scene
from tensorwood_gui.inspect.widgets import small_font
from tensorwood_gui.theme import theme

ZOOM_STEP = 1.4


class TreeView(QWidget):
    def __init__(self, inspection: Inspection) -> None:
        super().__init__()
        self._inspection = inspection
        self.scene: Scene | None = None
        self.picture: Picture | None = None
        self.minimap = Minimap(self)
        self._path_only = False
        self._toggled: Bools = np.zeros(0, bool)  # [nodes of the tree] folded or opened by hand
        self._moved = False
        self._pressed: QPointF | None = None
        self._dragging = False
        Pointer(self, lambda point: self.describe(self.node_at(point))).clicked.connect(self._select_at)
        self.setAccessibleName("Tree")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(220, 150)
        self.minimap.pointed.connect(self._look_at)
        inspection.changed.connect(self._follow)
        theme.changed.connect(self._redraw)
        self._follow(Change.BELOW_MODEL)

    def set_path_only(self, path_only: bool) -> None:
        self._path_only, self._moved = path_only, False
        self.open_all()

    def open_all(self) -> None:
        """Forget what was folded or opened by hand."""
        self._toggled[:] = False
        self._arrange()

    def toggle_fold(self) -> None:
        if (scene := self.scene) is not None:
            self._toggled[scene.selection.focus - scene.selection.root] ^= True
            self._arrange()

    def fit(self) -> None:
        self.zoom_by(0)

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        """About the selected node if it is in view, and otherwise about the middle."""
        if (scene := self.scene) is not None:
            if about is None:
                about = self.point_of(scene.selection.focus)
                about = about if QRectF(self.rect()).contains(about) else QRectF(self.rect()).center()
            scene.camera.set_zoom(scene.camera.zoom * factor, about)
            self._moved = True
            self._redraw()

    def zoom_to_selection(self) -> None:
        if (scene := self.scene) is not None:
            scene.camera.zoom = scene.camera.natural
            place = self._place_of(scene.selection.focus)
            self._look_at(QPointF(float(scene.layout.x[place]), float(scene.layout.level[place])))

    def point_of(self, node: int) -> QPointF:
        """Where a node is drawn or, if it is hidden, the folded split above it."""
        assert self.scene is not None
        return self.scene.camera.point_of(self._place_of(node))

    def node_at(self, point: QPointF) -> int:
        if self.scene is None or self.picture is None:
            return NONE
        place = self.picture.place_at(point / self.scene.camera.magnification)
        return NONE if place == NONE else int(self.scene.layout.nodes[place])

    def describe(self, node: int) -> str:
        if self.scene is None or node == NONE:
            return ""
        selection = self.scene.selection
        text = node_text(selection.ensemble, node)
        if (traffic := selection.traffic) is not None:
            count = traffic.count(node)
            text += f"\nReached by {counted(count, 'row')} ({count / len(traffic.order):.1%})."
        if note := self._inspection.node_note(selection.index, node):
            text += f"\n{note}"
        return text

    def _select_at(self, point: QPointF) -> None:
        self._inspection.select_node(self.node_at(point))

    def _place_of(self, node: int) -> int:
        assert self.scene is not None
        return int(self.scene.layout.places(path_to(self.scene.selection.forest, node))[-1])

    def _follow(self, change: Change) -> None:
        selection, scene = self._inspection.selection, self.scene
        if selection is None:
            self.scene = None
        elif scene is None or Change.TREE in change:
            self._toggled = np.zeros(2 * len(selection.worked.D) - 1, bool)
            self.scene, self._moved = None, False
            self._arrange()
        else:
            scene.selection = selection
            hidden = Change.NODE in change and scene.layout.place(selection.focus) == NONE
            if hidden:
                above = path_to(selection.forest, selection.focus)[:-1] - selection.root
                self._toggled[above] = self._folded_by_mode(selection)[above]
            if self._path_only and Change.ROW in change:
                self.open_all()
            elif hidden or Change.DATA in change:
                self._arrange()
        if self.scene is not None and Change.NODE in change and self.scene.selection.node != NONE:
            self.scene.camera.reveal(self._place_of(self.scene.selection.node))
            self.setAccessibleDescription(self.describe(self.scene.selection.node))
        self._redraw()

    def _folded_by_mode(self, selection: Selection) -> Bools:
        folded = np.full(len(self._toggled), self._path_only)
        parting = selection.divergence
        for path in (selection.path,) if parting is None else (parting.reference, parting.converted):
            folded[path - selection.root] = False
        return folded

    def _arrange(self) -> None:
        if (selection := self._inspection.selection) is None:
            return
        sizes = Sizes(small_font(self), with_data=self._inspection.data is not None)
        folded = self._folded_by_mode(selection) ^ self._toggled
        self._aim(
            selection,
            sizes,
            lay_out(selection.forest, selection.tree, folded, sizes.widths(selection, folded)),
        )

    def _aim(self, selection: Selection, sizes: Sizes, layout: TreeLayout) -> None:
        """A new camera. Once the user has moved the old one, the selected node keeps its place on screen."""
        old = self.scene if self._moved else None
        held = self.point_of(selection.focus) if old else QPointF()
        camera = Camera(layout, sizes, QSizeF(self.width(), self.height() - self._legend_height()))
        self.scene = Scene(selection, sizes, layout, camera)
        if old is None:
            camera.set_zoom(camera.legible, QPointF())
            camera.reveal(self._place_of(selection.focus))
        else:
            camera.set_zoom(
                camera.natural * old.camera.zoom / old.camera.natural if old.camera.zoom > 1 else 1, held
            )
            camera.pan(held - self.point_of(selection.focus))
        self._redraw()

    def _legend_height(self) -> int:
        return self.fontMetrics().height() + 4

    def _look_at(self, centre: QPointF) -> None:
        if self.scene is not None:
            self.scene.camera.look_at(centre)
            self._moved = True
            self._redraw()

    def _redraw(self) -> None:
        self.picture = None
        if (scene := self.scene) is not None:
            self.picture = Picture(scene.selection, scene.layout, scene.camera, scene.sizes, theme.colours)
            corner = QPointF(self.width(), self.height() - self._legend_height())
            seen = QRectF(scene.camera.under(QPointF()), scene.camera.under(corner))
            self.minimap.show_part(scene.selection, scene.layout, seen)
            self.minimap.move(self.width() - self.minimap.width() - 6, 6)
        self.minimap.setVisible(scene is not None and scene.camera.zoom > 1)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.colours.surface))
            if self.scene is None or self.picture is None:
                return
            painter.scale(*[self.scene.camera.magnification] * 2)
            self.picture.paint(painter)
            if self.hasFocus():
                painter.setPen(QPen(QColor(theme.colours.text), 1.5, Qt.PenStyle.DotLine))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                around = self.picture.box_of(self._place_of(self.scene.selection.focus))
                painter.drawRoundedRect(around.adjusted(-7, -7, 7, 7), 10, 10)
            painter.resetTransform()
            strip = QRectF(0, self.height() - self._legend_height(), self.width(), self._legend_height())
            painter.fillRect(strip, QColor(theme.colours.surface))
            draw_legend(painter, strip, key_of(self.scene.selection, theme.colours), theme.colours)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if (scene := self.scene) is not None:
            self._aim(scene.selection, scene.sizes, scene.layout)

    def wheelEvent(self, event: QWheelEvent) -> None:
        swiped = event.phase() != Qt.ScrollPhase.NoScrollPhase
        if swiped and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._pan(QPointF(event.pixelDelta()))
        else:
            self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed, self._dragging = event.position(), False
        if event.button() == Qt.MouseButton.RightButton and (node := self.node_at(event.position())) != NONE:
            self._inspection.select_node(node)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None:
            moved = event.position() - self._pressed
            if self._dragging or is_drag(moved):
                self._pressed, self._dragging = event.position(), True
                self.setCursor(Qt.CursorShape.ClosedHandCursor)
                self._pan(moved)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pressed = None
        self.unsetCursor()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """The first click has selected the node, and may have moved it from under the pointer."""
        if self.scene is None or self.picture is None:
            return
        node = self.scene.selection.node
        if node == NONE:
            self.zoom_by(ZOOM_STEP**3, event.position())
        elif self.scene.selection.forest.is_leaf[node]:
            self.zoom_to_selection()
        else:
            self.toggle_fold()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        commands = {
            Qt.Key.Key_Space: self.toggle_fold,
            Qt.Key.Key_Return: self.zoom_to_selection,
            Qt.Key.Key_Enter: self.zoom_to_selection,
            Qt.Key.Key_Plus: lambda: self.zoom_by(ZOOM_STEP),
            Qt.Key.Key_Equal: lambda: self.zoom_by(ZOOM_STEP),
            Qt.Key.Key_Minus: lambda: self.zoom_by(1 / ZOOM_STEP),
            Qt.Key.Key_0: self.fit,
        }
        if key in commands:
            commands[key]()
        elif self.scene is not None and (node := self.scene.neighbour(key)) is not None:
            self._inspection.select_node(node)
        else:
            super().keyPressEvent(event)

    def _pan(self, pixels: QPointF) -> None:
        if self.scene is not None:
            self.scene.camera.pan(pixels)
            self._moved = True
            self._redraw()
