"""Start Qt and the window, and keep both alive through whatever goes wrong."""

import gc
import logging
import signal
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QStandardPaths, QTimer

from tensorwood.runtime.diagnostics import start_logging
from tensorwood_gui.application import Application
from tensorwood_gui.screenshot import take_screenshot
from tensorwood_gui.state.notices import Notices
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.theme import theme
from tensorwood_gui.views.window import Window
from tensorwood_gui.workers import Workers

_COLLECT_MS = 500
_log = logging.getLogger(__name__)


def launch(files: list[Path], screenshot: Path | None, workers: Workers) -> int:
    start_logging("tensorwood-gui")
    application = Application(sys.argv[:1])
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppConfigLocation)
    settings = Settings(None if screenshot else Path(folder, "settings.json"))
    theme.apply(settings.now.scheme)
    window = Window(workers, settings)
    application.files_given.connect(window.desk.opening.files)
    show_uncaught_errors(window.context.notices)
    collect_on_this_thread(window)
    if files:
        window.desk.opening.files(files)
    if screenshot:
        return take_screenshot(window, screenshot, files)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    window.show()
    window.desk.converting.find_devices()
    return application.exec()


def show_uncaught_errors(notices: Notices) -> None:
    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        _log.error("Uncaught error", exc_info=(kind, error, trace))
        # Later, since the error may have come from painting, or from the message bar itself.
        if not (notices.current and notices.current.unexpected):
            QTimer.singleShot(0, notices, lambda: notices.fail(error))

    sys.excepthook = hook


def collect_on_this_thread(window: Window) -> None:
    """Python collects garbage on whichever thread allocates, and Qt objects must not die on another."""

    def collect() -> None:
        due = [
            age
            for age, pair in enumerate(zip(gc.get_count(), gc.get_threshold(), strict=True))
            if pair[0] > pair[1]
        ]
        if due:
            gc.collect(due[-1])

    gc.disable()
    gc.freeze()
    timer = QTimer(window, interval=_COLLECT_MS)
    timer.timeout.connect(collect)
    timer.start()
