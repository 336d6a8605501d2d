"""`Session`: a graph loaded on a device, whose failures come back as messages."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import onnx
from google.protobuf.message import EncodeError

from tensorwood.base.child import Child, report
from tensorwood.base.errors import Cancelled, ChildError, DeviceError, ModelError, TensorwoodError
from tensorwood.base.progress import Progress, silent
from tensorwood.graph import files
from tensorwood.model.arrays import Array
from tensorwood.model.model import Feeds
from tensorwood.runtime.devices import USE_THE_CPU, Device
from tensorwood.runtime.placement import Placement
from tensorwood.runtime.providers import reason
from tensorwood.runtime.runner import Runner
from tensorwood.runtime.timing import Timing
from tensorwood.runtime.watchdog import watching

STALL_SECONDS = 600.0
"""A GPU that takes this long over one chunk of rows has hung."""

_log = logging.getLogger(__name__)


class Session:
    """Use it in a `with` block. On a GPU provider, or if `isolated`, the graph lives in a child process."""

    def __init__(
        self,
        graph: onnx.ModelProto | bytes | Path,
        device: Device,
        *,
        threads: int | None = None,
        isolated: bool = False,
        progress: Progress = silent,
    ) -> None:
        self.device, self._threads = device, threads
        self._held = ExitStack()
        self._runner: Runner | None = None
        self._child: Child | None = None
        if isolated or device.name != "cpu":
            self._child = self._held.enter_context(Child("The provider", dict(device.environment)))
        try:
            self.load(graph, progress)
        except BaseException:
            self.close()
            raise

    def load(self, graph: onnx.ModelProto | bytes | Path, progress: Progress = silent) -> None:
        """Replace the graph. On a GPU this is much quicker than a new session."""
        with self._explained("load the model"):
            progress(0, "Loading the graph")
            source = _loadable(graph, self._held) if isinstance(graph, onnx.ModelProto) else graph
            if self._child is None:
                self._runner = Runner(source, self.device, self._threads)
            else:
                watched = watching(progress, "Loading the graph", STALL_SECONDS)
                self._child.keep(Runner, source, self.device, self._threads, progress=watched)

    def run(
        self, feeds: Feeds, outputs: Sequence[str] | None = None, progress: Progress = silent
    ) -> dict[str, Array]:
        """The outputs by name. Feeds are cast to the declared types; a ZipMap comes back as [rows, classes].

        Rows are split into chunks, or padded to a fixed batch, only where that cannot change the result.
        """
        results: dict[str, Array] = self._invoke("run", feeds, outputs, progress=progress)
        return results

    def placement(self, feeds: Feeds) -> Placement:
        """Which provider runs each node, from a profiled run of the first few rows."""
        placement: Placement = self._invoke("placement", feeds)
        return placement

    def time(self, feeds: Feeds, seconds: float = 0.3, least: int = 3, progress: Progress = silent) -> Timing:
        """Time `run` for about `seconds`, with copies to and from the device but without casts."""
        refuse_timing(self.device)
        timing: Timing = self._invoke("time", feeds, seconds, least, progress=progress)
        return timing

    def memory(self) -> int:
        """How many bytes the process's peak memory has risen since the graph began to load."""
        risen: int = self._invoke("memory")
        return risen

    def close(self) -> None:
        self._runner = None
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _invoke(self, method: str, *args: Any, progress: Progress | None = None) -> Any:
        with self._explained("run the model"):
            if self._child is None:
                return getattr(self._runner, method)(*args, *[progress] if progress else [])
            watched = watching(progress or silent, "Scoring rows", STALL_SECONDS)
            return self._child.invoke(method, *args, *[report] if progress else [], progress=watched)

    @contextmanager
    def _explained(self, task: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # onnxruntime's errors share no other base.
            if isinstance(error, Cancelled | TensorwoodError) and not isinstance(error, ChildError):
                raise
            _log.warning("%s could not %s", self.device.description, task, exc_info=True)
            if self.device.name == "cpu":
                raise ModelError(f"onnxruntime could not {task}: {reason(error)}.") from error
            raise DeviceError(
                f"{self.device.description} could not {task}: {reason(error)}. {USE_THE_CPU}"
            ) from error


def refuse_timing(device: Device) -> None:
    if device.software:
        raise DeviceError(
            f"No timings are taken from {device.description}: they would say nothing about a GPU. "
            f"{device.advice} {USE_THE_CPU}"
        )


def _loadable(graph: onnx.ModelProto, held: ExitStack) -> bytes | Path:
    try:
        content: bytes = graph.SerializeToString()
        if len(content) <= onnx.checker.MAXIMUM_PROTOBUF:
            return content
    except EncodeError:
        pass
    path = Path(held.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "graph.onnx")
    files.save(graph, path)
    return path
