"""Where the parts of the computation lie around C, so that their axes line up with it."""

import math
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, QSizeF

from tensorwood.explanation.cells import Part
from tensorwood_gui.inspect.selection import Selection

_GAP = 5.0


@dataclass(frozen=True)
class Axis:
    """The cells along one side of C. Those from `low` to `high` fill `length` pixels from `start`."""

    start: float
    length: float
    count: int
    low: float
    high: float

    @property
    def cell(self) -> float:
        return self.length / (self.high - self.low)

    @property
    def seen(self) -> range:
        return range(max(0, math.floor(self.low + 1e-6)), min(self.count, math.ceil(self.high - 1e-6)))

    def pixel(self, position: float) -> float:
        return self.start + (position - self.low) * self.cell

    def band(self, index: int, least: float = 0.0) -> tuple[float, float]:
        """The first pixel and the size of a cell, widened about its middle to at least `least`."""
        size = max(self.cell, least)
        return self.pixel(index + 0.5) - size / 2, size

    def index(self, pixel: float) -> int:
        return min(max(int(self.low + (pixel - self.start) / self.cell), 0), self.count - 1)


class Geometry:
    def __init__(self, selection: Selection, size: QSizeF, line: float) -> None:
        (splits, leaves), width = selection.worked.shape, selection.forest.width
        self.line = line
        strip = line + 2
        shown = max(1, min(width, int(size.height() * 0.22 / strip)))
        first = min(max(selection.column - shown // 2, 0), width - shown)
        self.outputs = range(first, first + shown)
        """The columns of V that there is room for, each drawn as a line."""
        self.legend = QRectF(0, size.height() - line - 6, size.width(), line + 6)
        below = (3 + shown) * strip + 2 * _GAP + line + 2 * _GAP
        left = min(max(size.width() * 0.45, line * 9), line * 21)
        self.C = QRectF(
            left,
            line + 2,
            min(max(size.width() - left - 8, 10), leaves * line * 4.5),
            min(max(self.legend.top() - below - line - 2, 10), max(splits, 1) * line * 1.8),
        )
        self.P = QRectF(left - _GAP - strip, self.C.top(), strip, self.C.height())
        self.labels = QRectF(8, self.C.top(), self.P.left() - 8, self.C.height())
        self.strips: dict[Part, QRectF] = {Part.LEAF: QRectF(left, 0, self.C.width(), line + 2)}
        top = self.C.bottom() + _GAP
        for part, lines, gap in (
            (Part.PRODUCT, 1, 0),
            (Part.D, 1, 0),
            (Part.E, 1, _GAP),
            (Part.V, shown, _GAP),
        ):
            self.strips[part] = QRectF(left, top, self.C.width(), lines * strip)
            top += lines * strip + gap
        self.score = QRectF(8, top, size.width() - 16, line)

    def part_at(self, point: QPointF) -> Part | None:
        parts = {Part.C: self.C, Part.P: self.P, Part.SPLIT: self.labels} | self.strips
        return next((part for part, area in parts.items() if area.contains(point)), None)
