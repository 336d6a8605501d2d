"""`--inputs columns`: plain onnxruntime, given the raw frame, against the model's own library."""

import pickle
import warnings

import numpy as np
import onnx
import pandas as pd
import pytest
import xgboost
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import tensorwood
from tensorwood.base.errors import TensorwoodError
from tensorwood.conversion.serving_lines import serving_lines
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.cityhash import category_hash
from tests.support import catboosts, pipelines, wrappers
from tests.support.boosters import category_frame, saved, train_lightgbm, train_xgboost
from tests.support.columns import plainly, run_lines, session_of
from tests.support.commands import LOANS, RENTS
from tests.support.commands import tensorwood as command  # noqa: F401
from tests.support.verifying import libraries_in_process  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:Row .* is not a category")
KINDS = {
    "city": ["Zürich", "Bern", "東京", "a b ", "NA"],
    "size": None,
    "shop": [30, 10, 2**40 + 1, 2**40, -5],
    "owner": [False, True],
    "grade": [0.5, 0.1, 2.0],
    "serial": [2**60, 2**60 + 1, 7],
}


def opened(folder, content, **options):
    (folder / "model").write_bytes(content if isinstance(content, bytes) else pickle.dumps(content))
    return tensorwood.load(folder / "model", **options)


def by_columns(model, **options):
    conversion = tensorwood.convert(model, inputs="columns", **options)
    onnx.checker.check_model(conversion.graph, full_check=True)
    # Or a large table could not be scored in parts.
    assert rows_are_independent(conversion.graph.graph) == rows_are_independent(
        tensorwood.convert(model, chunk_rows=options.get("chunk_rows")).graph.graph
    )
    return conversion


def assert_close(found, expected):
    np.testing.assert_allclose(found, np.reshape(expected, found.shape), rtol=1e-5, atol=1e-5)


def assert_verifies(model, conversion, **options):
    report = tensorwood.verify(model, conversion, device="cpu", **options)
    assert report.equivalent, (report.verdict, report.problems)
    return report


def with_gaps(frame, names):
    rng = np.random.default_rng(1)
    return frame.assign(**{name: frame[name].mask(rng.random(len(frame)) < 0.15) for name in names})


def lightgbm_of(columns, folder):
    frame, signal = category_frame(columns)
    frame = with_gaps(frame, set(frame) - {"serial"})
    booster = train_lightgbm(data=(frame, signal + 2 * frame.iloc[:, 0].isna().to_numpy()), rounds=12)
    names = [name for name, categories in columns.items() if categories]
    return booster, frame, opened(folder, saved(booster), category_columns=names)


def xgboost_of(columns, **options):
    frame, signal = category_frame(columns)
    frame = with_gaps(frame, frame)
    fitted = xgboost.XGBRegressor(n_estimators=8, max_depth=3, enable_categorical=True, n_jobs=1, **options)
    return fitted.fit(frame, signal), frame


@pytest.mark.parametrize(
    "options", [{}, {"chunk_rows": 7}, {"portable": True}, {"strategy": "sliced"}], ids=str
)
def test_lightgbm_with_every_kind_of_category(options, tmp_path):
    booster, frame, model = lightgbm_of(KINDS, tmp_path)
    for name, unseen in {"city": "Atlantis", "shop": 2**40 + 2, "grade": 0.25, "serial": 2**60 + 2}.items():
        frame[name] = frame[name].cat.add_categories([unseen]).mask(frame.index % 9 == len(name), unseen)
    conversion = by_columns(model, **options)
    inputs = {each.name: (each.type[7:-1], each.shape) for each in session_of(conversion).get_inputs()}
    texts = {"city": "string", "serial": "string"}
    assert inputs == {name: (texts.get(name, "double"), ["batch", 1]) for name in KINDS}
    assert_close(plainly(conversion, frame), booster.predict(frame))
    assert plainly(conversion, frame[:0]).shape == (0, 1)
    for engine in ("onnxruntime", "numpy"):
        with pytest.warns(match="Unseen categories"):
            found = tensorwood.predict(
                conversion, pipelines.written(frame.iloc[:, ::-1], tmp_path), engine=engine
            )
        assert_close(found["prediction"], booster.predict(frame))
    assert_verifies(model, conversion, data=frame)


def test_float32_categories_are_taken_as_float32(tmp_path):
    booster, frame, model = lightgbm_of(
        {"dose": pd.Index([0.1, 0.7, 3], "float32").tolist(), "x": None}, tmp_path
    )
    as_read = frame.assign(dose=frame.dose.astype(float).round(3))
    assert_close(plainly(by_columns(model), as_read), booster.predict(frame))
    assert_verifies(model, by_columns(model))


