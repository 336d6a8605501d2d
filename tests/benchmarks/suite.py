"""The speed suite: `python -m tests.benchmarks.suite [FOLDER]`.

It trains the forests, and makes the rivals' files, in FOLDER once. With `--prepared` it uses what is there,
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
COMPILED, RELEASED = "TL2cgen", peers.FIRST_RELEASE
ONE_ROW = "one row over " + RELEASED
OURS = ("auto", *STRATEGIES)


@contextmanager
def in_library(path, threads, rows):
    with LibraryPredictor(load(path, trust_pickle=True), threads=threads) as library:
        yield lambda: library.time({"features": rows}, SECONDS, least=1).median


def conversions(model, target, quick):
    refused = {each.strategy for each in estimate(model, ConversionOptions(target=target)) if each.refusal}
    refused |= {"gemm"} if quick else set()
    return {name: convert(model, strategy=name, target=target) for name in OURS if name not in refused}


def time_forest(folder, name, device, threads, count, quick):
    """Microseconds per row for each rival."""
    source, rows = folder / f"{name}.onnx", forests.rows_for(name, count)
    model = load(source)
    ours = conversions(model, device.target, quick)
    report = verify(model, ours["auto"], device=device.name)
    print(f"{name}: auto is {ours['auto'].strategies[0]}. {report.verdict} {report.placement}", flush=True)
    if not report.equivalent:
        raise SystemExit("A wrong conversion is not timed.")
    graphs = {strategy: conversion.graph for strategy, conversion in ours.items()}
    if not quick:
        graphs |= {f"{HUMMINGBIRD} {path.stem}": path for path in peers.hummingbird_files(folder, name)}
        if per_tree := peers.gemm_per_tree(model.ensembles[0].forest):
            graphs[PER_TREE] = per_tree
    rivals = {
        OPERATOR: on_device(source, CPU, threads, rows),
        LIBRARY: in_library(peers.library_file(folder, name), threads, rows),
    }
    if (compiled := peers.compiled_file(folder, name)).exists():
        rivals[COMPILED] = peers.compiled(compiled, threads, rows)
    if not device.is_gpu and (released := peers.released_file(folder, name)).exists():
        graphs[RELEASED] = released
    times = race(rivals | {rival: on_device(graph, device, threads, rows) for rival, graph in graphs.items()})
    if theirs := [seconds for rival, seconds in times.items() if rival.startswith(HUMMINGBIRD)]:
        times[HUMMINGBIRD] = min(theirs)
    times = {rival: seconds / count * 1e6 for rival, seconds in times.items()}
    if RELEASED in graphs:
        single = race(
            {rival: on_device(graphs[rival], CPU, threads, rows[:1]) for rival in ("auto", RELEASED)}
        )
        times[ONE_ROW] = single["auto"] / single[RELEASED]
    return times


def report_times(times, device):
    columns = (OPERATOR, LIBRARY, COMPILED, PER_TREE, HUMMINGBIRD, RELEASED, *OURS)
    print_table(
        ["µs per row", *columns],
        [[name, *(f"{row[c]:,.2f}" if c in row else "–" for c in columns)] for name, row in times.items()],
    )
    ratios = {name: row["auto"] / row[OPERATOR] for name, row in times.items()}
    for name, ratio in ratios.items():
        if device.is_gpu:
            verdict(f"{name}: throughput over the tree operator's", 1 / ratio, 20, at_least=True)
        else:
            verdict(f"{name}: time over the tree operator's", ratio, 0.7 if name == "lgbm_255_leaves" else 1)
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
    if not device.is_gpu:
        report_gains(times)


def report_gains(times):
    """Over the libraries' own predictors, and over the first release."""
    gains = {name: row[RELEASED] / row["auto"] for name, row in times.items() if RELEASED in row}
    for name, row in times.items():
        if name.startswith("xgb") and LIBRARY in row:
            verdict(f"{name}: speed over XGBoost's", row[LIBRARY] / row["auto"], 1.3, at_least=True)
        elif name.startswith("catboost") and LIBRARY in row:
            verdict(f"{name}: time over CatBoost's", row["auto"] / row[LIBRARY], 1.5)
        if name in gains:
            wanted = 1.8 if name in ("xgb_depth3", "xgb_depth6") else 1
            verdict(f"{name}: speed over {RELEASED}", gains[name], wanted, at_least=True)
            verdict(f"{name}: {ONE_ROW}", row[ONE_ROW], 1.5)
    if gains.keys() >= set(forests.SIX):
        verdict(
            f"The six: speed over {RELEASED}", geometric_mean(map(gains.get, forests.SIX)), 1.5, at_least=True
        )


def report_traffic(folder, names):
    rows, columns = [], [("auto", "gpu"), ("auto", "cuda"), *((each, "cuda") for each in STRATEGIES[1:])]
    for name in names:
        model = load(folder / f"{name}.onnx")
        graphs = (convert(model, strategy=strategy, target=target).graph for strategy, target in columns)
        rows.append(
            [name, *(f"{count:,}; {moved / 1e3:,.0f}" for count, moved in map(kernels_and_bytes, graphs))]
        )
    print_table(["Calculated: kernels; kB per row", *map(", ".join, columns)], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(".cache/forests"))
    parser.add_argument("--device", choices=DEVICE_NAMES, default="cpu")
    parser.add_argument("--rows", type=int, help="default: 2,048 on the CPU, 100,000 on a GPU")
    parser.add_argument("--only", nargs="+", choices=forests.SIX + forests.MORE, help="just these forests")
    parser.add_argument("--threads", type=int, help="default: one on the CPU; against a GPU, all cores")
    parser.add_argument("--quick", action="store_true", help="leave out Hummingbird and every GEMM form")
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
            peers.make_released_file(folder, name)
            peers.make_compiled_file(folder, name, forest)
            if not arguments.quick:
                peers.make_hummingbird_files(folder, name, forests.rows_for(name, 2048), forest)
    # A GPU is set against all of its machine's cores.
    threads, count = (os.cpu_count(), 100_000) if device.is_gpu else (1, 2048)
    threads, count = arguments.threads or threads, arguments.rows or count
    print(f"{device.description}; CPU threads: {threads}; rows: {count:,}")
    report_times(
        {name: time_forest(folder, name, device, threads, count, arguments.quick) for name in names}, device
    )
    if not arguments.quick:
        report_traffic(folder, names)
    if not (arguments.only or arguments.quick or device.is_gpu):
        scaling.run(folder)


if __name__ == "__main__":
    try:
        main()
    except TensorwoodError as error:
        raise SystemExit(error) from error
