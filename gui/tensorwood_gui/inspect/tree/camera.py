"""Zoom and pan over a layout.

Zooming out draws the nodes closer together but leaves their text at its size, so what has room stays legible.
Only beyond the layout's natural size is everything magnified.
"""

import numpy as np
from PySide6.QtCore import QPointF, QSizeF

from tensorwood.model.arrays import Floats
from tensorwood_gui.inspect.tree.cards import Sizes
from tensorwood_gui.inspect.tree.layout import TreeLayout

_MOST_MAGNIFIED = 2.0
_SIDE = 10.0
_AIRY = 1.3
_MOST_SPREAD = 1.7
"""A narrow tree is let out this far into spare room."""


class Camera:
    """Positions are in pixels before magnification. `centre` is a layout x and a level."""

    def __init__(self, layout: TreeLayout, sizes: Sizes, viewport: QSizeF) -> None:
        self._layout, self._sizes, self._viewport = layout, sizes, viewport
        self._left, self._right = float(layout.x.min()), float(layout.x.max())
        self._edge = float(layout.width[[layout.x.argmin(), layout.x.argmax()]].max())
        down = max(viewport.height() - 2 * sizes.margin, 20)
        self._fit_x = min(
            _MOST_SPREAD, max(viewport.width() - 2 * _SIDE, 20) / (self._right - self._left + self._edge)
        )
        self._fit_y = min(1.0, down / max(layout.depth * sizes.pitch, 1))
        # A tree too deep to be read whole has to scroll anyway, so it gets room for its edges too.
        cramped = sizes.tight_pitch / sizes.pitch / self._fit_y
        self.legible = cramped * _AIRY if cramped > 1 else 1.0
        """The zoom that parts the levels enough for text. Up to it, the whole width stays in view."""
        self.natural = max(self.legible / min(self._fit_x, 1), 1 / self._fit_y)
        self.zoom = 1.0
        self.centre = QPointF()
        self._settle()

    @property
    def spread(self) -> float:
        """Pixels for each unit of the layout's x."""
        return max(self._fit_x, min(1.0, self._fit_x * self.zoom / self.legible))

    @property
    def pitch(self) -> float:
        """Pixels from one level to the next."""
        return self._sizes.pitch * min(1.0, self._fit_y * self.zoom)

    @property
    def magnification(self) -> float:
        return max(1.0, self.zoom / self.natural)

    @property
    def size(self) -> QSizeF:
        return self._viewport / self.magnification

    def positions(self) -> tuple[Floats, Floats]:
        """Of the middle of every node on show."""
        x: Floats = (self._layout.x - self.centre.x()) * self.spread + self.size.width() / 2
        return x, (self._layout.level - self.centre.y()) * self.pitch + self.size.height() / 2

    def under(self, point: QPointF) -> QPointF:
        """The layout x and the level at a point of the widget."""
        offset = point / self.magnification - QPointF(self.size.width(), self.size.height()) / 2
        return self.centre + QPointF(offset.x() / self.spread, offset.y() / self.pitch)

    def point_of(self, place: int) -> QPointF:
        """In the widget."""
        x, y = self.positions()
        return QPointF(float(x[place]), float(y[place])) * self.magnification

    def set_zoom(self, zoom: float, about: QPointF) -> None:
        held = self.under(about)
        self.zoom = float(np.clip(zoom, 1.0, self.natural * _MOST_MAGNIFIED))
        self.look_at(self.centre + held - self.under(about))

    def pan(self, pixels: QPointF) -> None:
        self.look_at(self.centre + self.under(QPointF()) - self.under(pixels))

    def look_at(self, centre: QPointF) -> None:
        self.centre = centre
        self._settle()

    def reveal(self, place: int) -> None:
        """Pan as little as it takes to show a node and a little of what is around it."""
        point, size = self.point_of(place), self._viewport
        across, down = min(110.0, size.width() / 2), min(70.0, size.height() / 2)
        inside = QPointF(
            min(max(point.x(), across), size.width() - across),
            min(max(point.y(), down), size.height() - down),
        )
        self.pan(inside - point)

    def _settle(self) -> None:
        """Keep the tree in view: centred along an axis where it fits, else with no void beside it."""

        def held(value: float, low: float, high: float, reach: float) -> float:
            return (
                (low + high) / 2
                if high - low <= 2 * reach + 1e-6
                else min(max(value, low + reach), high - reach)
            )

        across = max((self.size.width() / 2 - _SIDE) / self.spread - self._edge / 2, 0)
        down = max(self.size.height() / 2 - self._sizes.margin, 0) / self.pitch
        self.centre = QPointF(
            held(self.centre.x(), self._left, self._right, across),
            held(self.centre.y(), 0, self._layout.depth, down),
        )
