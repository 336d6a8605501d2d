"""Runs in Hummingbird's own environment: `python hummingbird_export.py SOURCE ROWS.npy FOLDER STRATEGY...`.

Writes Hummingbird's ONNX form of the source by each strategy.
"""

import functools
import json
import os
import pickle
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import hummingbird.ml
import lightgbm
import numpy as np
import torch
import xgboost


def estimator(source):
    if source.suffix == ".pickle":
        return pickle.loads(source.read_bytes())
    if source.suffix == ".txt":
        return lightgbm.Booster(model_file=source)
    document = json.loads(source.read_text())
    parameters = document["learner"]["learner_model_param"]
    # Hummingbird needs an XGBoost from before base scores became lists.
    parameters["base_score"] = parameters["base_score"].strip("[]").split(",")[0]
    kind = "classifier" if int(parameters["num_class"]) else "regressor"
    model = xgboost.XGBClassifier() if kind == "classifier" else xgboost.XGBRegressor()
    model._estimator_type = kind  # That XGBoost looks for this, and scikit-learn no longer sets it.
    model.load_model(bytearray(json.dumps(document).encode()))
    return model


def main(source, rows, folder, strategies):
    torch.onnx.export = functools.partial(torch.onnx.export, dynamo=False)
    for strategy in strategies:
        settings = {"tree_implementation": strategy}
        converted = hummingbird.ml.convert(estimator(source), "onnx", rows, extra_config=settings)
        (folder / f"{strategy}.onnx").write_bytes(converted.model.SerializeToString())


if __name__ == "__main__":
    main(Path(sys.argv[1]), np.load(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
