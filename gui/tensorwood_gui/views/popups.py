"""The windows that open over the main one, each built when it is first wanted."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from tensorwood.base.version import VERSION
from tensorwood.runtime.diagnostics import diagnostics, log_path
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.state.wording import in_window
from tensorwood_gui.views.matrix_help import MatrixHelp
from tensorwood_gui.views.options import OptionsDialog


class Popups:
    def __init__(self, window: QWidget, document: Document, convert: Callable[[], QAction]) -> None:
        self._window, self._document, self._convert = window, document, convert
        self._options: OptionsDialog | None = None
        self._matrix_help: MatrixHelp | None = None

    def options(self) -> None:
        self._options = self._options or OptionsDialog(self._window, self._document, self._convert())
        self._options.open()

    def matrix_help(self) -> None:
        self._matrix_help = self._matrix_help or MatrixHelp(self._window)
        self._matrix_help.show()
        self._matrix_help.raise_()
        self._matrix_help.activateWindow()

    def devices(self) -> None:
        sections = [
            (f"{each.description}: {'ready' if each.available else 'not available'}", each.advice)
            for each in self._document.shared.devices.found
        ]
        anywhere = (
            "The device decides where checks and timings run. You need no GPU to convert a model "
            "for a server that has one."
        )
        self._tell("Devices", [("Where graphs can run", anywhere), *sections])

    def about(self) -> None:
        purpose = "See a tree ensemble, convert it to plain ONNX tensor operators, and check that both agree."
        private = "Your models and data stay on this computer: Tensorwood makes no network connection."
        self._tell(
            "About Tensorwood",
            [(f"Tensorwood {VERSION}", f"{purpose}\n\n{private}"), ("Log file", str(log_path()))],
        )

    def copy_diagnostics(self) -> None:
        QApplication.clipboard().setText(diagnostics(self._document.shared.devices.found))
        self._document.notices.mention("Diagnostics copied. They hold no rows, models or file names.")

    def show_log(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(log_path()))
        self._document.notices.mention(f"The log is {log_path()}")

    def _tell(self, title: str, sections: Iterable[tuple[str, str]]) -> None:
        dialog = QDialog(self._window)
        dialog.setWindowTitle(title)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setMinimumWidth(dialog.fontMetrics().averageCharWidth() * 96)
        layout = QVBoxLayout(dialog)
        layout.setContentsMargins(22, 20, 22, 16)
        for heading, words in sections:
            layout.addWidget(text.heading(heading, wrap=True))
            if words:
                layout.addWidget(text.label(in_window(words), wrap=True, selectable=True))
            layout.addSpacing(8)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(dialog.reject)
        layout.addWidget(buttons)
        dialog.open()
