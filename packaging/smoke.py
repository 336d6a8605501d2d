"""Try a bundle's two programs as a user would: every reader, reference library and child process once.

Usage: build/tensorwood/environment/bin/python packaging/smoke.py FOLDER_WITH_THE_PROGRAMS
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
import skops.io
from arro3.io import infer_csv_schema, read_csv, write_parquet
from sklearn.ensemble import HistGradientBoostingClassifier

from product import VERSION
from tensorwood_resources import examples

SAMPLES = Path(__file__).resolve().parent / "samples"
"""Made by `python -m tests.support.catboosts`."""
SECONDS = 300
EMPTY_WINDOW_BYTES = 60_000
"""The window with nothing drawn in it makes a PNG of half this."""


class Bundle:
    def __init__(self, programs: Path, scratch: Path) -> None:
        self._programs, self._scratch = programs, scratch
        # Nothing may come from a Python on this machine, and the user's own settings and log stay untouched.
        self._environment = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
        self._environment |= {f"XDG_{kind}_HOME": str(scratch) for kind in ("CACHE", "CONFIG", "STATE")}
        self._environment["QT_QPA_PLATFORM"] = "offscreen"
        if sys.platform == "win32":  # Off screen, Qt finds no fonts there by itself.
            self._environment.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))

    def run(self, *arguments: str | Path, program: str = "tensorwood") -> str:
        """What the program prints. It must succeed."""
        words = " ".join([program, *(Path(word).name for word in arguments)])
        print(words, flush=True)
        found = shutil.which(program, path=self._programs) or sys.exit(f"No {program} in {self._programs}")
        done = subprocess.run(
            [found, *arguments],
            cwd=self._scratch,
            env=self._environment,
            capture_output=True,
            encoding="utf-8",
            timeout=SECONDS,
        )
        expect(done.returncode == 0, f"`{words}` to succeed", done.stdout[-2000:] + done.stderr)
        return done.stdout

    def convert_and_verify(self, model: Path, library: str, device: str, *options: str | Path) -> None:
        converted = f"{model.stem}-converted.onnx"
        self.run("convert", model, "-o", converted)
        report = json.loads(self.run("verify", model, converted, f"--device={device}", "--json", *options))
        expect(report["equivalent"], "an equivalent conversion", report["verdict"])
        # A library that is broken in the bundle only brings a warning, and our own evaluator steps in.
        independent = report["independent"] and library in report["reference"]
        expect(independent, f"{library} as the reference", f"{report['reference']} {report['not_tested']}")
        if device == "webgpu":
            expect("WebGpuExecutionProvider" in report["providers"], "nodes on WebGPU", report["placement"])


def expect(condition: bool, wanted: str, found: str) -> None:
    if not condition:
        sys.exit(f"The smoke test expected {wanted}, but got:\n{found}")


def try_command_line(bundle: Bundle, scratch: Path) -> None:
    version = bundle.run("--version")
    expect(VERSION in version, f"version {VERSION}", version)
    devices = {device["name"]: device for device in json.loads(bundle.run("devices", "--json"))["devices"]}
    webgpu = devices["webgpu"]
    # Only on Linux does the build install an adapter that needs no GPU.
    expect(webgpu["available"] or sys.platform != "linux", "a WebGPU adapter", webgpu["advice"])

    loans, rents, energy, churn = examples()
    device = "webgpu" if webgpu["available"] else "cpu"
    bundle.convert_and_verify(loans.model, "onnxruntime", device, "--data", loans.data, "--report=loans.html")
    page = (scratch / "loans.html").read_text(encoding="utf-8")
    expect(loans.model.name in page, "a report that names the model", page[:2000])
    bundle.convert_and_verify(rents.model, "LightGBM", "cpu", "--data", rents.data)
    write_parquet(
        read_csv(energy.data, infer_csv_schema(energy.data, has_header=True), has_header=True),
        scratch / "energy.parquet",
    )
    bundle.convert_and_verify(energy.model, "XGBoost", "cpu", "--data", "energy.parquet")

    bundle.run("predict", rents.model, "--data", rents.data, "-o", "scored.parquet")
    expect((scratch / "scored.parquet").read_bytes().startswith(b"PAR1"), "a Parquet file", "another kind")

    # A pipeline's pickle opens as data, so this must work whatever scikit-learn the bundle has.
    bundle.run("convert", churn.model, "-o", "churn.onnx", "--inputs=columns")
    report = json.loads(bundle.run("verify", churn.model, "churn.onnx", "--data", churn.data, "--json"))
    is_unfolded = report["equivalent"] and "unfolded pipeline" in report["reference"]
    expect(is_unfolded, "a pipeline that agrees with its unfolded form", report["verdict"])

    # The bundle has no CatBoost, so the table holds what that predicted.
    bundle.run("convert", SAMPLES / "people.cbm", "-o", "people.onnx", "--data", SAMPLES / "people.csv")
    checked = ("--data", SAMPLES / "people.csv", "--reference-column=catboost")
    bundle.run("verify", SAMPLES / "people.cbm", "people.onnx", *checked)

    rows = np.random.default_rng(0).normal(size=(200, 3))
    boosted = HistGradientBoostingClassifier(max_iter=3).fit(rows, rows[:, 0] > rows[:, 1])
    skops.io.dump(boosted, scratch / "boosted.skops")
    bundle.convert_and_verify(scratch / "boosted.skops", "scikit-learn", "cpu")
    joblib.dump(boosted, scratch / "boosted.joblib", compress=3)
    bundle.run("inspect", "boosted.joblib")
    joblib.dump(boosted, scratch / "boosted.lz4", compress="lz4")
    bundle.run("inspect", "boosted.lz4")


def try_window(bundle: Bundle, scratch: Path) -> None:
    bundle.run("--example", "--screenshot", "window.png", program="tensorwood-gui")
    size = (scratch / "window.png").stat().st_size
    expect(size > EMPTY_WINDOW_BYTES, "a picture with a tree in it", f"a picture of only {size} bytes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="smoke tëst ") as folder:
        under_test = Bundle(Path(sys.argv[1]).resolve(), Path(folder))
        try_command_line(under_test, Path(folder))
        try_window(under_test, Path(folder))
    print("The bundle works.")
