"""To the left of C: each split's test, the row's value, and P."""

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QFontMetricsF

from tensorwood.explanation.words import Turn, step
from tensorwood.model.forest import Rule
from tensorwood_gui.inspect.matrices.geometry import Axis, Geometry
from tensorwood_gui.inspect.matrices.ink import Ink, pixels
from tensorwood_gui.inspect.selection import Selection
from tensorwood_gui.inspect.widgets import LEFT, RIGHT, shorten

_LEAST_LINE = 0.85
"""Rows of C nearer together than this share of a line of text are not all labelled."""
_THIN_P = 5.0


def place_labels(rows: Axis, line: float, lit: list[int], chosen: int | None) -> dict[int, float]:
    """The middle y of each labelled row: all in view if there is room, else the lit ones, eased apart."""
    if rows.cell >= line * _LEAST_LINE:
        return {index: rows.pixel(index + 0.5) for index in rows.seen}
    lit = sorted(index for index in lit if index in rows.seen)
    most = max(1, int(rows.length / line))
    around = lit.index(chosen) if chosen in lit else 0
    lit = lit[max(0, min(around - most // 2, len(lit) - most)) :][:most]
    steps = np.arange(len(lit)) * line
    wanted = np.array([rows.pixel(index + 0.5) for index in lit]) - steps
    eased = np.clip(np.maximum.accumulate(wanted), rows.start + line / 2, None)
    eased = np.minimum(eased, rows.start + rows.length - (len(lit) - 0.5) * line) + steps
    return dict(zip(lit, eased.tolist(), strict=True))


def draw_splits(
    ink: Ink, selection: Selection, geometry: Geometry, labels: dict[int, float], lit: dict[int, str]
) -> None:
    painter, colours, rows, line = ink.painter, ink.colours, ink.rows, geometry.line
    if not rows.count:
        ink.write(geometry.labels, "No splits: P and C are empty", LEFT, muted=True)
        return
    # Crowded, P is a thin strip, and each label has its own digit and a line to its place in it.
    crowded = rows.cell < line * _LEAST_LINE
    strip = digits = geometry.P
    if crowded:
        strip = QRectF(geometry.C.left() - _THIN_P - 2, strip.top(), _THIN_P, strip.height())
        digits = digits.translated(-10, 0)
    area = QRectF(geometry.labels)
    area.setRight(digits.left() - 4)
    heading = QRectF(area.left(), 0, area.width(), area.top())
    ink.write(heading, "split", LEFT, muted=True)
    ink.write(heading, "this row", RIGHT, muted=True)
    ink.write(QRectF(digits.left(), 0, digits.width(), area.top()), "P")
    painter.setClipRect(QRectF(0, area.top() - 1, geometry.C.left(), area.height() + 2))
    ink.strip(strip, rows, lambda at: pixels(colours, selection.worked.P[at] * 1.0, (colours.muted,) * 2))
    for index, y in labels.items():
        node = int(selection.worked.matrices.splits[index])
        taken = step(selection.ensemble, node, selection.explanation.row)
        box = QRectF(area.left(), y - line / 2, area.width(), line)
        if colour := lit.get(index):
            band = box.adjusted(-3, 0.5, digits.width() + 2 if crowded else 3, -0.5)
            painter.fillRect(band, QColor(colours.tint(colour, 0.2)))
            painter.setPen(QColor(colour))
            painter.drawLine(QLineF(band.right(), y, strip.left(), rows.pixel(index + 0.5)))
        _write_step(ink, box, taken, bool(selection.forest.rule[node] >= Rule.IN), muted=not colour)
        ink.write(QRectF(digits.left(), box.top(), digits.width(), line), str(int(taken.left)))
    painter.setClipping(False)


def _write_step(ink: Ink, box: QRectF, taken: Turn, is_set: bool, muted: bool) -> None:
    """The feature's name gives way before the threshold does."""
    value_width = min(ink.width_of(taken.value), box.width() * 0.45)
    ink.write(box.adjusted(box.width() - value_width, 0, 0, 0), taken.value, RIGHT, muted)
    rest = box.adjusted(0, 0, -value_width - 6, 0)
    room = max(rest.width() - ink.width_of(f" {taken.test}"), rest.width() * 0.4 * is_set)
    name = shorten(QFontMetricsF(ink.painter.font()), taken.feature, room)
    ink.write(rest, f"{name} {taken.test}", LEFT, muted)
