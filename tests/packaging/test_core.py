"""core/ is a package of its own. CI also installs it, with scripts/try_core.py."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_core_asks_for_what_the_root_does_but_for_the_window_and_the_runtime():
    root, core = (
        tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
        for folder in (ROOT, ROOT / "core")
    )
    extras = core["optional-dependencies"]
    window = {each for each in root["dependencies"] if each.startswith(("PySide6", "pyqtgraph"))}
    assert {*core["dependencies"], *extras["gpu"]} == set(root["dependencies"]) - window
    assert not any(each.startswith("onnxruntime") for each in core["dependencies"])
    assert extras.pop("cpu") == [extras.pop("gpu")[1].partition(";")[0]]
    assert extras == {name: each for name, each in root["optional-dependencies"].items() if name != "dev"}
    assert (core["requires-python"], core["scripts"]) == (root["requires-python"], root["scripts"])
