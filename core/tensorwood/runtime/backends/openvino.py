"""OpenVINO's own runtime on the CPU, in float32."""

import sys
from collections.abc import Sequence
from typing import Any

from tensorwood.model.model import Feeds
from tensorwood.runtime.backends import OPENVINO_PROVIDER, GraphSource, PlacedNode

_NOT_WORK = ("Input", "Output", "Const")


def library() -> Any:
    # Importing OpenVINO sends a usage event through this package. Without it, OpenVINO uses a stub.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


class OpenVinoBackend:
    """The graph is given to OpenVINO just as it is, so that a verdict holds for whoever serves the file."""

    def __init__(self, source: GraphSource, threads: int | None) -> None:
        core = library().Core()
        # Left alone, it computes in 16 bits on a CPU that can.
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads or 0}
        self._compiled = core.compile_model(core.read_model(source), "CPU", settings)
        self._request = self._compiled.create_infer_request()
        # It drops the inputs that nothing reads.
        self._inputs = {name for port in self._compiled.inputs for name in port.get_names()}

    def run(self, outputs: list[str], batch: Feeds) -> Sequence[Any]:
        results = self._request.infer(
            {
                name: values.astype(str) if values.dtype.kind == "O" else values
                for name, values in batch.items()
                if name in self._inputs
            }
        )
        return [each.astype(object) if each.dtype.kind == "U" else each for each in map(results.get, outputs)]

    def placement(self, batch: Feeds) -> Sequence[PlacedNode]:
        nodes = (
            PlacedNode(node.friendly_name, node.rt_info["layerType"].astype(str), OPENVINO_PROVIDER)
            for node in self._compiled.get_runtime_model().get_ordered_ops()
        )
        return [node for node in nodes if node.op_type not in _NOT_WORK]
