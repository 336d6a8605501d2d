"""Drop-down lists that show a value of the state, and buttons that look like links."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QToolButton


def combo(name: str, tip: str, characters: int = 0) -> QComboBox:
    """Connect to `activated`, which only the user's own choice emits."""
    made = QComboBox()
    made.setAccessibleName(name)
    made.setToolTip(tip)
    if characters:
        made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        made.setMinimumContentsLength(characters)
    return made


def offer(box: QComboBox, choices: Mapping[Any, str], current: object) -> None:
    """`choices` maps values to their words. An unchanged list is left alone, since it may be open."""
    if [(box.itemData(i), box.itemText(i)) for i in range(box.count())] != list(choices.items()):
        box.clear()
        for value, words in choices.items():
            box.addItem(words, value)
    if not box.view().isVisible():
        box.setCurrentIndex(list(choices).index(current))


def link(words: str, run: QAction | Callable[[], object]) -> QToolButton:
    """A button with no frame. An action's own name, which is for a menu, may be longer than `words`."""
    button = QToolButton()
    button.setText(words)
    button.setObjectName("link")
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    if isinstance(run, QAction):
        button.setToolTip(run.toolTip())
        button.setEnabled(run.isEnabled())
        run.enabledChanged.connect(button.setEnabled)
    button.clicked.connect(run.trigger if isinstance(run, QAction) else lambda: run())
    return button
