"""The Compare tab."""

from PySide6.QtWidgets import QWidget

from tensorwood_gui.document import Document
from tensorwood_gui.views.commands import Commands


class ComparePage(QWidget):
    def __init__(self, document: Document, commands: Commands) -> None:
        super().__init__()
        self._document, self._commands = document, commands
        self.setAccessibleName("Compare")
