"""What a booster's file leaves out: an offset, a missing value, and the meaning of sparse rows."""

import json
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingRegressor, RandomForestRegressor, VotingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

import tensorwood as tw
from tensorwood.encode.strategy import Strategy
from tensorwood.explanation.words import node_text, step
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.session import Session
from tests.support.boosters import target, training_data
from tests.support.commands import LOANS, tensorwood  # noqa: F401
from tests.support.verifying import edit_table, libraries_in_process, with_forest  # noqa: F401

X, SIGNAL = training_data()
FRAME = pd.DataFrame(X, columns=list("abcd"))
OFFSETS = np.random.default_rng(1).normal(size=(len(X), 3))
SMALL = {"n_estimators": 3, "max_depth": 3, "n_jobs": 1}
KINDS = {"positive": 1, "binary": 1, "classes": 3}


def from_xgboost(path, kind, offset, **parameters):
    objective = {"positive": "count:poisson", "binary": "binary:logistic", "classes": "multi:softprob"}[kind]
    matrix = xgboost.DMatrix(FRAME, target(SIGNAL, kind), base_margin=offset)
    parameters |= {"objective": objective, "base_score": 0.3, "max_depth": 3, "nthread": 1}
    booster = xgboost.train(parameters | ({"num_class": 3} if kind == "classes" else {}), matrix, 3)
    path.write_bytes(booster.save_raw("json"))
    return booster.predict(matrix)


def from_dart(path, kind, offset):
    return from_xgboost(path, kind, offset, booster="dart", rate_drop=0.5, one_drop=1)


def from_lightgbm(path, kind, offset):
    """What it predicts with an init_score shows only to a metric, in training."""
    objective = {"positive": "poisson", "binary": "binary", "classes": "multiclass"}[kind]
    rows, seen = lightgbm.Dataset(FRAME, target(SIGNAL, kind), init_score=offset), []
    parameters = {"objective": objective, "num_class": KINDS[kind], "verbose": -1, "num_threads": 1}

    def metric(scores, _):
        seen.append(scores.copy())
        return "none", 0, False

    lightgbm.train(parameters | {"num_leaves": 6}, rows, 3, [rows], feval=metric).save_model(path)
    return seen[-1]


def from_catboost(path, kind, offset):
    catboost = pytest.importorskip("catboost")
    loss = {"positive": "Poisson", "binary": "Logloss", "classes": "MultiClass"}[kind]
    pool = catboost.Pool(FRAME, target(SIGNAL, kind), baseline=offset)
    fitted = catboost.CatBoost(
        {"loss_function": loss, "iterations": 3, "depth": 3, "thread_count": 1, "allow_writing_files": False}
    ).fit(pool, verbose=False)
    fitted.set_scale_and_bias(0.8, [0.4, -0.2, 0.1][: KINDS[kind]])
    fitted.save_model(str(path))
    return fitted.predict(pool, prediction_type="Exponent" if kind == "positive" else "Probability")


def assert_scores(model, data, expected):
    outputs, expected = tw.predict(model, data), np.reshape(expected, (np.shape(data)[0], -1))
    scores = outputs.get("probabilities", outputs.get("prediction"))
    np.testing.assert_allclose(scores[:, -expected.shape[1] :], expected, rtol=2e-5, atol=2e-6)


def assert_holds(model, data, expected, strategies=("auto",), independent=True, **options):
    assert_scores(model, data, expected)
    for strategy in strategies:
        conversion = tw.convert(model, strategy=strategy, **options)
        assert_scores(conversion, data, expected)
    report = tw.verify(model, conversion, data, device="cpu")
    assert report.equivalent, report.verdict
    assert report.independent == independent, report.not_tested
    assert report.coverage.reached_leaves == report.coverage.reachable_leaves
    return report


def pickled(thing, folder, name="model.pkl"):
    (folder / name).write_bytes(pickle.dumps(thing))
    return folder / name


EVERY = [each.value for each in Strategy]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("train", [from_xgboost, from_dart, from_lightgbm, from_catboost])
def test_an_offset_is_added_as_in_the_library(tmp_path, train, kind):
    offset = OFFSETS[:, : KINDS[kind]]
    expected = train(tmp_path / "model", kind, offset.squeeze().copy())
    names = ["o1", "o2", "o3"][: KINDS[kind]]
    table = pd.concat([pd.DataFrame(offset, columns=names).iloc[:, ::-1], FRAME], axis=1)
    model = tw.load(tmp_path / "model", offset=",".join(names))
    assert model.warnings == ()
    report = assert_holds(model, table, expected, EVERY if train is not from_dart else ["auto"])
    assert [each.name for each in report.inputs] == [*"abcd", *names]
    assert "offset" in report.inputs[-1].values
    warnings = tw.load(tmp_path / "model").warnings
    assert ["--offset" in each for each in warnings] == ([True] if kind == "positive" else [])


