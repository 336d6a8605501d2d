"""Tooltips and clicks for views that paint their own content."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from tensorwood_gui.text import tooltip

_WATCHED = (QEvent.Type.ToolTip, QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonRelease)


class Pointer(QObject):
    """Watches a widget. `describe` gives the plain text for a point in it, or nothing."""

    clicked = Signal(QPointF)
    """The left button came up where it went down, rather than after a drag."""

    def __init__(self, widget: QWidget, describe: Callable[[QPointF], str]) -> None:
        super().__init__(widget)
        self._widget, self._describe = widget, describe
        self._pressed: QPointF | None = None
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() not in _WATCHED:
            return False
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), tooltip(self._describe(QPointF(event.pos()))), self._widget)
            return True
        if isinstance(event, QMouseEvent) and event.button() == Qt.MouseButton.LeftButton:
            pressed, self._pressed = self._pressed, None
            if event.type() == QEvent.Type.MouseButtonPress:
                self._pressed = event.position()
            elif pressed is not None and not is_drag(event.position() - pressed):
                self.clicked.emit(event.position())
        return False


def is_drag(moved: QPointF) -> bool:
    return moved.manhattanLength() >= QApplication.startDragDistance()
