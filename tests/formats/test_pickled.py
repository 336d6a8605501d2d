import gzip
import io
import pickle

import catboost
import joblib
import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import ensemble, model_selection

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.compression import unpacked
from tensorwood.formats.load import read
from tensorwood.formats.options import ModelOptions
from tensorwood.formats.recognise import Kind, recognise
from tensorwood.model.evaluate import evaluate
from tensorwood.model.model import Format
from tests.support.boosters import target, train_lightgbm, train_xgboost, training_data

X, SIGNAL = training_data()
NOISY = SIGNAL + 3 * np.random.default_rng(1).normal(size=len(X))
WORDS = np.array(["low", "mid", "high"])[target(SIGNAL, "classes")]
FOREST = ensemble.RandomForestClassifier(3, max_depth=3, random_state=0).fit(X, WORDS)


def opened(thing, all_trees=False):
    return read(pickle.dumps(thing), options=ModelOptions(all_trees=all_trees))


def is_pickle(content):
    return recognise(io.BytesIO(content)) is Kind.PICKLE


def dumped(thing, compress):
    joblib.dump(thing, stream := io.BytesIO(), compress=compress)
    return stream.getvalue()


def assert_same(model, scores, labels=None):
    ours = evaluate(model.ensembles[0].forest, X)
    np.testing.assert_allclose(ours.scores, np.reshape(scores, (len(X), -1)), rtol=1e-5, atol=1e-6)
    assert (None if labels is None else np.ravel(labels).tolist()) == (
        None if ours.labels is None else ours.labels.ravel().tolist()
    )


def test_a_cut_off_pickle_is_refused():
    with pytest.raises(ModelError, match="cut off or damaged"):
        read(pickle.dumps(list(range(1000)))[:-50], options=ModelOptions(trust_pickle=True))


@pytest.mark.parametrize("compress", [0, "zlib", "gzip", "bz2", "xz", "lzma", "lz4"])
def test_every_compression_is_recognised(compress):
    content = dumped(FOREST, compress)
    assert is_pickle(content)
    assert_same(read(content), FOREST.predict_proba(X), FOREST.predict(X))


def test_every_protocol_is_recognised_and_nothing_else():
    assert all(is_pickle(pickle.dumps(FOREST, protocol)) for protocol in range(6))
    others = [
        b"",
        b"cost\nten\n",
        b"x^2,y\n",
        b"BZh,a\n",
        gzip.compress(b"a,b\n1,2\n"),
        b"\x1f\x8b",
        b"]\0\0junk" * 9,
    ]
    assert not any(map(is_pickle, others))


@pytest.mark.parametrize("compress", ["zlib", "bz2", "xz", "lz4"])
def test_the_unpacked_size_is_limited(monkeypatch, compress):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.Limit("bytes once unpacked", 50_000))
    monkeypatch.setattr("tensorwood.formats.compression._STEP", 1000)
    with pytest.raises(ModelError, match="once unpacked"):
        unpacked(dumped(bytes(100_000), compress))


def test_a_search_opens_as_its_best_estimator():
    search = model_selection.GridSearchCV(FOREST, {"max_depth": [1, 2]}, cv=2).fit(X, WORDS)
    assert_same(opened(search), search.predict_proba(X), search.predict(X))


def test_an_xgboost_wrapper_stops_at_its_best_round():
    fitted = xgboost.XGBRegressor(n_estimators=30, early_stopping_rounds=3, n_jobs=1)
    fitted.fit(X[:200], NOISY[:200], eval_set=[(X[200:], NOISY[200:])], verbose=False)
    model = opened(fitted)
    assert (model.format, model.rounds) == (Format.XGBOOST, fitted.best_iteration + 1)
    assert_same(model, fitted.predict(X))
    every_round = xgboost.Booster(model_file=bytearray(model.content)).inplace_predict(X)
    assert not np.allclose(every_round, fitted.predict(X))
    assert_same(opened(fitted, all_trees=True), every_round)


@pytest.mark.parametrize("kind", ["binary", "classes", "labels"])
def test_xgboost_classifiers(kind):
    fitted = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, target(SIGNAL, kind))
    assert_same(opened(fitted), fitted.predict_proba(X), fitted.predict(X))


def test_plain_boosters():
    booster = train_xgboost(booster="dart", rate_drop=0.5)
    assert_same(opened(booster), booster.inplace_predict(X))
    booster = train_lightgbm()
    assert_same(opened(booster), booster.predict(X))


@pytest.mark.parametrize("y", [WORDS, np.where(SIGNAL > 1, 3, 8)])
def test_a_lightgbm_classifier_keeps_its_classes(y):
    fitted = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1).fit(X, y)
    assert_same(opened(fitted), fitted.predict_proba(X), fitted.predict(X))


def test_a_lightgbm_booster_stops_at_its_best_round():
    booster = train_lightgbm(rounds=6)
    booster.best_iteration = 2
    assert_same(opened(booster), booster.predict(X))
    assert_same(opened(booster, all_trees=True), booster.predict(X, num_iteration=6))
    assert opened(booster, all_trees=True).past_best_round and not opened(booster).past_best_round


def test_a_catboost_classifier_keeps_its_classes_and_threshold():
    fitted = catboost.CatBoostClassifier(iterations=3, verbose=0, thread_count=1, allow_writing_files=False)
    fitted.fit(X, np.where(SIGNAL > 1, "good", "bad")).set_probability_threshold(0.7)
    assert_same(opened(fitted), fitted.predict_proba(X), fitted.predict(X))


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        ({"rate": 0.1}, r"no model.*only “rate” \(a float\)"),
        (np.eye(2), "holds an array"),
        (xgboost.XGBClassifier(), "not been fitted"),
        (lightgbm.LGBMRegressor(), "not been fitted"),
        (catboost.CatBoostRegressor(), "not been fitted"),
    ],
)
def test_other_things_are_refused(thing, message):
    with pytest.raises(ModelError, match=message):
        opened(thing)
