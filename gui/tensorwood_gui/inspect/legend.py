"""The one-line key under a picture."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from tensorwood_gui.inspect.selection import Selection
from tensorwood_gui.inspect.shades import converted_colour
from tensorwood_gui.inspect.widgets import LEFT
from tensorwood_gui.theme import Colours

_MARK, _SPACE = 14.0, 12.0
Mark = Callable[[QPainter, QRectF], None]


@dataclass(frozen=True)
class LegendEntry:
    text: str
    mark: Mark | None = None


def swatch(colour: QColor | str) -> Mark:
    return lambda painter, box: painter.fillRect(box.adjusted(2, 2, -2, -2), QColor(colour))


def _stroke(colour: str, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> Mark:
    def draw(painter: QPainter, box: QRectF) -> None:
        painter.setPen(QPen(QColor(colour), 3, style, Qt.PenCapStyle.FlatCap))
        painter.drawLine(QLineF(box.left(), box.center().y(), box.right(), box.center().y()))

    return draw


def path_entries(selection: Selection, colours: Colours) -> list[LegendEntry]:
    if selection.divergence is None:
        return [LegendEntry("this row", _stroke(colours.path))]
    converted = _stroke(converted_colour(colours), Qt.PenStyle.DashLine)
    return [LegendEntry("original", _stroke(colours.path)), LegendEntry("converted", converted)]


def draw_legend(painter: QPainter, area: QRectF, entries: list[LegendEntry], colours: Colours) -> None:
    """As many of the entries as fit, in order."""
    x = area.left() + 8
    for entry in entries:
        indent = _MARK + 3 if entry.mark else 0
        width = painter.fontMetrics().horizontalAdvance(entry.text)
        if x + indent + width > area.right():
            return
        if entry.mark:
            entry.mark(painter, QRectF(x, area.center().y() - _MARK / 2, _MARK, _MARK))
        painter.setPen(QColor(colours.muted))
        box = QRectF(x + indent, area.top(), width + 2, area.height())
        painter.drawText(box, LEFT, entry.text)
        x += indent + width + _SPACE
