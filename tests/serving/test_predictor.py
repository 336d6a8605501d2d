"""`Predictor`: every kind of table, every form of model, and what it refuses."""

import multiprocessing
import os
import pickle
import sys
import warnings
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import cache
from pathlib import Path

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skl2onnx
import xgboost
from catboost import CatBoostRegressor
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import tensorwood
from tensorwood import DataError, Predictor
from tests.formats.test_lightgbm_lineup import random_column, trained
from tests.support.commands import ENERGY, LOANS, RENTS
from tests.support.gpu import webgpu
from tests.support.served import FEATURES, KINDS, WORDS, assert_as_library, fitted, raw_table

pytestmark = pytest.mark.filterwarnings("ignore:.*(abroad|another scale)")
X = np.random.default_rng(0).normal(size=(200, 3)).round(3)
Y = X[:, 0] + 2 * X[:, 1] * (X[:, 2] > 0)
QUIET = {"n_estimators": 8, "n_jobs": 1, "verbose": -1, "min_data_per_group": 5, "min_child_samples": 5}


@cache
def predictor_of(kind):
    return Predictor(fitted(kind), threads=1)


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


TABLES = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    # Its own codes are in another order than those of training, and one category has no row.
    "category": lambda frame: frame.astype(
        {name: pd.CategoricalDtype([7, *frame[name].dropna().unique()[::-1]]) for name in WORDS}
    ),
    "polars": pl.from_pandas,
    "polars category": lambda frame: pl.from_pandas(frame).cast(dict.fromkeys(WORDS, pl.Categorical)),
    "arrow": lambda frame: pa.concat_tables([arrow(frame)[:1], arrow(frame)[1:]]),
    "arrow dictionary": lambda frame: arrow(frame.astype(dict.fromkeys(WORDS, "category"))),
    "record batch": lambda frame: pa.RecordBatch.from_pandas(frame),
    "lists": lambda frame: frame.to_dict("list"),
    "arrays": lambda frame: {name: frame[name].to_numpy() for name in frame},
    "series": lambda frame: dict(frame.items()),
    "records": lambda frame: frame.to_dict("records"),
    "named tuples": lambda frame: list(frame.itertuples()),
    "structured": lambda frame: frame.to_records(),
    "array": lambda frame: frame[FEATURES].to_numpy(),
    "rows": lambda frame: frame[FEATURES].to_numpy().tolist(),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_in_any_order_and_of_any_length_gives_the_librarys_answers(kind):
    predictor, frame = predictor_of(kind), raw_table(kind, 120)
    whole = predictor(frame)
    assert_as_library(kind, frame, **whole)
    random = np.random.default_rng(0)
    for name, made in TABLES.items():
        for count in (0, 1, 7, 120):
            rows = random.permutation(120)[:count]
            found = predictor(made(frame.iloc[rows, random.permutation(frame.shape[1])]))
            assert found["label"].tolist() == whole["label"][rows].tolist(), (name, count)
            np.testing.assert_allclose(found["probabilities"], whole["probabilities"][rows], atol=1e-6)


def test_one_row_in_each_of_its_forms():
    frame = raw_table("lightgbm", 40)
    for at in (0, 5, int(frame["plan"].isna().argmax())):
        row = frame.iloc[at]
        named = namedtuple("Row", FEATURES[::-1])(*row[FEATURES[::-1]])
        for given in (row, row.to_dict(), named, row[FEATURES].tolist(), row[FEATURES].to_numpy()):
            assert_as_library("lightgbm", frame.iloc[[at]], **predictor_of("lightgbm")(given))


