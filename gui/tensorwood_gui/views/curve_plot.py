"""Response curves over the data's histogram. A step is chosen with the mouse or the arrow keys."""

from itertools import pairwise

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from tensorwood.analysis.chart import LINE, SLANT, Chart, Drawing, Spot, drawing
from tensorwood.model.phrases import counted, number
from tensorwood_gui.inspect.widgets import CENTRE, LEFT, RIGHT, small_font, write
from tensorwood_gui.theme import theme

_ORIGIN = QPointF(LINE + 4, LINE + 4)
_RISER = 4
"""Pixels within which a click on a riser means the step after it."""


class CurvePlot(QWidget):
    chosen = Signal(int, int)
    """With the index of the curve and its step, which is NONE for missing. See `Curve.value` and `where`."""
    opened = Signal(int, int)
    """The same, for Enter or a double click."""

    def __init__(self, name: str = "Response curve") -> None:
        super().__init__()
        self.chart: Chart | None = None
        self.drawing: Drawing | None = None
        self._empty = ""
        self._marked: tuple[int, int] | None = None
        self._hovered: Spot | None = None
        self.setAccessibleName(name)
        self.setFont(small_font(self))
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(260, 170)
        theme.changed.connect(self.update)

    def show_chart(self, chart: Chart | None, empty: str = "") -> None:
        """`empty` is said where there is no chart."""
        self.chart, self._empty, self._marked = chart, empty, None
        self._lay_out()

    def mark(self, curve: int, step: int) -> None:
        """Select a step, without `chosen`."""
        self._marked = (curve, step)
        self.update()

    def place_of(self, curve: int, step: int) -> QPointF | None:
        """The middle of a step, if it is on show."""
        spot = self._spot((curve, step))
        return None if spot is None else _ORIGIN + QPointF((spot.left + spot.right) / 2, spot.y)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (spot := self._spot_at(event.position())) != self._hovered:
            self._hovered = spot
            self.setCursor(Qt.CursorShape.PointingHandCursor if spot else Qt.CursorShape.ArrowCursor)
            self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (spot := self._spot_at(event.position())):
            self._choose(spot)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._marked and self._spot_at(event.position()):
            self.opened.emit(*self._marked)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, spots = event.key(), self.drawing.spots if self.drawing else []
        now = self._spot(self._marked) or (self.drawing and self.drawing.own) or next(iter(spots), None)
        if now and key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            own = [each for each in spots if each.curve == now.curve] or [now]
            at = min(
                range(len(own)),
                key=lambda at: _away(own[at], (now.left + now.right) / 2) + (own[at].step != now.step),
            )
            at += 1 if key == Qt.Key.Key_Right else -1
            self._choose(own[min(max(at, 0), len(own) - 1)])
        elif now and key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            middle, others = (now.left + now.right) / 2, [each for each in spots if each.curve != now.curve]
            self._choose(min(others, key=lambda each: _away(each, middle), default=now))
        elif self._marked and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.opened.emit(*self._marked)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.colours
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.surface))
            painter.setPen(QColor(colours.muted))
            if self.chart is None or self.drawing is None:
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(20, 0, -20, 0), flags, self._empty)
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(_ORIGIN)
            _paint_frame(painter, self.chart, self.drawing, self.height() - _ORIGIN.y() - LINE - 2)
            for spot, strength in ((self._hovered, 0.1), (self._spot(self._marked), 0.22)):
                if spot:
                    self._paint_band(painter, spot, strength)
            _paint_curves(painter, self.drawing, self.chart.series)
            self._paint_key(painter, self.chart, self.drawing)
            if self.hasFocus():
                painter.resetTransform()
                painter.setPen(QPen(QColor(colours.accent), 1))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)

    def _paint_band(self, painter: QPainter, spot: Spot, strength: float) -> None:
        assert self.chart is not None and self.drawing is not None
        band = QColor(theme.colours.of_series(self.chart.series + spot.curve))
        band.setAlphaF(strength)
        top, bottom = self.drawing.top, self.drawing.bottom
        painter.fillRect(QRectF(spot.left, top, max(spot.right - spot.left, 2), bottom - top), band)

    def _paint_key(self, painter: QPainter, chart: Chart, shown: Drawing) -> None:
        """Over the plot: the curves' names or, under the mouse, what a step is."""
        box = QRectF(shown.left, -LINE - 1, shown.right - shown.left, LINE)
        if spot := self._hovered:
            name, curve = chart.curves[spot.curve]
            painter.setPen(QColor(theme.colours.text))
            words = f"{name}, {curve.where(spot.step)}: {chart.score.text(curve.of(spot.step))}"
            write(painter, box, words, LEFT)
            return
        entries = [
            (f"● {name}", theme.colours.of_series(chart.series + at))
            for at, (name, _) in enumerate(chart.curves)
        ]
        entries += [("○ Its value", theme.colours.path)] * bool(shown.own)
        if spread := chart.spread:
            entries.append(
                (f"▮ {counted(int(spread.counts.sum()) + spread.missing, 'row')}", theme.colours.muted)
            )
        for words, colour in entries:
            painter.setPen(QColor(colour))
            if box.width() > LINE:
                write(painter, box, words, LEFT)
            box.setLeft(box.left() + self.fontMetrics().horizontalAdvance(words) + 14)

    def _lay_out(self) -> None:
        self._hovered = self.drawing = None
        if self.chart is not None:
            width, height = self.width() - _ORIGIN.x() - 4, self.height() - _ORIGIN.y() - LINE - 2
            self.drawing = drawing(self.chart, width, height, self.fontMetrics().horizontalAdvance)
        self.update()

    def _spot(self, which: tuple[int, int] | None) -> Spot | None:
        spots = self.drawing.spots if self.drawing and which else []
        return next((each for each in spots if (each.curve, each.step) == which), None)

    def _spot_at(self, position: QPointF) -> Spot | None:
        shown, at = self.drawing, position - _ORIGIN
        if shown is None or not (shown.left <= at.x() <= shown.right and shown.top <= at.y() <= shown.bottom):
            return None

        # Where steps crowd, the tallest riser at the pointer is what the eye sees.
        risers = [
            (abs(spot.y - before.y), spot)
            for before, spot in pairwise(shown.spots)
            if abs(at.x() - spot.left) <= _RISER
            and before.curve == spot.curve
            and not spot.is_dot
            and min(spot.y, before.y) + 1 < at.y() < max(spot.y, before.y) - 1
        ]
        if risers:
            return max(risers, key=lambda each: each[0])[1]
        under = [each for each in shown.spots if not _away(each, at.x())] or shown.spots
        return min(under, key=lambda each: _away(each, at.x()) + abs(each.y - at.y()), default=None)

    def _choose(self, spot: Spot) -> None:
        self.mark(spot.curve, spot.step)
        self.chosen.emit(spot.curve, spot.step)


