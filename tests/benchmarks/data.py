"""Loading and writing a million rows of 30 columns: `python -m tests.benchmarks.data`."""

import resource
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np

from tensorwood.base.child import run_once
from tensorwood.data.export import write_csv
from tensorwood.data.match import load_rows
from tests.support.tables import model_reading

ROWS, COLUMNS = 1_000_000, 30


def make(folder):
    duckdb.execute("SET enable_progress_bar = false")
    columns = ", ".join(f"(random() - 0.5)::FLOAT * 100 AS x{index}" for index in range(COLUMNS))
    duckdb.execute(f"CREATE TABLE data AS SELECT 'id' || n AS id, {columns} FROM range({ROWS}) AS rows(n)")
    for kind in ("csv", "parquet"):
        duckdb.execute(f"COPY data TO ? (FORMAT {kind})", [str(folder / kind)])
    (folder / "decimal commas").write_bytes(
        (folder / "csv").read_bytes().translate(bytes.maketrans(b",.", b";,"))
    )


def load(path):
    started = time.process_time()
    assert len(load_rows(path, model_reading(*(f"x{index}" for index in range(COLUMNS))))) == ROWS
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def load_with_numpy(path):
    started = time.process_time()
    np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, COLUMNS + 1))
    return time.process_time() - started


def main():
    # By its own name, so that a child process can find the functions.
    from tests.benchmarks import data

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_once("Making the files", data.make, folder)
        baseline = run_once("NumPy", data.load_with_numpy, folder / "csv")
        print(f"numpy.loadtxt: {baseline:.1f} s of CPU")
        for path in sorted(folder.iterdir()):
            seconds, peak = run_once("Loading", data.load, path)
            print(
                f"{path.name} ({path.stat().st_size / 1e6:.0f} MB): {seconds:.1f} s of CPU, "
                f"{seconds / baseline:.2f} of loadtxt, peak {peak:.0f} MiB"
            )
        shares = np.random.default_rng(0).random(ROWS, np.float32)
        columns = {"id": np.arange(ROWS).astype(np.dtypes.StringDType()), "no": 1 - shares, "yes": shares}
        started = time.process_time()
        with (folder / "out").open("w") as stream:
            write_csv(stream, columns)
        print(f"writing an id and two probabilities: {time.process_time() - started:.1f} s of CPU")


if __name__ == "__main__":
    main()
