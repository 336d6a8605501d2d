"""Train the benchmark forests: `python -m tests.benchmarks.forests FOLDER`.

Each is saved as its library's own file and as that library's usual ONNX export, with the tree operator.
"""

import argparse
import pickle
from functools import partial
from pathlib import Path

import numpy as np

ROWS, FEATURES = 20_000, 30
CATEGORICAL = [0, 1, 2, 3]
SIX = ("xgb_depth3", "xgb_depth6", "xgb_depth8", "lgbm_255_leaves", "random_forest", "catboost_depth6")
MORE = ("xgb_10_classes", "lgbm_nan_categories")
MANY_ENSEMBLES = ("isolation_forest", "bagging")


def rows_for(name, count, seed=1):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((count, FEATURES), np.float32)
    if name == "lgbm_nan_categories":
        rows[:, CATEGORICAL] = rng.integers(0, 24, (count, len(CATEGORICAL)))
        rows[rng.random(rows.shape) < 0.05] = np.nan
    return rows


def training_data(name):
    rows = rows_for(name, ROWS, seed=0)
    x = np.nan_to_num(rows, nan=1.5).astype(np.float64)
    if name == "lgbm_nan_categories":
        x[:, CATEGORICAL] = 1.4 * np.sin(7 * x[:, CATEGORICAL])
    rng = np.random.default_rng(2)
    signal = 2 * np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + np.abs(x[:, 3]) + x @ rng.normal(0, 0.2, FEATURES)
    return rows, signal + rng.normal(0, 0.5, ROWS)


def _input():
    from onnxmltools.convert.common.data_types import FloatTensorType

    return [("features", FloatTensorType([None, FEATURES]))]


def xgboost_model(stem, rows, target, trees, depth, classes=0):
    import onnxmltools
    import xgboost

    if classes:
        target = np.digitize(target, np.quantile(target, np.arange(1, classes) / classes))
    kind = xgboost.XGBClassifier if classes else xgboost.XGBRegressor
    model = kind(n_estimators=trees // (classes or 1), max_depth=depth, learning_rate=0.1).fit(rows, target)
    model.save_model(stem.with_suffix(".json"))
    return onnxmltools.convert_xgboost(model, initial_types=_input()).SerializeToString()


def lightgbm_model(stem, rows, target, trees, leaves, categorical="auto"):
    import lightgbm
    import onnxmltools

    data = lightgbm.Dataset(rows, target, categorical_feature=categorical)
    model = lightgbm.train({"num_leaves": leaves, "verbose": -1, "seed": 0}, data, trees)
    model.save_model(stem.with_suffix(".txt"))
    return onnxmltools.convert_lightgbm(model, initial_types=_input()).SerializeToString()


def random_forest(stem, rows, target):
    import skl2onnx
    from sklearn.ensemble import RandomForestRegressor

    model = RandomForestRegressor(50, random_state=0, n_jobs=-1).fit(rows, target).set_params(n_jobs=1)
    stem.with_suffix(".pickle").write_bytes(pickle.dumps(model))
    return skl2onnx.to_onnx(model, rows[:1]).SerializeToString()


def many_ensembles(stem, rows, target, kind):
    import skl2onnx
    from sklearn import ensemble

    model = getattr(ensemble, kind)(n_estimators=200, max_samples=256, random_state=0).fit(rows, target > 0)
    return skl2onnx.to_onnx(model, rows[:1], target_opset={"": 17, "ai.onnx.ml": 3}).SerializeToString()


def catboost_model(stem, rows, target):
    import catboost

    model = catboost.CatBoostRegressor(500, depth=6, verbose=0, allow_writing_files=False).fit(rows, target)
    model.save_model(str(stem.with_suffix(".json")), format="json")
    model.save_model(str(stem.with_suffix(".onnx")), format="onnx")
    return stem.with_suffix(".onnx").read_bytes()


TRAINERS = {
    "xgb_depth3": partial(xgboost_model, trees=500, depth=3),
    "xgb_depth6": partial(xgboost_model, trees=500, depth=6),
    "xgb_depth8": partial(xgboost_model, trees=500, depth=8),
    "lgbm_255_leaves": partial(lightgbm_model, trees=200, leaves=255),
    "random_forest": random_forest,
    "catboost_depth6": catboost_model,
    "xgb_10_classes": partial(xgboost_model, trees=500, depth=6, classes=10),
    "lgbm_nan_categories": partial(lightgbm_model, trees=200, leaves=63, categorical=CATEGORICAL),
    "isolation_forest": partial(many_ensembles, kind="IsolationForest"),
    "bagging": partial(many_ensembles, kind="BaggingClassifier"),
    "xgb_5000_trees": partial(xgboost_model, trees=5000, depth=6),
}


def make(folder):
    """Train whichever forests the folder lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, train in TRAINERS.items():
        path = folder / f"{name}.onnx"
        if not path.exists():
            print("Training", name, flush=True)
            path.write_bytes(train(folder / name, *training_data(name)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    make(parser.parse_args().folder)