@pytest.mark.parametrize("kind", KINDS)
def test_conversions_and_their_files_answer_as_predict_does(kind, tmp_path):
    frame = raw_table(kind, 100)
    conversion = tensorwood.convert(fitted(kind), tmp_path / "features.onnx")
    tensorwood.convert(
        fitted(kind), tmp_path / "columns.onnx", inputs="columns", data=raw_table(kind, 1500, 0)
    )
    frame.to_parquet(tmp_path / "rows.parquet")
    for model in (conversion, tmp_path / "features.onnx", tmp_path / "columns.onnx"):
        predictor, expected = Predictor(model, threads=1), tensorwood.predict(model, frame)
        assert_as_library(kind, frame, **expected)
        for data in (frame[frame.columns[::-1]], tmp_path / "rows.parquet"):
            np.testing.assert_equal(predictor(data), expected)
        for count in (0, 1, 9):
            found = predictor(frame[:count])["probabilities"]
            np.testing.assert_allclose(found, expected["probabilities"][:count], atol=1e-6)


@pytest.mark.parametrize("example", [LOANS, ENERGY, RENTS])
def test_the_examples_answer_as_predict_does_also_when_pickled(example):
    frame, predictor = pd.read_csv(example.data), Predictor(example.model, threads=1)
    expected = tensorwood.predict(example.model, example.data)
    for each in (predictor, pickle.loads(pickle.dumps(predictor))):
        for count in (0, 1, len(frame)):
            found = each(frame[:count])
            assert list(found) == list(expected)
            for name, values in expected.items():
                assert found[name].shape == values[:count].shape
                if values.dtype.kind == "f":
                    np.testing.assert_allclose(found[name], values[:count], 1e-5, 1e-6)
                else:
                    assert found[name].tolist() == values[:count].tolist()
        assert list(each.transform(frame)) == list(predictor.transform(frame))


@pytest.mark.parametrize("count", [1, 40])
def test_a_table_that_does_not_fit_is_refused_by_name(count):
    frame = raw_table("pipeline", count)
    for given, message in [
        (frame.drop(columns="ratio"), "no column “ratio”"),
        (frame.rename(columns={"balance": "balanse"}), "“balanse” meant to be “balance”"),
        (frame[FEATURES].set_axis(list("abcdef"), axis=1), "no column “age”.*Its columns are “a”"),
        (pd.concat([frame, frame["age"]], axis=1), "both named “age”"),
        (frame.assign(age="old"), "column “age”: “old” is not a number"),
        (frame.assign(age="1,234"), "column “age”: “1,234” is not a number"),
        (frame.assign(age=pd.Timestamp("2020-01-01")), "column “age”: “2020.* is not a number"),
        (frame.assign(age=pd.Timedelta(days=3)), "column “age”: .* is a Timedelta"),
        (frame.assign(age=[[1, 2]] * count), "column “age”: .* is a list"),
        (frame.assign(age=pd.Series([10**400] * count, dtype=object)), "column “age”: .* too large"),
        (frame.assign(region=1), "column “region”: “1” is not text"),
        (pl.from_pandas(frame.assign(region=1.5)), "column “region”: “1.5” is not text"),
        (arrow(frame.assign(region=[["a"]] * count)), "column “region”: .* is a list"),
        (
            [*frame.to_dict("records"), {"age": 3}],
            f"Row {count + 1}, column “region”: the cell is not in this",
        ),
        (frame.to_dict("list") | {"age": [1] * 99}, "one length"),
        (frame[FEATURES[1:]].to_numpy(), "needs 6 features and the data has 5 columns"),
        (pl.from_pandas(frame).lazy(), "LazyFrame is not a table in memory"),
        ({}, "no column “age”"),
    ]:
        with pytest.raises(DataError, match=message):
            predictor_of("pipeline")(given)
    with pytest.raises(DataError, match="column “plan”: the cell is a missing value, which CatBoost"):
        predictor_of("catboost")(frame.assign(plan=None))


@pytest.mark.parametrize("count", [1, 40])
def test_cells_as_they_come_from_databases_and_forms(count):
    frame, predictor = raw_table("lightgbm", count, 0), predictor_of("lightgbm")
    given = frame.assign(age=frame["age"].map(str), ratio=frame["ratio"].map(Decimal))
    np.testing.assert_equal(predictor(given.rename(columns=str.upper)), predictor(frame))
    with pytest.warns(UserWarning, match="In the column “region”, “abroad” is not a category"):
        predictor(frame.assign(region="abroad"))
    with pytest.warns(UserWarning, match="was read as"):
        np.testing.assert_equal(predictor(frame.assign(region=frame["region"].str.upper())), predictor(frame))


