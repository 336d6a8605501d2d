"""Time to open large boosters, over the library's own: `python -m tests.benchmarks.reading`."""

import time

import lightgbm
import numpy as np
import xgboost

from tensorwood.formats.load import read
from tests.support.boosters import load_xgboost, saved


def seconds(function, content):
    times = []
    for _ in range(3):
        started = time.process_time()
        function(content)
        times.append(time.process_time() - started)
    return min(times)


def load_lightgbm(content):
    return lightgbm.Booster(model_str=content.decode())


def main():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 8)), rng.normal(size=4000)
    deep = xgboost.train(
        {"max_depth": 12, "eta": 0.002, "max_bin": 32, "subsample": 0.8}, xgboost.DMatrix(X, y), 1000
    )
    stumps = xgboost.train(
        {"max_depth": 2, "num_parallel_tree": 100, "max_bin": 8}, xgboost.DMatrix(X[:200], y[:200]), 200
    )
    settings = {
        "num_leaves": 255,
        "min_data_in_leaf": 2,
        "learning_rate": 0.002,
        "max_bin": 32,
        "verbose": -1,
    }
    leafy = lightgbm.train(settings, lightgbm.Dataset(X, y), 1000)
    print(f"{'File':16}{'MB':>6}{'Trees':>8}{'Nodes':>10}{'CPU s':>8}{'Over the library':>18}")
    for name, content, library in [
        ("XGBoost JSON", saved(deep, "json"), load_xgboost),
        ("XGBoost UBJSON", saved(deep, "ubj"), load_xgboost),
        ("XGBoost UBJSON", saved(stumps, "ubj"), load_xgboost),
        ("LightGBM text", saved(leafy), load_lightgbm),
    ]:
        forest, ours = read(content).ensembles[0].forest, seconds(read, content)
        ratio = ours / seconds(library, content)
        sizes = f"{len(content) / 1e6:6.0f}{forest.n_trees:8,}{forest.n_nodes:10,}"
        print(f"{name:16}{sizes}{ours:8.2f}{ratio:18.1f}")


if __name__ == "__main__":
    main()
