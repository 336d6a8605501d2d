"""Core calls in a child process, where they cannot hold the interpreter lock or take the window down."""

import contextlib
import importlib
import signal
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, TypeVar

from tensorwood.base.child import Child, report
from tensorwood.base.errors import Cancelled
from tensorwood.base.progress import Progress, silent

P = ParamSpec("P")
T = TypeVar("T")

ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_NAME = "Tensorwood's background process"


class Workers:
    """Keeps one child ready, since starting one costs more than converting a small model."""

    def __init__(self, *, warm: bool = True) -> None:
        """Unless `warm`, no child starts before the first call."""
        self._lock = threading.Lock()
        self._spare: Child | None = None
        self._closed = False
        self._warming = threading.Thread(target=self._warm_up if warm else None, daemon=True)
        self._warming.start()

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Return `function(...)`, run in a child. Raising from a `progress` argument kills that child."""
        progress: Any = kwargs.get("progress", silent)
        sent: Any = kwargs | {"progress": report} if "progress" in kwargs else kwargs
        self._warming.join()
        return self._run(partial(function, *args, **sent), progress)

    def close(self) -> None:
        """Calls that are under way raise `Cancelled`, and their children end too."""
        self._closed = True
        self._warming.join()
        if child := self._take():
            child.close()

    def _run(self, task: Callable[[], T], progress: Progress) -> T:
        def until_closed(share: float, step: str) -> None:
            if self._closed:
                raise Cancelled
            progress(share, "" if step == _NAME else step)

        child = self._take() or Child(_NAME)
        try:
            return child.call(partial(_undisturbed, task), progress=until_closed)
        finally:
            self._give_back(child)

    def _take(self) -> Child | None:
        with self._lock:
            child, self._spare = self._spare, None
        if child is not None and not child.alive:
            child.close()
            return None
        return child

    def _give_back(self, child: Child) -> None:
        with self._lock:
            if child.alive and self._spare is None and not self._closed:
                self._spare = child
                return
        child.close()

    def _warm_up(self) -> None:
        # Whatever fails here will fail again in the first real call, where the user sees it.
        with contextlib.suppress(Exception):
            self._run(_import_tasks, silent)


def _undisturbed(task: Callable[[], T]) -> T:
    """Ctrl-C and a logout signal the children too. The window ends them itself, once a save is complete."""
    for number in (signal.SIGINT, *ENDING_SIGNALS):
        signal.signal(number, signal.SIG_IGN)
    return task()


def _import_tasks() -> None:
    importlib.import_module("tensorwood_gui.tasks")
