"""The WebGPU provider for tests, on a software adapter where there is no GPU."""

from tensorwood.base.errors import DeviceError
from tensorwood.runtime.devices import choose
from tests.support.needs import lacking


def webgpu():
    """The device. Without an adapter the test is skipped, or under CI fails."""
    try:
        return choose("webgpu")
    except DeviceError as error:
        lacking(f"No WebGPU adapter: {error}")
