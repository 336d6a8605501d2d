"""Progress reporting. A callback cancels the work by raising `Cancelled`."""

import time
from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done, from 0 to 1, and the name of the current step."""


def silent(share: float, step: str) -> None:
    """The default callback."""


def span(progress: Progress, start: float, end: float) -> Progress:
    """A callback for one part of a job: its 0 to 1 becomes `start` to `end` of the whole."""
    return lambda share, step: progress(start + share * (end - start), step)


def named(progress: Progress, step: str) -> Progress:
    """A callback that passes the share on, under another name for the step."""
    return lambda share, _: progress(share, step)


class Repeater:
    """A callback that keeps the latest report, so that work with nothing new to say can still hear Cancel.

    The share never goes back. Reports are passed on at most once in `pause` seconds.
    """

    def __init__(self, progress: Progress, step: str = "", pause: float = 0.0) -> None:
        self._progress, self._pause = progress, pause
        self._share, self._step, self._due = 0.0, step, 0.0

    def __call__(self, share: float, step: str) -> None:
        self._share, self._step = max(share, self._share), step
        self.repeat()

    def repeat(self, *_: object) -> None:
        """Say the latest report again. It also serves as a callback whose own reports are ignored."""
        if (now := time.monotonic()) >= self._due:
            self._due = now + self._pause
            self._progress(self._share, self._step)
