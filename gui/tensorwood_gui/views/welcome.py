"""The empty state: where to drop a model, recent work, and the bundled examples."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from tensorwood_gui import icons, text
from tensorwood_gui.document import Document
from tensorwood_gui.views.recent import RecentWork
from tensorwood_resources import Example, examples

_CENTRE = Qt.AlignmentFlag.AlignHCenter


class Welcome(QWidget):
    def __init__(self, choose: QAction, document: Document) -> None:
        super().__init__()
        open_files = document.opening.files
        self.recent = RecentWork(document.shared.settings, document.jobs, document.resume)
        self.setAccessibleName("Start")
        cards = QHBoxLayout()
        cards.setSpacing(12)
        for example in examples():
            card = _ExampleCard(example)
            card.clicked.connect(lambda _=False, it=example: open_files([it.model, it.data]))
            cards.addWidget(card, 1)
        column = QWidget()
        column.setMaximumWidth(self.fontMetrics().averageCharWidth() * 152)
        inner = QVBoxLayout(column)
        inner.addStretch(2)
        inner.addWidget(self._drop_zone(choose))
        inner.addSpacing(8)
        inner.addWidget(self.recent)
        self.recent.setVisible(len(self.recent.items) > 0)
        inner.addSpacing(8)
        inner.addWidget(text.label("Or try an example", muted=True), alignment=_CENTRE)
        inner.addSpacing(4)
        inner.addLayout(cards)
        inner.addStretch(3)
        QHBoxLayout(self).addWidget(column)

    def _drop_zone(self, choose: QAction) -> QFrame:
        logo = QLabel()
        logo.setPixmap(icons.icon(icons.APP).pixmap(QSize(48, 48), self.devicePixelRatioF()))
        button = QPushButton("Open a model…")
        button.setObjectName("primary")
        button.clicked.connect(choose.trigger)
        zone = QFrame()
        zone.setObjectName("dropZone")
        layout = QVBoxLayout(zone)
        layout.setContentsMargins(24, 16, 24, 14)
        layout.setSpacing(6)
        for widget in (
            logo,
            text.heading("Drop a model here", 1.7),
            text.label("See its trees, explain its scores, and convert it to ONNX that any GPU can run."),
            button,
            text.label("ONNX  ·  XGBoost  ·  LightGBM  ·  CatBoost  ·  scikit-learn", muted=True),
            text.label("Drop several models, or a folder, to convert them all.", muted=True),
        ):
            gap = 4 if widget is button else 0
            layout.addSpacing(gap)
            layout.addWidget(widget, alignment=_CENTRE)
            layout.addSpacing(gap)
        return zone


class _ExampleCard(QPushButton):
    def __init__(self, example: Example) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName(example.title)
        self.setAccessibleDescription(example.description)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(self.fontMetrics().lineSpacing() * 5 + 32)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(14, 12, 14, 8)
        layout.addWidget(text.heading(example.title))
        layout.addWidget(text.label(example.description, wrap=True, muted=True))
        layout.addStretch()
