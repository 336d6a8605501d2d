"""The windows, a document in each. A window puts the parts together, takes drops and closes safely."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QObject, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow

from tensorwood_gui.document import Document, Select
from tensorwood_gui.flows.saving import Then, nothing
from tensorwood_gui.flows.shared import Shared
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.state.work import Work
from tensorwood_gui.views.commands import Commands
from tensorwood_gui.views.dialogs import Dialogs
from tensorwood_gui.views.menus import Menus
from tensorwood_gui.views.pages import Pages
from tensorwood_gui.views.status import StatusBar
from tensorwood_gui.views.toolbar import Toolbar
from tensorwood_gui.workers import Workers

FIRST_SIZE = QSize(1440, 900)
_CASCADE = QPoint(32, 32)


class Windows(QObject):
    all_closed = Signal()

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.shared = Shared(settings)
        self.open: list[Window] = []
        """Oldest first."""
        self.shared.devices.jobs.failed.connect(lambda error: self.front.document.notices.fail(error))

    @property
    def front(self) -> "Window":
        return next((window for window in self.open if window.isActiveWindow()), self.open[-1])

    def new(self, files: list[Path], workers: Workers | None = None) -> "Window":
        window = Window(self, workers or Workers())
        if self.open:
            window.place_by(self.front)
        self.open.append(window)
        window.document.navigation.wants_window.connect(partial(self.show_work, window))
        window.show()
        if files:
            window.document.opening.files(files)
        return window

    def show_work(self, asking: "Window", work: Work, page: Page, select: Select | None) -> None:
        for window in self.open:
            document, has = window.document, window.document.keeper.work
            if window is not asking and has and has.files == work.files and has.loading == work.loading:
                document.scoring.adopt(work.choices)
                if work.row is not None:
                    document.keeper.go_to(work.row)
                document.navigation.go(page)
                document.select_when_ready(select)
                window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
                window.raise_()
                window.activateWindow()
                return
        document = self.new([]).document
        document.resume(work, page)
        document.select_when_ready(select)

    def quit(self) -> None:
        """Close the windows in turn. Cancelling a question about unsaved work keeps the rest open."""
        if self.open:
            self.front.ask_to_close(self.quit)

    def terminate(self) -> None:
        """There is nobody to ask, but a save that has begun is finished."""
        for window in list(self.open):
            window.document.saving.finish(window.close_now)

    def forget(self, window: "Window") -> None:
        self.open.remove(window)
        if not self.open:
            self.shared.close()
            self.all_closed.emit()


class Window(QMainWindow):
    def __init__(self, windows: Windows, workers: Workers) -> None:
        super().__init__()
        self._windows, settings = windows, windows.shared.settings
        self.document = document = Document(windows.shared, Dialogs(self, settings), workers)
        self.commands = Commands(self, document, windows.new, windows.quit)
        self.menus = Menus(document, self.commands)
        self.toolbar = Toolbar(document, self.commands)
        self.pages = Pages(document, self.commands, self.menus.inspect)
        self.status = StatusBar(document, self.commands["cancel"], self.commands["devices"])
        self.setMenuBar(self.menus)
        self.addToolBar(self.toolbar)
        self.setCentralWidget(self.pages)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.pages.setFocus()
        if not self.restoreGeometry(QByteArray(settings.layout("window"))):
            self.resize(FIRST_SIZE.boundedTo(self.screen().availableSize() - QSize(16, 48)))
        self.pages.restore_layout(settings.layout)
        document.workspace.changed.connect(self._entitle)
        self._entitle()

    def place_by(self, other: "Window") -> None:
        """A step down and across, so that the other is not hidden, and no further than the screen goes."""
        corner, screen = other.pos() + _CASCADE, other.screen().availableGeometry()
        frame = other.frameSize() - other.size()
        room = QSize(screen.right() - corner.x(), screen.bottom() - corner.y()) - frame
        self.setWindowState(Qt.WindowState.WindowNoState)
        self.resize(other.size().boundedTo(room))
        self.move(corner)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        _accept_files(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        _accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := _accept_files(event):
            self.document.opening.files(paths, dropped=True)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self in self._windows.open:
            self.ask_to_close()
        event.setAccepted(self not in self._windows.open)

    def ask_to_close(self, then: Then = nothing) -> None:
        """Let any save finish, and ask about what is still unsaved. The last window asks for the queue."""
        saving = self.document.saving

        def close() -> None:
            self.close_now()
            then()

        def settle_queue() -> None:
            if self._windows.open == [self]:
                self.document.queueing.before_losing(close)
            else:
                close()

        self.raise_()
        saving.finish(partial(saving.before_losing, settle_queue))

    def close_now(self) -> None:
        if self not in self._windows.open:
            return
        layout = self.pages.save_layout() | {"window": bytes(self.saveGeometry().data())}
        self.document.shared.settings.change(layout={part: record.hex() for part, record in layout.items()})
        self.hide()
        self.document.close()
        self._windows.forget(self)
        self.deleteLater()

    def _entitle(self) -> None:
        space = self.document.workspace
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
