"""Converted files on other runtimes: `python -m tests.runtimes.compare FOLDER [RUNTIME ...]`.

Each runtime gets a folder of its own and a process of its own, which knows nothing of Tensorwood. A case is a
folder that holds the model, its inputs and its outputs' names; the process adds the outputs, or its error.
"""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import tensorwood
from tensorwood.data.match import load_rows
from tensorwood.model.forest import Rule
from tensorwood_resources import examples
from tests.benchmarks.racing import print_table
from tests.runtimes.by_python import decoded, encoded
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.running import UNSLICED, assert_same_as_evaluator

HERE = Path(__file__).resolve().parent
ROWS = 300
FORMS = {"gpu": {"target": "gpu"}, "chunked": {"chunk_rows": 64}, "portable": {"portable": True}}


@dataclass(frozen=True)
class Runtime:
    library: str
    packages: tuple[str, ...]
    forms: tuple[str, ...] = tuple(FORMS)
    environment: dict = field(default_factory=dict)


RUNTIMES = {
    "onnxruntime 1.15": Runtime("onnxruntime", ("onnxruntime==1.15.1", "numpy<2")),
    "onnxruntime-web 1.31": Runtime("web", ("onnxruntime-web@1.31.1",)),
    "tract 0.23": Runtime("tract", ("tract==0.23.9", "numpy"), forms=("portable",)),
    "OpenVINO 2026.5": Runtime("openvino", ("openvino==2026.5.1", "numpy")),
    # Its code for AVX2 compares NaN as the standard says, and would hide what other CPUs do.
    "OpenVINO 2026.5, SSE4.1": Runtime(
        "openvino", ("openvino==2026.5.1", "numpy"), environment={"ONEDNN_MAX_CPU_ISA": "SSE41"}
    ),
}


def by_evaluator(forest, rows):
    def check(outputs):
        assert_same_as_evaluator(forest, rows, outputs)

    return model_of(forest), {"features": rows}, check


def by_library(example):
    model = tensorwood.load(example.model, trust_pickle=True)
    feeds = {name: rows.astype(np.float32) for name, rows in load_rows(example.data, model).feeds.items()}
    # A pickle has no library for a reference, unless that is the version which saved it.
    expected = tensorwood.predict(model, example.data, engine="numpy" if model.composed else "library")

    def check(outputs):
        for name, values in expected.items():
            if values.dtype.kind == "f":
                np.testing.assert_allclose(outputs[name], values, atol=1e-5 * np.abs(values).max())

    return model, feeds, check


def trials():
    """By kind of rows: models, each with its rows and a check of the outputs."""
    ordered = tuple(rule for rule in Rule if rule < Rule.IN)
    numeric = random_forest(1, trees=12, depth=9, outputs=2, rules=ordered)
    coded = random_forest(2, trees=12, depth=9, outputs=2, rules=tuple(Rule))
    rng = np.random.default_rng(0)
    plain = rng.standard_normal((ROWS, numeric.n_features), np.float32)
    missing = np.where(rng.random(plain.shape) < 0.3, np.float32("nan"), plain)
    edges = edge_rows(numeric, ROWS)
    return {
        "Plain": [by_evaluator(numeric, plain)],
        "Missing": [by_evaluator(numeric, missing)],
        "On thresholds": [by_evaluator(numeric, np.where(np.isnan(edges), plain, edges))],
        "Categories": [by_evaluator(coded, edge_rows(coded, ROWS))],
        "Examples": [by_library(example) for example in examples()],
    }


def write_cases(folder):
    """Each case's folder, with its kind of rows, its form and its check."""
    shutil.rmtree(folder, ignore_errors=True)
    cases = {}
    for kind, models in trials().items():
        for number, (model, feeds, check) in enumerate(models):
            for strategy in UNSLICED:
                for form, options in FORMS.items():
                    case = folder / f"{kind} {number} {strategy} {form}"
                    case.mkdir(parents=True)
                    conversion = tensorwood.convert(model, strategy=strategy, leaf_ids=True, **options)
                    conversion.save(case / "model.onnx")
                    (case / "inputs.json").write_text(encoded(feeds))
                    (case / "outputs.txt").write_text(
                        "\n".join(each.name for each in conversion.graph.graph.output)
                    )
                    cases[case] = kind, form, check
    return cases


def command(runtime, folder):
    """Install the runtime, unless that has been done, and give what runs cases on it."""
    home = folder / runtime.packages[0]
    if runtime.library == "web":
        if not home.exists():
            install = ["install", "--silent", "--ignore-scripts", "--prefix", home, *runtime.packages]
            subprocess.run([shutil.which("npm"), *install], check=True)
        return ["node", shutil.copy(HERE / "by_web.mjs", home)]
    if not home.exists():
        # uv reads from pyproject.toml that OpenVINO's telemetry stays out.
        install = ["pip", "install", "--quiet", "--python", sys.executable, "--target", home]
        subprocess.run([sys.executable, "-m", "uv", *install, *runtime.packages], check=True)
    return [sys.executable, "-I", "-S", HERE / "by_python.py", home, runtime.library]


def outcome(name, case, check):
    answer = json.loads((case / "outputs.json").read_text())
    if isinstance(answer, str):
        print(f"{name}, {case.name}: {' '.join(answer.split())[:300]}")
        return "refused"
    try:
        check(decoded(answer))
    except AssertionError:
        print(f"{name}, {case.name}: WRONG")
        return "WRONG"
    return "right"


def main(folder, names):
    cases, table = write_cases(folder / "cases"), []
    kinds = list(dict.fromkeys(kind for kind, _, _ in cases.values()))
    for name in names or RUNTIMES:
        runtime, counts = RUNTIMES[name], defaultdict(Counter)
        suited = [case for case, (_, form, _) in cases.items() if form in runtime.forms]
        subprocess.run([*command(runtime, folder), *suited], env=os.environ | runtime.environment, check=True)
        for case in suited:
            kind, _, check = cases[case]
            counts[kind][outcome(name, case, check)] += 1
        table.append(
            [name, *(", ".join(f"{n} {word}" for word, n in counts[kind].items()) for kind in kinds)]
        )
    print_table(["Files", *kinds], table)
    return any("WRONG" in cell or "refused" in cell for row in table for cell in row)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
