"""Estimators that hold estimators, fitted on one small table and compared with scikit-learn."""

import functools
import pickle
import warnings

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble as e
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.base import is_regressor
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.compose import TransformedTargetRegressor as Transformed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    HalvingGridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from tensorwood.conversion.build import build
from tensorwood.conversion.options import ConversionOptions
from tensorwood.formats import saved
from tensorwood.runtime.interpreter import interpret
from tests.support.running import run_on_cpu


def table(rows, seed):
    """Values that float32 holds exactly."""
    values = np.random.default_rng(seed).normal(size=(rows, 4)).astype(np.float32)
    return pd.DataFrame(values, columns=["age", "ratio", "balance", "income"], dtype=np.float64)


TRAIN, ROWS = table(240, 0), table(300, 1)
_SIGNAL = (TRAIN.age + TRAIN.ratio * TRAIN.balance + table(240, 2).age / 2).to_numpy()
_THREE = np.digitize(_SIGNAL, [-0.5, 0.6])
TARGETS = {
    "real": _SIGNAL,
    "positive": np.exp(_SIGNAL / 2),
    "reals": np.column_stack([_SIGNAL, TRAIN.income, TRAIN.age]),
    "two": (_SIGNAL > 0).astype(int),
    "words": np.where(_SIGNAL > 0, "yes", "no"),
    "three": _THREE,
    "three words": np.array(["low", "mid", "high"])[_THREE],
    "rare": np.where(np.arange(240) < 2, 0, 1 + (_SIGNAL > 0)),
    "labels": np.column_stack([_SIGNAL > 0, TRAIN.income > 0, TRAIN.age > 1]).astype(int),
    "mixed": np.column_stack([_THREE, (TRAIN.income > 0) * 5]),
}


def forest(trees=6, **more):
    return e.RandomForestClassifier(trees, **{"max_depth": 4, "random_state": 0} | more)


def boosting():
    return e.GradientBoostingClassifier(n_estimators=5, random_state=0)


def histogram():
    return e.HistGradientBoostingClassifier(max_iter=4)


def xgboost():
    return XGBClassifier(n_estimators=4, max_depth=3, n_jobs=1)


def lightgbm(**more):
    return LGBMClassifier(n_estimators=4, num_leaves=6, verbose=-1, n_jobs=1, **more)


def catboost():
    return CatBoostClassifier(iterations=4, depth=3, verbose=0, thread_count=1, allow_writing_files=False)


def forest_r():
    return e.RandomForestRegressor(5, max_depth=4, random_state=0)


def boosting_r():
    return e.GradientBoostingRegressor(n_estimators=5, random_state=0)


def xgboost_r(**more):
    return XGBRegressor(n_estimators=4, max_depth=3, n_jobs=1, **more)


def lightgbm_r():
    return LGBMRegressor(n_estimators=4, num_leaves=6, verbose=-1, n_jobs=1)


def named(*members):
    return [(f"m{at}", member) for at, member in enumerate(members)]


def _frozen(member, target):
    return FrozenEstimator(member.fit(TRAIN, TARGETS[target]))


def _boosted(member=None):
    return e.AdaBoostClassifier(member, n_estimators=8, random_state=0)


def _stack(*members, **more):
    return e.StackingClassifier(named(*members), cv=2, **more)


