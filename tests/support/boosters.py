"""Small models trained with the real XGBoost and LightGBM, and comparison with those libraries."""

import json

import lightgbm
import numpy as np
import pandas as pd
import xgboost

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.model.evaluate import evaluate, leaf_values, reach
from tests.support.forests import edge_rows
from tests.support.running import run_on_cpu


def training_data(rows=300, seed=0):
    """Three numeric columns with zeros and NaN, a column of category codes, and a signal in all four."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(rows, 3)), rng.integers(0, 9, rows)])
    X[rng.random(rows) < 0.3, 1] = 0
    signal = X[:, 0] + (X[:, 1] == 0) - X[:, 1] * X[:, 2] + 2 * np.isin(X[:, 3], [0, 3, 4, 7])
    for column in (0, 3):
        X[rng.random(rows) < 0.1, column] = np.nan
    return X, signal


def target(signal, kind):
    ranks = signal.argsort().argsort() / len(signal)
    return {
        "real": signal,
        "positive": np.exp(signal / 3),
        "share": ranks,
        "binary": (ranks > 0.7).astype(int),
        "classes": (ranks**2 * 3).astype(int),
        "targets": np.column_stack([signal, np.sin(signal), -signal * 2]),
        "labels": np.column_stack([ranks > 0.7, ranks < 0.4]).astype(int),
    }[kind]


def category_frame(columns, rows=300, seed=0):
    """A frame and a target that depends on every column. A list becomes categories, None plain numbers."""
    rng = np.random.default_rng(seed)
    frame, signal = pd.DataFrame(), np.zeros(rows)
    for name, categories in columns.items():
        if categories is None:
            frame[name] = effect = rng.normal(size=rows)
        else:
            codes = rng.integers(0, len(categories), rows)
            frame[name] = pd.Categorical.from_codes(codes, categories)
            effect = rng.normal(size=len(categories))[codes]
        signal += effect
    return frame, signal


def train_xgboost(kind="real", rounds=3, categories=False, **parameters):
    X, signal = training_data()
    y = target(signal, kind)
    types = ["q", "q", "q", "c" if categories else "q"]
    matrix = xgboost.DMatrix(X, y, feature_types=types, enable_categorical=True)
    objective = parameters.get("objective", "")
    if objective.startswith("rank"):
        matrix.set_group([30] * 10)
    if objective == "survival:aft":
        matrix.set_info(label_lower_bound=y, label_upper_bound=y * 1.5)
    return xgboost.train({"max_depth": 3, "nthread": 1, **parameters}, matrix, rounds)


def train_lightgbm(kind="real", rounds=3, categories=False, data=None, **parameters):
    X, signal = data or training_data()
    ranks = parameters.get("objective") in ("lambdarank", "rank_xendcg")
    dataset = lightgbm.Dataset(
        X,
        target(signal, kind),
        group=[30] * 10 if ranks else None,
        categorical_feature=[3] if categories is True else categories or "auto",
    )
    small = {"num_leaves": 7, "min_data_in_leaf": 5, "min_data_per_group": 5, "cat_smooth": 1}
    return lightgbm.train({"verbose": -1, "num_threads": 1, **small, **parameters}, dataset, rounds)


def saved(booster, kind="json"):
    if isinstance(booster, lightgbm.Booster):
        return booster.model_to_string().encode()
    return bytes(booster.save_raw(kind))


def document_of(booster):
    return json.loads(saved(booster))


def tree_model(document):
    """The part of an XGBoost document that holds the trees."""
    booster = document["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)["model"]


def encoded(document):
    return json.dumps(document, ensure_ascii=False).encode()


def load_xgboost(content):
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(content))


def assert_matches(model, booster, strategies=STRATEGIES, count=400):
    """The evaluator and each converted graph reach the library's leaves and give its scores, on edge rows."""
    forest = model.ensembles[0].forest
    for dtype in dict.fromkeys([np.float32, forest.precision]):
        rows = edge_rows(forest, count, dtype=dtype, infinities=False)
        if isinstance(booster, lightgbm.Booster):
            scores, leaves = booster.predict(rows), booster.predict(rows, pred_leaf=True)
        else:
            matrix = xgboost.DMatrix(rows, feature_names=booster.feature_names)
            rounds = (0, model.rounds or 0)
            scores = booster.predict(matrix, iteration_range=rounds)
            leaves = booster.predict(matrix, iteration_range=rounds, pred_leaf=True)
        np.testing.assert_array_equal(forest.source_id[reach(forest, rows)], leaves.reshape(count, -1))
        assert_predicts(model, rows, scores, strategies)


def assert_predicts(model, rows, expected, strategies=STRATEGIES):
    """`expected` is what the library's Booster.predict gave for these rows."""
    forest, expected = model.ensembles[0].forest, expected.reshape(len(rows), -1)
    reached, ours = reach(forest, rows), evaluate(forest, rows)
    # Float32 rounding of the sum on both sides, and of the link, whose slope is under 1 + twice its value.
    terms = np.abs(leaf_values(forest, rows, reached)).sum(axis=(1, 2)) + np.abs(forest.base).max() + 1
    bound = (forest.n_trees + 4) * np.finfo(np.float32).eps * terms[:, None] * (1 + 2 * np.abs(ours.scores))

    def check(scores, labels):
        if model.facts["Objective"] == "multi:softmax":
            np.testing.assert_array_equal(labels, expected[:, 0])
            return
        columns = slice(-expected.shape[1], None)  # For two classes the libraries give the second alone.
        assert (np.abs(scores[:, columns] - expected) <= bound[:, columns]).all()
        if labels is not None and labels.ndim == 2:
            np.testing.assert_array_equal(labels, expected > 0.5)
        elif labels is not None:
            both = np.hstack([1 - expected, expected]) if expected.shape[1] == 1 else expected
            np.testing.assert_array_equal(labels, forest.head.labels.table[both.argmax(axis=1)])
            assert (np.abs(scores - both) <= bound).all()

    check(ours.scores, ours.labels)
    for strategy in strategies:
        graph = convert(model, strategy=strategy, input_type=rows.dtype.name, leaf_ids=True).graph
        outputs = run_on_cpu(graph, {"features": rows})
        np.testing.assert_array_equal(outputs["leaf_ids"], forest.leaf_id[reached], err_msg=strategy)
        check(outputs["prediction" if ours.labels is None else "probabilities"], outputs.get("label"))
