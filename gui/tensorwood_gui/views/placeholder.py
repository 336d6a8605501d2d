"""What a page shows while it has no result."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from tensorwood_gui import text


class Placeholder(QWidget):
    def __init__(self, action: QAction) -> None:
        super().__init__()
        self._headline = text.heading(scale=1.25, wrap=True)
        self._detail = text.label(wrap=True, muted=True)
        self._button = QPushButton()
        self._button.setObjectName("primary")
        self._button.clicked.connect(action.trigger)
        column = QWidget()
        column.setMaximumWidth(self.fontMetrics().averageCharWidth() * 80)
        layout = QVBoxLayout(column)
        layout.setSpacing(10)
        layout.addStretch(2)
        for label in (self._headline, self._detail):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            layout.addWidget(label)
        layout.addWidget(self._button, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch(3)
        QHBoxLayout(self).addWidget(column)

    def say(self, headline: str, detail: str, button: str = "") -> None:
        self._headline.setText(headline)
        self._detail.setText(detail)
        self._button.setText(button)
        self._button.setVisible(bool(button))
