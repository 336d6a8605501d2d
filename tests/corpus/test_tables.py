"""Public CatBoost files and data tables, in the folder that TENSORWOOD_CORPUS names."""

import os
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pytest

from tensorwood.base.errors import ModelError
from tensorwood.data.match import load_rows
from tensorwood.formats.catboost import read_fitted
from tensorwood.formats.load import load
from tensorwood.model.evaluate import evaluate
from tests.support.estimators import assert_predicts
from tests.support.forests import edge_rows

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")
FILES = sorted(Path(CORPUS).glob("models/cb*")) if CORPUS else []


@pytest.mark.parametrize("path", FILES, ids=[path.name for path in FILES])
def test_a_catboost_file_matches_its_library_or_names_its_other_features(path):
    fitted = catboost.CatBoost().load_model(str(path))
    if others := fitted.get_cat_feature_indices() + fitted.get_text_feature_indices():
        with pytest.raises(ModelError, match="numeric features only") as caught:
            read_fitted(fitted)
        for column in others:
            name = fitted.feature_names_[column]
            assert (f"x[{column}]" if name == str(column) else name) in str(caught.value)
    else:
        model = load(path)
        rows = edge_rows(model.ensembles[0].forest, 300)
        assert_predicts(model, rows, fitted.predict(rows), leaves=fitted.calc_leaf_indexes(rows))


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
