"""Progress reporting. A callback cancels the work by raising `Cancelled`."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done, from 0 to 1, and the name of the current step."""


def silent(share: float, step: str) -> None:
    """The default callback."""


def span(progress: Progress, start: float, end: float) -> Progress:
    """A callback for one part of a job: its 0 to 1 becomes `start` to `end` of the whole."""
    return lambda share, step: progress(start + share * (end - start), step)
