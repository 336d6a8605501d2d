"""Small valid files to start fuzzing from, written by the real libraries."""

import io
import json
import lzma
import pickle
import re
import tempfile
from pathlib import Path

import catboost
import joblib
import lightgbm
import numpy as np
import scipy.sparse
import skops.io
import xgboost
from sklearn import ensemble
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, MinMaxScaler, Normalizer, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from tests.support import onnx_graphs, pipelines
from tests.support.archives import tarred, zipped
from tests.support.boosters import category_frame, saved, target, train_lightgbm, train_xgboost, training_data
from tests.support.catboosts import cbm_of, json_of, people, trained
from tests.support.onnx_pipelines import exported, hot
from tests.support.onnx_trees import RandomTrees


def xgboost_files(kind):
    frame, signal = category_frame({"size": None, "town": ["Zürich", "Bern", "Basel"], "floor": [3, 1, 2]})
    named = xgboost.train({"max_depth": 2}, xgboost.DMatrix(frame, signal, enable_categorical=True), 2)
    named.set_attr(best_iteration="0", scikit_learn='{"classes_": ["no", "yes"], "missing": -1}')
    boosters = [
        named,
        train_xgboost("binary", 2, True, objective="binary:logistic", booster="dart", max_depth=2),
        train_xgboost("classes", 1, objective="multi:softprob", num_class=3, max_depth=1),
        train_xgboost("targets", 1, multi_strategy="multi_output_tree", max_depth=2),
    ]
    return [saved(booster, kind) for booster in boosters]


def lightgbm_files():
    frame = category_frame({"size": None, "town": ["Zürich", "Bern", "Basel"], "floor": [3, 1, 2]})
    forest = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}
    boosters = [
        train_lightgbm("binary", 2, data=frame, objective="binary", num_leaves=4, zero_as_missing=True),
        train_lightgbm("classes", 1, True, objective="multiclassova", num_class=3, num_leaves=3, **forest),
        train_lightgbm("real", 2, linear_tree=True, num_leaves=3),
    ]
    # The parameters that the reader ignores are most of a small file, and would soak up the mutations.
    return [
        re.sub(rb"\[(?!categorical_feature|boosting)\w+: .*\n", b"", saved(booster)) for booster in boosters
    ]


def catboost_files():
    X, signal = training_data(40)
    files = []
    for kind, loss, growth in [
        ("binary", "Logloss", "SymmetricTree"),
        ("classes", "MultiClass", "Depthwise"),
        ("real", "RMSEWithUncertainty", "SymmetricTree"),
    ]:
        settings = {"loss_function": loss, "grow_policy": growth, "iterations": 2, "depth": 2}
        quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            catboost.CatBoost(settings | quiet).fit(X, target(signal, kind)).save_model(str(path), "json")
            document = json.loads(path.read_bytes())
        about = document["model_info"]
        kept = {key: about[key] for key in ("class_params",) if key in about}
        document["model_info"] = kept | {"params": {"loss_function": about["params"]["loss_function"]}}
        files.append(json.dumps(document).encode())
    return [*files, json.dumps(json.loads(json_of(_categorical_catboosts()[0]))).encode()]


def saved_objects():
    """Every kind of estimator that has a reader of its own, a bundle, and a booster."""
    X, signal = training_data(60)
    X, words = np.nan_to_num(X), np.array(["a", "b", "c"])[target(signal, "classes")]
    frame, noisy = category_frame({"size": None, "town": ["Zürich", "Bern", "Basel"]}, rows=60)
    small = {"n_estimators": 1, "max_depth": 1}
    boosting = ensemble.GradientBoostingClassifier(**small).fit(X, signal > 1)
    boosting._rng = boosting.estimators_[0, 0].random_state = None  # Its state would soak up the mutations.
    beside = [frame.columns, frame["town"][:2], scipy.sparse.eye(2, format="csr"), {1}, np.log1p, slice(2)]
    return [
        ensemble.RandomForestClassifier(**small).fit(X, words),
        boosting,
        ensemble.HistGradientBoostingRegressor(max_iter=1, max_bins=4, min_samples_leaf=5).fit(frame, noisy),
        {"model": DecisionTreeRegressor(max_depth=1).fit(X, signal), "beside": beside},
        lightgbm.LGBMClassifier(**small, verbose=-1, n_jobs=1).fit(X, words),
        saved_pipeline(),
    ]