def test_xgboost_takes_float32_and_stops_at_an_unseen_category(tmp_path):
    fitted, frame = xgboost_of({"city": ["Bern", "Oslo", "Rome"], "size": None, "shop": [30, 10, 20]})
    conversion = by_columns(model := opened(tmp_path, fitted))
    assert [each.type[7:-1] for each in session_of(conversion).get_inputs()] == ["string", "float", "double"]
    assert_close(plainly(conversion, frame), fitted.predict(frame))
    assert plainly(conversion, frame[:0]).shape == (0, 1)
    for name, unseen in {"city": "Zagreb", "shop": 99}.items():
        strange = frame.assign(**{name: pd.Categorical([unseen] * len(frame))})
        with pytest.raises(xgboost.core.XGBoostError):
            fitted.predict(strange)
        with pytest.raises(Fail, match=f"“{name}” holds a category that the model was not trained on"):
            plainly(conversion, strange)
    assert_verifies(model, conversion, data=frame)


def test_a_portable_file_gives_no_score_where_it_cannot_stop(tmp_path):
    fitted, frame = xgboost_of({"size": None, "shop": [30, 10, 20]})
    conversion = by_columns(model := opened(tmp_path, fitted), portable=True)
    assert not conversion.not_lowered and [each.domain for each in conversion.graph.opset_import] == [""]
    unseen = frame.index % 5 == 0
    found = plainly(conversion, frame.assign(shop=frame.shop.astype(float).mask(unseen, 15)))
    assert_close(found, np.where(unseen, np.nan, fitted.predict(frame)))
    assert_verifies(model, conversion)


def test_offsets_and_missing_numbers_are_columns_too(tmp_path):
    fitted, frame = xgboost_of({"city": ["Bern", "Oslo"], "size": None}, missing=-999)
    frame["size"] = frame["size"].fillna(-999)
    table = frame.assign(exposure=np.linspace(-1, 1, len(frame)))
    conversion = by_columns(model := opened(tmp_path, fitted, offset="exposure"), strategy="sliced")
    assert_close(plainly(conversion, table), fitted.predict(frame, base_margin=table.exposure))
    with pytest.raises(Fail, match="takes no gap: “exposure”"):
        plainly(conversion, with_gaps(table, ["exposure"]))
    assert_verifies(model, conversion)


@pytest.mark.parametrize("seed", [1, 3, 4, 6])
def test_random_pipelines(seed, tmp_path):
    pipeline, _ = pipelines.random_pipeline(seed)
    conversion = by_columns(model := opened(tmp_path, pipeline, trust_pickle=True))
    usual = pipelines.table(60, seed + 100, gaps=False)
    changes = [{}, {"region": "moon"}, {"region": np.nan}, {"plan": np.nan}, {"grade": 7.0}, {"age": np.nan}]
    for frame in (
        usual.assign(**{k: usual[k].mask(usual.index < 9, v) for k, v in c.items()}) for c in changes
    ):
        try:
            expected = pipelines.scores(pipeline, frame)
        except ValueError:
            with pytest.raises(Fail):
                plainly(conversion, frame)
        else:
            assert_close(plainly(conversion, frame), expected)
    assert_verifies(model, conversion)


def _tells_gaps_from_unseen(words):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"word": pd.Series(rng.choice(np.array([*words, np.nan], object), 200), dtype=object)}
    )
    signal = frame.word.map({word: at for at, word in enumerate(words)}).fillna(-5)
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(encoder, HistGradientBoostingRegressor(max_iter=8)).fit(frame, signal), frame


def test_each_way_of_giving_no_text_is_a_gap_and_not_an_unseen_category(tmp_path):
    pipeline, _ = _tells_gaps_from_unseen(["a", "b"])
    conversion = by_columns(opened(tmp_path, pipeline))
    gap, unseen = pipeline.predict(pd.DataFrame({"word": pd.Series([np.nan, "c"], dtype=object)}))
    assert abs(gap - unseen) > 1 and not conversion.warnings
    cells = pd.DataFrame({"word": pd.Series(["", None, np.nan, pd.NA, "c", "NA", " "], dtype=object)})
    assert_close(plainly(conversion, cells), [gap] * 4 + [unseen] * 3)


@pytest.mark.parametrize("words", [["None", "a"], ["", "a"], ["", "nan", "None", "<NA>"]], ids=str)
def test_a_category_that_looks_like_a_gap_stays_a_category(words, tmp_path):
    pipeline, frame = _tells_gaps_from_unseen(words)
    conversion = by_columns(
        model := opened(tmp_path, pipeline, trust_pickle=True), output=tmp_path / "m.onnx"
    )
    assert any("Give a missing value in that column as the text" in each for each in conversion.warnings)
    lines = serving_lines(conversion.graph, str(tmp_path / "m.onnx"))
    assert_close(run_lines(lines, frame.where(frame.notna(), None))["prediction"], pipeline.predict(frame))
    assert_verifies(model, conversion)


