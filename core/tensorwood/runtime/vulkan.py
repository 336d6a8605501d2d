"""The Vulkan adapters of this machine. onnxruntime does not say which one WebGPU uses, or its limits."""

import ctypes
import struct
from dataclasses import dataclass

_CPU_TYPE = 4
_TYPE_RANK = {2: 0, 1: 1, 3: 2}  # discrete, integrated, virtual: the order in which WebGPU prefers them

# Byte offsets into VkPhysicalDeviceProperties.
_TYPE_AT, _NAME_AT, _NAME_BYTES, _STORAGE_RANGE_AT = 16, 20, 256, 324


@dataclass(frozen=True)
class PhysicalDevice:
    name: str
    software: bool
    buffer_bytes: int


def physical_devices() -> list[PhysicalDevice]:
    """The adapters, best first. This loads drivers, which may crash: call it in a child process."""
    try:
        loader = ctypes.CDLL("libvulkan.so.1")
    except OSError:
        return []
    instance, count = ctypes.c_void_p(), ctypes.c_uint32(16)
    request = (ctypes.c_uint32 * 16)(1)  # A VkInstanceCreateInfo that asks for nothing.
    handles = (ctypes.c_void_p * count.value)()
    if loader.vkCreateInstance(request, None, ctypes.byref(instance)) < 0:
        return []
    if loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles) < 0:
        return []
    ranked = []
    for handle in handles[: count.value]:
        properties = ctypes.create_string_buffer(4096)
        loader.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
        (kind,) = struct.unpack_from("I", properties, _TYPE_AT)
        (buffer_bytes,) = struct.unpack_from("I", properties, _STORAGE_RANGE_AT)
        name = properties.raw[_NAME_AT : _NAME_AT + _NAME_BYTES].split(b"\0")[0].decode(errors="replace")
        ranked.append(
            (_TYPE_RANK.get(kind, len(_TYPE_RANK)), PhysicalDevice(name, kind == _CPU_TYPE, buffer_bytes))
        )
    return [adapter for _, adapter in sorted(ranked, key=lambda pair: pair[0])]
