"""Public data tables, in the folder that TENSORWOOD_CORPUS names."""

import os
from pathlib import Path

import lightgbm
import numpy as np
import pytest

from tensorwood.data.match import load_rows
from tensorwood.formats.load import load
from tensorwood.model.evaluate import evaluate

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")


def test_headerless_iris_with_a_label_column():
    model = load(Path(CORPUS, "models/onnx_skl2onnx117_rf_iris_zipmap.onnx"))
    rows = load_rows(Path(CORPUS, "data/iris.csv"), model)
    assert "by position" in rows.note
    (values,), (species,) = rows.feeds.values(), rows.extra.values()
    truth = np.unique(species, return_inverse=True)[1]
    assert (evaluate(model.ensembles[0].forest, values).labels == truth).sum() == 148


def test_headerless_tab_separated_codes():
    source, data = (
        Path(CORPUS, "models/lgbm3_poisson_fremtpl2.txt"),
        Path(CORPUS, "data/fremtpl2_features.tsv"),
    )
    model = load(source)
    scores = evaluate(model.ensembles[0].forest, load_rows(data, model).feeds["features"]).scores
    expected = lightgbm.Booster(model_file=source).predict(np.loadtxt(data))
    np.testing.assert_allclose(scores[:, 0], expected, rtol=1e-12)
