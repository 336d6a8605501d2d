"""What a `Session` and a `LibraryPredictor` share: a model kept in a child process, and worded failures."""

import abc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from tensorwood.base.child import Child, report
from tensorwood.base.errors import Cancelled, ChildError, TensorwoodError
from tensorwood.base.progress import Progress, named, silent
from tensorwood.model.model import Feeds
from tensorwood.runtime.timing import Timing


class Proxy(abc.ABC):
    """Stands for an object that scores rows in `child` or, with no child, here. Use it in a `with` block.

    A child is stopped after `timeout` seconds with no report of progress.
    """

    def __init__(self, child: Child | None, timeout: float) -> None:
        self._child, self._timeout = child, timeout
        self._local: Any = None
        self._scoring = "Scoring rows"

    @abc.abstractmethod
    def _refusal(self, task: str, error: Exception) -> TensorwoodError:
        """What the user is told when `task`, such as "load the model", fails with a library's own error."""

    def time(self, feeds: Feeds, seconds: float = 0.3, least: int = 3, progress: Progress = silent) -> Timing:
        """Time the usual call for about `seconds`, with copies to and from a device but without casts."""
        timing: Timing = self._invoke("time", feeds, seconds, least, progress=progress)
        return timing

    def memory(self) -> int:
        """How many bytes the process's peak memory has risen since the model began to load."""
        risen: int = self._invoke("memory")
        return risen

    def close(self) -> None:
        self._local = None
        if self._child is not None:
            self._child.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _keep(self, factory: Callable[..., Any], *args: Any, step: str, progress: Progress) -> None:
        """Make the object. If that fails, the proxy is closed."""
        try:
            with self._explained("load the model"):
                progress(0, step)
                if self._child is None:
                    self._local = factory(*args)
                else:
                    self._child.keep(factory, *args, progress=named(progress, step), timeout=self._timeout)
        except BaseException:
            self.close()
            raise

    def _invoke(self, method: str, *args: Any, progress: Progress | None = None) -> Any:
        """Call one of its methods. With `progress`, the method gets a callback as its last argument."""
        with self._explained("run the model"):
            if progress is not None:
                args = (*args, progress if self._child is None else report)
            if self._child is None:
                return getattr(self._local, method)(*args)
            relayed = named(progress or silent, self._scoring)
            return self._child.invoke(method, *args, progress=relayed, timeout=self._timeout)

    @contextmanager
    def _explained(self, task: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The libraries' errors share no other base.
            if isinstance(error, Cancelled | TensorwoodError) and not isinstance(error, ChildError):
                raise
            raise self._refusal(task, error) from error
