"""`OnDemand`: a result that is worked out in the background once a view asks for it."""

import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, Signal

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.progress import Progress
from tensorwood_gui.jobs import Jobs, Work
from tensorwood_gui.state.wording import in_window

T = TypeVar("T")
_HEAD_START = 0.05
"""Seconds for the result that was waited for to be painted."""


class OnDemand(QObject, Generic[T]):
    changed = Signal()

    def __init__(self, jobs: Jobs, key: str, plan: Callable[[], tuple[str, Work[T]] | None]) -> None:
        """`plan` gives the job's title, which is empty for quick work, and its work; or None for now."""
        super().__init__()
        self._jobs, self._key, self._plan = jobs, key, plan
        self._due, self._running = True, False
        self.value: T | None = None
        self.fault = ""
        self.cancelled = False
        self._first: OnDemand[Any] | None = None
        jobs.changed.connect(self._notice_cancel)

    @property
    def current(self) -> bool:
        """`value` is not one that is only kept on show."""
        return self.value is not None and not (self._due or self._running)

    def wait_for(self, first: "OnDemand[Any]") -> None:
        """Start only once that is not at work. Threads share the interpreter, so both would come late."""
        self._first = first
        first.changed.connect(lambda: self.changed.emit() if self._due and not first._running else None)

    def get(self) -> T | None:
        if self._first is not None and self._first._running:
            return self.value
        if self._due and (planned := self._plan()) is not None:
            self._due = False
            title, work = planned
            if title:
                self.value = None
            self._jobs.start(
                self._key, title, _after_a_pause(work) if self._first else work, self._done, self._failed
            )
            self._running = True
        return self.value

    def reset(self, keep: bool = False) -> None:
        """With `keep`, the last value stays until quick work has replaced it, so that nothing flickers."""
        self._due, self._running, self.fault, self.cancelled = True, False, "", False
        self._jobs.cancel(self._key)
        self.value = self.value if keep else None
        self.changed.emit()

    def _done(self, value: T) -> None:
        self._running, self.value = False, value
        self.changed.emit()

    def _failed(self, error: Exception) -> None:
        self._running, self.value, self.fault = False, None, in_window(str(error)) or type(error).__name__
        if not isinstance(error, TensorwoodError):
            self._jobs.failed.emit(error)
        self.changed.emit()

    def _notice_cancel(self) -> None:
        if self._running and not self._jobs.running(self._key):
            self._running, self.value, self.cancelled = False, None, True
            self.changed.emit()


def _after_a_pause(work: Work[T]) -> Work[T]:
    def later(progress: Progress) -> T:
        time.sleep(_HEAD_START)
        return work(progress)

    return later
