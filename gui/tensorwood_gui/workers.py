"""Core calls in a child process, where they cannot hold the interpreter lock or take the window down."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, TypeVar

from tensorwood.base.child import Child, report
from tensorwood.base.progress import silent

P = ParamSpec("P")
T = TypeVar("T")

_NAME = "Tensorwood's background process"


class Workers:
    """Keeps one child ready, since starting one costs more than converting a small model."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spare: Child | None = Child(_NAME)
        self._closed = False

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Return `function(...)`, run in a child. Raising from a `progress` argument kills that child."""
        progress: Any = kwargs.get("progress", silent)
        sent = kwargs | {"progress": report} if "progress" in kwargs else kwargs
        with self._lock:
            child, self._spare = self._spare, None
        if child is not None and not child.alive:
            child.close()
            child = None
        child = child or Child(_NAME)
        try:
            return child.call(partial(function, *args, **sent), progress=progress)
        finally:
            with self._lock:
                keep = child.alive and self._spare is None and not self._closed
                if keep:
                    self._spare = child
            if not keep:
                child.close()

    def close(self) -> None:
        with self._lock:
            child, self._spare, self._closed = self._spare, None, True
        if child is not None:
            child.close()
