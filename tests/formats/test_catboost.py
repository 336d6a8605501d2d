import copy
import json
import subprocess
import sys

import catboost
import numpy as np
import pandas as pd
import pytest

from tensorwood.base.errors import ModelError
from tensorwood.formats.catboost.read import read_json
from tensorwood.formats.load import load, read
from tensorwood.model.evaluate import evaluate
from tests.support.boosters import target, training_data
from tests.support.catboosts import json_of, read_fitted
from tests.support.estimators import assert_predicts
from tests.support.forests import edge_rows

X, SIGNAL = training_data()
SMALL = {"iterations": 3, "depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
CLASSES, BINARY = target(SIGNAL, "classes"), target(SIGNAL, "binary")


def regressor(y=SIGNAL, data=X, **parameters):
    return catboost.CatBoostRegressor(**SMALL | parameters).fit(data, y)


def classifier(y, **parameters):
    return catboost.CatBoostClassifier(**SMALL | parameters).fit(X, y)


def check(fitted, model=None, leaves=True):
    model = model or read_fitted(fitted)
    rows = edge_rows(model.ensembles[0].forest, 200)
    reached = fitted.calc_leaf_indexes(rows) if leaves else None
    if isinstance(fitted, catboost.CatBoostClassifier):
        assert_predicts(model, rows, fitted.predict_proba(rows), fitted.predict(rows), reached)
    else:
        assert_predicts(model, rows, fitted.predict(rows), leaves=reached)
    return model


@pytest.mark.parametrize(
    ("loss", "kind"),
    [
        *[(loss, "real") for loss in ("RMSE", "MAE", "MAPE", "Quantile:alpha=0.2", "Expectile:alpha=0.3")],
        *[(loss, "real") for loss in ("Lq:q=3", "Huber:delta=1", "LogCosh", "RMSEWithUncertainty", "Cox")],
        *[
            (loss, "positive")
            for loss in ("Poisson", "Tweedie:variance_power=1.5", "LogLinQuantile", "RMSPE")
        ],
        ("MultiQuantile:alpha=0.1,0.5,0.9", "real"),
        ("MultiRMSE", "targets"),
        ("MultiRMSEWithMissingValues", "targets"),
    ],
)
def test_regression_losses(loss, kind):
    model = check(regressor(target(SIGNAL, kind), loss_function=loss))
    assert model.facts["Objective"] == loss.partition(":")[0]
    assert model.library_version == catboost.__version__


def test_survival():
    times = target(SIGNAL, "positive")
    check(regressor(np.column_stack([times, times + 1]), loss_function="SurvivalAft"))


@pytest.mark.parametrize("loss", ["YetiRank", "PairLogit", "QueryRMSE", "QuerySoftMax", "LambdaMart"])
def test_rankers_give_raw_scores(loss):
    ranker = catboost.CatBoostRanker(**SMALL, loss_function=loss)
    check(ranker.fit(X, target(SIGNAL, "share"), group_id=np.arange(len(X)) // 10))


@pytest.mark.parametrize(
    ("y", "parameters"),
    [
        (np.array([5, 3])[BINARY], {"boost_from_average": True}),
        (np.array(["no", "yes"])[BINARY], {}),
        (np.array([0.5, 2.0])[BINARY], {}),
        (BINARY.astype(bool), {}),
        (BINARY, {"class_names": [1, 0]}),
        (SIGNAL, {"target_border": 1}),
        (target(SIGNAL, "share"), {"loss_function": "CrossEntropy"}),
        (BINARY, {"loss_function": "Focal:focal_alpha=0.3;focal_gamma=2"}),
        (np.array(["UK", "France", "USA"])[CLASSES], {}),
        (BINARY, {"loss_function": "MultiClass"}),
        (CLASSES * 10, {"loss_function": "MultiClassOneVsAll"}),
        (CLASSES * 2, {"loss_function": "MultiClass", "classes_count": 6}),
        (np.array([*"abz"])[CLASSES], {"loss_function": "MultiClassOneVsAll", "class_names": [*"zqab"]}),
        (target(SIGNAL, "labels"), {"loss_function": "MultiLogloss"}),
        (target(SIGNAL, "labels") * 0.9, {"loss_function": "MultiCrossEntropy"}),
    ],
)
def test_classifiers(y, parameters):
    check(classifier(y, **parameters))


@pytest.mark.parametrize(("kind", "loss"), [("binary", "Logloss"), ("labels", "MultiLogloss")])
def test_probability_threshold(kind, loss):
    fitted = classifier(target(SIGNAL, kind), loss_function=loss)
    before = fitted.predict(X)
    fitted.set_probability_threshold(0.3)
    assert (fitted.predict(X) != before).any()
    check(fitted)


@pytest.mark.parametrize("nan_mode", ["Min", "Max"])
@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise", "Lossguide"])
def test_missing_values_in_every_tree_shape(policy, nan_mode):
    y = SIGNAL + 5 * np.isnan(X[:, 0])
    model = check(regressor(y, grow_policy=policy, nan_mode=nan_mode, random_strength=0))
    assert (np.abs(model.ensembles[0].forest.threshold) == np.finfo(np.float32).max).any()


def test_non_symmetric_trees_with_vector_leaves():
    check(classifier(CLASSES, grow_policy="Lossguide"))


def test_scale_and_bias():
    fitted = classifier(CLASSES)
    fitted.set_scale_and_bias(-1.7, [0.5, -1, 2])
    check(fitted)


def test_trees_that_are_one_leaf_and_of_mixed_depths():
    parts = [regressor(depth=depth, iterations=1) for depth in (2, 0, 4)]
    check(catboost.sum_models(parts, weights=[1, 2, 3]))


def test_a_sum_of_poisson_models_stays_raw_and_says_so():
    part = regressor(target(SIGNAL, "positive"), loss_function="Poisson")
    assert "raw" in check(catboost.sum_models([part, part])).warnings[0]


def test_names_and_ignored_features():
    frame = pd.DataFrame(X, columns=["größe", "b c", "unused", "d"])
    model = check(regressor(data=frame, ignored_features=["unused"]))
    assert [feature.name for feature in model.inputs[0].features] == list(frame)
    assert {feature.name for feature in read_fitted(regressor()).inputs[0].features} == {None}


@pytest.mark.parametrize(
    ("kind", "policy"),
    [(kind, policy) for kind in ("json", "cbm") for policy in ("Depthwise", "SymmetricTree")],
)
def test_files_open_and_their_content_gives_the_same_leaves(tmp_path, kind, policy):
    fitted = classifier(CLASSES, grow_policy=policy, depth=5, min_data_in_leaf=40)
    fitted.save_model(str(tmp_path / "model"), format=kind)
    model = load(tmp_path / "model")
    check(fitted, model, leaves=False)
    (tmp_path / "content").write_bytes(model.content)
    stored = "cbm" if model.content.startswith(b"CBM1") else "json"
    check(catboost.CatBoostClassifier().load_model(str(tmp_path / "content"), stored), model)


def test_text_and_embedding_features_are_refused_by_name():
    frame = pd.DataFrame({"x": X[:, 1], "region": np.array([*"abc"])[CLASSES]})
    frame["review"], frame["vector"] = np.array(["bad poor", "good fine"])[BINARY], list(X[:, 1:3])
    kinds = {"cat_features": ["region"], "text_features": ["review"], "embedding_features": ["vector"]}
    with pytest.raises(ModelError, match=r"has text features \(review\) and embedding .*\(vector\)"):
        read_fitted(catboost.CatBoostClassifier(**SMALL, **kinds).fit(frame, BINARY))


def test_every_cut_off_file_is_refused(tmp_path):
    for kind in ("json", "cbm"):
        regressor().save_model(str(tmp_path / "model"), format=kind)
        content = (tmp_path / "model").read_bytes().rstrip()
        for length in np.linspace(5, len(content) - 1, 20).astype(int):
            with pytest.raises(ModelError, match="cut off"):
                read(content[:length])


def test_a_binary_file_opens_without_the_library(tmp_path):
    regressor().save_model(str(tmp_path / "model.cbm"))
    script = "import sys, tensorwood; sys.modules['catboost'] = None; tensorwood.convert(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, tmp_path / "model.cbm"], check=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["oblivious_trees"][1]["leaf_values"].pop(), "leaf values"),
        (lambda d: d["oblivious_trees"][0]["splits"][0].update(border=123.0), "split_index"),
        (lambda d: d["oblivious_trees"][0]["splits"][0].update(float_feature_index=-1), "not there"),
        (lambda d: d["oblivious_trees"][0].update(splits=d["oblivious_trees"][0]["splits"] * 30), "depth"),
        (lambda d: d.pop("oblivious_trees"), "no entry"),
        (lambda d: d["model_info"]["params"]["loss_function"].update(type="Novel"), "loss 'Novel'"),
        (lambda d: d["features_info"]["float_features"][0].update(flat_feature_index=10**12), "limit"),
    ],
)
def test_damage_is_named(change, message):
    document = json.loads(json_of(regressor()))
    change(document)
    with pytest.raises(ModelError, match=message):
        read_json(document, b"")


@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise"])
def test_any_wrong_entry_is_refused_or_harmless(policy):
    document = json.loads(json_of(classifier(CLASSES, grow_policy=policy, depth=2)))
    about = document["model_info"]
    document["model_info"] = {
        "class_params": about["class_params"],
        "params": {"loss_function": {"type": "MultiClass"}},
    }
    rng = np.random.default_rng(0)
    junk = [None, -1, 7, 2**70, 1e308, float("nan"), "x", "", [], {}, [[1]], [None], True]
    refused = 0
    for _ in range(600):
        holder = changed = copy.deepcopy(document)
        while True:
            keys = list(holder) if isinstance(holder, dict) else range(len(holder))
            key = keys[rng.integers(len(keys))]
            if not (holder[key] and isinstance(holder[key], dict | list)) or rng.random() < 0.15:
                break
            holder = holder[key]
        holder[key] = junk[rng.integers(len(junk))]
        try:
            forest = read_json(changed, b"").ensembles[0].forest
        except ModelError:
            refused += 1
        else:
            with np.errstate(over="ignore"):
                assert len(evaluate(forest, np.zeros((1, forest.n_features))).scores) == 1
    assert 100 < refused < 600
