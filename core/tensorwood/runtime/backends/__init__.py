"""What runs a graph, behind one protocol. Batching, timing and isolation are written once, outside."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from tensorwood.model.model import Feeds

CPU_PROVIDER = "CPUExecutionProvider"
CUDA_PROVIDER = "CUDAExecutionProvider"
WEBGPU_PROVIDER = "WebGpuExecutionProvider"
OPENVINO_PROVIDER = "OpenVINO"

GraphSource = bytes | Path
"""An ONNX model; a path where it has data in other files."""


@dataclass(frozen=True)
class PlacedNode:
    name: str
    op_type: str
    provider: str


class Backend(Protocol):
    """A loaded graph. It is given batches that fit its inputs, and raises its library's own errors."""

    def run(self, outputs: list[str], batch: "Feeds") -> Sequence[Any]:
        """Those outputs, in that order."""

    def placement(self, batch: "Feeds") -> Sequence[PlacedNode]:
        """The nodes that run, after the backend's own fusing and folding, without copies between devices."""


def library(provider: str) -> Any:
    """The module that runs the provider, imported with its telemetry off."""
    from tensorwood.runtime.backends import onnxruntime, openvino

    return (openvino if provider == OPENVINO_PROVIDER else onnxruntime).library()


def load(source: GraphSource, provider: str, threads: int | None = None) -> Backend:
    """The graph on that provider, and never silently on another."""
    from tensorwood.runtime.backends.onnxruntime import OnnxRuntimeBackend
    from tensorwood.runtime.backends.openvino import OpenVinoBackend

    if provider == OPENVINO_PROVIDER:
        return OpenVinoBackend(source, threads)
    return OnnxRuntimeBackend(source, provider, threads)
