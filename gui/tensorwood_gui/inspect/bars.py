"""Drawing a split's histogram, at any size."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from tensorwood.explanation.traffic import Histogram
from tensorwood_gui.theme import Colours


def place_of(histogram: Histogram, value: float) -> float | None:
    """Where a value lies, from 0 at the left end to 1 at the right; None if it has no place."""
    if histogram.edges is not None:
        if np.isnan(value):
            return None
        low, high = histogram.edges[[0, -1]]
        return float(np.clip((value - low) / (high - low), 0, 1))
    found = np.flatnonzero(histogram.categories == value)
    return (float(found[0]) + 0.5) / len(histogram.left) if len(found) else None


def draw_bars(painter: QPainter, area: QRectF, histogram: Histogram, colours: Colours) -> None:
    """Rows that go left take the colour of +1 in C, and rows that go right that of −1."""
    counts = histogram.left + histogram.right
    if not counts.any():
        return
    pitch = area.width() / len(counts)
    gap = min(pitch * 0.25, 1.0) if histogram.edges is not None else pitch * 0.2
    fills = QColor(colours.tint(colours.right, 0.7)), QColor(colours.tint(colours.left, 0.7))
    heights = np.maximum(counts / counts.max() * area.height(), 1)
    for index in np.flatnonzero(counts).tolist():
        height = float(heights[index])
        bar = QRectF(area.left() + index * pitch + gap / 2, area.bottom() - height, pitch - gap, height)
        painter.fillRect(bar, fills[bool(histogram.left[index] > histogram.right[index])])
    if histogram.edges is not None and (place := place_of(histogram, histogram.threshold)) is not None:
        x = area.left() + place * area.width()
        painter.setPen(QPen(QColor(colours.text), 1))
        painter.drawLine(QLineF(x, area.top(), x, area.bottom()))


def apart(labels: Sequence[tuple[float, float]], gap: float) -> list[int]:
    """Which labels to write so that none touches another. Each is a middle and a width; earlier ones win."""
    kept: list[int] = []
    for at, (middle, width) in enumerate(labels):
        if all(abs(middle - labels[other][0]) >= (width + labels[other][1]) / 2 + gap for other in kept):
            kept.append(at)
    return kept
