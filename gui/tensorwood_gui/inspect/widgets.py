"""The frame, buttons and labels that the Inspect views have in common."""

from collections.abc import Callable

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QAction, QFont, QFontMetricsF, QHideEvent, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QMenu,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from tensorwood_gui import text
from tensorwood_gui.icons import icon
from tensorwood_gui.inspect.filling import Card
from tensorwood_gui.theme import theme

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


class Pane(QWidget):
    """A card: a line of title and buttons over a view. Its last button lets it fill the window."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        height = self.fontMetrics().height() + 10
        self.card = Card(self, height + 4)
        self.header = QHBoxLayout()
        self.header.setContentsMargins(8, 2, 0, 0)
        self.header.setSpacing(2)
        self.header.addStrut(height)
        self.fill_button = QToolButton(autoRaise=True)
        self.fill_button.setAccessibleName(f"{name}: fill the window")
        self.fill_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.fill_button.clicked.connect(lambda: self.card.set_filling(not self.card.filling))
        top = QHBoxLayout()
        top.setContentsMargins(0, 0, 3, 0)
        top.setSpacing(2)
        top.addLayout(self.header, 1)
        top.addWidget(self.fill_button, alignment=Qt.AlignmentFlag.AlignRight)
        self.body = QVBoxLayout(self.card)
        self.body.setContentsMargins(1, 1, 1, 3)
        self.body.setSpacing(1)
        self.body.addLayout(top)
        self.card.moved.connect(self._draw_fill_button)
        theme.changed.connect(self._draw_fill_button)
        self._draw_fill_button()

    def _draw_fill_button(self) -> None:
        filling = self.card.filling
        self.fill_button.setIcon(icon("unfill" if filling else "fill", theme.colours.muted))
        self.fill_button.setToolTip("Back to all the panes (Esc)" if filling else "Fill the window (F11)")

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():  # As it is when the window is minimised.
            self.card.set_filling(False)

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
