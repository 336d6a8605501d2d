import dataclasses
import pickle

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestClassifier

from tensorwood.formats.load import read
from tensorwood.formats.options import ModelOptions
from tensorwood.model.evaluate import reach
from tensorwood.runtime.references import library as libraries
from tensorwood.runtime.references.library import LibraryPredictor, LibraryUnavailable
from tests.support import catboosts

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3)).astype(np.float32)
Y = X[:, 0] + X[:, 1] * X[:, 2]
CLASSES = np.digitize(Y, [-0.5, 0.5])
ROWS = np.vstack([X[:40], [[np.nan, 0, 1], [np.inf, -np.inf, 0]]]).astype(np.float32)


def from_xgboost(fitted, **options):
    return read(bytes(fitted.get_booster().save_raw("ubj")), options=ModelOptions(**options))


def from_sklearn(fitted):
    return read(pickle.dumps(fitted), options=ModelOptions(trust_pickle=True))


def answers(model, rows=ROWS):
    """The library's outputs and which rows it took, having checked that its leaves are the ones we reach."""
    forest, feeds = model.ensembles[0].forest, {"features": rows}
    with LibraryPredictor(model, threads=1) as library:
        accepted, outputs = library.accepts(feeds), library.predict(feeds)
        expected = np.where(accepted[:, None], forest.source_id[reach(forest, rows)], -1)
        np.testing.assert_array_equal(library.leaves(feeds), expected)
        empty = library.predict({"features": rows[:0]})
        assert [each.shape for each in empty.values()] == [(0, *each.shape[1:]) for each in outputs.values()]
        assert library.name.startswith(f"{model.format.value} ")
    return outputs, accepted


def test_xgboost_stops_at_the_best_round_and_takes_infinity():
    fitted = xgboost.XGBClassifier(n_estimators=40, early_stopping_rounds=5, learning_rate=1, n_jobs=1)
    fitted.fit(X[:100], Y[:100] > 0, eval_set=[(X[100:], Y[100:] > 0)], verbose=False)
    model = from_xgboost(fitted)
    assert model.rounds < fitted.get_booster().num_boosted_rounds()
    outputs, accepted = answers(model)
    assert accepted.all()
    np.testing.assert_array_equal(outputs["probabilities"], fitted.predict_proba(ROWS))
    np.testing.assert_array_equal(outputs["label"], fitted.predict(ROWS))


def test_xgboost_softmax_gives_probabilities_as_its_wrapper_does():
    fitted = xgboost.XGBClassifier(n_estimators=3, objective="multi:softmax", n_jobs=1).fit(X, CLASSES)
    outputs, _ = answers(from_xgboost(fitted))
    np.testing.assert_allclose(outputs["probabilities"], fitted.predict_proba(ROWS), rtol=1e-6)
    np.testing.assert_array_equal(outputs["label"], fitted.predict(ROWS))


@pytest.mark.parametrize(
    ("version", "words"), [("99.1.0", "is older"), ("2.0.3", "crashes on vector leaves")]
)
def test_an_xgboost_that_would_misread_the_file_is_not_asked(version, words):
    fitted = xgboost.XGBRegressor(n_estimators=2, multi_strategy="multi_output_tree", n_jobs=1).fit(
        X, X[:, :2]
    )
    with pytest.raises(LibraryUnavailable, match=words):
        LibraryPredictor(dataclasses.replace(from_xgboost(fitted), library_version=version))


def test_lightgbm_sees_float64_rows_unrounded():
    fitted = lightgbm.LGBMClassifier(n_estimators=4, verbose=-1, n_jobs=1).fit(X, Y > 0)
    model = read(fitted.booster_.model_to_string().encode())
    forest = model.ensembles[0].forest
    rows = np.vstack([ROWS, np.full((2, 3), forest.threshold[0])])
    rows[-1] = np.nextafter(rows[-1], np.inf)
    outputs, _ = answers(model, rows)
    np.testing.assert_array_equal(outputs["probabilities"][:, 1], fitted.booster_.predict(rows))
    assert outputs["probabilities"][-1, 1] != outputs["probabilities"][-2, 1]


@pytest.mark.parametrize(
    ("kind", "loss", "target"),
    [
        (catboost.CatBoostClassifier, "MultiClass", np.array(["low", "mid", "high"])[CLASSES]),
        (catboost.CatBoostRegressor, "Poisson", np.exp(Y)),
    ],
    ids=["classes", "poisson"],
)
def test_catboost_gives_its_own_labels_and_transform(kind, loss, target):
    fitted = kind(4, loss_function=loss, depth=3, verbose=0, thread_count=1, allow_writing_files=False)
    outputs, _ = answers(catboosts.read_fitted(fitted.fit(X, target)))
    if kind is catboost.CatBoostClassifier:
        assert outputs["label"].tolist() == fitted.predict(ROWS).ravel().tolist()
        np.testing.assert_allclose(outputs["probabilities"], fitted.predict_proba(ROWS), rtol=1e-12)
    else:
        np.testing.assert_allclose(outputs["prediction"][:, 0], fitted.predict(ROWS), rtol=1e-12)


@pytest.mark.parametrize(
    ("kind", "refused"),
    [(GradientBoostingClassifier, 2), (RandomForestClassifier, 1)],
    ids=["boosting", "forest"],
)
def test_rows_that_scikit_learn_rejects_do_not_void_the_others(kind, refused):
    fitted = kind(n_estimators=3, random_state=0).fit(X, np.array(["a", "b", "c"])[CLASSES])
    outputs, accepted = answers(from_sklearn(fitted))
    assert accepted.tolist() == [True] * (len(ROWS) - refused) + [False] * refused
    assert np.isnan(outputs["probabilities"][~accepted]).all()
    np.testing.assert_array_equal(outputs["probabilities"][accepted], fitted.predict_proba(ROWS[accepted]))
    assert outputs["label"][accepted].tolist() == fitted.predict(ROWS[accepted]).tolist()


def test_histogram_boosting_gets_its_categories_back_from_their_codes():
    frame = pd.DataFrame({"size": X[:, 0], "town": pd.Categorical.from_codes(CLASSES, ["a", "b", "c"])})
    fitted = HistGradientBoostingRegressor(max_iter=3).fit(frame, Y)
    outputs, _ = answers(from_sklearn(fitted), np.stack([X[:, 0], CLASSES], axis=1))
    np.testing.assert_array_equal(outputs["prediction"][:, 0], fitted.predict(frame))


def test_a_library_that_is_absent_or_too_slow_is_unavailable(monkeypatch):
    model = from_xgboost(xgboost.XGBRegressor(n_estimators=1, n_jobs=1).fit(X, Y))
    with pytest.raises(LibraryUnavailable, match="XGBoost could not load the model: It gave no answer"):
        LibraryPredictor(model, timeout=0)
    monkeypatch.setattr(libraries.XGBoost, "module", "not_installed")
    with pytest.raises(LibraryUnavailable, match=r'not installed.*"reference"'):
        LibraryPredictor(model)