@pytest.mark.parametrize("train", [from_xgboost, from_lightgbm, from_catboost])
def test_verify_finds_a_mishandled_offset(tmp_path, train):
    train(tmp_path / "model", "classes", OFFSETS)
    model = tw.load(tmp_path / "model", offset=["o1", "o2", "o3"])
    forest = model.ensembles[0].forest
    for changes in ({"offset": None}, {"offset": forest.offset[::-1]}, {"base": forest.base + np.arange(3)}):
        misread = with_forest(model, **changes)
        # The fault is in the graph alone, and then in our reading as well, where only the library can tell.
        for original in (model, misread):
            assert not tw.verify(original, tw.convert(misread), device="cpu").equivalent


def test_a_missing_offset_is_not_scored(tmp_path):
    from_xgboost(tmp_path / "model", "binary", OFFSETS[:, 0])
    model = tw.load(tmp_path / "model", offset="o")
    conversion, table = tw.convert(model), FRAME[:3].assign(o=[0.5, np.nan, 1])
    for each in (model, conversion):
        with pytest.raises(tw.DataError, match=r"column “o”.*without its offset"):
            tw.predict(each, table)
        with pytest.raises(tw.DataError, match="no column “o” for the model's offset"):
            tw.predict(each, table.rename(columns={"o": "other"}))
    with Session(conversion.graph, CPU) as session:
        outputs = session.run({"features": table.to_numpy(np.float32)})
    assert np.isnan(outputs["probabilities"]).all(axis=1).tolist() == [False, True, False]
    assert np.isin(outputs["label"], [0, 1]).tolist() == [True, False, True]


def test_the_offset_goes_by_name_where_the_features_have_none(tmp_path):
    fitted, offset = xgboost.XGBRegressor(**SMALL).fit(X, SIGNAL, base_margin=OFFSETS[:, 0]), OFFSETS[:, 0]
    model, expected = tw.load(pickled(fitted, tmp_path), offset="o"), fitted.predict(X, base_margin=offset)
    numbered = pd.DataFrame(X, columns=["f0", "f1", "f2", "f3"]).assign(o=offset).iloc[:, ::-1]
    for each in (model, tw.convert(model)):
        for data in (FRAME.assign(o=offset)[[*"abocd"]], numbered, np.c_[X, offset]):
            assert_scores(each, data, expected)
        with pytest.raises(tw.DataError, match="no column “o” for the model's offset"):
            tw.predict(each, FRAME.assign(other=offset))


@pytest.mark.parametrize("front", [StandardScaler(), PCA(2)], ids=["folded", "derived"])
@pytest.mark.parametrize("apart", [False, True])
def test_an_offset_passes_by_the_preprocessing(tmp_path, front, apart):
    table, offset = FRAME.fillna(0).assign(o=OFFSETS[:, 0]), OFFSETS[:, 0]
    columns = ColumnTransformer([("front", front, [*"abc"]), ("kept", "passthrough", ["d"])])
    trees = xgboost.XGBRegressor(objective="count:poisson", **SMALL)
    pipeline = make_pipeline(columns, trees)
    pipeline.fit(table, target(SIGNAL, "positive"), xgbregressor__base_margin=offset)
    options = {"preprocess": pickled(columns, tmp_path, "front.pkl")} if apart else {}
    path = pickled(trees if apart else pipeline, tmp_path)
    assert "--offset" in tw.load(path, **options).warnings[-1]
    model, expected = tw.load(path, offset="o", **options), pipeline.predict(table, base_margin=offset)
    report = assert_holds(model, table, expected, independent=False, input_type="float64")
    assert "XGBoost" in report.reference
    assert tw.verify(model, tw.convert(model), device="cpu").equivalent


def test_a_baseline_beside_catboosts_categories(tmp_path):
    catboost, offset = pytest.importorskip("catboost"), OFFSETS[:, 0].copy()
    table = FRAME.assign(d=FRAME["d"].map("group {}".format))
    pool = catboost.Pool(table, target(SIGNAL, "positive"), cat_features=["d"], baseline=offset)
    fitted = catboost.CatBoostRegressor(8, depth=3, loss_function="Poisson", allow_writing_files=False)
    fitted.fit(pool, verbose=False).save_model(str(tmp_path / "model"))
    assert_holds(tw.load(tmp_path / "model", offset="o"), table.assign(o=offset), fitted.predict(pool))


