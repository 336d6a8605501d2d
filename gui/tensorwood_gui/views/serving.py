"""The few lines of Python that serve the file that was just saved."""

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QPlainTextEdit

from tensorwood.conversion.serving_lines import serving_lines
from tensorwood_gui.document import Document
from tensorwood_gui.state.navigation import MODEL_PAGES
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_gui.state.workspace import Converted
from tensorwood_gui.views.banner import Banner


class ServingBar(Banner):
    """It stays until it is dismissed, or the conversion is replaced."""

    def __init__(self, document: Document) -> None:
        super().__init__("Serving the saved file", closable=True)
        self._document = document
        self._saved: Converted | None = None
        self._copy = Offer("Copy", self._to_clipboard)
        self._lines = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self._lines.setAccessibleName("Python that serves the file")
        self._lines.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self._lines.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.body.addWidget(self._lines)
        self.dismissed.connect(lambda: self._show(None))
        document.workspace.saved.connect(self._show)
        document.workspace.changed.connect(self._refresh)
        document.navigation.changed.connect(self._refresh)

    def _show(self, saved: Converted | None) -> None:
        self._saved = saved
        if saved is not None:
            self._lines.setPlainText(serving_lines(saved.conversion.graph, str(saved.saved_as)).rstrip())
            # With a line to spare, for the scroll bar that a long path needs.
            spacing = self._lines.fontMetrics().lineSpacing()
            self._lines.setMaximumHeight(spacing * (self._lines.blockCount() + 1) + 12)
            self._lines.setMinimumHeight(spacing * 3)
        self._refresh()

    def _refresh(self) -> None:
        if self._saved is not self._document.workspace.converted:
            self._saved = None
        path = self._saved.saved_as if self._saved else None
        if path is None or self._document.navigation.page not in MODEL_PAGES:
            self.display(None)
        else:
            headline = f"To score a pandas frame named table with {path.name}"
            self.display(Notice(Tone.INFO, headline, offers=(self._copy,)))

    def _to_clipboard(self) -> None:
        QApplication.clipboard().setText(self._lines.toPlainText() + "\n")
        self._document.notices.mention("The lines were copied")
