"""The Verify tab: what to compare, and the report on exactly that."""

from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from tensorwood.model.phrases import counted
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.flows.state import CONVERT, VERIFY
from tensorwood_gui.state.notices import Notice, Tone
from tensorwood_gui.views.banner import Banner
from tensorwood_gui.views.controls import combo, offer
from tensorwood_gui.views.placeholder import Placeholder
from tensorwood_gui.views.verdict import remedies_for
from tensorwood_gui.views.verify.report import ReportView
from tensorwood_gui.views.verify.split_links import SplitLinks

_OURS, _SAME, _OTHER = "ours", "same", "other"
_SEVERAL = -1


class VerifyPage(QWidget):
    def __init__(self, document: Document, verify: QAction, links: SplitLinks) -> None:
        super().__init__()
        self._document, self._workspace = document, document.workspace
        self._placeholder = Placeholder(verify)
        self.view = ReportView(document, links.exists)
        self.view.split_requested.connect(links.show)
        self._cautions = Banner("Warnings about the conversion")
        self._stack = QStackedWidget()
        self._stack.addWidget(self._placeholder)
        self._stack.addWidget(self.view)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 0, 0, 0)
        layout.addLayout(self._controls())
        layout.addWidget(self._cautions)
        layout.addWidget(self._stack, 1)
        self._workspace.changed.connect(self._refresh)
        document.jobs.changed.connect(self._refresh)
        self._refresh()

    def _controls(self) -> QHBoxLayout:
        compare = self._document.converting.compare
        self._subject: QComboBox = combo(
            "What to check", "A file from Tensorwood, or another tool's export.", 18
        )
        self._subject.activated.connect(self._choose_subject)
        self._reference = combo(
            "Reference", "The model's own library, or predictions in a column of your data.", 18
        )
        self._reference.activated.connect(self._choose_reference)
        self._exhaustive = QCheckBox("Exhaustive")
        self._exhaustive.setToolTip(
            "Probe every leaf and split of a very large model, however long it takes."
        )
        self._exhaustive.clicked.connect(lambda on: compare(exhaustive=on))
        row = QHBoxLayout()
        for name, control in (
            ("Check", self._subject),
            ("with", self._reference),
        ):
            row.addWidget(label := text.label(name))
            label.setBuddy(control)
            row.addWidget(control)
        row.addSpacing(8)
        row.addWidget(self._exhaustive)
        row.addStretch()
        return row

    def _choose_subject(self) -> None:
        choice = self._subject.currentData()
        self._refresh()
        if choice == _OTHER:
            self._document.converting.choose_file()
        elif choice == _OURS:
            self._document.converting.compare(file=None)

    def _choose_reference(self) -> None:
        choice = self._reference.currentData()
        self._refresh()
        if choice == _SEVERAL:
            self._document.converting.choose_columns()
        else:
            self._document.converting.compare(column=choice)

    def _refresh(self) -> None:
        space, jobs = self._workspace, self._document.jobs
        comparison = space.comparison
        file: Path | None = comparison.file
        subjects = {_OURS: "this conversion"} | ({_SAME: file.name} if file else {})
        offer(self._subject, subjects | {_OTHER: "another ONNX file…"}, _SAME if file else _OURS)
        extra = list(space.rows.extra) if space.rows else []
        references: dict[str | int | None, str] = {None: "the original model"}
        references |= {name: f"column {name}" for name in (*extra, comparison.column) if name}
        if len(extra) > 1:
            references[_SEVERAL] = "several columns…"
        offer(self._reference, references, comparison.column)
        self._exhaustive.setChecked(comparison.exhaustive)

        busy = jobs.running(CONVERT) or jobs.running(VERIFY)
        lines = space.cautions if file is None and not jobs.running(CONVERT) else []
        headline = f"{counted(len(lines), 'warning')} about this conversion"
        self._cautions.display(Notice(Tone.WARNING, headline, "\n".join(lines)) if lines else None)
        if space.checked is not None and not busy:
            remedies = remedies_for(self._document, space.checked.report) if file is None else ()
            self.view.display(space.checked.report, *remedies)
            self._stack.setCurrentWidget(self.view)
            return
        rows = f"{space.data_path.name} and on " if space.data_path else ""
        how = f"Both versions are run on {rows}rows made to reach every leaf and to sit on every threshold."
        if busy:
            self._placeholder.say("Converting…" if jobs.running(CONVERT) else "Verifying…", how)
        else:
            button = "Verify" if file or space.converted else "Convert and verify"
            self._placeholder.say("Does the converted model predict the same?", how, button)
        self._stack.setCurrentWidget(self._placeholder)
