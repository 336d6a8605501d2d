"""A model's graph, and the one session that a process keeps for it."""

import os
import threading
import weakref
from contextlib import AbstractContextManager, ExitStack, nullcontext

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.progress import Progress, silent
from tensorwood.conversion.exact import exact_graph
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.arrays import Array
from tensorwood.model.model import Feeds, Model
from tensorwood.runtime.backends import GraphSource
from tensorwood.runtime.crosscheck import refuse_differences
from tensorwood.runtime.devices import CPU, choose
from tensorwood.runtime.scorer import onnx_source
from tensorwood.runtime.session import Session, loadable

_inherited: list[object] = []
"""Sessions that came through a fork without their threads. To free one would wait for those for ever."""


class Engine:
    """Scores feeds from any thread. A source model is converted first, with the leaves that it has itself."""

    def __init__(
        self, model: Model, device: str = "cpu", threads: int | None = None, progress: Progress = silent
    ) -> None:
        on_cpu = device in ("auto", "cpu")
        if not (model.drop_in or on_cpu):
            raise TensorwoodError(
                f"Only an ONNX file runs on a device, and this is from {model.format.value}. "
                "Convert it, and predict with the conversion."
            )
        if threads is not None and threads < 1:
            raise TensorwoodError(
                f"A model cannot run on {threads} threads. Give 1 or more, or None for all."
            )
        self._device, self._threads = device if model.drop_in else "cpu", threads
        self._held = ExitStack()
        graph = exact_graph(model, progress).graph if model.ensembles and self._device == "cpu" else None
        if graph and model.drop_in and not rows_are_independent(graph.graph):
            graph = None  # Only the source declares the batches that its own nodes were written for.
        self.source = onnx_source(model) if graph is None else loadable(graph, self._held)
        # The tree operators abort the whole process on some files.
        self._isolated = graph is None and bool(model.ensembles)
        self._opened: dict[int, _Sessions] = {}
        """By process."""
        self._opening: dict[int, threading.Lock] = {}

    def run(self, feeds: Feeds, progress: Progress = silent) -> dict[str, Array]:
        """The outputs by name."""
        return (self._opened.get(os.getpid()) or self._open()).run(feeds, progress)

    def _open(self) -> "_Sessions":
        process = os.getpid()
        with self._opening.setdefault(process, threading.Lock()):
            if process not in self._opened:
                self._opened[process] = _Sessions(self.source, self._device, self._threads, self._isolated)
        return self._opened[process]


class _Sessions:
    def __init__(self, source: GraphSource, name: str, threads: int | None, isolated: bool) -> None:
        self._device = device = choose(name)
        held: list[Session] = []
        weakref.finalize(self, _close, held, os.getpid())
        # Nothing in a file says whether it relies on what the device does differently, so the CPU runs too.
        for each in (device, CPU) if device.departures else (device,):
            held.append(Session(source, each, threads=threads, isolated=isolated))
        self._main, *self._checks = held
        in_child = isolated or device is not CPU
        self._turn: AbstractContextManager[object] = threading.Lock() if in_child else nullcontext()

    def run(self, feeds: Feeds, progress: Progress) -> dict[str, Array]:
        with self._turn:
            outputs = self._main.run(feeds, None, progress)
            for session in self._checks:
                refuse_differences(outputs, session.run(feeds), self._device)
        return outputs


def _close(sessions: list[Session], process: int) -> None:
    if process != os.getpid():
        _inherited.append(sessions)
        return
    for session in sessions:
        session.close()
