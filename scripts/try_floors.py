"""Run tests with the oldest NumPy, ONNX, protobuf and onnxruntime that pyproject.toml allows.

Usage: python3 scripts/try_floors.py [arguments of pytest]    (a quick selection when there are none)
"""

import os
import re
import sys
import tomllib

from environment import ROOT
from run_tests import development_environment

PACKAGES = ("numpy", "onnx", "protobuf", "onnxruntime")
QUICK = (
    "tests/conversion/test_frozen.py",
    "tests/encode/test_encodings.py",
    "tests/graph/test_files.py",
    "tests/runtime/test_session.py",
    "tests/runtime/test_selftest.py",
    "tests/cli/test_verify.py",
)


def floors() -> list[str]:
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    oldest = dict(re.findall(r"^([\w-]+)>=([\d.]+)", "\n".join(declared), re.MULTILINE))
    return [f"{name}=={oldest[name]}" for name in PACKAGES]


if __name__ == "__main__":
    environment, folder = development_environment(), ROOT / "build/floors"
    # In front of the usual environment, so that nothing else is installed twice.
    python = environment.program("python")
    environment.run("uv", "pip", "install", "--python", python, "--no-deps", "--target", folder, *floors())
    os.environ["PYTHONPATH"] = str(folder)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    environment.run("pytest", *(sys.argv[1:] or ["--numprocesses=auto", "--maxprocesses=8", *QUICK]))