def test_numbers_among_text_may_come_as_reals(tmp_path):
    frame = pd.DataFrame({"floor": pd.Series([1, 2, 3, np.nan] * 30, dtype=object)})
    steps = SimpleImputer(strategy="constant", fill_value=0), OneHotEncoder(sparse_output=False)
    front = ColumnTransformer([("floor", make_pipeline(*steps), ["floor"])])
    pipeline = make_pipeline(front, GradientBoostingRegressor(n_estimators=5)).fit(frame, np.arange(120) % 4)
    conversion = by_columns(opened(tmp_path, pipeline))
    assert_close(plainly(conversion, frame.astype(float)), pipeline.predict(frame))
    with pytest.raises(Fail, match="“floor” holds a number that the model was not trained on"):
        plainly(conversion, pd.DataFrame({"floor": [1.5]}))


@pytest.mark.parametrize("name", list(wrappers.CASES)[::9])
def test_wrappers(name):
    conversion = by_columns(model := wrappers.opened(estimator := wrappers.case(name)))
    expected = wrappers.library_outputs(estimator, wrappers.ROWS)
    assert_close(
        plainly(conversion, wrappers.ROWS), expected.get("probabilities", expected.get("prediction"))
    )
    assert_verifies(model, conversion)


@pytest.fixture(scope="module")
def people():
    return catboosts.trained(iterations=12), catboosts.people(600)[0]


def test_catboost_takes_its_names_from_a_table(people, tmp_path):
    fitted, training = people
    conversion = by_columns(model := opened(tmp_path, catboosts.cbm_of(fitted)), data=training)
    frame, _ = catboosts.people(200, seed=1, unseen=True)
    assert_close(plainly(conversion, frame), catboosts.scores_of(fitted, frame))
    assert_close(tensorwood.predict(conversion, frame)["probabilities"], catboosts.scores_of(fitted, frame))
    for refused in (frame.assign(floor=frame.floor.astype(float)), with_gaps(frame, ["city"])):
        with pytest.raises(catboosts.catboost.CatBoostError):
            fitted.predict(refused)
        with pytest.raises(Fail, match="holds a missing value"):
            plainly(conversion, refused)
    assert_verifies(model, conversion, data=frame)


def test_catboost_is_refused_while_a_category_has_no_name(people, tmp_path):
    fitted, training = people
    model = opened(tmp_path, catboosts.cbm_of(fitted))
    with pytest.raises(TensorwoodError, match=r"only by hash.*--data"):
        by_columns(model)
    with pytest.raises(TensorwoodError, match="1 category of “city” only by hash"):
        by_columns(model, data=training[training.city != "Bern"])


def test_two_texts_with_one_hash_are_one_category(tmp_path):
    twins = ["shop 19077", "shop 82856"]
    assert len({*map(category_hash, twins)}) == 1
    frame = pd.DataFrame({"shop": [*twins, "b", "c"] * 30, "x": np.linspace(0, 1, 120)})
    fitted = catboosts.trained("RMSE", frame, frame.shop.isin(twins).to_numpy(float), one_hot_max_size=5)
    conversion = by_columns(model := opened(tmp_path, catboosts.cbm_of(fitted)), data=frame)
    assert_close(plainly(conversion, frame), fitted.predict(frame))
    assert_verifies(model, conversion)


def test_odd_names(tmp_path):
    names = [
        "prediction",
        "prediction_",
        "features",
        "columns/features",
        "trees0/score/V",
        "größe m²",
        "'\"\n",
    ]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, len(names))), columns=names)
    pipeline = make_pipeline(StandardScaler(), GradientBoostingRegressor(n_estimators=9))
    pipeline.fit(frame, frame.sum(axis=1))
    conversion = by_columns(model := opened(tmp_path, pipeline), output=tmp_path / "m.onnx")
    inputs = [each.name for each in session_of(conversion).get_inputs()]
    assert inputs == ["prediction__", *names[1:4], "trees0/score/V_", *names[5:]]
    assert sum("already has a value named" in each for each in conversion.warnings) == 2
    lines = serving_lines(conversion.graph, str(tmp_path / "m.onnx"))
    assert_close(run_lines(lines, frame.iloc[:, ::-1])["prediction"], pipeline.predict(frame))
    assert_close(tensorwood.predict(tmp_path / "m.onnx", frame)["prediction"], pipeline.predict(frame))
    assert_verifies(model, conversion)


