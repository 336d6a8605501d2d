"""Preprocessing from a file of its own, and the warning when it has been forgotten."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, MinMaxScaler, OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

from tensorwood import load
from tensorwood.base.errors import ModelError
from tensorwood.data.match import load_rows
from tests.support.archives import tarred
from tests.support.commands import LOANS, tensorwood  # noqa: F401
from tests.support.pipelines import NUMBERS, WORDS, assert_agrees, ours, signal, table, written
from tests.support.verifying import libraries_in_process  # noqa: F401

FRAME = table(300, 0, gaps=False)
TARGET = signal(FRAME)


def saved(value, path):
    joblib.dump(value, path)
    return path


def native(estimator, folder):
    if isinstance(estimator, LGBMRegressor):
        estimator.booster_.save_model(folder / "model.txt")
        return folder / "model.txt"
    if not hasattr(estimator, "save_model"):
        return saved(estimator, folder / "model.joblib")
    estimator.save_model(
        path := folder / ("model.json" if isinstance(estimator, XGBRegressor) else "model.cbm")
    )
    return path


@pytest.mark.parametrize(
    "estimator",
    [
        XGBRegressor(n_estimators=5),
        LGBMRegressor(n_estimators=5, verbose=-1),
        CatBoostRegressor(n_estimators=5, verbose=0, allow_writing_files=False),
        RandomForestRegressor(3, max_depth=5),
        BaggingRegressor(n_estimators=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.filterwarnings("ignore")
def test_a_column_transformer_goes_in_front_of_any_native_model(estimator, tmp_path):
    columns = make_column_transformer(
        (StandardScaler(), NUMBERS), (OneHotEncoder(), WORDS), sparse_threshold=1
    )
    pipeline = make_pipeline(columns, estimator).fit(FRAME, TARGET)
    model = load(native(estimator, tmp_path), preprocess=saved(columns, tmp_path / "columns.pkl"))
    assert_agrees(pipeline, FRAME, tmp_path, model)


def test_a_bundles_encoders_and_scaler_apply_to_their_own_columns(tmp_path):
    encoders = {name: LabelEncoder().fit(FRAME[name]) for name in WORDS}
    scaler, coded = (
        MinMaxScaler().fit(FRAME[["balance", "age"]]),
        FRAME[["age", "region", "ratio", "plan", "balance"]].copy(),
    )
    for name, encoder in encoders.items():
        coded[name] = encoder.transform(coded[name])
    coded[["balance", "age"]] = scaler.transform(coded[["balance", "age"]])
    forest = RandomForestRegressor(3, max_depth=6).fit(coded, TARGET)
    parts = {"model": forest, "encoders": encoders, "scaler": scaler, "target": LabelEncoder().fit(["a"])}
    path = saved(parts, tmp_path / "bundle.pkl")
    model = load(path, preprocess=path)
    np.testing.assert_allclose(ours(model, FRAME, tmp_path)[:, 0], forest.predict(coded))
    assert model.warnings == (
        "bundle.pkl also holds “target” (a sklearn LabelEncoder), which is not applied.",
    )


def test_an_archive_warns_only_of_the_preprocessing_that_is_still_left_out(tmp_path):
    scaler = StandardScaler().fit(FRAME[NUMBERS])
    forest = RandomForestRegressor(2, max_depth=2).fit(scaler.transform(FRAME[NUMBERS]), TARGET)
    model, step, bundle = map(pickle.dumps, (forest, scaler, {"scaler": scaler, "model": forest}))

    def warnings(members, front):
        (tmp_path / "model.tar.gz").write_bytes(tarred(members))
        (tmp_path / "s.pkl").write_bytes(front)
        assert "NOT applied" in load(tmp_path / "model.tar.gz").warnings[0]
        return load(tmp_path / "model.tar.gz", preprocess=tmp_path / "s.pkl").warnings

    assert warnings({"model.pkl": bundle}, bundle) == ()
    assert warnings({"model.pkl": model, "scaler.pkl": step}, step) == ()
    assert warnings({"model.pkl": model, "s.pkl": step, "more.pkl": pickle.dumps(MinMaxScaler())}, step) == (
        "Only s.pkl is put in front of the model, and not what lies beside it: “more.pkl”.",
    )


@pytest.fixture
def apart(tmp_path):
    scaler = StandardScaler().fit(FRAME[NUMBERS])
    booster = XGBRegressor(n_estimators=8).fit(scaler.transform(FRAME[NUMBERS]), TARGET)
    return (
        native(booster, tmp_path),
        saved(scaler, tmp_path / "scaler.pkl"),
        written(FRAME[NUMBERS], tmp_path),
    )


def test_the_flag_is_recorded_and_a_file_made_with_it_differs_from_the_bare_model(
    apart,
    tensorwood,  # noqa: F811
    tmp_path,
):
    (model, scaler, rows), converted = apart, tmp_path / "converted.onnx"
    assert tensorwood("convert", model, "--preprocess", scaler, "-o", scaler)[0] == 2
    assert tensorwood("convert", model, "--preprocess", scaler, "-o", converted)[0] == 0
    status, printed, _ = tensorwood(
        "verify", model, converted, "--preprocess", scaler, "--data", rows, "--json"
    )
    report = json.loads(printed)
    assert (status, report["warnings"]) == (0, [])
    assert f"--preprocess {scaler}" in report["command"]
    assert "XGBoost" in report["reference"]
    status, printed, _ = tensorwood("verify", model, converted, "--json")
    assert status == 1
    assert "with --preprocess “scaler.pkl”" in json.loads(printed)["warnings"][0]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (StandardScaler().fit(FRAME[NUMBERS[:3]]), "gives 3 columns, and the model reads 4"),
        (LabelEncoder().fit(["a"]), "in a dict by column name"),
        ([StandardScaler().fit(FRAME[NUMBERS]), MinMaxScaler().fit(FRAME[NUMBERS])], "in which order"),
        (StandardScaler(), "not fitted"),
    ],
)
def test_preprocessing_that_does_not_fit_is_refused(value, words, apart, tmp_path):
    with pytest.raises(ModelError, match=words):
        load(apart[0], preprocess=saved(value, tmp_path / "other.pkl"))


def test_other_mistakes_are_named(apart, tmp_path):
    model, scaler, rows = apart
    for given, front, words in (
        (scaler, None, "only prepares columns"),
        (model, rows, "no pickle"),
        (model, tmp_path / "absent.pkl", "no such file"),
        (LOANS.model, scaler, "ONNX model keeps the inputs"),
    ):
        with pytest.raises(ModelError, match=words):
            load(given, preprocess=front)


def test_a_forgotten_scaler_is_noticed_even_in_one_row(apart, tmp_path):
    model, scaler, rows = apart
    assert load_rows(rows, load(model, preprocess=scaler)).warnings == ()
    for count in (300, 1):
        (warning,) = load_rows(written(FRAME[NUMBERS][:count], tmp_path), load(model)).warnings
        assert "x[0]" in warning
        assert "--preprocess" in warning


def test_flags_rare_events_stand_ins_and_tails_are_no_sign_of_one(tmp_path):
    rng, count = np.random.default_rng(0), 3000
    frame = pd.DataFrame(
        {
            "flag": rng.integers(2, size=count),
            "claims": rng.poisson(4, count) * (rng.random(count) < 0.03),
            "paid": rng.uniform(5000, 6000, count).round() * (rng.random(count) < 0.05),
            "days": np.where(rng.random(count) < 0.9, 999, rng.integers(20, size=count)),
            "tail": rng.random(count).round(4),
            "once": rng.normal(500, 200, count).round(),
        }
    )
    target = frame.flag + frame.claims + frame.paid / 2000 + frame.days % 999 / 5 + (frame.once > 30)
    target += 200 * (frame["tail"] - 0.97).clip(0)
    model = load(native(XGBRegressor(n_estimators=15).fit(frame, target), tmp_path))
    assert load_rows(written(frame, tmp_path), model).warnings == ()