def test_a_cell_means_the_same_whatever_else_is_in_its_batch():
    """A reader of files takes a column of nothing but valid codes for codes."""
    frame = raw_table("lightgbm", 40, 0).assign(region=["1", "0"] * 19 + ["north", "2"])
    with pytest.warns(UserWarning, match="not a category"):
        for rows in (slice(1), slice(30), slice(40)):
            assert_as_library("lightgbm", frame[rows], **predictor_of("lightgbm")(frame[rows]))


def test_only_an_array_may_hold_codes():
    frame, predictor = raw_table("lightgbm", 300, 0), predictor_of("lightgbm")
    coded = frame[FEATURES].assign(**{name: frame[name].astype("category").cat.codes for name in WORDS})
    with pytest.warns(UserWarning, match="taken as category codes"):
        assert_as_library("lightgbm", frame, **predictor(coded.to_numpy()))
    with pytest.raises(DataError, match=r"column 2 \(“region”\): “99.0” is neither"):
        predictor(coded.assign(region=99).to_numpy())


@pytest.mark.parametrize("count", [1, 40])
def test_what_a_pipeline_refuses_is_refused(count):
    frame = pd.DataFrame({"size": np.arange(60) % 3, "kind": ["a", "b"] * 30, "x": X[:60, 0]})
    coder = make_column_transformer((OneHotEncoder(), ["size", "kind"]), remainder="passthrough")
    predictor = Predictor(make_pipeline(coder, RandomForestRegressor(2)).fit(frame, Y[:60]))
    for change, message in [({"size": 7}, "“size”: .*7"), ({"kind": "c"}, "“kind”: “c” is not a category")]:
        with pytest.raises(DataError, match=f"Row 1, column {message}"):
            predictor(frame[:count].assign(**change))


def test_categories_that_are_numbers_flags_or_dates():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"code": random.choice([10, 20, 2**60 + 1, 2**60 + 2], 400)})
    frame["flag"], frame["day"] = (
        random.random(400) < 0.5,
        random.choice(pd.date_range("2020-01-01", periods=3), 400),
    )
    target = frame["code"] % 7 + frame["flag"] + frame["day"].dt.day
    coded, plain = frame.astype("category"), frame[["code", "flag"]]
    cat = CatBoostRegressor(
        5, cat_features=["code", "flag"], thread_count=1, verbose=0, allow_writing_files=False
    )
    for model, given in [
        (HistGradientBoostingRegressor(max_iter=5), coded),
        (lightgbm.LGBMRegressor(**QUIET), coded[["code", "flag"]]),
        (cat, plain),
    ]:
        predictor, expected = Predictor(model.fit(given, target), threads=1), model.predict(given)
        for made in (TABLES[name] for name in ("pandas", "polars", "arrow", "lists", "arrays")):
            for count in (3, 400):
                found = predictor(made(frame[:count]))["prediction"][:, 0]
                np.testing.assert_allclose(found, expected[:count], 1e-6)