def with_gaps(missing):
    """Gaps that tell something, beside real NaN and the float32 on either side."""
    rows = X.copy()
    rows[SIGNAL > 2, 2] = rows[::7, 3] = missing
    rows[:3, 2] = [*np.nextafter(np.float32(missing), np.float32([-np.inf, 3e38])), missing * (1 + 1e-9)]
    return rows


@pytest.mark.parametrize("missing", [0, -999, 0.1])
def test_a_missing_value_from_the_flag_or_the_wrapper(tmp_path, missing):
    rows = with_gaps(missing)
    fitted = xgboost.XGBClassifier(missing=missing, **SMALL).fit(rows, target(SIGNAL, "classes"))
    expected, booster = fitted.predict_proba(rows), fitted.get_booster().copy()
    booster.save_model(tmp_path / "model.json")
    report = assert_holds(tw.load(tmp_path / "model.json", missing=missing), rows, expected, EVERY)
    assert report.inputs[0].values == f"a number, or NaN or {missing} for missing"
    assert_holds(tw.load(pickled(fitted, tmp_path)), rows, expected, input_type="float64")
    booster.set_attr(scikit_learn=json.dumps({"missing": missing}))
    booster.save_model(tmp_path / "old.json")
    assert_scores(tmp_path / "old.json", rows, expected)


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize(
    "around",
    [
        lambda trees: make_pipeline(MaxAbsScaler(), trees),
        lambda trees: BaggingRegressor(trees, 2, random_state=0),
        lambda trees: VotingRegressor([("own", trees), ("plain", xgboost.XGBRegressor(**SMALL))]),
    ],
    ids=["pipeline", "bagging", "voting"],
)
def test_a_missing_value_inside_another_estimator(tmp_path, around, trusted):
    rows = pd.DataFrame(with_gaps(0)[3:], columns=list("abcd"))
    fitted = around(xgboost.XGBRegressor(missing=0, **SMALL)).fit(rows, SIGNAL[3:])
    model = tw.load(pickled(fitted, tmp_path), trust_pickle=trusted)
    assert_holds(model, rows, fitted.predict(rows), independent=trusted, input_type="float64")


def test_verify_finds_a_mishandled_missing_value(tmp_path):
    fitted = xgboost.XGBRegressor(missing=-999, **SMALL).fit(with_gaps(-999), SIGNAL)
    model = tw.load(pickled(fitted, tmp_path))
    conversion, misread = tw.convert(model), with_forest(model, missing_value=None)
    edit_table(conversion.graph, "missing_value", lambda value: np.nextafter(value, np.float32(0)))
    for faulty in (conversion, tw.convert(misread)):
        assert not tw.verify(model, faulty, device="cpu").equivalent
    (ensemble,) = model.ensembles
    assert step(ensemble, 0, np.full(4, -999.0)).finding.endswith("-999, which counts as missing")
    assert " < " in node_text(ensemble, 0) and "-999 and missing values go" in node_text(ensemble, 0)


def test_the_converted_file_records_both(tensorwood, tmp_path):  # noqa: F811
    rows, offset = with_gaps(-999), OFFSETS[:, 0]
    fitted = xgboost.XGBRegressor(objective="reg:gamma", missing=-999, **SMALL)
    fitted.fit(rows, target(SIGNAL, "positive"), base_margin=offset)
    model, converted, table, out = (tmp_path / name for name in ("m.json", "m.onnx", "t.csv", "out.csv"))
    fitted.get_booster().save_model(model)
    pd.DataFrame(rows).assign(o=offset).to_csv(table, index=False)
    pd.DataFrame(rows).to_csv(plain := tmp_path / "plain.csv", index=False)
    for command in (
        ["inspect"],
        ["predict", "--data", plain],
        ["convert", "-o", converted],
        ["verify", converted],
    ):
        assert "--offset COLUMN" in tensorwood(command[0], model, *command[1:])[2]
    with pytest.warns(match="--offset COLUMN"):
        tw.predict(model, rows)
    assert tensorwood("verify", model, converted, "--missing", -999)[0] == 1

    assert tensorwood("convert", model, "-o", converted, "--offset", "o", "--missing", -999)[::2] == (0, "")
    assert tensorwood("predict", converted, "--data", table, "-o", out)[0] == 0
    np.testing.assert_allclose(pd.read_csv(out)["prediction"], fitted.predict(rows, base_margin=offset), 2e-5)
    status, said, notes = tensorwood("verify", model, converted, "--data", table, "--json", "--device", "cpu")
    assert status == 0
    assert "converted with --offset o" in notes and "converted with --missing -999" in notes
    assert "--offset o --missing=-999" in json.loads(said)["command"]
    assert tw.verify(model, converted, device="cpu").equivalent
    assert not tw.verify(tw.load(model, offset="o"), converted, device="cpu").equivalent
    for flag in ("--missing=nan", "--missing=12345", "--offset=other"):
        status, said, _ = tensorwood("verify", model, converted, flag, "--device", "cpu")
        assert status == 1 and "The file was converted with --" in said
        assert tensorwood("predict", converted, "--data", table, flag)[0] == 2

    exported = tmp_path / "exported.json"
    assert (
        "Give XGBoost missing=-999"
        in tensorwood("export-xgboost", model, "-o", exported, "--missing=-999")[2]
    )
    status, _, error = tensorwood("export-xgboost", model, "-o", exported, "--offset", "o")
    assert status == 2 and "base_margin" in error


