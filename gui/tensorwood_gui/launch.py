"""Start Qt and the window, and keep both alive through whatever goes wrong."""

import gc
import logging
import os
import signal
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, QStandardPaths, QTimer, QtMsgType, qInstallMessageHandler

from tensorwood.runtime.diagnostics import start_logging
from tensorwood_gui.application import Application
from tensorwood_gui.screenshot import REFUSED, take_screenshot
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.theme import theme
from tensorwood_gui.views.window import Windows
from tensorwood_gui.workers import ENDING_SIGNALS, Workers

_COLLECT_MS = 500
_log = logging.getLogger(__name__)


def launch(files: list[Path], screenshot: Path | None, workers: Workers) -> int:
    start_logging("tensorwood-gui")
    application = start_application()
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppConfigLocation)
    settings = Settings(None if screenshot else Path(folder, "settings.json"))
    theme.apply(settings.now.scheme)
    windows = Windows(settings)
    show_uncaught_errors(windows)
    collect_on_this_thread(windows)
    window = windows.new(files, workers)
    if screenshot:
        return take_screenshot(window, screenshot, files)
    # Queued, since a handler can run between any two lines. The collector's timer lets Python see signals.
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, windows.quit))
    for number in ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda *_: QTimer.singleShot(0, windows.terminate))
    application.files_given.connect(lambda given: windows.front.document.opening.files(given))
    windows.all_closed.connect(application.exit)
    windows.shared.devices.search()
    return application.exec()


def start_application() -> Application:
    """Qt aborts the process if it cannot reach a display, so the cause has to be given from its handler."""
    said: list[str] = []

    def hear(kind: QtMsgType, _: object, words: str) -> None:
        _log.warning("Qt: %s", words)
        said.append(words)
        if kind is QtMsgType.QtFatalMsg:
            print(f"tensorwood-gui: {_no_window(said)}", file=sys.stderr, flush=True)
            os._exit(REFUSED)

    qInstallMessageHandler(hear)
    try:
        return Application(sys.argv[:1])
    finally:
        qInstallMessageHandler(None)


def _no_window(said: list[str]) -> str:
    named = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    absent = not named and "QT_QPA_PLATFORM" not in os.environ and sys.platform == "linux"
    if absent or any("could not connect to display" in words for words in said):
        return (
            "There is no display to open a window on. Start it from a desktop, "
            "or use the command line, `tensorwood`, which needs none."
        )
    return f"The window could not be opened. {said[0]}"


def show_uncaught_errors(windows: Windows) -> None:
    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        _log.error("Uncaught error", exc_info=(kind, error, trace))
        notices = windows.front.document.notices if windows.open else None
        # Later, since the error may have come from painting, or from the message bar itself.
        if notices is not None and not (notices.current and notices.current.unexpected):
            QTimer.singleShot(0, notices, lambda: notices.fail(error))

    sys.excepthook = hook


def collect_on_this_thread(owner: QObject) -> None:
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
    timer = QTimer(owner, interval=_COLLECT_MS)
    timer.timeout.connect(collect)
    timer.start()
