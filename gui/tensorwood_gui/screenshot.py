"""`--screenshot`: draw the window once all its work is done, and save the picture."""

import sys
from pathlib import Path

from PySide6.QtCore import QBuffer, QEventLoop, QTimer
from PySide6.QtWidgets import QWidget

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import refuse_overwrite, replacing
from tensorwood.base.stopping import Stopping
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.state.notices import Tone
from tensorwood_gui.views.window import FIRST_SIZE, Window

REFUSED = 2
_POLL_MS = 30
_QUIET_POLLS = 3


def settle(jobs: Jobs) -> None:
    """Run the event loop until no job has run for a moment, since one job's result often starts another."""
    loop, timer, quiet = QEventLoop(), QTimer(interval=_POLL_MS), 0

    def poll() -> None:
        nonlocal quiet
        quiet = quiet + 1 if jobs.idle else 0
        if quiet == _QUIET_POLLS:
            loop.quit()

    timer.timeout.connect(poll)
    timer.start()
    loop.exec()
    timer.stop()


def save_picture(widget: QWidget, path: Path) -> None:
    content = QBuffer()
    widget.grab().save(content, "PNG")
    with replacing(path) as stream:
        stream.write(content.data().data())


def take_screenshot(window: Window, path: Path, opened: list[Path]) -> int:
    """A refusal is in the picture too, as the user would see it."""
    window.resize(FIRST_SIZE)
    settle(window.document.jobs)
    faults = []
    if (notice := window.document.notices.current) and notice.tone is Tone.BAD:
        faults.append(f"{notice.headline}. {notice.detail}")
    if opened and not faults and window.pages.tabs.isHidden():
        faults.append("No model was given. Name the model first, and then its data.")
    try:
        refuse_overwrite(path, opened)
        with Stopping() as stopping:
            save_picture(window, path)
        if stopping.signal:
            faults.append("Interrupted.")
    except TensorwoodError as error:
        faults.append(str(error))
    window.close_now()
    for fault in faults:
        print(f"tensorwood-gui: {fault}", file=sys.stderr)
    return REFUSED if faults else 0
