"""Child processes, for work that may crash, hang or hold the interpreter lock.

`multiprocessing` is not used: it re-runs the caller's main script, which breaks plain API scripts.
"""

import contextlib
import logging
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from types import SimpleNamespace
from typing import IO, Any, NoReturn, Self, TypeVar

from tensorwood.base.errors import ChildError, TensorwoodError
from tensorwood.base.progress import Progress, Repeater, silent

T = TypeVar("T")

FROZEN_FLAG = "--tensorwood-child"
"""A frozen program has no interpreter to start, so it starts itself with this flag and calls `serve`."""

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from tensorwood.base.child import serve; serve()"
_POLL_SECONDS = 0.05
_log = logging.getLogger(__name__)
_kept: Any = None
_replies: IO[bytes] | None = None


class Child:
    """A process that runs module-level functions. Arguments, results and errors travel by pickle.

    `progress` is called while waiting, so raising from it kills the process at once. A function that
    reports its own progress is given `child.report` as its callback. `timeout` is the seconds
    allowed with no such report.
    """

    def __init__(self, name: str, environment: dict[str, str] | None = None) -> None:
        self._name = name
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        command, needed = _command()
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            env=os.environ | needed | (environment or {}),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._reader = _receive(self._process.stdout, self._inbox.put, lambda: self._inbox.put(("end", None)))

    def call(
        self,
        function: Callable[..., T],
        *args: Any,
        progress: Progress = silent,
        timeout: float | None = None,
    ) -> T:
        """Return `function(*args)`, run in the child. What it raises is raised here."""
        try:
            self._send((function, args))
            kind, payload = self._wait(progress, timeout)
        except BaseException:
            self.close()
            raise
        if kind == "error":
            raise payload
        result: T = payload
        return result

    def keep(
        self,
        factory: Callable[..., Any],
        *args: Any,
        progress: Progress = silent,
        timeout: float | None = None,
    ) -> None:
        """Make `factory(*args)` in the child and keep it there, for `invoke`."""
        self.call(_keep, factory, args, progress=progress, timeout=timeout)

    def invoke(
        self, method: str, *args: Any, progress: Progress = silent, timeout: float | None = None
    ) -> Any:
        """Call a method of the kept object."""
        return self.call(_invoke, method, args, progress=progress, timeout=timeout)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._reader.join()
        for stream in (self._process.stdin, self._process.stdout, self._output):
            if stream is not None:
                with contextlib.suppress(OSError):
                    stream.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, request: Any) -> None:
        if self._output.closed:
            raise ChildError(f"{self._name} is no longer running.")
        # A dead child breaks the pipe; `_wait` then reports how it died.
        with contextlib.suppress(OSError):
            _write(self._process.stdin, request)

    def _wait(self, progress: Progress, timeout: float | None) -> tuple[str, Any]:
        relay, heard = Repeater(progress, self._name), time.monotonic()
        while timeout is None or time.monotonic() - heard <= timeout:
            try:
                kind, payload = self._inbox.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                relay.repeat()
                continue
            if kind == "end":
                self._report_crash()
            if kind != "progress":
                return kind, payload
            relay(*payload)
            heard = time.monotonic()
        raise ChildError(f"{self._name} gave no answer within {timeout:g} seconds and was stopped.")

    def _report_crash(self) -> NoReturn:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=2)
        self._output.seek(0)
        _log.warning("%s crashed:\n%s", self._name, self._output.read()[-4000:].decode(errors="replace"))
        raise ChildError(f"{self._name} crashed (exit status {self._process.returncode}).")


def _command() -> tuple[list[str], dict[str, str]]:
    """What starts a child, and the environment variables that go with it."""
    if getattr(sys, "frozen", False):
        return [sys.executable, FROZEN_FLAG], {}
    arguments = ["-P", "-c", _BOOT, *sys.path]
    if sys.platform == "win32" and sys.prefix != sys.base_prefix:
        # A virtual environment's python.exe only starts the real one, which could outlive our killing it.
        real = sys._base_executable  # type: ignore[attr-defined]
        return [real, *arguments], {"__PYVENV_LAUNCHER__": sys.executable}
    return [sys.executable, *arguments], {}


def run_once(
    name: str,
    function: Callable[..., T],
    *args: Any,
    progress: Progress = silent,
    timeout: float | None = None,
) -> T:
    """Return `function(*args)`, run in a process of its own."""
    with Child(name) as child:
        return child.call(function, *args, progress=progress, timeout=timeout)


def report(share: float, step: str) -> None:
    """The progress callback of code that runs in a child."""
    _write(_replies, ("progress", (share, step)))


def serve() -> NoReturn:
    """The child's main loop. It ends as soon as the parent does, even in the middle of a call."""
    global _replies
    requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows, OpenBLAS peeks at standard input as it loads, and would wait for the reading thread.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What libraries print must not reach the reply pipe.
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    _receive(requests, inbox.put, lambda: os._exit(0))
    while True:
        function, args = inbox.get()
        try:
            _write(_replies, ("result", function(*args)))
        except Exception as error:
            _write(_replies, ("error", _portable(error)))


def _portable(error: Exception) -> Exception:
    """A library's own exception type may not survive pickling, so only its words are sent."""
    if isinstance(error, TensorwoodError):
        return error
    sent = (
        MemoryError() if isinstance(error, MemoryError) else RuntimeError(f"{type(error).__name__}: {error}")
    )
    sent.add_note("".join(traceback.format_exception(error)))
    return sent


def _keep(factory: Callable[..., Any], args: tuple[Any, ...]) -> None:
    global _kept
    _kept = factory(*args)


def _invoke(method: str, args: tuple[Any, ...]) -> Any:
    return getattr(_kept, method)(*args)


def _write(stream: IO[bytes] | None, message: Any) -> None:
    assert stream is not None
    # Pickled whole first, so that a failure cannot leave half a message in the pipe. The pieces are not
    # joined, because copying large arrays would hold the interpreter lock.
    pieces: list[Any] = []
    pickle.dump(message, SimpleNamespace(write=pieces.append), protocol=5)
    stream.writelines(pieces)
    stream.flush()


def _receive(
    stream: IO[bytes] | None, deliver: Callable[[Any], None], ended: Callable[[], None]
) -> threading.Thread:
    def read() -> None:
        assert stream is not None
        try:
            with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
                while True:
                    deliver(pickle.load(stream))
        finally:
            ended()

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    return thread
