"""Public CatBoost files, in the folder that TENSORWOOD_CORPUS names."""

import os
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
import pytest

import tensorwood
from tensorwood.base.errors import ModelError
from tensorwood.model.cityhash import category_hash
from tests.support.estimators import assert_predicts
from tests.support.forests import edge_rows

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")

# Values that such tables are known to hold; the files have only their hashes.
ADULT = {
    "workclass": "Private Self-emp-not-inc Self-emp-inc Federal-gov Local-gov State-gov nan",
    "education": "Bachelors Some-college 11th HS-grad Prof-school Assoc-voc 9th Masters Doctorate",
    "marital-status": "Married-civ-spouse Divorced Never-married Separated Widowed",
    "occupation": "Tech-support Craft-repair Other-service Sales Exec-managerial Prof-specialty",
    "relationship": "Wife Own-child Husband Not-in-family Other-relative Unmarried",
    "race": "White Asian-Pac-Islander Amer-Indian-Eskimo Other Black",
    "sex": "Female Male",
    "native-country": "United-States England Canada Germany India Japan Mexico",
}
ELSEWHERE = ["winter", "summer", *"0123456789abcdABCDE", *(f"{n}.0" for n in range(3))]


def path_of(name):
    return Path(CORPUS, "models", f"{name}.cbm")


def test_a_numeric_file():
    fitted = catboost.CatBoost().load_model(str(path := path_of("cb_ranker_numeric_136feat")))
    rows = edge_rows((model := tensorwood.load(path)).ensembles[0].forest, 300)
    assert_predicts(model, rows, fitted.predict(rows), leaves=fitted.calc_leaf_indexes(rows))


def test_a_text_feature_is_named():
    with pytest.raises(ModelError, match=r"text features \(review_text\)"):
        tensorwood.load(path_of("cb128_text_feature"))


@pytest.mark.filterwarnings("ignore:.*unseen")
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("cb127_regression_onehot", None),
        ("cb_adult_ctr_old", "Probability"),
        ("cb_multiclass_string_labels", "Probability"),
        ("cb_survival_aft_onehot", None),
        ("cb_uncertainty_ctr_only", "RMSEWithUncertainty"),
    ],
)
def test_a_categorical_file_matches_its_library_and_verifies(name, kind):
    fitted, model = catboost.CatBoost().load_model(str(path_of(name))), tensorwood.load(path_of(name))
    rng, borders, frame, met = np.random.default_rng(0), fitted.get_borders(), pd.DataFrame(), 0
    for at, title in enumerate(fitted.feature_names_):
        if at in fitted.get_cat_feature_indices():
            frame[title] = rng.choice([*(ADULT.get(title, "").split() or ELSEWHERE), "Atlantis"], 2000)
            met += len({*map(category_hash, frame[title])} & {*model.columns[at].feature.hashes})
        else:
            frame[title] = rng.choice([*borders[at], 1e6], 2000)
    assert met
    wanted = fitted.predict(frame, kind or "RawFormulaVal").reshape(len(frame), -1)
    conversion = tensorwood.convert(model)
    for each, tolerance in ((model, 1e-12), (conversion, 1e-5)):
        *_, scores = tensorwood.predict(each, frame).values()
        np.testing.assert_allclose(scores, wanted, rtol=tolerance, atol=tolerance)
    report = tensorwood.verify(model, conversion, frame, device="cpu")
    assert report.equivalent and report.independent, report.verdict
