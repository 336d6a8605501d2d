"""Probe speed, and memory for a million data rows: `python -m tests.benchmarks.verifying [FOLDER]`."""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from tensorwood import convert
from tensorwood.formats.load import load
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.session import Session
from tensorwood.verification.probes.prober import probe_rows
from tensorwood.verification.verify import verify
from tests.benchmarks.forests import rows_for
from tests.benchmarks.peers import library_file
from tests.benchmarks.racing import verdict

NAME = "xgb_depth6"


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def probing(folder):
    source = folder / f"{NAME}.onnx"
    model, feeds = load(source), {"features": rows_for(NAME, 20_000)}
    forest, conversion = model.ensembles[0].forest, convert(model)
    with Session(source, CPU, threads=1) as session:
        work = [
            lambda: session.run(feeds),
            lambda: probe_rows(forest),
            lambda: verify(model, conversion, device="cpu"),
        ]
        scoring, probes, whole = map(
            min, zip(*([seconds(each) for each in work] for _ in range(3)), strict=True)
        )
    rows, coverage = probe_rows(forest)
    print(f"{len(rows):,} rows: {coverage.summary}")
    print(f"Scoring 20,000 rows {scoring:.2f} s, making the rows {probes:.2f} s, all of verify {whole:.2f} s")
    verdict("Making the rows, over scoring", probes / scoring, 20)
    verdict("All of verify, over scoring", whole / scoring, 20)


def resident_bytes(pid):
    """Of a process and all its children. Linux only."""
    with contextlib.suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        return pages * 4096 + sum(map(resident_bytes, children.split()))
    return 0


def streaming(folder, count):
    source = library_file(folder, NAME)
    with tempfile.TemporaryDirectory() as scratch:
        data, converted, report = (Path(scratch, name) for name in ("rows.csv", "model.onnx", "report.json"))
        convert(load(source)).save(converted)
        columns = {f"f{at}": column.copy() for at, column in enumerate(rows_for(NAME, count).T)}
        with duckdb.connect() as database:
            database.register("rows", columns).table("rows").write_csv(str(data))
        command = [
            sys.executable,
            "-c",
            "import tensorwood.cli; tensorwood.cli.main()",
            "verify",
            source,
            converted,
        ]
        started, peak = time.perf_counter(), 0
        with subprocess.Popen(
            [*command, "--data", data, "--device", "cpu", "--report", report], stdout=subprocess.DEVNULL
        ) as process:
            while process.poll() is None:
                peak = max(peak, resident_bytes(process.pid))
                time.sleep(0.05)
        print(f"{json.loads(report.read_bytes())['verdict']} ({time.perf_counter() - started:.0f} s)")
    verdict(f"GB for {count:,} rows of CSV, all processes together", peak / 1e9, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(".cache/forests"))
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    probing(arguments.folder)
    streaming(arguments.folder, arguments.rows)


if __name__ == "__main__":
    main()
