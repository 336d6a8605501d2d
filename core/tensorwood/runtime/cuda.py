"""The first NVIDIA card, what the installed onnxruntime has code for, and why the two may not fit.

`card` and `build` load libraries that may crash: call them in a child process.
"""

import ctypes
import mmap
import struct
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tensorwood.runtime import backends

_MAJOR, _MINOR = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*
_FAT_BINARY = b"\x50\xed\x55\xba\x01\x00\x10\x00"  # magic number, version 1, a header of 16 bytes
_PTX = 1
_LAST_FOR_CUDA_12 = "onnxruntime-gpu[cuda,cudnn]==1.26.*"

Capability = tuple[int, int]


@dataclass(frozen=True)
class NvidiaCard:
    name: str
    capability: Capability
    driver: int
    """The newest major version of CUDA that its driver runs."""


@dataclass(frozen=True)
class Build:
    """An onnxruntime that has the CUDA provider."""

    version: str
    cuda: int
    compiled: tuple[Capability, ...]
    """Machine code runs on cards of the same major capability and no lower minor."""
    portable: tuple[Capability, ...]
    """PTX, which the driver compiles for any card that is no older."""

    def runs_on(self, card: Capability) -> bool:
        native = any(major == card[0] and minor <= card[1] for major, minor in self.compiled)
        return native or any(oldest <= card for oldest in self.portable)


def card() -> NvidiaCard | None:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    device, major, minor, version = (ctypes.c_int() for _ in range(4))
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        return None
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, device)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, device)
    driver.cuDriverGetVersion(ctypes.byref(version))
    return NvidiaCard(name.value.decode(errors="replace"), (major.value, minor.value), version.value // 1000)


def build() -> Build | None:
    """Read from the provider's own library, since onnxruntime does not say which cards it was built for."""
    ort = backends.library(backends.CUDA_PROVIDER)
    path = next(Path(ort.__file__).parent.glob("capi/*onnxruntime_providers_cuda.*"), None)
    if path is None or not ort.cuda_version:
        return None
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        # A few kernels are for the newest cards alone, so the list is the one that most source files have.
        [(targets, _)] = Counter(each for each in _targets(content) if len(each) > 1).most_common(1)
    compiled, portable = (
        tuple(sorted(capability for is_ptx, capability in targets if is_ptx is wanted))
        for wanted in (False, True)
    )
    return Build(ort.__version__, int(ort.cuda_version.split(".")[0]), compiled, portable)


def _targets(content: mmap.mmap) -> Iterator[frozenset[tuple[bool, Capability]]]:
    """For each fat binary in a library, its entries: whether each is PTX, and for which capability."""
    end = 0
    while (start := content.find(_FAT_BINARY, end)) >= 0:
        at = start + 16
        end, found = at + struct.unpack_from("<Q", content, start + 8)[0], set()
        while at < end:
            kind, header_bytes, body_bytes, target = struct.unpack_from("<H2xIQ12xI", content, at)
            found.add((kind == _PTX, divmod(target, 10)))
            at += header_bytes + body_bytes
        yield frozenset(found)


def advice(card: NvidiaCard | None, build: Build | None) -> str:
    """What stands most likely in CUDA's way, once it is known not to work."""
    frozen = getattr(sys, "frozen", False)
    package = "the CUDA build of Tensorwood" if frozen else 'Tensorwood with its extra "cuda"'
    libraries = f"CUDA needs NVIDIA's libraries: install {package}."
    if card is None:
        absent = "No NVIDIA GPU with a working driver was found. If there is one, install NVIDIA's driver."
        return f"{absent} {libraries}"
    if build is None:
        return f"The installed onnxruntime has no CUDA provider: install {package}."
    older = f"Use --device webgpu, or the Python package with '{_LAST_FOR_CUDA_12}'"
    if not build.runs_on(card.capability):
        known = ", ".join(map(_dotted, build.compiled))
        remedy = f"{older}, which runs on 6.0 and later." if build.cuda > 12 else "Use --device webgpu."
        return (
            f"The driver works, but the card has compute capability {_dotted(card.capability)}, and "
            f"onnxruntime {build.version} has code only for {known}. {remedy}"
        )
    if card.driver < build.cuda:
        remedy = f" {older}, which is for CUDA 12." if card.driver == 12 else ""
        return (
            f"The card is supported, but its driver is for CUDA {card.driver}, and onnxruntime "
            f"{build.version} needs CUDA {build.cuda}: update NVIDIA's driver.{remedy}"
        )
    return f"The card and its driver are supported. {libraries}"


def _dotted(capability: Capability) -> str:
    return "{}.{}".format(*capability)
