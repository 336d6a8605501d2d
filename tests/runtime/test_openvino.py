"""OpenVINO as a device. Its code for AVX2 compares NaN as the standard says; that for other CPUs does not."""

import os
import sys

import lightgbm
import numpy as np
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
