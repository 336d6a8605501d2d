import json
import pickle
import re

import numpy as np
import xgboost
from sklearn.tree import DecisionTreeRegressor

from tests.support.commands import LOANS, RENTS


def test_the_text_names_features_categories_and_classes(tensorwood):
    assert "district: centre, east, harbour, north, south, west" in tensorwood("inspect", RENTS.model)[1]
    assert re.search(r"Classes +approve, decline", tensorwood("inspect", LOANS.model)[1])


def test_version_1_of_the_json_keeps_its_keys(tensorwood):
    summary = json.loads(tensorwood("inspect", LOANS.model, "--json")[1])
    assert (summary["format"], summary["version"], summary["library"]) == ("tensorwood-summary", 1, "ONNX")
    assert summary.keys() >= {"path", "sha256", "library_version", "facts", "warnings"}
    assert summary["inputs"][0].keys() >= {"name", "type", "shape", "features", "categories"}
    (ensemble,) = summary["ensembles"]
    assert ensemble.keys() >= {"name", "location", "depth", "features", "features_used", "category_splits"}
    assert ensemble.keys() >= {"linear_leaves", "precision", "outputs", "aggregate", "transform"}
    assert ensemble["classes"] == ["approve", "decline"]
    assert ensemble["nodes"] == 2 * ensemble["leaves"] - ensemble["trees"]


def test_a_converted_file_is_reported_as_having_no_trees(tensorwood, tmp_path):
    tensorwood("convert", RENTS.model, "-o", tmp_path / "out.onnx")
    status, out, _ = tensorwood("inspect", tmp_path / "out.onnx")
    assert status == 0
    assert "nothing to convert" in out


def test_all_trees_goes_past_the_best_round(tensorwood, tmp_path):
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(np.eye(4), np.arange(4)), 5)
    booster.set_attr(best_iteration="1")
    booster.save_model(path := tmp_path / "stopped.json")
    counts = [json.loads(tensorwood("inspect", path, "--json", *flag)[1]) for flag in ([], ["--all-trees"])]
    assert [summary["ensembles"][0]["trees"] for summary in counts] == [2, 5]


def test_a_pickle_opens_without_consent(tensorwood, tmp_path):
    path = tmp_path / "tree.pkl"
    path.write_bytes(pickle.dumps(DecisionTreeRegressor().fit(np.eye(4), np.arange(4))))
    assert "DecisionTreeRegressor" in tensorwood("inspect", path)[1]
