import io
import shutil

import lightgbm
import numpy as np
import pandas as pd
import pytest

from tests.support.commands import ENERGY, LOANS, RENTS
from tests.support.gpu import webgpu


@pytest.fixture
def predict(tensorwood):
    def run(model, data, *options):
        status, out, err = tensorwood("predict", model, "--data", data, *options)
        assert status == 0, err
        return pd.read_csv(io.StringIO(out)), err

    return run


def test_every_engine_and_the_converted_file_give_the_librarys_predictions(tensorwood, predict, tmp_path):
    table = pd.read_csv(RENTS.data, dtype={"district": "category", "condition": "category"})
    expected = lightgbm.Booster(model_file=RENTS.model).predict(table.drop(columns=["listing", "rent"]))
    tensorwood("convert", RENTS.model, "-o", converted := tmp_path / "rents.onnx")
    for model, engine in [
        (RENTS.model, "auto"),
        (RENTS.model, "library"),
        (converted, "auto"),
        (converted, "numpy"),
    ]:
        result, err = predict(model, RENTS.data, "--engine", engine)
        assert list(result) == ["listing", "rent", "prediction"]
        assert result["listing"].equals(table["listing"])
        np.testing.assert_allclose(result["prediction"], expected, rtol=1e-5)
        assert "matched by name" in err


def test_columns_are_named_by_class_and_never_lose_one_of_the_users(tensorwood, predict, tmp_path):
    data = tmp_path / "loans.csv"
    data.write_text(LOANS.data.read_text().replace("decision", "label", 1))
    tensorwood("convert", LOANS.model, "-o", converted := tmp_path / "loans.onnx")
    source, _ = predict(LOANS.model, data)
    assert list(source) == [
        "applicant",
        "label (data)",
        "label",
        "probabilities_approve",
        "probabilities_decline",
    ]
    assert ((source["probabilities_decline"] > 0.5) == (source["label"] == "decline")).all()
    pd.testing.assert_frame_equal(predict(converted, data)[0], source, atol=1e-5)
    assert list(predict(ENERGY.model, ENERGY.data)[0])[-3:] == [f"prediction[{at}]" for at in range(3)]


def test_an_output_file_holds_the_same_csv_and_never_replaces_an_input(tensorwood, tmp_path):
    data = shutil.copy(RENTS.data, tmp_path)
    command = ["predict", RENTS.model, "--data", data]
    assert tensorwood(*command, "-o", tmp_path / "out.csv")[:2] == (0, "")
    assert (tmp_path / "out.csv").read_text() == tensorwood(*command)[1]
    assert tensorwood(*command, "-o", data)[0] == 2
    assert (tmp_path / "rents.csv").read_bytes() == RENTS.data.read_bytes()


@pytest.mark.parametrize(
    ("example", "options", "words"),
    [
        (RENTS, ["--engine", "onnxruntime"], "Convert it"),
        (RENTS, ["--device", "cuda"], "Convert it"),
        (LOANS, ["--engine", "numpy", "--device", "webgpu"], "only on the CPU"),
    ],
)
def test_an_engine_that_cannot_do_it_is_refused_not_swapped(tensorwood, example, options, words):
    status, out, err = tensorwood("predict", example.model, "--data", example.data, *options)
    assert (status, out) == (2, "")
    assert words in err


def test_a_tree_operator_on_a_gpu_is_reported_as_the_cpus_work(predict):
    webgpu()
    _, err = predict(LOANS.model, LOANS.data, "--device", "webgpu")
    assert "fell back to the CPU (TreeEnsembleClassifier" in err