def _away(spot: Spot, x: float) -> float:
    return max(spot.left - x, x - spot.right, 0)


def _paint_frame(painter: QPainter, chart: Chart, shown: Drawing, title_top: float) -> None:
    colours, width = theme.colours, shown.right - shown.left
    for y, words in shown.up:
        painter.setPen(QPen(QColor(colours.tint(colours.line, 0.5)), 1))
        painter.drawLine(QPointF(shown.left, y), QPointF(shown.right, y))
        painter.setPen(QColor(colours.muted))
        painter.drawText(QRectF(-LINE, y - LINE / 2, shown.left + LINE - 5, LINE), RIGHT, words)
    for left, right, top, _ in shown.bars:
        bar = QRectF(left, top, max(right - left - 1, 1), shown.bottom - top)
        painter.fillRect(bar, QColor(colours.tint(colours.muted, 0.35)))
    painter.setPen(QColor(colours.line))
    painter.drawLine(QPointF(shown.left, shown.bottom), QPointF(shown.right, shown.bottom))
    if shown.divider is not None:
        painter.drawLine(QPointF(shown.divider, shown.top), QPointF(shown.divider, shown.bottom))
    painter.setPen(QColor(colours.muted))
    for x, words in shown.across:
        painter.save()
        painter.translate(x, shown.bottom + 3)
        painter.rotate(-SLANT * shown.slanted)
        box = QRectF(-400 if shown.slanted else -200, -3 if shown.slanted else 0, 400, LINE)
        painter.drawText(box, RIGHT if shown.slanted else CENTRE, words)
        painter.restore()
    column = chart.curves[0][1].column
    title = f"{column} ({shown.left_out})" if shown.left_out else column
    write(painter, QRectF(shown.left, title_top, width, LINE), title, CENTRE)
    painter.save()
    painter.rotate(-90)
    write(painter, QRectF(-shown.bottom, -LINE - 1, shown.bottom, LINE), chart.score.title, CENTRE)
    painter.restore()
    if shown.cutoff is not None and chart.score.cutoff is not None:
        words = f"cut-off {number(chart.score.cutoff, exact=True)}"
        above = shown.cutoff - LINE > shown.top
        end = shown.divider or shown.right
        painter.drawText(
            QRectF(shown.left, shown.cutoff - LINE * above, end - shown.left - 4, LINE), RIGHT, words
        )
        painter.setPen(QPen(QColor(colours.muted), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QPointF(shown.left, shown.cutoff), QPointF(shown.right, shown.cutoff))


def _paint_curves(painter: QPainter, shown: Drawing, series: int) -> None:
    for curve, points in reversed(shown.lines):
        painter.setPen(QPen(QColor(theme.colours.of_series(series + curve)), 2))
        # Qt is slow to join the corners of one long, wide line.
        corners = [QPointF(*point) for point in points]
        for start in range(0, len(corners), 32):
            painter.drawPolyline(QPolygonF(corners[start : start + 33]))
    painter.setPen(Qt.PenStyle.NoPen)
    for spot in shown.spots:
        if spot.is_dot:
            painter.setBrush(QColor(theme.colours.of_series(series + spot.curve)))
            painter.drawEllipse(QPointF((spot.left + spot.right) / 2, spot.y), 4, 4)
    if shown.own:
        painter.setPen(QPen(QColor(theme.colours.path), 2.2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawEllipse(QPointF(shown.own.left, shown.own.y), 6.5, 6.5)
