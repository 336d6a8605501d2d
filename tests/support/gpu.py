"""The WebGPU provider for tests, on a software adapter where there is no GPU."""

import os

import pytest

from tensorwood.base.errors import DeviceError
from tensorwood.runtime.devices import choose


def webgpu():
    """The device. Without an adapter the test is skipped, or under CI fails."""
    try:
        return choose("webgpu")
    except DeviceError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"No WebGPU adapter: {error}")
