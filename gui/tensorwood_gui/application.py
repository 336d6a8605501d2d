"""The program as the system sees it: its name, its icon and the files that it is handed."""

from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from tensorwood_gui import icons

_GATHER_MS = 100


class Application(QApplication):
    files_given = Signal(list)
    """macOS hands over files by event, not as arguments."""

    def __init__(self, arguments: list[str]) -> None:
        super().__init__(arguments)
        self.setApplicationName("Tensorwood")
        self.setDesktopFileName("tensorwood")
        self.setWindowIcon(icons.icon(icons.APP))
        self._given: list[Path] = []

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QFileOpenEvent):
            return super().event(event)
        # Files that were chosen together arrive one by one.
        if not self._given:
            QTimer.singleShot(_GATHER_MS, self._hand_over)
        self._given.append(Path(event.file()))
        return True

    def _hand_over(self) -> None:
        given, self._given = self._given, []
        self.files_given.emit(given)
