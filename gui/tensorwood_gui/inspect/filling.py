"""Letting one pane fill the window, and showing which has the keyboard."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication, QFrame, QGridLayout, QVBoxLayout, QWidget

from tensorwood_gui.theme import theme


class Card(QFrame):
    """What a pane shows. It is this that fills the window, while the pane keeps its place in the page."""

    moved = Signal()

    def __init__(self, home: QWidget, title_height: int) -> None:
        super().__init__()
        self.setObjectName("card")
        self.home, self._title_height = home, title_height
        self._nest = QVBoxLayout(home)
        self._nest.setContentsMargins(0, 0, 0, 0)
        self.go_home()

    @property
    def filling(self) -> bool:
        return self.parentWidget() is not self.home

    def go_home(self) -> None:
        self._nest.addWidget(self)

    def set_filling(self, wanted: bool) -> None:
        above = self.home.parentWidget()
        while above is not None and not isinstance(above, PaneArea):
            above = above.parentWidget()
        if above is not None and wanted != self.filling:
            above.present(self if wanted else None)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.position().y() < self._title_height:
            self.set_filling(not self.filling)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self is _card_around(QApplication.focusWidget()):
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(theme.colours.accent), 1))
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)


class PaneArea(QWidget):
    """Holds the pages. They stay on show under a card that fills it, so they go on keeping it up to date."""

    def __init__(self, pages: QWidget) -> None:
        super().__init__()
        self.card: Card | None = None
        self._pages, self._tabbing = pages, False
        self._cover = QWidget()
        self._cover.setAutoFillBackground(True)
        self._front = QVBoxLayout(self._cover)
        layout = QGridLayout(self)
        for each in (layout, self._front):
            each.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(pages, 0, 0)
        layout.addWidget(self._cover, 0, 0)
        self._cover.hide()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._follow_focus)

    def present(self, card: Card | None) -> None:
        focus, last, self.card = self.window().focusWidget(), self.card, None
        if last is not None:
            last.go_home()
            last.moved.emit()
        if card is not None:
            self._front.addWidget(card)
            card.moved.emit()
        self._cover.setVisible(card is not None)
        if (moved := card or last) is not None and moved.home.isVisible():
            moved.show()
            (focus if focus and moved.isAncestorOf(focus) else _main_view(moved)).setFocus()
        elif moved is not None and focus and moved.isAncestorOf(focus):
            self.setFocus()  # Qt would pass it to whichever button comes next.
        self.card = card

    def toggle(self) -> None:
        """For the pane that has the keyboard, or else the one under the pointer, or else the largest."""
        shown = [card for card in self.findChildren(Card) if card.isVisible()]
        if self.card is not None:
            self.present(None)
        elif shown:
            focused = _card_around(self.window().focusWidget())
            self.present(
                max(shown, key=lambda card: (card is focused, card.underMouse(), _area(card))),
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.card is not None and event.key() == Qt.Key.Key_Escape:
            self.present(None)
        else:
            event.ignore()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Tab passes over what is covered."""
        self._tabbing = True
        while (moved := super().focusNextPrevChild(forward)) and self._covers(self.window().focusWidget()):
            pass
        self._tabbing = False
        return moved

    def _covers(self, widget: QWidget | None) -> bool:
        return self.card is not None and widget is not None and self._pages.isAncestorOf(widget)

    def _follow_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        for card in filter(None, {_card_around(old)} ^ {_card_around(new)}):
            card.update()
        if new is not None and self._covers(new) and not self._tabbing:
            # A command has turned to another pane.
            self.present(None)
            new.setFocus()


def _card_around(widget: QWidget | None) -> Card | None:
    while widget is not None and not isinstance(widget, Card):
        widget = widget.parentWidget()
    return widget


def _area(widget: QWidget) -> int:
    return widget.width() * widget.height()


def _main_view(card: Card) -> QWidget:
    takers = [
        child
        for child in card.findChildren(QWidget)
        if child.isVisibleTo(card) and child.focusPolicy() & Qt.FocusPolicy.TabFocus
    ]
    return max(takers, key=_area, default=card)
