"""Questions and file dialogs, as the flows ask for them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QVBoxLayout, QWidget

from tensorwood.base.errors import TensorwoodError
from tensorwood_gui import text
from tensorwood_gui.flows.asking import Form
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.state.wording import in_window
from tensorwood_gui.views.banner import Banner
from tensorwood_gui.views.form import FormFields


class Question(QDialog):
    """Not a QMessageBox, whose second paragraph guesses at markup whatever it is told."""

    def __init__(self, parent: QWidget, headline: str, detail: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Tensorwood")
        self.setAccessibleName(headline)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self._buttons.rejected.connect(self.reject)
        self.body = QVBoxLayout()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(22, 20, 22, 16)
        layout.setSpacing(12)
        layout.addWidget(text.heading(headline, 1.15, wrap=True))
        layout.addWidget(text.label(in_window(detail), wrap=True, selectable=True))
        layout.addLayout(self.body)
        layout.addSpacing(4)
        layout.addWidget(self._buttons)
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 70)

    def set_buttons(self, offers: Sequence[Offer], safe_first: bool) -> None:
        box = self._buttons
        made = [box.addButton(offer.label, QDialogButtonBox.ButtonRole.ActionRole) for offer in offers]
        for button, offer in zip(made, offers, strict=True):
            button.clicked.connect(lambda _=False, offer=offer: self._take(offer))
        default = made[0] if safe_first else box.button(QDialogButtonBox.StandardButton.Cancel)
        default.setDefault(True)
        default.setFocus()

    def _take(self, offer: Offer) -> None:
        self.accept()
        offer.take()


class FormDialog(Question):
    def __init__(self, parent: QWidget, form: Form, given: Callable[..., object]) -> None:
        super().__init__(parent, form.headline, form.detail)
        self._fields, self._fault = FormFields(form.fields), Banner("What is wrong")
        self.body.addWidget(self._fields)
        self.body.addWidget(self._fault)
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 92)
        self.set_buttons([Offer(form.button, lambda: given(**self._fields.answers()))], safe_first=True)
        self._fields.setFocus()

    def _take(self, offer: Offer) -> None:
        # Hidden first, since the answer may open another dialog.
        self.hide()
        try:
            offer.take()
        except TensorwoodError as error:
            self._fault.display(Notice(Tone.WARNING, str(error)))
            self.open()
        else:
            self.accept()


class Dialogs:
    """An `Asker`."""

    def __init__(self, parent: QWidget, settings: Settings) -> None:
        self._settings = settings
        self._parent = parent
        self._browsed: dict[str, str] = {}
        """Where a file was last picked for opening, under the remembered folder of that time."""

    def question(self, headline: str, detail: str, *offers: Offer, safe_first: bool = False) -> None:
        question = Question(self._parent, headline, detail)
        question.set_buttons(offers, safe_first)
        question.open()

    def form(self, form: Form, given: Callable[..., object]) -> None:
        FormDialog(self._parent, form, given).open()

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
        # A file that is picked may yet be refused, so it has no say in where anything is saved.
        opens = mode in (QFileDialog.FileMode.ExistingFile, QFileDialog.FileMode.ExistingFiles)
        folder = self._settings.now.folder
        start = self._browsed.get(folder, folder) if opens else folder
        dialog = QFileDialog(self._parent, title, start or str(Path.home()), kinds)
        dialog.setFileMode(mode)

        def finish(accepted: int) -> None:
            dialog.deleteLater()
            if accepted and (paths := [Path(name) for name in dialog.selectedFiles()]):
                if opens:
                    self._browsed = {folder: str(paths[0].parent)}
                else:
                    self._settings.change(folder=str(paths[0].parent))
                chosen(paths)

        dialog.finished.connect(finish)
        return dialog
