"""Core calls in a child process, where they cannot hold the interpreter lock or take the window down."""

import contextlib
import importlib
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, TypeVar

from tensorwood.base.child import Child, report
from tensorwood.base.errors import Cancelled
from tensorwood.base.progress import silent

P = ParamSpec("P")
T = TypeVar("T")

_NAME = "Tensorwood's background process"


class Workers:
    """Keeps one child ready, since starting one costs more than converting a small model."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spare: Child | None = None
        self._closed = False
        self._warming = threading.Thread(target=self._warm_up, daemon=True)
        self._warming.start()

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Return `function(...)`, run in a child. Raising from a `progress` argument kills that child."""
        progress: Any = kwargs.get("progress", silent)
        sent: Any = kwargs | {"progress": report} if "progress" in kwargs else kwargs
        self._warming.join()
        child = self._take() or Child(_NAME)
        try:
            return child.call(partial(function, *args, **sent), progress=progress)
        finally:
            self._give_back(child)

    def close(self) -> None:
        self._closed = True
        self._warming.join()
        if child := self._take():
            child.close()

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
        def until_closed(share: float, step: str) -> None:
            if self._closed:
                raise Cancelled

        # Whatever fails here will fail again in the first real call, where the user sees it.
        with contextlib.suppress(Exception):
            child = Child(_NAME)
            try:
                child.call(_import_tasks, progress=until_closed)
            finally:
                self._give_back(child)


def _import_tasks() -> None:
    importlib.import_module("tensorwood_gui.tasks")
