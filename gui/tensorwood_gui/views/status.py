"""The status bar: where the graph ran, passing news, and the running job with its Cancel button."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QStatusBar, QToolButton, QWidget

from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.jobs import Job
from tensorwood_gui.state.navigation import MODEL_PAGES

_MENTION_MS = 8000
_TICK_MS = 100
_STEPS = 1000


class StatusBar(QStatusBar):
    def __init__(self, document: Document, cancel: QAction, devices: QAction) -> None:
        super().__init__()
        self._document = document
        self.setSizeGripEnabled(False)
        self._device, self._step = text.label(muted=True), text.label()
        self._device.setMinimumWidth(1)
        self._advice, self.cancel = QToolButton(), QToolButton()
        self._advice.setText("How to use a GPU")
        self._advice.setObjectName("link")
        self._advice.setCursor(Qt.CursorShape.PointingHandCursor)
        self._advice.clicked.connect(devices.trigger)
        self.cancel.setDefaultAction(cancel)
        self._bar = QProgressBar(maximum=_STEPS, textVisible=False)
        self._bar.setAccessibleName("Progress")
        self._bar.setFixedSize(160, 6)
        self._job = _row(self._step, self._bar, self.cancel)
        self.addWidget(_row(self._device, self._advice))
        self.addPermanentWidget(self._job)
        # The same height with and without a job, so that the window's content stays still.
        self.setFixedHeight(self.cancel.sizeHint().height() + 6)
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        for state in (document.jobs, document.shared.queue_runner.jobs, document.navigation):
            state.changed.connect(self._show_job)
        self._document.notices.mentioned.connect(self._mention)
        for watched in (document.workspace, document.navigation, document.shared.devices):
            watched.changed.connect(self._show_device)
        self._document.workspace.model_changed.connect(self.clearMessage)
        self._document.workspace.conversion_changed.connect(self.clearMessage)
        self._show_job()
        self._show_device()

    def _mention(self, words: str) -> None:
        self.showMessage(f" {words}", _MENTION_MS)

    @property
    def _shown(self) -> list[Job]:
        return self._document.cancellable or self._document.jobs.shown

    def _show_job(self) -> None:
        shown = self._shown
        self._job.setVisible(bool(shown))
        if not shown:
            self._timer.stop()
            self._bar.reset()
            return
        job = shown[-1]
        words = job.title if job.step in ("", job.title) else f"{job.title}: {job.step}"
        words += f" (and {len(shown) - 1} more)" if len(shown) > 1 else ""
        self._step.setText(
            self.fontMetrics().elidedText(words, Qt.TextElideMode.ElideMiddle, self.width() // 3)
        )
        if not self._timer.isActive():
            self._timer.start()

    def _tick(self) -> None:
        self._show_job()
        # Only here: a progress bar repaints at once, and takes every waiting repaint with it.
        if self._shown:
            self._bar.setValue(round(min(max(self._shown[-1].share, 0), 1) * _STEPS))

    def _show_device(self) -> None:
        space, devices = self._document.workspace, self._document.shared.devices
        gpu = devices.gpu
        if space.checked is not None and self._document.navigation.page in MODEL_PAGES:
            self._device.setText(f"Last check: {space.checked.report.placement}")
        elif devices.found:
            self._device.setText(
                f"GPU: {gpu.description}" if gpu else "No GPU found. Everything works on the CPU."
            )
        else:
            self._device.clear()
        self._advice.setVisible(bool(devices.found) and gpu is None)


def _row(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(6, 0, 4, 0)
    layout.setSpacing(10)
    for widget in widgets:
        layout.addWidget(widget)
    return holder
