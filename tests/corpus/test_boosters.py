"""Public XGBoost and LightGBM files, in the folder that TENSORWOOD_CORPUS names."""

import os
from pathlib import Path

import lightgbm
import numpy as np
import pytest

import tensorwood
from tensorwood.base.errors import ModelError
from tensorwood.formats.load import load, read
from tensorwood.formats.xgboost.write import to_json
from tests.support.boosters import assert_matches, assert_predicts, load_xgboost

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")


def files(*patterns):
    return sorted(path for pattern in patterns for path in Path(CORPUS).glob(pattern)) if CORPUS else []


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=[path.name for path in paths])


REFUSED = files("models/refuse_*dump*", "models/xgb*gblinear*")


@each(REFUSED)
def test_a_file_without_usable_trees_is_refused_with_the_line_that_exports_one(path):
    with pytest.raises(ModelError, match=r"(dump|gblinear).*save_model\("):
        load(path)


@each([path for path in files("models/xgb*", "models/lgbm*") if path not in REFUSED])
def test_a_public_model_converts_and_matches_its_library(path):
    is_lightgbm = path.name.startswith("lgbm")
    booster = lightgbm.Booster(model_file=path) if is_lightgbm else load_xgboost(path.read_bytes())
    assert_matches(load(path), booster, count=200)


@each(files("xgboost-versions/*.json", "xgboost-versions/*.ubj"))
def test_a_file_of_any_version_converts_exports_and_matches_the_version_that_wrote_it(path):
    expected, model = np.load(path.with_name("expected.npz")), load(path)
    asks_for_offset = any(word in path.name for word in ("poisson", "gamma", "tweedie"))
    assert ["--offset" in each for each in model.warnings] == [True] * asks_for_offset
    assert_predicts(model, expected["rows"], expected[path.name])
    assert_predicts(read(to_json(model)[0]), expected["rows"], expected[path.name], strategies=())


def test_the_oldest_binary_file_converts_and_verifies():
    path = Path(CORPUS, "models", "refuse_xgb_legacy_binary.model")
    assert tensorwood.verify(path, tensorwood.convert(path), device="cpu").equivalent
