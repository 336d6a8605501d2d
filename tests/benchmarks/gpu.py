"""Check a GPU and time it, within ten minutes, and write the results as tables for the docs.

It needs only numpy, onnx and an onnxruntime for the GPU. The work is in order of importance, and whatever the
time does not allow is reported as not reached. The exit status is 1 unless every check was passed.
"""

import argparse
import os
import platform
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx

import tensorwood
from tensorwood.base.errors import Cancelled, TensorwoodError
from tensorwood.conversion.options import STRATEGIES
from tensorwood.model.columns import some_rows
from tensorwood.model.forest import Rule
from tensorwood.model.head import Head, Labels, Link
from tensorwood.runtime import backends
from tensorwood.runtime.devices import CPU, DEVICE_NAMES, choose
from tensorwood.runtime.session import Session
from tensorwood_resources import examples
from tests.benchmarks import grown
from tests.support.forests import model_of, random_forest

OPERATOR, NOT_REACHED, PASSED = "Tree operator", "not reached", "passed"
SPARE_SECONDS = 30
"""For starting, and for a step that cannot be stopped half-way."""
TIMED_SECONDS = 0.2
PAST_FLOAT32 = grown.Shape(171, 3), 14_117
"""Its tests times these rows are a little over 2²⁴, where CUDA's Gather counts too few blocks."""


class Trial:
    def __init__(self, device, rows, seconds, folder):
        self.device, self.rows, self.folder = device, rows, folder
        self._end = time.monotonic() + seconds
        self.batch = min(max(rows), PAST_FLOAT32[1])
        self._models, self._expected = {}, {}

    def progress(self, *_):
        if time.monotonic() > self._end:
            raise Cancelled

    def attempt(self, name, work):
        """What `work` gives, or else why it gave nothing."""
        started = time.monotonic()
        try:
            self.progress()
            result = work()
        except Cancelled:
            return NOT_REACHED
        except TensorwoodError as error:
            result = f"FAILED: {error}"
        print(f"{name} ({time.monotonic() - started:.0f} s): {result}", flush=True)
        return result

    def grown(self, shape):
        if shape not in self._models:
            onnx.save(grown.grow(shape), path := self.folder / f"{len(self._models)}.onnx")
            self._models[shape] = tensorwood.load(path)
        return self._models[shape]

    def convert(self, model, **options):
        return tensorwood.convert(model, target=self.device.target, progress=self.progress, **options)

    def verified(self, model, **options):
        conversion = self.convert(model, **options)
        report = tensorwood.verify(model, conversion, device=self.device.name, progress=self.progress)
        return f"{PASSED}. {report.placement}" if report.equivalent else f"FAILED: {report.verdict}"

    def in_one_batch(self):
        """As a server would run it: no chunks of ours, and twice, since sums should not vary."""
        shape, count = PAST_FLOAT32[0], self.batch
        feeds, whole = {"features": grown.rows_for(shape, count)}, replace(self.device, working_bytes=1 << 40)
        model = self.grown(shape)
        for strategy in STRATEGIES:
            graph, results = self.convert(model, strategy=strategy).graph, []
            for device, runs in ((CPU, 1), (whole, 2)):
                with Session(graph, device, progress=self.progress) as session:
                    results += [session.run(feeds, progress=self.progress)["prediction"] for _ in range(runs)]
            if not np.allclose(results[1], results[0], rtol=0, atol=1e-4):
                return f"FAILED: {strategy} differs from the CPU."
            if not np.array_equal(results[1], results[2]):
                return f"FAILED: two runs of {strategy} differ."
        return PASSED

    def timed(self, shape, rival):
        """Microseconds for a row, at each size. A conversion must first agree with the tree operator."""
        model, feeds = self.grown(shape), {"features": grown.rows_for(shape, max(self.rows))}
        try:
            graph = model.path if rival == OPERATOR else self.convert(model, strategy=rival).graph
        except TensorwoodError:
            return "too large"
        with Session(graph, CPU if rival == OPERATOR else self.device, progress=self.progress) as session:
            found = session.run(feeds, progress=self.progress)["prediction"]
            if rival == OPERATOR:
                self._expected[shape] = found
            elif not np.allclose(found, self._expected.get(shape, np.nan), rtol=0, atol=1e-4):
                return "FAILED: it differs from the tree operator."
            if session.device.software:
                return "right; not timed"
            timings = (
                session.time(some_rows(feeds, slice(count)), TIMED_SECONDS, 1, self.progress)
                for count in self.rows
            )
            return "; ".join(f"{timing.median / timing.rows * 1e6:,.3f}" for timing in timings)


def checks(trial):
    head = Head((Link.SOFTMAX,), Labels((0, 1, 2)))
    hard = model_of(random_forest(0, trees=12, depth=8, outputs=3, rules=tuple(Rule), head=head))
    for strategy in STRATEGIES:
        yield f"`verify`, every kind of split, {strategy}", partial(trial.verified, hard, strategy=strategy)
    yield "`verify`, with `--chunk-rows`", partial(trial.verified, hard, chunk_rows=100)
    for example in examples():
        yield f"`verify`, {example.model.name}", partial(trial.verified, tensorwood.load(example.model))
    yield f"{trial.batch:,} rows in one batch, twice, every strategy", trial.in_one_batch


def table(header, rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def run(trial, names):
    """The page of results."""
    results = [[name, trial.attempt(name, work)] for name, work in checks(trial)]
    # Every forest gets its main figures before any gets the rest; gemm, which can be very slow, comes last.
    rounds = [(OPERATOR, "auto"), *((strategy,) for strategy in sorted(STRATEGIES, key="gemm".__eq__))]
    times = {
        (name, rival): trial.attempt(f"{name}, {rival}", partial(trial.timed, grown.SHAPES[name], rival))
        for rivals in rounds
        for name in names
        for rival in rivals
    }
    columns, device = (OPERATOR, "auto", *STRATEGIES), trial.device
    library = backends.library(device.provider)
    page = [
        f"{device.description}, with {library.__name__} {library.__version__} "
        f"on {platform.platform(terse=True)}.",
        table(["Check", "Result"], [["Self-test", "; ".join([PASSED, *device.oddities])], *results]),
        f"Batches of {'; '.join(f'{count:,}' for count in trial.rows)} rows, copies included. "
        f"The tree operator has all {os.cpu_count()} cores. "
        "The forests are grown at random, to the shapes of the trained ones.",
        table(["µs per row", *columns], [[name, *(times[name, each] for each in columns)] for name in names]),
    ]
    passed = all(result.startswith(PASSED) for _, result in results)
    return "\n\n".join(page) + "\n", passed and not any("FAILED" in cell for cell in times.values())


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=DEVICE_NAMES[1:], default="cuda")
    parser.add_argument("--output", type=Path, default=Path("gpu-results.md"))
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 10_000, 100_000, 1_000_000])
    parser.add_argument("--only", nargs="+", choices=grown.SHAPES, default=list(grown.SHAPES))
    arguments, started = parser.parse_args(argv), time.monotonic()
    try:
        device = choose(arguments.device)
    except TensorwoodError as error:
        return str(error)
    seconds = 60 * arguments.minutes - SPARE_SECONDS - (time.monotonic() - started)
    with tempfile.TemporaryDirectory() as folder:
        page, passed = run(Trial(device, arguments.rows, seconds, Path(folder)), arguments.only)
    arguments.output.write_text(page, "utf-8")
    print(f"Wrote {arguments.output}.")
    return 0 if passed else 1
