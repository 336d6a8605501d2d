"""Models and tables that are easy to misread, each with its library's predictions."""

import os
from pathlib import Path

import numpy as np
import pytest

import tensorwood
from tensorwood.data.match import load_rows
from tensorwood.data.options import TableOptions
from tensorwood.runtime.predict import predict

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")


@pytest.mark.parametrize(
    "name",
    [
        "cut-category-names",
        "date-categories",
        "empty-text-and-null",
        "level-absent-from-training",
        "numeric-header",
        "ordered-numeric-category",
        "other-column-declared",
        "rows-of-missing-values",
        "timestamps",
    ],
)
def test_the_source_and_its_converted_file_predict_as_the_library(tmp_path, name):
    folder = Path(CORPUS, "failing", name)
    source, table = (next(folder.glob(pattern)) for pattern in ("model.*", "rows.*"))
    model, converted = tensorwood.load(source, trust_pickle=True), tmp_path / "converted.onnx"
    tensorwood.convert(model).save(converted)
    if name == "timestamps":
        with pytest.raises(tensorwood.TensorwoodError, match=r"column “at”.*--input-type float64"):
            tensorwood.predict(converted, table)
        tensorwood.convert(model, input_type="float64").save(converted)
    options = TableOptions(keep_empty_rows=name == "rows-of-missing-values")
    for each in (model, tensorwood.load(converted)):
        scores = predict(each, load_rows(table, each, options=options).feeds)["prediction"].ravel()
        np.testing.assert_allclose(scores, np.loadtxt(folder / "expected.csv", skiprows=1), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options"),
    [("exposure-offset", {"offset": "log_exposure"}), ("sparse-training", {"missing": 0})],
)
def test_what_the_file_leaves_out(tmp_path, name, options):
    folder, converted = Path(CORPUS, "failing", name), tmp_path / "converted.onnx"
    model, table = tensorwood.load(folder / "model.json", **options), folder / "rows.csv"
    tensorwood.convert(model, converted)
    for each in (model, converted):
        scores = tensorwood.predict(each, table)["prediction"].ravel()
        np.testing.assert_allclose(scores, np.loadtxt(folder / "expected.csv", skiprows=1), atol=1e-5)
    report = tensorwood.verify(folder / "model.json", converted, table, device="cpu")
    assert report.equivalent and report.independent, report.verdict
