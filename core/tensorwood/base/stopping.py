"""Ending a program on a signal by unwinding it, so that drafts are deleted and child processes closed."""

import signal
import threading
from types import FrameType
from typing import Any, Self

_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class Stopping:
    """Within a `with` block, a signal to stop raises `KeyboardInterrupt`, which ends the block quietly.

    So does whatever a library turns that into: NumPy's import makes an ImportError of it.
    """

    def __init__(self) -> None:
        self.signal = 0
        """The number of that signal."""
        self._earlier: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (getattr(signal, name) for name in _STOPPING if hasattr(signal, name)):
                # One that is ignored, as under nohup, stays so.
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    self._earlier[number] = signal.signal(number, self._stop)
        return self

    def __exit__(self, *_: object) -> bool:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)
        return bool(self.signal)

    def _stop(self, number: int, _: FrameType | None) -> None:
        self.signal = self.signal or number
        raise KeyboardInterrupt
