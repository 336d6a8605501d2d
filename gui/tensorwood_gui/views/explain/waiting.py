"""`WaitingPane`: a card for a result that is asked for only while the card is on show."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QStackedWidget, QVBoxLayout, QWidget

from tensorwood_gui import text
from tensorwood_gui.inspect.on_demand import OnDemand
from tensorwood_gui.inspect.widgets import Pane


class WaitingPane(Pane):
    """A subclass fills `content` and writes `_draw`, which ends by calling `_say`."""

    def __init__(self, name: str, result: OnDemand[Any]) -> None:
        super().__init__(name)
        self._result = result
        self._message = text.label(wrap=True, muted=True)
        self._message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._again = QPushButton("Work it out")
        self._again.clicked.connect(lambda: result.reset())
        self._stack, filled, empty = QStackedWidget(), QWidget(), QWidget()
        self.content = QVBoxLayout(filled)
        self.content.setContentsMargins(0, 0, 0, 0)
        self.content.setSpacing(3)
        layout = QVBoxLayout(empty)
        layout.addStretch(2)
        layout.addWidget(self._message)
        layout.addWidget(self._again, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch(3)
        for each in (empty, filled):
            self._stack.addWidget(each)
        self.body.addWidget(self._stack, 1)
        result.changed.connect(self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        if self.isVisible():
            self._draw()

    def _draw(self) -> None:
        raise NotImplementedError

    def _say(self, words: str = "") -> None:
        """Words in place of the content; with none, the content."""
        self._message.setText(words)
        self._again.setVisible(self._result.cancelled)
        self._stack.setCurrentIndex(0 if words else 1)

    def _say_why_not(self, fault: str = "") -> None:
        waiting = "This was cancelled." if self._result.cancelled else "Working it out…"
        self._say(fault or self._result.fault or waiting)