def test_a_model_without_names_never_takes_named_columns_by_position_in_silence():
    model, frame = RandomForestRegressor(3, random_state=0).fit(X, Y), pd.DataFrame(X, columns=list("abc"))
    expected, predictor = model.predict(X)[:, None], Predictor(model, threads=1)
    with warnings.catch_warnings(action="error"):
        for given in (X, pd.DataFrame(X)[[2, 0, 1]], pd.DataFrame(X).add_prefix("f")[["f2", "f0", "f1"]]):
            np.testing.assert_allclose(predictor(given)["prediction"], expected, atol=1e-6)
        named = pickle.loads(pickle.dumps(Predictor(model, columns=["a", "b", "c"])))
        np.testing.assert_allclose(named(frame[["c", "a", "b"]])["prediction"], expected, atol=1e-6)
    with pytest.warns(UserWarning, match="“a”, “b”, “c” were taken in that order"):
        np.testing.assert_allclose(predictor(frame)["prediction"], expected, atol=1e-6)
    with pytest.raises(DataError, match="“c” where an earlier one had “a”"):
        predictor(frame[["c", "a", "b"]])
    with pytest.raises(DataError, match="as many different names"):
        Predictor(model, columns=["a", "a", "b"])
    with pytest.raises(DataError, match="“visits” in another place"):
        Predictor(fitted("lightgbm"), columns=FEATURES[::-1])


@pytest.mark.filterwarnings("ignore:.*one batch of rows need not show it")
def test_whichever_column_had_lightgbms_categories_no_batch_is_scored_wrongly(tmp_path):
    random, scored, refused = np.random.default_rng(1), 0, 0
    for _ in range(25):
        frame = pd.DataFrame({f"c {at}": random_column(random) for at in range(random.integers(2, 6))})
        booster = trained(frame, tmp_path / "model.txt")
        expected = booster.predict(frame)
        told = tensorwood.load(booster, category_columns=list(frame.select_dtypes("category")))
        for model in (told, booster):
            try:
                predictor = Predictor(model, threads=1)
                for rows in (slice(None), slice(3), slice(7, 8), slice(0)):
                    found = predictor(frame[rows])["prediction"][:, 0]
                    np.testing.assert_allclose(found, expected[rows], atol=1e-9)
                scored += model is booster
            except tensorwood.TensorwoodError as error:
                assert model is booster
                assert "--category-columns" in str(error)
                refused += 1
    assert scored > refused > 0


def test_a_graph_with_an_input_for_each_column_and_text_among_them():
    frame = raw_table("catboost", 60, 0)[["age", "region", "visits"]].dropna().astype({"age": "float32"})
    frame["visits"] = frame["visits"].astype("int64")
    coder = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    model = make_pipeline(coder, RandomForestRegressor(3, random_state=0)).fit(frame, Y[: len(frame)])
    graph = skl2onnx.to_onnx(model, frame[:1].astype({"region": object}))
    predictor = pickle.loads(pickle.dumps(Predictor(graph, threads=1)))
    for rows in (frame[:1], frame):
        found = predictor(rows[rows.columns[::-1]])["variable"][:, 0]
        np.testing.assert_allclose(found, model.predict(rows), atol=1e-6)
        with pytest.raises(DataError, match="“visits”: the model takes a whole number"):
            predictor(rows.assign(visits=1.5))


def test_threads_take_turns_on_a_gpu():
    frame, conversion = pd.read_csv(ENERGY.data), tensorwood.convert(ENERGY.model)
    predictor = Predictor(conversion, device=webgpu().name)
    with ThreadPoolExecutor(4) as pool:
        found = [each["prediction"] for each in pool.map(predictor, [frame[at : at + 1] for at in range(8)])]
    np.testing.assert_allclose(
        np.vstack(found), tensorwood.predict(ENERGY.model, frame[:8])["prediction"], 1e-5
    )
    with pytest.raises(tensorwood.TensorwoodError, match="Convert it"):
        Predictor(ENERGY.model, device="webgpu")


def test_sparse_and_masked_rows_and_an_offset():
    rows = np.where(X > 0, X, 0)
    model = xgboost.XGBRegressor(n_estimators=4, n_jobs=1).fit(sparse.csr_matrix(rows), Y)
    predictor, expected = Predictor(model, threads=1), model.predict(sparse.csr_matrix(rows))
    for given in (sparse.csr_matrix(rows), np.ma.masked_equal(rows, 0)):
        np.testing.assert_allclose(predictor(given)["prediction"][:, 0], expected, atol=1e-6)
    frame = pd.DataFrame(X, columns=["a", "b", "base"])
    model.fit(frame[["a", "b"]], Y, base_margin=frame["base"])
    predictor = pickle.loads(pickle.dumps(Predictor(tensorwood.load(model, offset="base"))))
    expected = model.predict(frame[["a", "b"]], base_margin=frame["base"])
    np.testing.assert_allclose(predictor(frame)["prediction"][:, 0], expected, atol=1e-6)
    with pytest.raises(DataError, match=r"“base”.*without its offset"):
        predictor({"a": 1, "b": 2, "base": None})