def test_options_that_do_not_fit_are_refused_with_the_cause(tmp_path):
    from_xgboost(three := tmp_path / "three", "classes", OFFSETS)
    from_lightgbm(light := tmp_path / "light", "binary", None)
    forest = pickled(RandomForestRegressor(2).fit(X, SIGNAL), tmp_path)
    own = pickled(xgboost.XGBRegressor(missing=-1, **SMALL).fit(X, SIGNAL), tmp_path, "own.pkl")
    coded = FRAME.assign(d=pd.Categorical(FRAME["d"].fillna(0).astype(int).astype(str)))
    xgboost.XGBRegressor(enable_categorical=True, **SMALL).fit(coded, SIGNAL).save_model(tmp_path / "c.json")
    for path, options, cause in [
        (three, {"offset": "o"}, "3 margins"),
        (light, {"offset": "o,p"}, "1 margin, so name one"),
        (light, {"offset": "a"}, "“a” twice"),
        (light, {"offset": ""}, "name is empty"),
        (forest, {"offset": "o"}, "Only XGBoost, LightGBM and CatBoost"),
        (LOANS.model, {"offset": "o"}, "ONNX graph"),
        (LOANS.model, {"missing": 0}, "ONNX graph"),
        (light, {"missing": 0}, "this is from LightGBM"),
        (own, {"missing": 0}, "says that -1 counts as missing"),
        (three, {"missing": "none"}, "must be a number"),
        (tmp_path / "c.json", {"missing": 0}, "code of a category of “d”"),
    ]:
        with pytest.raises(tw.ModelError, match=cause):
            tw.load(path, **options)


def sparse_rows():
    """Half of the zeros are stored."""
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.4, 0, np.nan_to_num(X))
    held = (rows != 0) | (np.arange(len(rows)) % 2 == 0)[:, None]
    return sparse.csr_matrix((rows[held], np.nonzero(held)), rows.shape)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "sklearn"])
def test_sparse_rows_mean_what_they_do_to_the_library(tmp_path, library):
    rows, signal = sparse_rows(), SIGNAL + 3 * (np.arange(len(X)) % 2)
    fitted = {
        "xgboost": xgboost.XGBRegressor(**SMALL),
        "lightgbm": lightgbm.LGBMRegressor(verbose=-1, **SMALL),
        "sklearn": RandomForestRegressor(random_state=0, **SMALL),
    }[library].fit(rows, signal)
    model, expected = tw.load(pickled(fitted, tmp_path), trust_pickle=True), fitted.predict(rows)
    assert (library == "xgboost") != np.array_equal(expected, fitted.predict(rows.toarray()))
    assert_holds(model, rows, expected, input_type="float64")
    for other in (rows.tocsc(), sparse.coo_array(rows), rows.tolil(), rows.todok()):
        assert_scores(model, other, fitted.predict(other.tocsr()))
    assert tw.bench(model, rows, device="cpu", batches=[10], strategies=["gemm"], seconds=0.01)


def test_sparse_rows_with_an_offset_and_those_that_are_refused(tmp_path):
    rows, offset = sparse_rows(), np.maximum(OFFSETS[:, :1], 0)
    fitted = xgboost.XGBRegressor(**SMALL).fit(rows, SIGNAL, base_margin=offset)
    model, both = (
        tw.load(pickled(fitted, tmp_path), offset="o"),
        sparse.hstack([rows, sparse.csr_matrix(offset)]),
    )
    assert_holds(model, both, fitted.predict(rows, base_margin=offset))
    with pytest.raises(tw.DataError, match=r"80\.0 GB\. Give at most 1,342 rows"):
        tw.predict(model, sparse.csr_matrix((10**5, 10**5)))
    inside = tw.load(pickled(make_pipeline(MaxAbsScaler(), fitted).fit(rows, SIGNAL), tmp_path))
    for each in (inside, tw.convert(inside)):
        with pytest.raises(tw.DataError, match="does not tell which"):
            tw.predict(each, rows)