_DEPTHS = {"max_depth": [2, 3]}
_TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
# The target, how many ensembles it becomes (0 for one with no host), and the estimator.
CASES = {
    "sigmoid": ("words", 3, lambda: Calibrated(forest(), cv=3)),
    "sigmoid of margins": ("three words", 2, lambda: Calibrated(boosting(), cv=2)),
    "sigmoid of one": ("two", 1, lambda: Calibrated(xgboost(), cv=2, ensemble=False)),
    "sigmoid of LightGBM": ("two", 2, lambda: Calibrated(lightgbm(), cv=2)),
    "sigmoid of LightGBM's forest": (
        "two",
        2,
        lambda: Calibrated(lightgbm(boosting_type="rf", subsample=0.7, subsample_freq=1), cv=2),
    ),
    "sigmoid of CatBoost": ("two", 2, lambda: Calibrated(catboost(), cv=2)),
    "isotonic": ("two", 2, lambda: Calibrated(histogram(), method="isotonic", cv=2)),
    "isotonic of three": ("three", 2, lambda: Calibrated(forest(), method="isotonic", cv=2)),
    "isotonic of a tree": ("two", 2, lambda: Calibrated(_TREE, method="isotonic", cv=2)),
    "frozen": ("words", 1, lambda: Calibrated(_frozen(boosting(), "words"), method="isotonic")),
    "temperature": ("three", 2, lambda: Calibrated(forest(), method="temperature", cv=2)),
    "temperature of margins": ("two", 2, lambda: Calibrated(boosting(), method="temperature", cv=2)),
    "fixed threshold": (
        "two",
        1,
        lambda: FixedThresholdClassifier(forest(10, max_depth=None), threshold=0.3),
    ),
    "nearly a vote": (
        "two",
        1,
        lambda: FixedThresholdClassifier(forest(10, max_depth=None), threshold=0.1 + 0.2),
    ),
    "threshold of the first": (
        "words",
        1,
        lambda: FixedThresholdClassifier(
            boosting(), threshold=0.2, pos_label="no", response_method="decision_function"
        ),
    ),
    "tuned threshold": ("words", 1, lambda: TunedThresholdClassifierCV(forest(), cv=2)),
    "log target": ("positive", 0, lambda: Transformed(forest_r(), func=np.log1p, inverse_func=np.expm1)),
    "root target": ("positive", 1, lambda: Transformed(xgboost_r(), func=np.sqrt, inverse_func=np.square)),
    "sinh target": ("real", 1, lambda: Transformed(forest_r(), func=np.arcsinh, inverse_func=np.sinh)),
    "scaled targets": (
        "reals",
        0,
        lambda: Transformed(
            forest_r(),
            transformer=make_pipeline(
                pre.RobustScaler(),
                pre.MinMaxScaler(),
                pre.StandardScaler(with_mean=False),
                pre.MaxAbsScaler(),
            ),
        ),
    ),
    "Yeo-Johnson": ("reals", 1, lambda: Transformed(forest_r(), transformer=pre.PowerTransformer())),
    "Box-Cox": (
        "positive",
        1,
        lambda: Transformed(boosting_r(), transformer=pre.PowerTransformer("box-cox")),
    ),
    "quantiles": (
        "real",
        1,
        lambda: Transformed(forest_r(), transformer=pre.QuantileTransformer(n_quantiles=50)),
    ),
    "normal quantiles": (
        "real",
        1,
        lambda: Transformed(
            DecisionTreeRegressor(random_state=0),
            transformer=pre.QuantileTransformer(n_quantiles=50, output_distribution="normal"),
        ),
    ),
    "hard vote": (
        "three words",
        2,
        lambda: e.VotingClassifier(named(forest(), "drop", xgboost(), LinearSVC())),
    ),
    "weighted hard vote": (
        "two",
        3,
        lambda: e.VotingClassifier(named(boosting(), forest(), _TREE), weights=[0.1, 0.2, 0.3]),
    ),
    "soft vote": (
        "words",
        2,
        lambda: e.VotingClassifier(
            named(forest(), "drop", lightgbm(), lm.LogisticRegression()),
            voting="soft",
            weights=[1, 9, 2, 0.5],
        ),
    ),
    "vote of forests": ("three words", 0, lambda: e.VotingClassifier(named(forest(), _TREE), voting="soft")),
    "mean": (
        "real",
        0,
        lambda: e.VotingRegressor(named(forest_r(), boosting_r(), xgboost_r()), weights=[1, 2, 3]),
    ),
    "mean with a line": ("real", 2, lambda: e.VotingRegressor(named(forest_r(), lightgbm_r(), lm.Ridge()))),
    "stack": ("words", 2, lambda: _stack(forest(), "drop", boosting(), LinearSVC())),
    "stack of trees": ("three", 2, lambda: _stack(forest(), xgboost())),
    "stack under trees": (
        "three words",
        3,
        lambda: _stack(forest(10, max_depth=None), histogram(), final_estimator=forest(), passthrough=True),
    ),
    "stack of labels": (
        "three",
        1,
        lambda: _stack(
            forest(),
            lm.SGDClassifier(random_state=0),
            stack_method="predict",
            final_estimator=lm.RidgeClassifier(),
        ),
    ),
    "stack of lines": (
        "three",
        1,
        lambda: _stack(
            LinearDiscriminantAnalysis(),
            lm.SGDClassifier("log_loss", random_state=0),
            final_estimator=lightgbm(),
        ),
    ),
    "stacked regressors": (
        "real",
        2,
        lambda: e.StackingRegressor(named(forest_r(), lightgbm_r()), cv=2, passthrough=True),
    ),
    "several targets": ("reals", 0, lambda: MultiOutputRegressor(xgboost_r())),
    "several means": (
        "reals",
        3,
        lambda: MultiOutputRegressor(e.VotingRegressor(named(forest_r(), lm.Lasso(0.1)))),
    ),
    "several labels": ("labels", 0, lambda: MultiOutputClassifier(forest(max_depth=None))),
    "several margins": ("labels", 0, lambda: MultiOutputClassifier(boosting())),
    "several boosters": ("labels", 0, lambda: MultiOutputClassifier(xgboost())),
    "several kinds of class": ("mixed", 2, lambda: MultiOutputClassifier(forest())),
    "one against the rest": ("three words", 3, lambda: OneVsRestClassifier(forest(4, max_depth=None))),
    "one margin against the rest": ("three", 3, lambda: OneVsRestClassifier(boosting())),
    "one against one other": ("words", 1, lambda: OneVsRestClassifier(xgboost())),
    "each label against the rest": ("labels", 3, lambda: OneVsRestClassifier(lightgbm())),
    "bagging": ("three words", 0, lambda: e.BaggingClassifier(max_features=0.5, random_state=0)),
    "bagging of some classes": (
        "rare",
        0,
        lambda: e.BaggingClassifier(
            e.VotingClassifier(named(_TREE), voting="soft"), max_samples=40, random_state=0
        ),
    ),
    "bagged boosters": (
        "two",
        4,
        lambda: Calibrated(e.BaggingClassifier(boosting(), 2, random_state=0), cv=2),
    ),
    "bagged regressors": (
        "reals",
        0,
        lambda: e.BaggingRegressor(bootstrap_features=True, max_features=3, random_state=0),
    ),
    "AdaBoost": ("words", 0, _boosted),
    "AdaBoost of three": ("three", 0, lambda: _boosted(_TREE)),
    "AdaBoost of forests": ("three", 8, lambda: _boosted(forest(2, max_depth=2))),
    "calibrated AdaBoost": ("two", 2, lambda: Calibrated(_boosted(), cv=2)),
    "median": ("real", 1, lambda: e.AdaBoostRegressor(n_estimators=12, random_state=0)),
    "isolation": ("real", 0, lambda: e.IsolationForest(n_estimators=9, random_state=0)),
    "isolation by some columns": (
        "real",
        0,
        lambda: e.IsolationForest(n_estimators=9, max_features=2, contamination=0.2, random_state=0),
    ),
    "grid": ("two", 2, lambda: Calibrated(GridSearchCV(boosting(), _DEPTHS, cv=2), cv=2)),
    "random search": ("real", 0, lambda: RandomizedSearchCV(forest_r(), _DEPTHS, n_iter=2, cv=2)),
    "halving": ("two", 0, lambda: HalvingGridSearchCV(_boosted(), {"n_estimators": [2, 3]}, cv=2)),
}


