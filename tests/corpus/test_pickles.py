"""Estimators saved by scikit-learn 0.24 to 1.8, against what those versions predicted."""

import csv
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tensorwood

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")
FOLDER = Path(CORPUS or "", "pickle-versions")


def cases():
    lines = (FOLDER / "files.tsv").read_text().splitlines() if CORPUS else []
    for row in csv.DictReader(lines, delimiter="\t"):
        yield pytest.param(row["file"], row["columns"].split(","), id=row["file"])


@pytest.mark.parametrize(("name", "columns"), list(cases()))
def test_it_predicts_as_the_version_that_saved_it_and_verifies(tmp_path, name, columns):
    table, converted = tmp_path / "rows.csv", tmp_path / "converted.onnx"
    pd.read_csv(FOLDER / "rows.csv", dtype=str, keep_default_na=False)[columns].to_csv(table, index=False)
    model = tensorwood.load(FOLDER / name)
    conversion = tensorwood.convert(model, **({"input_type": "float64"} if "histogram" in name else {}))
    conversion.save(converted)
    expected = np.load(FOLDER / "expected.npz")[name]
    for each in (model, converted):
        outputs = tensorwood.predict(each, table, device="cpu")
        scores = outputs.get("probabilities", outputs.get("prediction"))
        # A bare booster gives only the second class's probability.
        scores = scores[:, -1] if expected.ndim == 1 else scores
        np.testing.assert_allclose(scores, expected, rtol=1e-5, atol=1e-6)
    assert tensorwood.verify(model, conversion, table, device="cpu").equivalent


def test_the_training_scripts_own_loss_is_not_needed():
    folder = Path(CORPUS, "failing", "own-loss-in-pickle")
    model = tensorwood.load(folder / "model.joblib")
    conversion = tensorwood.convert(model)
    for each in (model, conversion):
        scores = tensorwood.predict(each, folder / "rows.csv", device="cpu")["prediction"].ravel()
        np.testing.assert_allclose(scores, np.loadtxt(folder / "expected.csv", skiprows=1), atol=1e-5)
    assert tensorwood.verify(model, conversion, folder / "rows.csv", device="cpu").equivalent
