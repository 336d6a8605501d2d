"""Which devices this machine has, and how to get a missing one going."""

import functools
import importlib.util
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypeVar

from tensorwood.base.child import Child
from tensorwood.base.errors import ChildError, DeviceError
from tensorwood.runtime import backends, cuda, vulkan
from tensorwood.runtime.backends import onnxruntime
from tensorwood.runtime.reasons import reason

T = TypeVar("T")

DEVICE_NAMES = ("auto", "cuda", "webgpu", "openvino", "cpu")
USE_THE_CPU = "The same work can run on the CPU: choose the device cpu (--device cpu)."

_GPU_PROVIDERS = (backends.CUDA_PROVIDER, backends.WEBGPU_PROVIDER)
_MIB = 1 << 20
_PROBE_SECONDS = 300
_ALLOW_SOFTWARE = ("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
_SWIFTSHADER_FOLDERS = (
    "/usr/lib/chromium",
    "/usr/lib/chromium-browser",
    "/usr/lib64/chromium-browser",
    "/opt/google/chrome",
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Device:
    """Where a graph can run."""

    name: str
    """"cuda", "webgpu", "openvino" or "cpu"."""
    provider: str
    """onnxruntime's name for the execution provider, or "OpenVINO" for that runtime."""
    description: str
    available: bool = True
    software: bool = False
    """A GPU provider on an adapter that the CPU emulates: good for checking results, useless for timing."""
    advice: str = ""
    """What is missing for this device, or for a real GPU of its kind, and how to get it."""
    working_bytes: int = 128 * _MIB
    """How much memory one chunk of rows may use; never more than the adapter allows in one buffer."""
    environment: tuple[tuple[str, str], ...] = ()
    """What the process that uses the device must have set."""
    flushes_subnormals: bool = False
    """Measured: it reads a float32 below 1.2e-38 in size as zero."""
    departures: tuple[str, ...] = ()
    """Measured: where else its arithmetic is not the standard's, so that a file may mean something else."""

    @property
    def oddities(self) -> tuple[str, ...]:
        """All that the self-test measured to be unusual, in words."""
        return (
            *(["subnormal numbers are read as zero"] if self.flushes_subnormals else []),
            *self.departures,
        )

    @property
    def target(self) -> str:
        """What to convert for."""
        return self.name if self.name in ("cpu", "cuda") else "gpu"

    @property
    def is_gpu(self) -> bool:
        return self.available and self.provider in _GPU_PROVIDERS and not self.software


CPU = Device("cpu", backends.CPU_PROVIDER, "CPU", working_bytes=64 * _MIB)


def devices(quick: bool = False) -> list[Device]:
    """Every kind of device, best first, each after its self-test, which takes seconds the first time.

    With `quick`, those that "auto" never picks are only looked for; `choose` tests them.
    """
    found = (_cuda(), _webgpu(), _openvino())
    cpu = CPU
    if not importlib.util.find_spec("onnxruntime"):
        cpu = replace(CPU, available=False, advice=onnxruntime.ABSENT)
    return [*(each if quick and not each.is_gpu else _tried(each) for each in found), cpu]


def choose(name: str) -> Device:
    """The device of that name. "auto" is the best real GPU that works, or else the CPU."""
    finders = {"cuda": _cuda, "webgpu": _webgpu, "openvino": _openvino}
    if name == "cpu":
        return CPU
    if name == "auto":
        found = (find() for find in finders.values())
        return next((device for device in found if device.is_gpu and _tried(device).available), CPU)
    if name not in finders:
        raise DeviceError(f"There is no device {name!r}. Choose from {', '.join(DEVICE_NAMES)}.")
    device = _tried(finders[name]())
    if not device.available:
        raise DeviceError(f"{device.description} is not available. {device.advice} {USE_THE_CPU}")
    return device


def _ask(function: Callable[..., T], *args: str, environment: tuple[tuple[str, str], ...] = ()) -> T:
    """Drivers can crash or hang whoever loads them, so a child process does."""
    with Child("The driver", dict(environment)) as child:
        return child.call(function, *args, timeout=_PROBE_SECONDS)


@functools.cache
def _tried(device: Device) -> Device:
    if not device.available:
        return device
    from tensorwood.runtime import selftest

    try:
        measured = _ask(selftest.run, device.provider, environment=device.environment)
    except (ChildError, RuntimeError, MemoryError) as error:
        _log.warning("%s does not work: %s", device.description, error)
        advice = f"It failed its self-test: {reason(error)}. {_remedy(device)}"
        return replace(device, available=False, advice=advice)
    return replace(device, **asdict(measured))


def _remedy(device: Device) -> str:
    if device.name != "cuda":
        return _driver_advice() if device.name == "webgpu" else "Update OpenVINO."
    try:
        return cuda.advice(_ask(cuda.card), _ask(cuda.build))
    except (ChildError, RuntimeError):
        return "Install NVIDIA's driver and onnxruntime-gpu again."


@functools.cache
def _cuda() -> Device:
    absent = Device("cuda", backends.CUDA_PROVIDER, "CUDA", available=False)
    if sys.platform == "darwin":
        return replace(absent, advice="macOS has no CUDA; WebGPU uses this computer's GPU.")
    try:
        card = _ask(cuda.card)
    except ChildError as error:
        return replace(absent, advice=f"{error} Install the NVIDIA driver again.")
    if card is None:
        return replace(absent, advice=cuda.advice(None, None))
    return replace(absent, description=f"{card.name} through CUDA", available=True, working_bytes=1024 * _MIB)


@functools.cache
def _openvino() -> Device:
    device = replace(
        CPU, name="openvino", provider=backends.OPENVINO_PROVIDER, description="CPU through OpenVINO"
    )
    if importlib.util.find_spec("openvino"):
        return device
    package = "the Python package" if getattr(sys, "frozen", False) else "Tensorwood"
    advice = f'To check a file for OpenVINO, install {package} with its extra "openvino".'
    return replace(device, available=False, advice=advice)


@functools.cache
def _webgpu() -> Device:
    absent = Device("webgpu", backends.WEBGPU_PROVIDER, "WebGPU", available=False, advice=_driver_advice())
    if not importlib.util.find_spec("onnxruntime_ep_webgpu"):
        return replace(absent, advice='Install onnxruntime-ep-webgpu, which the extra "gpu" also brings.')
    try:
        found = _vulkan_adapter() if sys.platform == "linux" else _system_adapter()
    except (ChildError, RuntimeError) as error:
        _log.warning("Looking for a WebGPU adapter failed: %s", error)
        found = None
    if found is None:
        return absent
    adapter, environment = found
    device = replace(absent, available=True, environment=environment)
    if adapter.software:
        description = f"WebGPU on a software adapter, not a GPU ({adapter.name.split(' (')[0]})"
        # Small chunks, since it is slow enough that a large one would look like a hang.
        return replace(device, description=description, software=True, working_bytes=32 * _MIB)
    working_bytes = min(adapter.buffer_bytes, 256 * _MIB)
    return replace(
        device, description=f"{adapter.name} through WebGPU", advice="", working_bytes=working_bytes
    )


def _system_adapter() -> tuple[vulkan.PhysicalDevice, tuple[tuple[str, str], ...]]:
    name, software = _ask(onnxruntime.webgpu_hardware)
    return vulkan.PhysicalDevice(name, software, 128 * _MIB), ()  # The buffer size that WebGPU guarantees.


def _vulkan_adapter() -> tuple[vulkan.PhysicalDevice, tuple[tuple[str, str], ...]] | None:
    # onnxruntime lists the cards on the bus, with or without a driver, so Vulkan decides what is hardware.
    installed = _ask(vulkan.physical_devices)
    if hardware := [adapter for adapter in installed if not adapter.software]:
        # If the GPU's driver lacks a feature, WebGPU must fail rather than slip to a software one.
        return hardware[0], (_ALLOW_SOFTWARE, ("VK_LOADER_DRIVERS_DISABLE", "*lvp*,*swiftshader*"))
    if not {"VK_ICD_FILENAMES", "VK_DRIVER_FILES"} & os.environ.keys():
        for folder in _SWIFTSHADER_FOLDERS:
            manifest = Path(folder, "vk_swiftshader_icd.json")
            environment = (_ALLOW_SOFTWARE, ("VK_ICD_FILENAMES", str(manifest)))
            if manifest.is_file() and (found := _ask(vulkan.physical_devices, environment=environment)):
                return found[0], environment
    return (installed[0], (_ALLOW_SOFTWARE,)) if installed else None


def _driver_advice() -> str:
    if sys.platform == "linux":
        return (
            "For a real GPU, install the Vulkan loader and the GPU's Vulkan driver "
            "(on Debian and Ubuntu, libvulkan1 and mesa-vulkan-drivers or NVIDIA's driver)."
        )
    return "For a real GPU, update the graphics driver or the operating system."
