"""A report opened from a file. It is kept apart from the workspace, since it may be about any model."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from tensorwood.verification.report.record import Report


class SavedReport(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.report: Report | None = None
        self.path: Path | None = None

    def set(self, report: Report | None = None, path: Path | None = None) -> None:
        self.report, self.path = report, path
        self.changed.emit()
