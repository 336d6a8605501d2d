"""The colours of cells, and the strokes that every part of the picture is drawn with."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from tensorwood.explanation.matrices import MIXED
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood_gui.inspect.matrices.geometry import Axis
from tensorwood_gui.inspect.widgets import CENTRE, write
from tensorwood_gui.theme import Colours

STRENGTH = 0.45
"""Of a full cell: weak enough to read a number on."""


def pixels(colours: Colours, shares: Floats, hues: tuple[str, str] | None = None) -> Array:
    """[..., 4] RGBA bytes for shares from −1 to 1."""
    plus, minus, empty = (
        np.array(QColor(each).getRgb(), float)
        for each in (*(hues or (colours.positive, colours.negative)), colours.tint(colours.line, 0.18))
    )
    shares = np.clip(np.nan_to_num(shares), -1, 1)[..., None]
    mixed: Array = empty + (np.where(shares < 0, minus, plus) - empty) * np.abs(shares) * STRENGTH
    return np.ascontiguousarray(mixed, np.uint8)


def palette_of_C(colours: Colours, fine: bool) -> Array:
    """[4, 4] RGBA bytes, to be indexed by the pixels of `picture`. Cells as `fine` as lines need more ink."""
    table = pixels(colours, np.array([0.0, 1, 0, -1]), (colours.left, colours.right))
    if fine:
        table[[1, -1]] = [QColor(colours.tint(hue, 0.75)).getRgb() for hue in (colours.left, colours.right)]
    table[MIXED] = QColor(colours.text).getRgb()
    return table


@dataclass(frozen=True)
class Ink:
    painter: QPainter
    colours: Colours
    rows: Axis
    columns: Axis

    def width_of(self, words: str) -> int:
        return self.painter.fontMetrics().horizontalAdvance(words) + 1

    def write(self, box: QRectF, words: str, side: int = CENTRE, muted: bool = False) -> None:
        self.painter.setPen(QColor(self.colours.muted if muted else self.colours.text))
        write(self.painter, box.adjusted(-0.5, 0, 0.5, 0), words, side)

    def strip(self, area: QRectF, axis: Axis, colour: Callable[[Ints], Array]) -> None:
        """Cells along an axis, no more of them than it has pixels. `colour` gives [cells, 4] bytes."""
        seen = axis.seen
        drawn = max(1, min(len(seen), int(axis.length)))
        rgba = colour(seen.start + np.arange(drawn) * len(seen) // drawn)
        first, length = axis.pixel(seen.start), len(seen) * axis.cell
        if axis is self.rows:
            target, size = QRectF(area.left(), first, area.width(), length), (1, drawn)
        else:
            target, size = QRectF(first, area.top(), length, area.height()), (drawn, 1)
        self.painter.drawImage(target, QImage(rgba.data, *size, QImage.Format.Format_RGBA8888))
        self.grid(area, axis)

    def grid(self, area: QRectF, axis: Axis) -> None:
        if axis.cell >= 7:
            self.painter.setPen(QColor(self.colours.surface))
            edges = [axis.pixel(index) for index in axis.seen[1:]]
            if axis is self.rows:
                self.painter.drawLines([QLineF(area.left(), y, area.right(), y) for y in edges])
            else:
                self.painter.drawLines([QLineF(x, area.top(), x, area.bottom()) for x in edges])
