import csv
from functools import partial

import pytest

from tensorwood.speed.bench import bench
from tensorwood_gui.flows import converting
from tests.support.window import column


def test_the_benchmark_is_shown_exported_and_dropped_with_its_model(user, loans, tmp_path, monkeypatch):
    monkeypatch.setattr(
        converting, "bench", partial(bench, batches=(1, 100), strategies=["gemm"], seconds=0.01)
    )
    user.drop(*loans)
    user.tab("Speed")
    user.click("Run the benchmark")
    found = user.workspace.benchmark
    assert found.verdict in user.words()
    table = user.find("Median time for a batch, size and memory")
    assert column(table, "Encoding") == [series.title for series in found.series]
    assert all(time.endswith("s") for time in column(table, "100 rows"))

    user.choose("What the plot shows", "speed over")
    curves = {curve.name(): curve.getData()[1] for curve in user.find("Speed by batch size").item.curves}
    assert curves[found.original.title].tolist() == [0, 0]
    assert (10 ** curves[found.series[1].title]).tolist() == pytest.approx(list(found.speedups.values()))

    user.click("Export…")
    user.name_file(tmp_path / "speed.csv")
    with (tmp_path / "speed.csv").open(encoding="utf-8-sig") as stream:
        medians = [float(row["median_s"]) for row in csv.DictReader(stream)]
    assert medians == [timing.median for series in found.series for timing in series.timings]

    user.drop(loans[0])
    user.tab("Speed")
    assert found.verdict not in user.words()