def test_serving_lines_know_of_lightgbms_underscores_and_of_nameless_columns(tmp_path):
    booster, frame, model = lightgbm_of({"home town": ["a", "b", "c"], "floor_area": None}, tmp_path)
    lines = serving_lines(by_columns(model, output=tmp_path / "m.onnx").graph, str(tmp_path / "m.onnx"))
    assert "tensorwood" not in lines.replace(str(tmp_path), "")
    assert_close(run_lines(lines, frame)["prediction"], booster.predict(frame))

    booster, rows = train_xgboost(), np.random.default_rng(0).normal(size=(20, 4))
    conversion = by_columns(model := opened(tmp_path, saved(booster)), output=tmp_path / "m.onnx")
    assert "the inputs are x0, x1, x2 and 1 more" in conversion.warnings[-1]
    lines = serving_lines(conversion.graph, str(tmp_path / "m.onnx"))
    assert_close(run_lines(lines, pd.DataFrame(rows))["prediction"], booster.inplace_predict(rows))
    assert_verifies(model, conversion)


def test_lightgbm_lists_in_doubt_are_coded_only_where_a_wrong_guess_would_show(tmp_path):
    rng = np.random.default_rng(0)
    counts, codes = rng.integers(3, size=(2, 300))
    for categories in (["a", "b", "c"], [2, 0, 1]):
        frame = pd.DataFrame({"count": counts, "kind": pd.Categorical.from_codes(codes, categories)})
        booster = train_lightgbm(data=(frame, counts + 2.0 * (codes == 1)))
        model = opened(tmp_path, saved(booster))
        assert model.columns[0].feature.doubt
        if categories[0] == 2:
            with pytest.raises(TensorwoodError, match="--category-columns"):
                by_columns(model)
            model = opened(tmp_path, saved(booster), category_columns=["kind"])
        assert_close(plainly(by_columns(model), frame), booster.predict(frame))
        assert_verifies(model, by_columns(model), data=frame)


def test_dates_are_refused(tmp_path):
    days = pd.DataFrame({"day": pd.Categorical(pd.to_datetime(["2024-01-01", "2024-02-01"] * 30))})
    fitted = HistGradientBoostingRegressor(max_iter=2).fit(days, np.arange(60) % 2)
    with pytest.raises(TensorwoodError, match="“day” are dates"):
        by_columns(opened(tmp_path, fitted))


def test_an_onnx_source_is_taken_only_if_it_has_such_inputs_already(tmp_path):
    from skl2onnx import to_onnx

    with pytest.raises(TensorwoodError, match="keeps the inputs of its source"):
        by_columns(LOANS.model)
    frame = pd.DataFrame({"word": ["a", "b"] * 20, "x": np.arange(40, dtype="float32")}).astype(
        {"word": object}
    )
    front = ColumnTransformer([("word", OneHotEncoder(), ["word"]), ("x", StandardScaler(), ["x"])])
    pipeline = make_pipeline(front, GradientBoostingRegressor(n_estimators=3)).fit(frame, frame.x % 6)
    with warnings.catch_warnings(action="ignore"):
        model = opened(tmp_path, to_onnx(pipeline, frame[:1]).SerializeToString())
    assert by_columns(model).graph == tensorwood.convert(model).graph


def test_the_commands_take_such_a_file(command, tmp_path):  # noqa: F811
    file = tmp_path / "rents.onnx"
    assert (
        command(
            "convert",
            RENTS.model,
            "-o",
            file,
            "--inputs",
            "columns",
            "--tune",
            "--device",
            "cpu",
            "--batch",
            8,
        )[0]
        == 0
    )
    assert "district: str [any, 1]" in command("inspect", file)[1]
    declared = [each.name for each in onnx.load(file).graph.input]
    assert [each.name for each in tensorwood.inspect(file).inputs] == declared
    found, expected = (tensorwood.predict(each, RENTS.data)["prediction"] for each in (file, RENTS.model))
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    report = assert_verifies(RENTS.model, file, data=RENTS.data, write_test_data=tmp_path / "sets")
    district = next(each for each in report.inputs if each.categories)
    assert (district.input, district.dtype) == (district.name, "str")
    assert district.values.endswith("Others are taken as missing. A missing value is the text ''.")


def test_bench_times_the_graph_that_takes_columns():
    quickly = {"device": "cpu", "batches": [4], "strategies": ["gemm"], "seconds": 0.01, "inputs": "columns"}
    (timed,) = tensorwood.bench(RENTS.model, **quickly).series[1:]
    same = tensorwood.convert(RENTS.model, strategy="gemm", target="cpu", inputs="columns")
    assert timed.at(4) and timed.file_bytes == same.size
    with pytest.raises(TensorwoodError, match="keeps the inputs of its source"):
        tensorwood.bench(LOANS.model, **quickly)
