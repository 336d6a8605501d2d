"""Background work. Results and errors arrive on the UI thread, and never from a job that was cancelled."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from tensorwood.base.errors import Cancelled
from tensorwood.base.progress import Progress

T = TypeVar("T")
Work = Callable[[Progress], T]
"""Runs on another thread, so it must touch no widget. It is cancelled at its next call of `progress`."""

WRITING = "write"
"""How the key of a job that writes a file starts. Closing waits for those, so that no draft is left."""

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Job:
    key: str
    title: str
    """What the status bar says. Empty for a quiet job."""
    work: Work[Any]
    done: Callable[[Any], None]
    failed: Callable[[Exception], None] | None
    share: float = 0.0
    step: str = ""
    cancelled: bool = False
    started: float = field(default_factory=time.monotonic)

    def report(self, share: float, step: str) -> None:
        if self.cancelled:
            raise Cancelled
        self.share, self.step = share, step


class Jobs(QObject):
    """One job per key: a new one cancels the last, and starts once that one's thread has ended."""

    changed = Signal()
    """A job with a title began, ended or was cancelled."""
    failed = Signal(Exception)
    """The errors of jobs that have no `failed` of their own."""
    _ended = Signal(Job)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._wanted: dict[str, Job] = {}
        self._threads: dict[str, threading.Thread] = {}
        self._outcomes: dict[Job, tuple[Any, Exception | None]] = {}
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(
        self,
        key: str,
        title: str,
        work: Work[T],
        done: Callable[[T], None],
        failed: Callable[[Exception], None] | None = None,
    ) -> None:
        """Run `work` with its title, its progress and a Cancel button on show."""
        self._drop(key)
        self._wanted[key] = Job(key, title, work, done, failed)
        self._launch(key)
        if title:
            self.changed.emit()

    def quietly(
        self,
        key: str,
        work: Work[T],
        done: Callable[[T], None],
        failed: Callable[[Exception], None] | None = None,
    ) -> None:
        """Run a view's own work: nothing shows, and the Cancel button leaves it alone."""
        self.start(key, "", work, done, failed)

    def cancel(self, *keys: str) -> None:
        dropped = [self._drop(key) for key in keys]
        if any(job and job.title for job in dropped):
            self.changed.emit()

    def running(self, key: str) -> bool:
        return key in self._wanted

    @property
    def shown(self) -> list[Job]:
        """The jobs with a title, oldest first."""
        return [job for job in self._wanted.values() if job.title]

    @property
    def idle(self) -> bool:
        """Nothing runs or waits, not even a quiet or a cancelled job."""
        return not self._threads

    def close(self, seconds: float = 5.0) -> None:
        """Cancel everything, and give the threads this long to end."""
        self.cancel(*self._wanted)
        deadline = time.monotonic() + seconds
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))

    def _drop(self, key: str) -> Job | None:
        if job := self._wanted.pop(key, None):
            job.cancelled = True
        return job

    def _launch(self, key: str) -> None:
        if key in self._wanted and key not in self._threads:
            thread = threading.Thread(target=self._run, args=(self._wanted[key],), name=key, daemon=True)
            self._threads[key] = thread
            thread.start()

    def _run(self, job: Job) -> None:
        try:
            self._outcomes[job] = (job.work(job.report), None)
        except Exception as error:
            self._outcomes[job] = (None, error)
        self._ended.emit(job)

    def _deliver(self, job: Job) -> None:
        self._threads.pop(job.key).join()
        result, error = self._outcomes.pop(job)
        if job.cancelled:
            self._launch(job.key)
            return
        del self._wanted[job.key]
        try:
            if error is None:
                job.done(result)
            else:
                _log.warning("Job %s failed", job.key, exc_info=error)
                (job.failed or self.failed.emit)(error)
        finally:
            if job.title:
                self.changed.emit()
