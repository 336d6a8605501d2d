"""Questions and file dialogs, as the flows ask for them."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QLineEdit, QVBoxLayout, QWidget

from tensorwood_gui import text
from tensorwood_gui.state.notices import Offer
from tensorwood_gui.state.settings import Settings


class Question(QDialog):
    """Not a QMessageBox, whose second paragraph guesses at markup whatever it is told."""

    def __init__(
        self,
        parent: QWidget,
        headline: str,
        detail: str,
        offers: tuple[Offer, ...],
        safe_first: bool,
        field: QLineEdit | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Tensorwood")
        self.setAccessibleName(headline)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.rejected.connect(self.reject)
        made = [buttons.addButton(offer.label, QDialogButtonBox.ButtonRole.ActionRole) for offer in offers]
        for button, offer in zip(made, offers, strict=True):
            button.clicked.connect(lambda _=False, offer=offer: self._take(offer))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(22, 20, 22, 16)
        layout.setSpacing(12)
        layout.addWidget(text.heading(headline, 1.15, wrap=True))
        layout.addWidget(text.label(detail, wrap=True, selectable=True))
        if field is not None:
            layout.addWidget(field)
        layout.addSpacing(4)
        layout.addWidget(buttons)
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 70)
        default = made[0] if safe_first else buttons.button(QDialogButtonBox.StandardButton.Cancel)
        default.setDefault(True)
        (field or default).setFocus()

    def _take(self, offer: Offer) -> None:
        self.accept()
        offer.take()


class Dialogs:
    """An `Asker`."""

    def __init__(self, parent: QWidget, settings: Settings) -> None:
        self._settings = settings
        self._parent = parent

    def question(self, headline: str, detail: str, *offers: Offer, safe_first: bool = False) -> None:
        Question(self._parent, headline, detail, offers, safe_first).open()

    def words(self, headline: str, detail: str, given: Callable[[str], None]) -> None:
        field = QLineEdit()
        field.setAccessibleName("Answer")
        Question(
            self._parent, headline, detail, (Offer("OK", lambda: given(field.text().strip())),), True, field
        ).open()

    def files(self, title: str, kinds: str, chosen: Callable[[list[Path]], object]) -> None:
        self._dialog(title, kinds, QFileDialog.FileMode.ExistingFiles, chosen).open()

    def file(self, title: str, kinds: str, chosen: Callable[[Path], None]) -> None:
        self._dialog(title, kinds, QFileDialog.FileMode.ExistingFile, lambda paths: chosen(paths[0])).open()

    def folder(self, title: str, chosen: Callable[[Path], None]) -> None:
        dialog = self._dialog(title, "", QFileDialog.FileMode.Directory, lambda paths: chosen(paths[0]))
        dialog.setOption(QFileDialog.Option.ShowDirsOnly)
        dialog.open()

    def save_as(self, title: str, kinds: str, name: str, chosen: Callable[[Path], None]) -> None:
        dialog = self._dialog(title, kinds, QFileDialog.FileMode.AnyFile, lambda paths: chosen(paths[0]))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(name).suffix)
        dialog.selectFile(name)
        dialog.open()

    def _dialog(
        self, title: str, kinds: str, mode: QFileDialog.FileMode, chosen: Callable[[list[Path]], object]
    ) -> QFileDialog:
        dialog = QFileDialog(self._parent, title, self._settings.now.folder or str(Path.home()), kinds)
        dialog.setFileMode(mode)

        def finish(accepted: int) -> None:
            dialog.deleteLater()
            if accepted and (paths := [Path(name) for name in dialog.selectedFiles()]):
                self._settings.change(folder=str(paths[0].parent))
                chosen(paths)

        dialog.finished.connect(finish)
        return dialog
