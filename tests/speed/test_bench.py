import dataclasses
import json
import os
import pickle

import pytest

from tensorwood.base.errors import Cancelled, DeviceError
from tensorwood.cli import main
from tensorwood.formats.load import load
from tensorwood.runtime.references.lightgbm import LightGBM
from tensorwood.runtime.timing import Timing, cpu_share
from tensorwood.speed.bench import bench
from tensorwood.speed.result import Benchmark, Series
from tests.support.commands import LOANS, RENTS
from tests.support.gpu import webgpu


def result(*speedups):
    """A benchmark in which the better of two encodings has these speed-ups at 1, 10 and 100 rows."""

    def series(name, medians):
        timings = tuple(Timing(10**at, 5, median, None, median) for at, median in enumerate(medians))
        return Series(name, name == "XGBoost", "CPU", timings)

    contenders = (
        series("XGBoost", [1, 1, 1]),
        series("gemm", [9]),
        series("ranked", [1 / x for x in speedups]),
    )
    return Benchmark("m.json", "", "A GPU through CUDA", True, 2, (1, 10, 100), contenders)


@pytest.mark.parametrize(
    ("speedups", "wins_from", "words"),
    [
        (
            (0.2, 2, 8),
            10,
            "wins from 10 rows up, with up to 8.00 times the speed of XGBoost (ranked, 100 rows)",
        ),
        ((2, 0.5, 3), 100, "wins from 100 rows up"),
        ((2, 2, 2), 1, "wins at every batch size timed"),
        ((0.2, 1.02, 0.9), None, "never wins, in batches of up to 100 rows"),
        ((0.2, 0.3), None, "never wins, in batches of up to 10 rows"),
        ((0.2, 3, 0.5), None, "wins only at batch size 10,"),
    ],
)
def test_the_verdict_says_from_which_batch_size_the_conversion_wins(speedups, wins_from, words):
    assert result(*speedups).wins_from == wins_from
    assert words in result(*speedups).verdict


def test_timings_from_a_busy_machine_come_with_a_warning():
    assert "busy" not in result(2, 2, 2).verdict
    assert "too busy" in dataclasses.replace(result(2, 2, 2), busy=True).verdict
    assert cpu_share(4 * os.cpu_count()) < 0.7


def test_the_command_times_the_librarys_own_predictor_against_an_encoding(capsys):
    options = ["--device", "cpu", "--batches", "50,1,2000000000", "--strategy", "gemm", "--seconds", "0.01"]
    assert main(["bench", str(RENTS.model), *options, "--threads", "1", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["format"], found["version"], found["is_gpu"]) == ("tensorwood-bench", 1, False)
    assert found.keys() >= {"verdict", "wins_from", "model", "sha256", "device", "threads", "batches"}
    original, gemm = found["series"]
    assert (original["name"].split()[0], original["original"], gemm["name"]) == ("LightGBM", True, "gemm")
    assert original["file_bytes"] == RENTS.model.stat().st_size
    assert min(gemm["file_bytes"], gemm["row_bytes"], gemm["peak_bytes"]) > 0
    for series in (original, gemm):
        assert [timing["rows"] for timing in series["timings"]] == [1, 50]
        assert "Not timed from batch size 2,000,000,000" in series["note"]
        assert all((each["p99"] is None) == (each["samples"] < 100) for each in series["timings"])


def test_the_table_marks_what_auto_picks_and_says_that_no_gpu_was_used(capsys):
    options = ["--device", "cpu", "--batches", "1", "--strategy", "auto", "--seconds", "0.01"]
    assert main(["bench", str(LOANS.model), "--data", str(LOANS.data), *options]) == 0
    out = capsys.readouterr().out
    assert "no GPU was used" in out
    assert out.count("(auto)") == out.count("(original)") == 2
    assert out.splitlines()[-1].startswith("On the CPU the conversion")


def test_without_its_library_a_model_gets_no_verdict_against_something_else(monkeypatch):
    monkeypatch.setattr(LightGBM, "module", "not_installed")
    found = bench(load(RENTS.model), device="cpu", batches=[1], strategies=["auto"], seconds=0.01)
    assert found.verdict.startswith("Nothing could be compared. LightGBM is not installed")
    assert found.series[1].timings
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_software_adapter_is_never_timed():
    if not webgpu().software:
        pytest.skip("This machine has a real GPU.")
    with pytest.raises(DeviceError, match=r"No timings.*software"):
        bench(load(LOANS.model), device="webgpu")


def test_a_gpu_result_names_the_nodes_that_fell_back(monkeypatch):
    as_if_real = dataclasses.replace(webgpu(), software=False, description="Test card")
    monkeypatch.setattr("tensorwood.speed.bench.choose", lambda name: as_if_real)
    found = bench(load(LOANS.model), batches=[1], strategies=["gemm"], seconds=0.1)
    assert (found.is_gpu, found.original.device, found.series[1].device) == (True, "CPU", "Test card")
    assert "fell back to the CPU" in found.series[1].note  # The labels are text.


def test_cancelling_is_not_taken_for_a_contender_that_failed():
    def cancel(share, step):
        if "Loading" in step:
            raise Cancelled

    with pytest.raises(Cancelled):
        bench(load(LOANS.model), device="cpu", progress=cancel)
