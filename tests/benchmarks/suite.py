"""The speed suite: `python -m tests.benchmarks.suite [FOLDER]`.

It trains the forests and Hummingbird's exports into FOLDER once. With `--prepared` it uses what is there,
and then needs only numpy, onnx and onnxruntime, with `PYTHONPATH=core`.
"""

import argparse
import os
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean

from tensorwood import convert, load
from tensorwood.base.errors import TensorwoodError
from tensorwood.conversion.estimate import estimate
from tensorwood.conversion.options import STRATEGIES, ConversionOptions
from tensorwood.runtime.devices import CPU, DEVICE_NAMES, choose
from tensorwood.runtime.references.library import LibraryPredictor
from tensorwood.runtime.session import refuse_timing
from tensorwood.verification.verify import verify
from tests.benchmarks import forests, peers, scaling
from tests.benchmarks.racing import SECONDS, on_device, print_table, race, verdict
from tests.benchmarks.traffic import kernels_and_bytes

OPERATOR, LIBRARY, PER_TREE, HUMMINGBIRD = "Tree operator", "Own library", "GEMM per tree", "Hummingbird"
OURS = ("auto", *STRATEGIES)


@contextmanager
def in_library(path, threads, rows):
    with LibraryPredictor(load(path, trust_pickle=True), threads=threads) as library:
        yield lambda: library.time({"features": rows}, SECONDS, least=1).median


def conversions(model, target):
    refused = {each.strategy for each in estimate(model, ConversionOptions(target=target)) if each.refusal}
    return {name: convert(model, strategy=name, target=target) for name in OURS if name not in refused}


def time_forest(folder, name, device, threads, count):
    """Microseconds per row for each rival."""
    source, rows = folder / f"{name}.onnx", forests.rows_for(name, count)
    model = load(source)
    ours = conversions(model, "gpu" if device.is_gpu else "cpu")
    report = verify(model, ours["auto"], device=device.name)
    print(f"{name}: auto is {ours['auto'].strategies[0]}. {report.verdict} {report.placement}", flush=True)
    if not report.equivalent:
        raise SystemExit("A wrong conversion is not timed.")
    graphs = {strategy: conversion.graph for strategy, conversion in ours.items()}
    graphs |= {f"{HUMMINGBIRD} {path.stem}": path for path in peers.hummingbird_files(folder, name)}
    if per_tree := peers.gemm_per_tree(model.ensembles[0].forest):
        graphs[PER_TREE] = per_tree
    rivals = {
        OPERATOR: on_device(source, CPU, threads, rows),
        LIBRARY: in_library(peers.library_file(folder, name), threads, rows),
    }
    times = race(rivals | {rival: on_device(graph, device, threads, rows) for rival, graph in graphs.items()})
    if theirs := [seconds for rival, seconds in times.items() if rival.startswith(HUMMINGBIRD)]:
        times[HUMMINGBIRD] = min(theirs)
    return {rival: seconds / count * 1e6 for rival, seconds in times.items()}


def report_times(times, device):
    columns = (OPERATOR, LIBRARY, PER_TREE, HUMMINGBIRD, *OURS)
    print_table(
        ["µs per row", *columns],
        [[name, *(f"{row[c]:,.2f}" if c in row else "–" for c in columns)] for name, row in times.items()],
    )
    ratios = {name: row["auto"] / row[OPERATOR] for name, row in times.items()}
    for name, ratio in ratios.items():
        if device.is_gpu:
            verdict(f"{name}: throughput over the tree operator's", 1 / ratio, 10, at_least=True)
        else:
            verdict(f"{name}: time over the tree operator's", ratio, 1.5 if name == "xgb_depth6" else 2)
    if ratios.keys() >= set(forests.SIX) and not device.is_gpu:
        verdict("Geometric mean over the six", geometric_mean(ratios[name] for name in forests.SIX), 0.9)
    for name, row in times.items():
        if HUMMINGBIRD in row:
            wanted = 1.3 if name == "xgb_depth3" else 4
            verdict(
                f"{name}: speed over Hummingbird's best",
                row[HUMMINGBIRD] / row["auto"],
                wanted,
                at_least=True,
            )
    for name, row in times.items():
        verdict(f"{name}: auto over our best", row["auto"] / min(row[s] for s in OURS if s in row), 1.2)


def report_traffic(folder, names):
    rows = []
    for name in names:
        counts = {
            s: kernels_and_bytes(c.graph)
            for s, c in conversions(load(folder / f"{name}.onnx"), "gpu").items()
        }
        rows.append(
            [name, *(f"{counts[s][0]:,}; {counts[s][1] / 1e3:,.0f}" if s in counts else "–" for s in OURS)]
        )
    print_table(["Calculated: kernels; kB per row", *OURS], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(".cache/forests"))
    parser.add_argument("--device", choices=DEVICE_NAMES, default="cpu")
    parser.add_argument("--rows", type=int, help="default: 2,048 on the CPU, 100,000 on a GPU")
    parser.add_argument("--only", nargs="+", choices=forests.SIX + forests.MORE, help="just these forests")
    parser.add_argument("--prepared", action="store_true", help="train and install nothing")
    arguments = parser.parse_args()
    folder, names, device = (
        arguments.folder,
        arguments.only or forests.SIX + forests.MORE,
        choose(arguments.device),
    )
    refuse_timing(device)
    if not arguments.prepared:
        forests.make(folder)
        for name in names:
            forest = load(folder / f"{name}.onnx").ensembles[0].forest
            peers.make_hummingbird_files(folder, name, forests.rows_for(name, 2048), forest)
    # A GPU is set against all of its machine's cores.
    threads, count = (os.cpu_count(), 100_000) if device.is_gpu else (1, 2048)
    count = arguments.rows or count
    print(f"{device.description}; CPU threads: {threads}; rows: {count:,}")
    report_times({name: time_forest(folder, name, device, threads, count) for name in names}, device)
    report_traffic(folder, names)
    if not (arguments.only or device.is_gpu):
        scaling.run(folder)


if __name__ == "__main__":
    try:
        main()
    except TensorwoodError as error:
        raise SystemExit(error) from error
