"""The main window. It puts the parts together, takes drops, and closes safely."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow

from tensorwood_gui.flows.context import Context
from tensorwood_gui.flows.desk import Desk
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.views.commands import Commands
from tensorwood_gui.views.dialogs import Dialogs
from tensorwood_gui.views.menus import Menus
from tensorwood_gui.views.pages import Pages
from tensorwood_gui.views.status import StatusBar
from tensorwood_gui.views.toolbar import Toolbar
from tensorwood_gui.workers import Workers

FIRST_SIZE = QSize(1440, 900)


class Window(QMainWindow):
    def __init__(self, workers: Workers, settings: Settings) -> None:
        super().__init__()
        self.context = context = Context(workers, settings, Dialogs(self, settings))
        self.desk = Desk(context)
        self.inspection = _follow(context)
        self.commands = Commands(self, self.desk)
        self.menus = Menus(self.desk, self.commands)
        self.toolbar = Toolbar(context, self.commands)
        self.pages = Pages(self.desk, self.commands, self.inspection, self.menus.inspect)
        self.status = StatusBar(self.desk, self.commands["cancel"], self.commands["devices"])
        self.setMenuBar(self.menus)
        self.addToolBar(self.toolbar)
        self.setCentralWidget(self.pages)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.pages.setFocus()
        self._may_close = False
        if not self.restoreGeometry(QByteArray(settings.layout("window"))):
            self.resize(FIRST_SIZE.boundedTo(self.screen().availableSize() - QSize(16, 48)))
        self.pages.restore_layout(settings.layout)
        context.workspace.changed.connect(self._entitle)
        self._entitle()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        _accept_files(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        _accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := _accept_files(event):
            self.desk.opening.files(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close and self.desk.would_lose_work:
            event.ignore()
            self.desk.before_quitting(self.close_now)
            return
        layout = self.pages.save_layout() | {"window": bytes(self.saveGeometry().data())}
        self.context.settings.change(layout={part: record.hex() for part, record in layout.items()})
        self.hide()
        self.desk.close()

    def close_now(self) -> None:
        self._may_close = True
        self.close()

    def _entitle(self) -> None:
        space = self.context.workspace
        names = [space.name + "[*]", space.data_path.name if space.data_path else ""]
        self.setWindowTitle(
            f"{', '.join(filter(None, names))} – Tensorwood" if space.model else "Tensorwood[*]"
        )
        self.setWindowModified(space.unsaved)


def _accept_files(event: QDropEvent) -> list[Path]:
    paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
    # Never the proposed action: told of a move, a file manager may delete the original.
    event.setDropAction(Qt.DropAction.CopyAction)
    event.setAccepted(bool(paths))
    return paths


def _follow(context: Context) -> Inspection:
    """An `Inspection` that shows whatever the workspace holds."""
    space, inspection = context.workspace, Inspection(context.jobs)

    def show_conversion() -> None:
        made = space.converted
        inspection.set_conversion(
            made.conversion if made else None, made.checked.placement if made and made.checked else None
        )

    space.model_changed.connect(lambda: inspection.set_model(space.model))
    space.rows_changed.connect(lambda: inspection.set_rows(space.rows))
    space.conversion_changed.connect(show_conversion)
    inspection.wants_page.connect(lambda: context.navigation.go(Page.INSPECT))
    return inspection
