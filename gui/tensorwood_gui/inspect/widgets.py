"""The frame, buttons and labels that the Inspect views have in common."""

from collections.abc import Callable

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QAction, QFont, QFontMetricsF, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QMenu,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from tensorwood_gui import text

LEFT, CENTRE, RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
    for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight)
)
"""Flags for drawing one line of text."""


def small_font(widget: QWidget) -> QFont:
    """For text inside pictures."""
    font = QFont(widget.font())
    font.setPointSizeF(max(font.pointSizeF() * 0.9, min(font.pointSizeF(), 8.5)))
    return font


def write(painter: QPainter, box: QRectF | QRect, words: str, side: int) -> None:
    """One line, cut short where the box is too narrow."""
    painter.drawText(
        box, side, painter.fontMetrics().elidedText(words, Qt.TextElideMode.ElideRight, int(box.width()) + 1)
    )


def shorten(metrics: QFontMetricsF, name: str, room: float) -> str:
    """Numbered names differ at the end, so they lose their middle instead."""
    numbered = name.rstrip("]")[-1:].isdigit()
    return metrics.elidedText(
        name, Qt.TextElideMode.ElideMiddle if numbered else Qt.TextElideMode.ElideRight, room
    )


class Line(QLabel):
    """One line of plain text that gives way: cut short where it lacks room, and whole in its tooltip."""

    def __init__(self, *, muted: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        if muted:
            self.setForegroundRole(self.palette().ColorRole.PlaceholderText)

    def setText(self, words: str) -> None:
        super().setText(" ".join(words.splitlines()))
        self.setToolTip(text.tooltip(words))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            write(painter, self.contentsRect(), self.text(), LEFT)


class Pane(QFrame):
    """A card: a line of title and buttons over a view."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName(name)
        self.header = QHBoxLayout()
        self.header.setContentsMargins(8, 2, 3, 0)
        self.header.setSpacing(2)
        self.header.addStrut(self.fontMetrics().height() + 10)
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(1, 1, 1, 3)
        self.body.setSpacing(1)
        self.body.addLayout(self.header)

    def add_title(self, words: str) -> tuple[QLabel, Line]:
        """The title, and a muted line after it that takes the spare room."""
        title, detail = text.heading(words), Line(muted=True)
        self.header.addWidget(title)
        self.header.addSpacing(6)
        self.header.addWidget(detail, 1)
        return title, detail

    def add_button(self, action: QAction) -> QToolButton:
        button = QToolButton()
        button.setDefaultAction(action)
        button.setAutoRaise(True)
        button.setAccessibleName(action.text())
        self.header.addWidget(button)
        return button

    def add_menu(self, name: str, actions: list[QAction]) -> QToolButton:
        button = self.add_button(make_action(self, name, lambda: None, short="⋯"))
        menu = QMenu(button)
        menu.addActions(actions)
        button.setMenu(menu)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        button.setStyleSheet("QToolButton::menu-indicator { image: none }")
        return button


def make_action(
    owner: QWidget, name: str, run: Callable[[], object], keys: str = "", *, short: str = ""
) -> QAction:
    """An action of `owner`, whose keys work only while that is on show. `short` is for its button."""
    action = QAction(name, owner)
    action.setIconText(short or name)
    action.setShortcut(QKeySequence(keys))
    action.setToolTip(
        f"{name} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})" if keys else name
    )
    action.triggered.connect(lambda: run())
    owner.addAction(action)
    return action


def separator(owner: QWidget) -> QAction:
    action = QAction(owner)
    action.setSeparator(True)
    return action


def padded(widget: QWidget) -> QWidget:
    """For text that would otherwise touch the edge of its card."""
    widget.setContentsMargins(8, 0, 8, 0)
    return widget
