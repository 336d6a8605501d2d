"""Starting onnxruntime on one provider, with none of its silent ways back to the CPU."""

import ctypes
import functools
import re
import sys
from pathlib import Path
from typing import Any

CPU_PROVIDER = "CPUExecutionProvider"
CUDA_PROVIDER = "CUDAExecutionProvider"
WEBGPU_PROVIDER = "WebGpuExecutionProvider"

_FATAL_ONLY = 4
_NOISE = re.compile(r"\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(?:cc|h|cu):\d+ (?:[^\n]*?\)(?: const)? )?")


def open_session(
    source: bytes | Path, provider: str, threads: int | None = None, profile: Path | None = None
) -> Any:
    """An `InferenceSession` that really has the provider. `profile` is a folder for a record of each run."""
    import onnxruntime as ort

    # What it would log also arrives as an exception, and is worded there.
    ort.set_default_logger_severity(_FATAL_ONLY)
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
    import onnxruntime as ort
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


def cuda_hardware() -> str | None:
    """The name of the first NVIDIA GPU, from its driver."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        return None
    driver.cuDeviceGetName(name, len(name), device)
    return name.value.decode(errors="replace")


def try_out(provider: str) -> None:
    """Raise unless the provider can add two numbers."""
    import numpy as np
    import onnx.parser

    graph = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> sum (float[2] x) => (float[2] y) { y = Add(x, x) }'
    )
    (total,) = open_session(graph.SerializeToString(), provider).run(None, {"x": np.ones(2, np.float32)})
    if total.tolist() != [2, 2]:
        raise RuntimeError("it added 1 and 1 wrongly")


def reason(error: BaseException) -> str:
    """A library's complaint on one line, without C++ locations, to stand inside a sentence."""
    if isinstance(error, MemoryError):
        return "it ran out of memory"
    text = re.sub(r"^\w+: ", "", str(error).split("Stack trace:")[0])
    text = " ".join(_NOISE.sub("", text).split()).rstrip(".")
    return text if len(text) <= 400 else f"{text[:150]} … {text[-250:]}"