def fitted(estimator, target, frame=TRAIN):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return estimator.fit(frame, TARGETS[target])


@functools.cache
def case(name):
    target, _, make = CASES[name]
    return fitted(make(), target)


def opened(estimator):
    return saved.read(pickle.dumps(estimator))


def library_outputs(estimator, frame):
    """What docs/wrappers.md says that the outputs are."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        labels = estimator.predict(frame)
        if is_regressor(estimator):
            return {"prediction": labels.reshape(len(frame), -1)}
        if isinstance(estimator, e.IsolationForest):
            scores = np.column_stack([-estimator.score_samples(frame), 1 + estimator.score_samples(frame)])
        elif hasattr(estimator, "predict_proba"):
            scores = estimator.predict_proba(frame)
        else:
            scores = 1.0 * (labels[:, None] == estimator.classes_)
    if isinstance(scores, list):
        pairs = all(each.shape[1] == 2 for each in scores)
        scores = np.hstack([each[:, 1:] if pairs else each for each in scores])
    return {"label": labels, "probabilities": scores}


def assert_same(found, expected, tolerance):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        if name == "label":
            assert found[name].tolist() == values.tolist()
        else:
            np.testing.assert_allclose(found[name], values, rtol=tolerance, atol=tolerance)


def assert_agrees(estimator, model, frame=ROWS, rows=None, **options):
    """The NumPy engine, and a conversion for each input type. XGBoost itself works in float32."""
    rows = frame.to_numpy() if rows is None else rows
    expected, close = library_outputs(estimator, frame), 1e-5 if b"xgboost" in model.content else 1e-11
    assert_same(interpret(model, {"features": rows}), expected, close)
    for input_type, tolerance in (("float64", close), ("float32", 1e-5)):
        graph = build(model, ConversionOptions(input_type=input_type, **options)).graph
        assert_same(run_on_cpu(graph, {"features": rows.astype(input_type)}), expected, tolerance)
