"""Install a copy of core/ alone into a new environment outside the clone, and use it there.

Usage: python3 scripts/try_core.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from environment import ROOT, Environment

EXAMPLES = ROOT / "resources/tensorwood_resources/example_files"
UNWANTED = ("onnxruntime", "pyside", "pyqt", "nvidia", "pandas", "pyarrow", "pyspark", "scikit")


class CoreAlone:
    def __init__(self, folder: Path) -> None:
        self._folder, self._tools = folder, Environment()
        self._programs = folder / "environment" / ("Scripts" if os.name == "nt" else "bin")
        self._tools.run("uv", "venv", "--quiet", "--python", sys.executable, self._programs.parent)
        shutil.copytree(ROOT / "core", folder / "core", ignore=shutil.ignore_patterns("__pycache__"))

    def install(self, extras: str = "") -> None:
        self._tools.install("--quiet", f"{self._folder / 'core'}{extras}", into=self._programs.parent)

    def unwanted(self) -> list[str]:
        code = "from importlib import metadata; print(*(each.name for each in metadata.distributions()))"
        return [name for name in self.run("python", "-c", code).lower().split() if name.startswith(UNWANTED)]

    def run(self, program: str, *arguments: str, status: int = 0) -> str:
        """What it prints: on standard error, if it is to fail."""
        print(program, *arguments[:1], flush=True)
        done = subprocess.run(
            [self._programs / program, *arguments],
            cwd=self._folder,
            env={name: value for name, value in os.environ.items() if "PYTHON" not in name},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        expect(done.returncode == status, f"status {status}", done.stdout[-2000:] + done.stderr)
        return done.stderr if status else done.stdout


def expect(condition: bool, wanted: str, found: object) -> None:
    if not condition:
        sys.exit(f"Expected {wanted} from tensorwood-core, but got:\n{found}")


def try_core(folder: Path) -> None:
    core = CoreAlone(folder)
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    core.install()
    expect(not (found := core.unwanted()), "no Qt and no onnxruntime", found)
    core.run("tensorwood", "convert", "churn.pkl", "-o", "churn.onnx", "--inputs=columns")
    said = core.run("tensorwood", "verify", "churn.pkl", "churn.onnx", status=2)
    expect('extra "cpu"' in said, "a refusal that names the extra", said)

    core.install("[cpu]")
    expect((found := core.unwanted()) == ["onnxruntime"], "only the plain onnxruntime", found)
    shutil.rmtree(folder / "core")
    core.run("tensorwood", "convert", "loans.onnx", "-o", "tensors.onnx")
    for model, converted in (("loans.onnx", "tensors.onnx"), ("churn.pkl", "churn.onnx")):
        options = f"--data={Path(model).stem}.csv", "--json", "--report=report.html"
        report = json.loads(core.run("tensorwood", "verify", model, converted, *options))
        expect(report["equivalent"], "an equivalent conversion", report["verdict"])
        page = (folder / "report.html").read_text("utf-8")
        expect(model in page, "a report that names the model", page[:2000])
    core.run("tensorwood", "predict", "churn.onnx", "--data=churn.csv", "-o", "scores.parquet")
    core.run("tensorwood", "devices")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        try_core(Path(scratch))
