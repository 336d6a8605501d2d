"""Painting a tree from arrays: only what is in view, and only in as much detail as there is room for."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from tensorwood.base.progress import Progress, silent, span
from tensorwood.model.arrays import Bools, Floats, Ints
from tensorwood.model.evaluate import path_to
from tensorwood.model.forest import NONE
from tensorwood_gui.inspect.selection import Selection
from tensorwood_gui.inspect.shades import converted_colour
from tensorwood_gui.inspect.tree.camera import Camera
from tensorwood_gui.inspect.tree.cards import Card, Cards, Sizes
from tensorwood_gui.inspect.tree.layout import GAP, TreeLayout
from tensorwood_gui.theme import Colours, mix

_MOST_CURVES = 400
_WIDEST_EDGE = 11.0
_BETWEEN_CARDS = 3.0
_OVERHANG = 12.0
"""A card reaches at least this far past its node on both sides."""
_MOST_SQUEEZED = 100


class Picture:
    def __init__(
        self, selection: Selection, layout: TreeLayout, camera: Camera, sizes: Sizes, colours: Colours
    ) -> None:
        self._selection, self._layout, self._camera = selection, layout, camera
        self._sizes, self._colours = sizes, colours
        self._x, self._y = camera.positions()
        self._cards = Cards(selection, sizes, colours)
        self.cards: dict[int, Card] = {}
        """By place, once painted."""
        parting = selection.divergence
        self._lit = layout.places(selection.path if parting is None else parting.reference)
        self._other = layout.places(np.zeros(0, int) if parting is None else parting.converted)
        self._chosen = layout.places(path_to(selection.forest, selection.focus))
        self._widths = np.ones(len(layout.nodes))
        self._unvisited = np.zeros(len(layout.nodes), bool)
        if selection.traffic is not None:
            counts = selection.traffic.counts(layout.nodes)
            widest = min(_WIDEST_EDGE, camera.pitch / 4)
            self._widths, self._unvisited = 1 + widest * counts / counts[0], counts == 0

    def paint(self, painter: QPainter, progress: Progress = silent) -> None:
        painter.setFont(self._sizes.font)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        size, reach = self._camera.size, float(self._layout.width.max())
        x, y = self._x, self._y
        near = (x > -reach) & (x < size.width() + reach) & (y > -40) & (y < size.height() + 40)
        if not self.cards:
            self._place_cards(near, span(progress, 0, 0.6))
        self._draw_edges(painter)
        self._draw_paths(painter)
        near[list(self.cards)] = False
        self._draw_dots(painter, np.flatnonzero(near))
        self._draw_cards(painter, span(progress, 0.6, 1))

    def place_at(self, point: QPointF) -> int:
        """The node whose card or dot is at this point, or NONE."""
        for place, card in self.cards.items():
            if card.rect.contains(point):
                return place
        distance = np.hypot(self._x - point.x(), self._y - point.y())
        return int(distance.argmin()) if distance.min() <= 9 else NONE

    def box_of(self, place: int) -> QRectF:
        """Its card, once painted, or else its dot."""
        card = self.cards.get(place)
        return card.rect if card else QRectF(self._point(place), self._point(place))

    def _point(self, place: int) -> QPointF:
        return QPointF(float(self._x[place]), float(self._y[place]))

    def _place_cards(self, near: Bools, progress: Progress) -> None:
        """The selection and the lit paths always get cards; the rest get them where they fit."""
        layout, camera = self._layout, self._camera
        width = camera.size.width()
        room = np.minimum(layout.room * camera.spread - _BETWEEN_CARDS, width - 8)
        roomy = camera.pitch >= self._sizes.tight_pitch - 0.01
        leading = [*self._lit[-1:], *self._other[-1:], 0]
        if roomy:
            leading += [*self._lit, *self._other]
        if self._selection.node != NONE:
            leading.insert(0, self._chosen[-1])
        taken: list[QRectF] = []
        for place in dict.fromkeys(map(int, leading)):
            if not near[place]:
                continue
            card = self._card(place, float(room[place]))
            if card is None or card.shortened:
                card = self._card(place, self._sizes.of("0" * 36)) or card
            if card is not None and camera.zoom <= camera.legible:
                card.rect.moveLeft(max(5, min(card.rect.left(), width - card.rect.width() - 5)))
            if card is not None and not any(map(card.rect.intersects, taken)):
                self.cards[place] = card
                taken.append(card.rect.adjusted(-2, 0, 2, 0))
        if camera.zoom <= camera.legible:
            # The whole width is in view, so nothing may hang over the sides.
            room = np.minimum(room, 2 * np.minimum(self._x, width - self._x) - 4)
        is_split = ~self._selection.forest.is_leaf[layout.nodes] & ~layout.folded
        least = np.where(
            is_split,
            self._sizes.of("0" * (5 if camera.pitch >= self._sizes.tall_pitch else 8)),
            self._sizes.of("00"),
        )
        for place in np.flatnonzero(near & (room >= least) & roomy).tolist():
            progress(place / len(near), "Placing the nodes")
            card = None if place in self.cards else self._card(place, float(room[place]))
            if card is not None and not any(map(card.rect.intersects, taken)):
                self.cards[place] = card
        if roomy and near.sum() <= _MOST_SQUEEZED:
            self._fill_gaps(np.flatnonzero(near))

    def _fill_gaps(self, places: Ints) -> None:
        """Give a dot a card after all where one fits off centre, between whatever is beside it."""
        level, width = self._layout.level, self._camera.size.width()

        def bound(place: int, beside: int, side: int) -> float:
            if not 0 <= beside < len(level) or level[beside] != level[place]:
                return width if side > 0 else 0
            if (card := self.cards.get(beside)) is None:
                return float(self._x[place] + self._x[beside]) / 2
            return card.rect.left() if side > 0 else card.rect.right()

        for place in places.tolist():
            low, high = (
                bound(place, place - 1, -1) + 2 * _BETWEEN_CARDS,
                bound(place, place + 1, 1) - 2 * _BETWEEN_CARDS,
            )
            if place in self.cards or not low + _OVERHANG <= self._x[place] <= high - _OVERHANG:
                continue
            if (card := self._card(place, high - low)) is not None:
                card.rect.moveLeft(max(low, min(card.rect.left(), high - card.rect.width())))
                if not any(card.rect.intersects(other.rect) for other in self.cards.values()):
                    self.cards[place] = card

    def _card(self, place: int, room: float) -> Card | None:
        node, folded = int(self._layout.nodes[place]), bool(self._layout.folded[place])
        return self._cards.make(node, folded, self._point(place), room, self._camera.pitch)

    def _curve(self, place: int) -> QPainterPath:
        start, end = self._point(int(self._layout.parent[place])), self._point(place)
        drop = QPointF(0, end.y() - start.y())
        path = QPainterPath(start)
        path.cubicTo(start + drop * 0.7, end - drop * 0.6, end)
        return path

    def _draw_edges(self, painter: QPainter) -> None:
        colours, size, parent = self._colours, self._camera.size, self._layout.parent
        x, y, from_x, from_y = self._x, self._y, self._x[parent], self._y[parent]
        seen = (np.maximum(x, from_x) > 0) & (np.minimum(x, from_x) < size.width())
        seen &= (y > 0) & (from_y < size.height())
        seen[0] = False
        edges = np.flatnonzero(seen)
        ink = QColor(mix(colours.line, colours.muted, 0.3))
        faint = QColor(colours.tint(colours.line, 0.7))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        # Curves are slow, so very many edges are straight, unless they carry much traffic.
        if len(edges) > _MOST_CURVES:
            thick = np.argsort(-self._widths[edges])[:_MOST_CURVES]
            thick = thick[self._widths[edges[thick]] > 1.5]
            thin, edges = np.delete(edges, thick), edges[thick]
            for lines, colour in ((thin[self._unvisited[thin]], faint), (thin[~self._unvisited[thin]], ink)):
                painter.setPen(QPen(colour, 0))
                painter.drawPath(segments(from_x[lines], from_y[lines], x[lines], y[lines]))
        for place in edges.tolist():
            style = Qt.PenStyle.DotLine if self._unvisited[place] else Qt.PenStyle.SolidLine
            painter.setPen(QPen(ink, float(self._widths[place]), style, Qt.PenCapStyle.FlatCap))
            painter.drawPath(self._curve(place))

    def _draw_paths(self, painter: QPainter) -> None:
        colours, height = self._colours, self._camera.size.height()
        for places, colour, style, least in (
            (np.setdiff1d(self._chosen, self._lit), colours.accent, Qt.PenStyle.SolidLine, 2.0),
            (self._lit, colours.path, Qt.PenStyle.SolidLine, 3.0),
            (np.setdiff1d(self._other, self._lit), converted_colour(colours), Qt.PenStyle.DashLine, 3.0),
        ):
            seen = (places > 0) & (self._y[places] > 0) & (self._y[self._layout.parent[places]] < height)
            for place in places[seen].tolist():
                width = max(float(self._widths[place]), least)
                painter.setPen(QPen(QColor(colour), width, style, Qt.PenCapStyle.FlatCap))
                painter.drawPath(self._curve(place))

    def _draw_dots(self, painter: QPainter, places: Ints) -> None:
        layout, forest, colours = self._layout, self._selection.forest, self._colours
        across = float(layout.width.min() + GAP) * self._camera.spread
        size = float(np.clip(min(across - 1, self._camera.pitch / 2), 2, 12))
        is_leaf = forest.is_leaf[layout.nodes[places]]
        leaves, splits = places[is_leaf], places[~is_leaf & (layout.folded[places] | (size > 4))]
        leaves = leaves[_distinct(self._y[leaves], self._x[leaves] / 2)]
        codes = self._cards.shades.code[forest.leaf_id[layout.nodes[leaves]]]
        groups = [(splits, QColor(mix(colours.line, colours.muted, 0.6)), max(size * 0.55, 3.0))]
        groups += [
            (leaves[codes == code], self._cards.shades.colour(colours, code), size)
            for code in np.unique(codes).tolist()
        ]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, size > 4)
        for group, colour, diameter in groups:
            if len(group):
                cap = Qt.PenCapStyle.RoundCap if size > 4 else Qt.PenCapStyle.SquareCap
                painter.setPen(QPen(colour, diameter, Qt.PenStyle.SolidLine, cap))
                painter.drawPointsNp(self._x[group], self._y[group])  # type: ignore[arg-type]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def _draw_cards(self, painter: QPainter, progress: Progress) -> None:
        colours = self._colours
        outlines = dict.fromkeys(self._other.tolist(), QPen(QColor(converted_colour(colours)), 2))
        outlines |= dict.fromkeys(self._lit.tolist(), QPen(QColor(colours.path), 2))
        plain = QPen(QColor(mix(colours.line, colours.muted, 0.3)), 1)
        for done, (place, card) in enumerate(reversed(self.cards.items())):
            progress(done / len(self.cards), "Drawing the nodes")
            if card.node == self._selection.node:
                painter.setPen(QPen(QColor(colours.accent), 2))
                painter.setBrush(QColor(colours.surface))
                painter.drawRoundedRect(card.rect.adjusted(-3.5, -3.5, 3.5, 3.5), 8, 8)
            self._cards.draw(painter, card, outlines.get(place, plain))


def segments(from_x: Floats, from_y: Floats, x: Floats, y: Floats) -> QPainterPath:
    """Straight lines, leaving out those that would fall on the same pixels as another."""
    kept = _distinct(y, x, from_x)
    ends = (np.stack([start[kept], end[kept]], axis=1).ravel() for start, end in ((from_x, x), (from_y, y)))
    path: QPainterPath = pg.arrayToQPath(*ends, connect="pairs", finiteCheck=False)
    return path


def _distinct(*coordinates: Floats) -> Ints:
    """One index for each different set of pixels."""
    key = np.zeros(len(coordinates[0]), np.int64)
    for each in coordinates:
        key = key * 1_000_003 + np.rint(each).astype(np.int64)
    return np.unique(key, return_index=True)[1]
