"""The cost of converting, and how time and memory grow with trees and rows."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tensorwood import convert
from tensorwood.formats.load import load
from tensorwood.runtime.devices import CPU
from tests.benchmarks.forests import FEATURES, MANY_ENSEMBLES, rows_for
from tests.benchmarks.racing import on_device, race, verdict

_PEAK = "print(next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"
_CONVERT = f"import sys; from tensorwood.cli import main; assert not main(sys.argv[1:]); {_PEAK}"
_SESSION = """
import os, sys, time
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
started = time.perf_counter()
session = onnxruntime.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
"""
_LOAD = f"{_SESSION}print(time.perf_counter() - started)"
_MILLION = f"""{_SESSION}
rows = numpy.random.default_rng(0).standard_normal((1_000_000, {FEATURES}), numpy.float32)
assert len(session.run(None, {{"features": rows}})[0]) == len(rows)
{_PEAK}"""


def _python(code, *arguments):
    """Seconds for the whole process, and the number that it printed last."""
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], check=True, capture_output=True, text=True
    )
    return time.perf_counter() - started, float(done.stdout.split()[-1])


def converting(folder, scratch):
    source, output = folder / "random_forest.onnx", scratch / "converted.onnx"
    runs = [
        (_python(_CONVERT, "convert", source, "-o", output, "--target", "cpu"), _python(_LOAD, source)[1])
        for _ in range(3)
    ]
    (seconds, peak), loading = min(run[0] for run in runs), min(run[1] for run in runs)
    print(f"\nConverting 1.26 M nodes took {seconds:.2f} s; onnxruntime loads the source in {loading:.2f} s.")
    verdict("Converting over loading", seconds / loading, 6)
    verdict("Peak memory while converting, GB", peak * 1024 / 1e9, 1.5)
    verdict("File size over the source's", output.stat().st_size / source.stat().st_size, 1)


def growing(folder):
    small, large = (load(folder / f"{name}.onnx") for name in ("xgb_depth6", "xgb_5000_trees"))
    graphs = [convert(model, target="cpu").graph for model in (small, large)]
    cases = {"base": (graphs[0], 2048), "trees": (graphs[1], 2048), "rows": (graphs[0], 20480)}
    times = race(
        {name: on_device(graph, CPU, 1, rows_for("", rows)) for name, (graph, rows) in cases.items()}
    )
    verdict("Time for ten times the trees", times["trees"] / times["base"], 12)
    verdict("Time for ten times the rows", times["rows"] / times["base"], 12)


def chunking(folder, scratch):
    path = scratch / "chunked.onnx"
    convert(load(folder / "xgb_depth6.onnx"), target="cpu", chunk_rows=4096).save(path)
    beyond = _python(_MILLION, path)[1] * 1024 - 1_000_000 * 4 * (FEATURES + 1)
    verdict("A million rows in chunks of 4,096: GB beyond input and output", beyond / 1e9, 1)


def sharing(folder, scratch):
    """Exports of 200 ensembles, which onnxruntime is slow to load."""
    for name in MANY_ENSEMBLES:
        source, output = folder / f"{name}.onnx", scratch / "shared.onnx"
        convert(load(source)).save(output)
        theirs, ours = (min(_python(_LOAD, path)[1] for _ in range(3)) for path in (source, output))
        print(f"{name}: a session takes {ours:.2f} s to create, or {ours / theirs:.1f} times the source's.")


def run(folder):
    with tempfile.TemporaryDirectory() as scratch:
        converting(folder, Path(scratch))
        growing(folder)
        sharing(folder, Path(scratch))
        chunking(folder, Path(scratch))
