"""OpenVINO as a device. Its code for AVX2 compares NaN as the standard says; that for other CPUs does not."""

import io
import os
import platform
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas
import pytest

import tensorwood
from tensorwood.runtime.devices import choose
from tests.support.commands import ENERGY, LOANS, RENTS, program


@pytest.mark.parametrize("example", [LOANS, RENTS, ENERGY], ids=lambda each: each.model.name)
def test_the_examples_are_verified_on_openvino_itself(example):
    report = tensorwood.verify(
        example.model, tensorwood.convert(example.model), example.data, device="openvino"
    )
    assert report.equivalent
    assert set(report.providers) == {"OpenVINO"}
    assert "through OpenVINO" in report.placement


def test_it_is_no_gpu_and_auto_never_picks_it():
    device = choose("openvino")
    assert not device.is_gpu
    assert "float64 is computed in float32" in device.departures
    assert choose("auto").name != "openvino"


def test_predict_refuses_a_float64_file_where_float32_changes_a_row(tmp_path):
    x = 1 + np.arange(200)[:, None] * 1e-10
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(x, np.arange(200.0)), 3)
    booster.save_model(model := tmp_path / "fine.txt")
    tensorwood.convert(model, input_type="float64").save(converted := tmp_path / "fine.onnx")
    assert tensorwood.predict(converted, x)["prediction"].ravel() == pytest.approx(booster.predict(x))
    with pytest.raises(tensorwood.DeviceError, match=r"wrong “prediction”.*float64 is computed in float32"):
        tensorwood.predict(converted, x, device="openvino")
    assert not tensorwood.verify(model, converted, device="openvino").equivalent


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="chooses among x86 code")
class TestWhereNanComparesTrue:
    """The device works at all only if its self-test, of every strategy, passes on this code too."""

    FROZEN = Path(__file__).parents[1] / "conversion/frozen"

    def run(self, *arguments):
        older = os.environ | {"ONEDNN_MAX_CPU_ISA": "SSE41"}
        return program(*arguments, "--device", "openvino", env=older, encoding="utf-8")

    def test_a_file_of_format_1_fails_verify(self):
        run = self.run("verify", self.FROZEN / "source.txt", self.FROZEN / "format1.onnx")
        assert run.returncode == 1
        assert "missing" in run.stdout

    def test_a_file_of_format_1_is_refused_on_missing_values_and_a_new_one_is_right(self, tmp_path):
        (table := tmp_path / "rows.csv").write_text("income,region\n55,east\n,east\n,north\n")
        run = self.run("predict", self.FROZEN / "format1.onnx", "--data", table)
        assert (run.returncode, run.stdout) == (2, "")
        assert "first row 2 of the data" in run.stderr
        assert "comparisons with NaN can be true" in run.stderr

        tensorwood.convert(self.FROZEN / "source.txt").save(converted := tmp_path / "again.onnx")
        found = pandas.read_csv(io.StringIO(self.run("predict", converted, "--data", table).stdout))
        rows = pandas.read_csv(table, dtype={"region": "category"})
        expected = lightgbm.Booster(model_file=self.FROZEN / "source.txt").predict(rows)
        assert found["probabilities_1"].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_bench_names_it():
    result = tensorwood.bench(RENTS.model, device="openvino", batches=[8], strategies=["gemm"], seconds=0.01)
    assert result.series[1].at(8).median > 0
    assert result.verdict.startswith("On the CPU through OpenVINO")


def test_its_telemetry_package_is_never_imported_even_where_pip_installed_it(tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("open(__file__ + '.imported', 'w').close()")
    beside = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    tensorwood.convert(RENTS.model).save(converted := tmp_path / "rents.onnx")
    program("predict", converted, "--data", RENTS.data, "--device", "openvino", env=beside, check=True)
    assert not list(tmp_path.glob("*.imported"))
    program("-c", "import openvino", before=[sys.executable], env=beside, check=True)
    assert list(tmp_path.glob("*.imported"))