def saved_pipeline():
    numbers = make_pipeline(
        SimpleImputer(add_indicator=True), pre.QuantileTransformer(n_quantiles=4), pre.KBinsDiscretizer(3)
    )
    mixed = make_pipeline(SimpleImputer(), pre.PowerTransformer(), pre.PolynomialFeatures(), PCA(2))
    words = pre.OneHotEncoder(min_frequency=9, drop="first")
    parts = (
        (numbers, ["ratio"]),
        (mixed, ["age", "visits"]),
        (words, ["region"]),
        (pre.OrdinalEncoder(), ["plan"]),
    )
    pipeline = make_pipeline(
        make_column_transformer(*parts), VarianceThreshold(), DecisionTreeRegressor(max_depth=3)
    )
    return pipelines.fitted(pipeline, pipelines.table(60, 0))


def pickle_files():
    files = []
    for protocol, thing in zip((2, 4, 5, 3, 4, 4), saved_objects(), strict=True):
        joblib.dump(thing, stream := io.BytesIO())
        files += [pickle.dumps(thing, protocol), stream.getvalue()]
    return files


def skops_files():
    return [skops.io.dumps(thing) for thing in saved_objects()[:3]]


def archive_files():
    members = {"model/model.pkl": pickle_files()[0], "model/code.py": b"pass", "model/settings.json": b"{}"}
    files = [zipped(members), tarred(members, ""), tarred(members, "gz")]
    return [*files, lzma.compress(lightgbm_files()[2])]


def _categorical_catboosts():
    frame, signal = people(60)
    small = {"frame": frame[["age", "city", "job", "sex"]], "signal": signal, "iterations": 2, "depth": 3}
    means = ["BinarizedTargetMeanValue", "Counter"]
    models = [
        trained("RMSE", **small | {"depth": 4}, model_size_reg=0),
        trained("MultiClass", **small, grow_policy="Lossguide"),
        trained("Logloss", **small, model_size_reg=0, simple_ctr=means, combinations_ctr=means),
    ]
    for model in models:
        about = model.get_metadata()
        loss = json.loads(about["params"])["loss_function"]
        for key in set(about.keys()) - {"class_params"}:
            del about[key]
        about["params"] = json.dumps({"loss_function": loss})
    return models


def cbm_files():
    return [cbm_of(model) for model in _categorical_catboosts()]


def onnx_files():
    kinds = ["regressor", "two classes", "many classes", "ensemble"]
    graphs = [RandomTrees(seed).model(kind) for seed in (0, 1) for kind in kinds]
    graphs += [onnx_graphs.loop_graph(), onnx_graphs.function_graph()]
    return [graph.SerializeToString() for graph in graphs]


def onnx_pipelines():
    filled = make_pipeline(SimpleImputer(missing_values="", strategy="most_frequent"), hot())
    steps = [
        [(make_pipeline(SimpleImputer(), StandardScaler()), ["income", "debt"]), (filled, ["region"])],
        [(KBinsDiscretizer(3, encode="onehot-dense"), ["debt"]), (hot(), ["rooms"])],
        [
            (MinMaxScaler(clip=True), ["debt"]),
            (OrdinalEncoder(), ["region"]),
            (Normalizer(), ["age", "rooms"]),
        ],
    ]
    return [exported(each, depth=1) for each in steps]


def legacy_xgboost_files():
    return [
        path.read_bytes() for path in sorted(Path(__file__).parents[1].glob("formats/xgboost/legacy/*.model"))
    ]