def test_a_float32_file_gives_its_sources_answer_beside_a_threshold():
    model = lightgbm.LGBMRegressor(**QUIET).fit(X, Y)
    cuts = model.booster_.trees_to_dataframe().query("split_feature == 'Column_0'")["threshold"].to_numpy()
    rows = np.tile(X[:1], (2 * len(cuts), 1))
    rows[:, 0] = [*cuts, *np.nextafter(cuts, 9)]
    predictor, expected = Predictor(tensorwood.convert(model), threads=1), model.predict(rows)
    assert np.abs(model.predict(rows.astype(np.float32)) - expected).max() > 1e-3
    np.testing.assert_allclose(predictor(rows)["prediction"][:, 0], expected, atol=1e-6)
    np.testing.assert_allclose([predictor(row)["prediction"].item() for row in rows], expected, atol=1e-6)


def test_outputs_go_beside_a_tables_own_columns_with_one_type_at_any_length():
    frame, predictor = raw_table("catboost", 30).set_axis(range(60, 0, -2)), predictor_of("catboost")
    scored, added = predictor.transform(frame), ["label", "probabilities_leaves", "probabilities_stays"]
    assert_as_library("catboost", frame, scored["label"], scored[added[1:]])
    pd.testing.assert_frame_equal(scored.drop(columns=added), frame)
    assert predictor.transform(frame[:0]).dtypes.equals(scored.dtypes)
    for made in (pl.from_pandas, arrow, TABLES["record batch"]):
        found = predictor.transform(given := made(frame))
        assert (type(found), found.schema) == (type(given), predictor.transform(given[:0]).schema)
        pd.testing.assert_frame_equal(found.to_pandas()[added].set_axis(frame.index), scored[added])
    assert list(predictor.transform(frame.to_dict("list"))) == list(scored)
    with pytest.raises(DataError, match=r"already has a column “label”.*prefix="):
        predictor.transform(scored)
    assert predictor.transform(scored, prefix="new_")["new_label"].equals(scored["label"])


def test_threads_and_unpickled_copies_share_one_session(monkeypatch):
    opened, session = [], onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *a, **k: opened.append(1) or session(*a, **k))
    frame, stored = raw_table("catboost", 200), pickle.dumps(Predictor(fitted("catboost"), threads=2))
    cuts = [0, *range(1, 60), 100, 150, 200]

    def score(start, end):
        return pickle.loads(stored).transform(frame.iloc[start:end, :: 1 - 2 * (start % 2)])

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            scored = pd.concat(pool.map(score, cuts, cuts[1:]))
    finally:
        sys.setswitchinterval(interval)
    assert_as_library("catboost", frame, scored["label"], scored.filter(like="probabilities"))
    assert len(opened) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Only where servers fork their workers")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_opens_its_own_session():
    frame, held = raw_table("lightgbm", 3000), [Predictor(fitted("lightgbm"), threads=2)]
    expected, context = held[0](frame)["label"].tolist(), multiprocessing.get_context("fork")
    worker = context.Process(target=lambda: os._exit(held.pop()(frame)["label"].tolist() != expected))
    worker.start()
    worker.join(60)
    worker.kill()
    assert worker.exitcode == 0


def test_a_pickle_of_the_first_format_still_answers():
    predictor = pickle.loads((Path(__file__).parent / "predictor-1.pickle").read_bytes())
    assert predictor({"size": [0, 1, None]})["prediction"].tolist() == [[5], [0], [5]]
