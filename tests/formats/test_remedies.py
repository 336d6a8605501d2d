"""Each line of code that a refusal prints is taken from the message and run, and its file is opened."""

import json
import pickle
import re

import catboost
import joblib
import numpy as np
import pytest
import skops.io
from sklearn import ensemble, linear_model

from tensorwood.base.errors import ModelError
from tensorwood.formats.load import load, read
from tensorwood.model.evaluate import evaluate
from tests.support.boosters import train_lightgbm, train_xgboost, training_data

X, SIGNAL = training_data()
X = np.nan_to_num(X)
XGBOOST, LIGHTGBM = train_xgboost(), train_lightgbm()
FOREST = ensemble.RandomForestRegressor(2, max_depth=3).fit(X, SIGNAL)
CATBOOST = catboost.CatBoostRegressor(2, verbose=0, thread_count=1, allow_writing_files=False).fit(X, SIGNAL)


class Service:
    def __init__(self, forest):
        self.forest = forest


@pytest.mark.parametrize(
    ("refused", "start", "model"),
    [
        (lambda: json.dumps(XGBOOST.get_dump()).encode(), "booster", XGBOOST),
        (lambda: XGBOOST.save_config().encode(), "booster", XGBOOST),
        (lambda: json.dumps(LIGHTGBM.dump_model()).encode(), "booster", LIGHTGBM),
        (lambda: b'{"learning_rate": 0.1}', "model", CATBOOST),
        (lambda: skops.io.dumps(FOREST)[:-100], "skops", FOREST),
        (lambda: pickle.dumps(FOREST)[:-100], "joblib", FOREST),
        (lambda: pickle.dumps(Service(FOREST)), "joblib", FOREST),
    ],
)
def test_the_line_writes_a_file_that_opens(tmp_path, monkeypatch, refused, start, model):
    with pytest.raises(ModelError) as refusal:
        read(refused())
    monkeypatch.chdir(tmp_path)
    line = re.search(rf"\b{start}\.[\w.]+\(.*?\)", str(refusal.value))[0]
    exec(line, {"booster": model, "model": model, "joblib": joblib, "skops": skops})
    (path,) = tmp_path.iterdir()
    expected = model.inplace_predict(X) if model is XGBOOST else model.predict(X)
    np.testing.assert_allclose(evaluate(load(path).ensembles[0].forest, X).scores[:, 0], expected, atol=1e-5)


def test_the_settings_offered_for_a_start_that_is_no_constant():
    unfitted = ensemble.GradientBoostingRegressor(n_estimators=2, init=linear_model.Ridge())
    with pytest.raises(ModelError) as refusal:
        read(pickle.dumps(unfitted.fit(X, SIGNAL)))
    first, second = re.findall(r'init=([\w"]+)', str(refusal.value))
    for setting in (first, second):
        fitted = unfitted.set_params(init=eval(setting)).fit(X, SIGNAL)
        scores = evaluate(read(pickle.dumps(fitted)).ensembles[0].forest, X).scores[:, 0]
        np.testing.assert_allclose(scores, fitted.predict(X), atol=1e-9)
