import json
import os
import sys

import pytest

from tensorwood.cli import main
from tensorwood.runtime import devices, vulkan
from tensorwood.runtime.devices import CPU, choose
from tests.support.commands import LOANS, program
from tests.support.gpu import webgpu


def test_a_software_adapter_is_usable_but_never_counts_as_a_gpu(capsys):
    if not webgpu().software:
        pytest.skip("This machine has a real GPU.")
    assert choose("auto").name != "webgpu"
    assert main(["devices", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["format"], found["version"], found["auto"]) == (
        "tensorwood-devices",
        1,
        choose("auto").name,
    )
    _, adapter, _, cpu = found["devices"]
    assert (adapter["available"], adapter["software"], adapter["is_gpu"]) == (True, True, False)
    assert "not a GPU" in adapter["description"]
    assert "driver" in adapter["advice"]
    assert cpu.items() >= {"name": "cpu", "provider": CPU.provider, "is_gpu": False}.items()

    assert main(["devices", "--diagnostics"]) == 0
    text = capsys.readouterr().out
    assert all(part in text for part in ("onnxruntime", adapter["description"], "Started tensorwood devices"))


@pytest.mark.skipif(sys.platform != "linux", reason="hides the adapters from Vulkan")
def test_with_no_gpu_at_all_the_program_says_how_to_get_one_going(tmp_path):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "-1", "VK_DRIVER_FILES": str(tmp_path / "none.json")}
    listing = program("devices", env=hidden, text=True, check=True).stdout
    assert all("not available" in line for line in listing.splitlines()[:2])
    assert "auto uses the CPU" in listing
    for device, remedy in [("cuda", "NVIDIA's driver"), ("webgpu", "Vulkan driver")]:
        result = program("bench", LOANS.model, "--device", device, env=hidden, text=True)
        assert result.returncode == 2
        assert remedy in result.stderr
        assert "--device cpu" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux goes by Vulkan")
def test_a_gpu_whose_driver_cannot_start_is_not_swapped_for_a_software_adapter(monkeypatch):
    software = webgpu()
    if not software.software:
        pytest.skip("This machine has a real GPU.")
    for name, value in software.environment:
        monkeypatch.setenv(name, value)
    listed = [
        vulkan.PhysicalDevice("Old card", False, 1 << 27),
        vulkan.PhysicalDevice("llvmpipe", True, 1 << 30),
    ]
    with monkeypatch.context() as patch:
        patch.setattr(devices, "_ask", lambda *_, **__: listed)
        card = devices._webgpu.__wrapped__()
    assert (card.is_gpu, card.working_bytes) == (True, 1 << 27)
    assert not devices._tried(card).available
