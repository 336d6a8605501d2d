"""The tab of a report that was opened from a file."""

from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from tensorwood.verification.report.checks import Diagnosis
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.views.verify.report import ReportView
from tensorwood_gui.views.verify.split_links import SplitLinks


class SavedReportPage(QWidget):
    def __init__(self, document: Document, links: SplitLinks) -> None:
        super().__init__()
        self._saved, self._workspace, self._links = document.saved_report, document.workspace, links
        self._about = text.label(wrap=True)
        self.view = ReportView(document, self._can_open)
        self.view.split_requested.connect(links.show)
        close = QPushButton("Close report")
        close.clicked.connect(lambda: document.saved_report.set())
        top = QHBoxLayout()
        top.addWidget(self._about, 1)
        top.addWidget(close)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(top)
        layout.addWidget(self.view, 1)
        self._saved.changed.connect(self._refresh)
        self._workspace.model_changed.connect(self._refresh)
        self._refresh()

    @property
    def _about_open_model(self) -> bool:
        model, report = self._workspace.model, self._saved.report
        return model is not None and report is not None and report.source.sha256 == model.sha256

    def _can_open(self, diagnosis: Diagnosis) -> bool:
        return self._about_open_model and self._links.exists(diagnosis)

    def _refresh(self) -> None:
        report, path = self._saved.report, self._saved.path
        if report is None or path is None:
            return
        about = f"{path.name}, made on {report.created[:10]}."
        if self._about_open_model:
            about += " It is about the open model, and not about any conversion made here."
        elif self._workspace.model is not None:
            about += f" It is about another model than {self._workspace.name}."
        self._about.setText(about)
        self.view.display(report)
        self.view.refresh_hint()
