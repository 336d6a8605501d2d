"""`Session`: a graph loaded on a device, whose failures come back as messages."""

import logging
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import onnx
from google.protobuf.message import EncodeError

from tensorwood.base.child import Child
from tensorwood.base.errors import DeviceError, ModelError, TensorwoodError
from tensorwood.base.progress import Progress, silent
from tensorwood.graph import files, metadata
from tensorwood.model.arrays import Array
from tensorwood.model.model import Feeds
from tensorwood.runtime.devices import USE_THE_CPU, Device
from tensorwood.runtime.placement import Placement
from tensorwood.runtime.proxy import Proxy
from tensorwood.runtime.reasons import reason
from tensorwood.runtime.scorer import Scorer
from tensorwood.runtime.timing import Timing

STALL_SECONDS = 600.0
"""A GPU that takes this long over one chunk of rows has hung."""

_log = logging.getLogger(__name__)


class Session(Proxy):
    """On any device but the CPU, or if `isolated`, the graph lives in a child process."""

    def __init__(
        self,
        graph: onnx.ModelProto | bytes | Path,
        device: Device,
        *,
        threads: int | None = None,
        isolated: bool = False,
        progress: Progress = silent,
    ) -> None:
        in_child = isolated or device.name != "cpu"
        super().__init__(Child("The provider", dict(device.environment)) if in_child else None, STALL_SECONDS)
        self.device, self._threads = device, threads
        self._held = ExitStack()
        self.load(graph, progress)

    def load(self, graph: onnx.ModelProto | bytes | Path, progress: Progress = silent) -> None:
        """Replace the graph. On a GPU this is much quicker than a new session."""
        is_openvino = self.device.name == "openvino"
        if is_openvino and isinstance(graph, onnx.ModelProto) and metadata.is_sliced(metadata.read(graph)):
            raise DeviceError(
                "OpenVINO cannot run a sliced graph: it does not compute on whole numbers bit for bit. "
                "Convert again with --target gpu, and the strategy auto."
            )
        source = loadable(graph, self._held) if isinstance(graph, onnx.ModelProto) else graph
        self._keep(Scorer, source, self.device, self._threads, step="Loading the graph", progress=progress)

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
        refuse_timing(self.device)
        return super().time(feeds, seconds, least, progress)

    def close(self) -> None:
        super().close()
        self._held.close()

    def _refusal(self, task: str, error: Exception) -> TensorwoodError:
        _log.warning("%s could not %s", self.device.description, task, exc_info=error)
        if self.device.name == "cpu":
            return ModelError(f"onnxruntime could not {task}: {reason(error)}.")
        return DeviceError(f"{self.device.description} could not {task}: {reason(error)}. {USE_THE_CPU}")


def refuse_timing(device: Device) -> None:
    if device.software:
        raise DeviceError(
            f"No timings are taken from {device.description}: they would say nothing about a GPU. "
            f"{device.advice} {USE_THE_CPU}"
        )


def loadable(graph: onnx.ModelProto, held: ExitStack) -> bytes | Path:
    """Its bytes or, past 2 GB, a file that lasts as long as `held`."""
    try:
        content: bytes = graph.SerializeToString()
        if len(content) <= onnx.checker.MAXIMUM_PROTOBUF:
            return content
    except EncodeError:
        pass
    path = Path(held.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "graph.onnx")
    files.save(graph, path)
    return path
