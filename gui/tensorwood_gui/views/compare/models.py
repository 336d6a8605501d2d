"""Which two models are compared, and the ways to take the result away."""

from collections.abc import Callable

from PySide6.QtWidgets import QHBoxLayout, QMenu, QPushButton, QWidget

from tensorwood.comparison import wording
from tensorwood.comparison.names import ROLES
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.widgets import Line, make_action, separator


class ModelsBar(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._comparing = document, (comparing := document.comparing)
        self._lines = {role: Line() for role in ROLES}
        swap = _button("Swap", "Take the old model for the new one, and the new for the old", comparing.swap)
        self._other = QPushButton()
        self._matching = make_action(self, "Match the classes…", comparing.match_classes)
        menu = QMenu(self._other)
        menu.addActions(
            [
                make_action(self, "Choose another…", comparing.choose),
                make_action(self, "Data options…", comparing.data_options),
                make_action(self, "Add preprocessing…", comparing.choose_preprocessing),
                self._matching,
                separator(self),
                make_action(self, "Stop comparing", comparing.close),
            ]
        )
        self._other.setMenu(menu)
        self._export = _button(
            "Export changed rows…",
            "Every changed row, with both scores and both models' reasons, as CSV or Parquet",
            comparing.export,
        )
        self._save = _button(
            "Save page…",
            "All of this as one HTML page, to hand to a colleague",
            comparing.save_page,
        )
        layout = QHBoxLayout(self)
        layout.setContentsMargins(2, 0, 0, 0)
        for role in ROLES:
            layout.addWidget(text.heading(role.capitalize()))
            layout.addWidget(self._lines[role], 1)
        for button in (swap, self._other, self._export, self._save):
            layout.addWidget(button)
        comparing.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        found, score = self._comparing.found, self._document.scoring.score
        for role, model in self._comparing.models.items():
            self._lines[role].setText(
                f"{model.path.name}: {wording.model_text(model)}" if model and model.path else ""
            )
        self._other.setText("New model" if self._comparing.role == "old" else "Old model")
        self._matching.setEnabled(score is not None and len(score.labels) > 1)
        self._export.setEnabled(found is not None and found.table is not None)
        self._save.setEnabled(found is not None)


def _button(words: str, tip: str, run: Callable[[], object]) -> QPushButton:
    button = QPushButton(words)
    button.setToolTip(tip)
    button.clicked.connect(lambda: run())
    return button
