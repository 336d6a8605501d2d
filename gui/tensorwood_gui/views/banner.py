"""A tinted strip with an icon, a headline, detail and buttons: how messages and verdicts are shown."""

from dataclasses import replace

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QPushButton, QToolButton, QVBoxLayout, QWidget

from tensorwood_gui import text
from tensorwood_gui.icons import icon
from tensorwood_gui.state.notices import Notice, Notices, Offer, Tone
from tensorwood_gui.state.wording import in_window
from tensorwood_gui.theme import theme


class Banner(QWidget):
    dismissed = Signal()

    def __init__(self, name: str, *, closable: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.notice: Notice | None = None
        self._icon = QLabel()
        self._headline = text.heading(wrap=True)
        self._headline.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._detail = text.label(wrap=True, selectable=True)
        self._buttons = QHBoxLayout()
        self._close = QToolButton()
        self._close.setAutoRaise(True)
        self._close.setAccessibleName("Dismiss the message")
        self._close.setToolTip("Dismiss")
        self._close.clicked.connect(self.dismissed)
        self.body = QVBoxLayout()
        self.body.setSpacing(2)
        for label in (self._headline, self._detail):
            # Without this a long path, which cannot wrap, would widen the window.
            label.setMinimumWidth(1)
            self.body.addWidget(label)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 7, 10, 7)
        layout.setSpacing(10)
        layout.addWidget(self._icon)
        layout.addLayout(self.body, 1)
        layout.addLayout(self._buttons)
        layout.addWidget(self._close)
        self._close.setVisible(closable)
        theme.changed.connect(self._colour)
        self.hide()

    def display(self, notice: Notice | None) -> None:
        if notice == self.notice:
            return
        self.notice = notice
        while (item := self._buttons.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        if notice is not None:
            notice = replace(notice, headline=in_window(notice.headline), detail=in_window(notice.detail))
            self._headline.setText(text.shortened(notice.headline))
            self._detail.setText(shown := text.shortened(notice.detail))
            self._detail.setToolTip("" if shown == notice.detail else text.tooltip(notice.detail))
            self._detail.setVisible(bool(notice.detail))
            self.setAccessibleDescription(f"{notice.headline} {notice.detail}")
            for offer in notice.offers:
                button = QPushButton(text.menu_text(offer.label))
                button.setAutoDefault(False)
                button.clicked.connect(lambda _=False, offer=offer: offer.take())
                self._buttons.addWidget(button)
            self._colour()
        self.setVisible(notice is not None)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.notice is None:
            return
        colour, plain = self.notice.tone.colour, self.notice.tone is Tone.INFO
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.colours.line if plain else theme.colours.tint(colour, 0.45)))
            painter.setBrush(QColor(theme.colours.tint(colour, 0 if plain else 0.1)))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)

    def _colour(self) -> None:
        if self.notice is not None:
            drawn = icon(self.notice.tone.value, self.notice.tone.colour)
            self._icon.setPixmap(drawn.pixmap(QSize(20, 20), self.devicePixelRatioF()))
            self._close.setIcon(icon("close"))
            self.update()


class NoticeBar(Banner):
    def __init__(self, notices: Notices, copy_diagnostics: QAction) -> None:
        super().__init__("Message", closable=True)
        self._notices = notices
        self._copy = Offer("Copy diagnostics", copy_diagnostics.trigger)
        self.dismissed.connect(notices.clear)
        notices.changed.connect(self._refresh)

    def _refresh(self) -> None:
        notice = self._notices.current
        if notice is not None and notice.unexpected:
            notice = replace(notice, offers=(*notice.offers, self._copy))
        self.display(notice)
