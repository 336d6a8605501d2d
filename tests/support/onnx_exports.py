"""Small models exported by skl2onnx, onnxmltools and CatBoost, each with rows to feed it."""

import functools
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx

_RNG = np.random.default_rng(0)
X = _RNG.normal(size=(150, 4)).astype(np.float32)
X[:, 3] = _RNG.integers(0, 8, len(X))
Y = X[:, 0] + X[:, 1] * X[:, 2] + np.isin(X[:, 3], [1, 4, 6])
TWO, THREE = (Y > 0.5).astype(int), np.digitize(Y, [0, 1])
NAMES = np.array(["low", "middle", "high"], object)


def _sklearn(module, name, target, dtype=np.float32, options=None, **settings):
    import importlib

    from skl2onnx import to_onnx

    estimator = getattr(importlib.import_module(f"sklearn.{module}"), name)(random_state=0, **settings)
    graph = to_onnx(
        estimator.fit(X.astype(dtype), target),
        X[:1].astype(dtype),
        options=options,
        target_opset={"": 17, "ai.onnx.ml": 3},
    )
    return graph, {"X": X.astype(dtype)}


def _pipeline(with_text):
    import pandas
    from skl2onnx import to_onnx
    from sklearn import compose, ensemble, impute, pipeline, preprocessing

    table = pandas.DataFrame(
        {"age": np.where(X[:, 2] > 1, np.nan, X[:, 0]), "income": X[:, 1], "debt": X[:, 2]}
    )
    table["region"] = NAMES[X[:, 3].astype(int) % 3] if with_text else X[:, 3].astype(np.int64)
    steps = [
        (
            "filled",
            pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler()),
            ["age", "income"],
        ),
        ("coded", preprocessing.OneHotEncoder(sparse_output=False), ["region"]),
        ("kept", "passthrough", ["debt"]),
    ]
    forest = ensemble.RandomForestClassifier(4, max_depth=4, random_state=0)
    fitted = pipeline.make_pipeline(compose.ColumnTransformer(steps), forest).fit(table, THREE)
    feeds = {name: np.asarray(table[name])[:, None] for name in table}
    return to_onnx(fitted, table[:1].astype({"region": object if with_text else np.int64})), feeds


def _booster(library, name, target, **fit):
    import importlib

    import onnxmltools
    from onnxmltools.convert.common.data_types import FloatTensorType

    settings = {"min_child_samples": 3, "min_data_per_group": 3, "cat_smooth": 1, "verbose": -1}
    estimator = getattr(importlib.import_module(library), name)(
        n_estimators=4, max_depth=4, n_jobs=1, **(settings if library == "lightgbm" else {})
    )
    exporter = getattr(onnxmltools, f"convert_{library}")
    return exporter(estimator.fit(X, target, **fit), initial_types=[("X", FloatTensorType([None, 4]))]), {
        "X": X
    }


def _catboost(name, target):
    import catboost

    estimator = getattr(catboost, name)(
        iterations=4, depth=3, verbose=0, thread_count=1, allow_writing_files=False
    )
    with tempfile.TemporaryDirectory() as folder:
        estimator.fit(X, target).save_model(str(Path(folder, "model.onnx")), format="onnx")
        return onnx.load(Path(folder, "model.onnx")), {"features": X}


_ensemble = functools.partial(_sklearn, "ensemble")
EXPORTS = {
    "decision tree": lambda: _sklearn("tree", "DecisionTreeClassifier", NAMES[THREE]),
    "decision paths": lambda: _ensemble(
        "RandomForestClassifier", THREE, n_estimators=2, options={"decision_path": True, "zipmap": False}
    ),
    "random forest": lambda: _ensemble("RandomForestClassifier", TWO, n_estimators=4),
    "several targets": lambda: _ensemble("ExtraTreesRegressor", np.c_[Y, -Y], n_estimators=4, max_depth=5),
    "gradient boosting": lambda: _ensemble("GradientBoostingClassifier", TWO, n_estimators=4),
    "float64 classifier": lambda: _ensemble("RandomForestClassifier", THREE, np.float64, n_estimators=4),
    "histogram boosting": lambda: _ensemble("HistGradientBoostingRegressor", Y, max_iter=4),
    "adaboost": lambda: _ensemble("AdaBoostClassifier", THREE, n_estimators=5),
    "adaboost regressor": lambda: _ensemble("AdaBoostRegressor", Y, n_estimators=5),
    "bagging": lambda: _ensemble("BaggingClassifier", THREE, n_estimators=4),
    "isolation forest": lambda: _ensemble("IsolationForest", None, n_estimators=6),
    "pipeline": lambda: _pipeline(with_text=False),
    "pipeline with text": lambda: _pipeline(with_text=True),
    "xgboost": lambda: _booster("xgboost", "XGBClassifier", THREE),
    "lightgbm": lambda: _booster(
        "lightgbm", "LGBMClassifier", (X[:, 0] + 0.5 < Y) * 1, categorical_feature=[3]
    ),
    "catboost": lambda: _catboost("CatBoostClassifier", 3 + 2 * TWO),
    "catboost regressor": lambda: _catboost("CatBoostRegressor", Y),
}


@functools.cache
def exported(name):
    """The graph, and feeds for it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return EXPORTS[name]()
