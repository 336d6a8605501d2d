"""onnxruntime on one provider, with none of its silent ways back to the CPU."""

import functools
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorwood.base.errors import TensorwoodError
from tensorwood.runtime.backends import CPU_PROVIDER, CUDA_PROVIDER, WEBGPU_PROVIDER, GraphSource, PlacedNode

if TYPE_CHECKING:
    from tensorwood.model.model import Feeds

ABSENT = (
    'onnxruntime is not installed. Install tensorwood-core with its extra "cpu" or "gpu", or any build of '
    "onnxruntime."
)
_FATAL_ONLY = 4
_COPIES = ("MemcpyFromHost", "MemcpyToHost")


def library() -> Any:
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        if error.name != "onnxruntime":
            raise
        raise TensorwoodError(ABSENT) from None

    # On Windows the environment variable is not read, and each file's name and metadata would go to ETW.
    onnxruntime.disable_telemetry_events()
    # What it would log also arrives as an exception, and is worded there.
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    return onnxruntime


class OnnxRuntimeBackend:
    def __init__(self, source: GraphSource, provider: str, threads: int | None) -> None:
        self._open = functools.partial(open_session, source, provider, threads)
        self.run = self._open().run

    def placement(self, batch: "Feeds") -> Sequence[PlacedNode]:
        with tempfile.TemporaryDirectory() as folder:
            profiled = self._open(Path(folder))
            profiled.run(None, batch)
            events = json.loads(Path(profiled.end_profiling()).read_bytes(), strict=False)
        nodes = (
            PlacedNode(event["name"].removesuffix("_kernel_time"), event["args"]["op_name"], provider)
            for event in events
            if event["cat"] == "Node" and (provider := event["args"].get("provider"))
        )
        return [node for node in dict.fromkeys(nodes) if node.op_type not in _COPIES]


def open_session(
    source: GraphSource, provider: str, threads: int | None = None, profile: Path | None = None
) -> Any:
    """An `InferenceSession` that really has the provider. `profile` is a folder for a record of each run."""
    ort = library()
    options = ort.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = threads or 0
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if profile is not None:
        options.enable_profiling = True
        options.profile_file_prefix = str(profile / "profile")
    providers: list[Any] | None = [CPU_PROVIDER]
    if provider == CUDA_PROVIDER:
        ort.preload_dlls()
        options.use_deterministic_compute = True  # Or sums are atomic adds, whose last bits vary.
        # TF32 would round leaf values to 11 bits in a matrix product.
        providers = [(CUDA_PROVIDER, {"use_tf32": "0"}), CPU_PROVIDER]
    elif provider == WEBGPU_PROVIDER:
        options.add_provider_for_devices([webgpu_device()], {})
        providers = None
    session = ort.InferenceSession(source, options, providers=providers, enable_fallback=False)
    if provider not in session.get_providers():
        raise RuntimeError(f"onnxruntime could not load its {provider} and fell back to the CPU")
    return session


@functools.cache
def webgpu_device() -> Any:
    """onnxruntime's handle for the WebGPU plug-in, on a GPU if it lists one."""
    ort = library()
    import onnxruntime_ep_webgpu

    ort.register_execution_provider_library("webgpu", onnxruntime_ep_webgpu.get_library_path())
    found = [device for device in ort.get_ep_devices() if device.ep_name == WEBGPU_PROVIDER]
    if not found:
        raise RuntimeError("onnxruntime found no WebGPU adapter")
    return min(found, key=lambda device: device.device.type.name != "GPU")


def webgpu_hardware() -> tuple[str, bool]:
    """The adapter's name and whether it is software, on systems where onnxruntime's word can be trusted."""
    hardware = webgpu_device().device
    return hardware.metadata.get("Description") or hardware.vendor, hardware.type.name != "GPU"
