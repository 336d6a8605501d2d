"""Tables that are easy to misread. The library gets the frame, and Tensorwood the file written from it."""

import datetime
from pathlib import Path

import duckdb
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingRegressor

import tensorwood
from tensorwood.base.errors import DataError
from tensorwood.data.match import load_rows, match
from tensorwood.data.options import TableOptions
from tensorwood.data.table import table_of
from tensorwood.formats.load import load as load_model
from tensorwood.model.features import CutName, Feature, Unseen
from tensorwood.runtime.predict import predict
from tests.support.tables import model_reading

ROWS = 200


def column(values, dtype="category"):
    return pd.Series(np.random.default_rng(0).choice(np.array(values, object), ROWS)).astype(dtype)


def with_lightgbm(frame, signal, folder):
    booster = lightgbm.train({"verbose": -1, "min_data_in_leaf": 3}, lightgbm.Dataset(frame, signal), 8)
    booster.save_model(folder / "model.txt")
    return load_model(folder / "model.txt"), booster.predict(frame)


def with_xgboost(frame, signal, folder):
    fitted = xgboost.XGBRegressor(n_estimators=4, enable_categorical=True).fit(frame, signal)
    fitted.save_model(folder / "model.json")
    return load_model(folder / "model.json"), fitted.predict(frame)


def converted(model, folder):
    tensorwood.convert(model).save(folder / "converted.onnx")
    return load_model(folder / "converted.onnx")


def assert_both_predict(model, table, expected, **options):
    for each in (model, converted(model, table.parent)):
        rows = load_rows(table, each, options=TableOptions(**options))
        np.testing.assert_allclose(predict(each, rows.feeds)["prediction"].ravel(), expected, atol=1e-5)
    return rows


@pytest.mark.parametrize("width", [1, 2, 3])
def test_the_numbered_header_of_pandas_is_no_row(tmp_path, width):
    values = np.random.default_rng(0).integers(0, 5, (ROWS, width)).astype(float)
    model, expected = with_xgboost(values, values.sum(axis=1), tmp_path)
    pd.DataFrame(values).to_csv(table := tmp_path / "rows.csv", index=False)
    assert_both_predict(model, table, expected)

    pd.DataFrame(values.astype(int)).to_csv(table, index=False)
    with pytest.raises(DataError, match=r"header or a row of data.*f0"):
        load_rows(table, model)
    pd.DataFrame(values.astype(int)).add_prefix("f").to_csv(table, index=False)
    assert_both_predict(model, table, expected)


def test_empty_text_is_a_category_and_null_is_missing(tmp_path):
    frame = pd.DataFrame({"tag": column(["", "p", "q", None]), "size": 1.0})
    model, expected = with_xgboost(frame, frame["tag"].cat.codes, tmp_path)
    duckdb.from_df(frame.astype({"tag": object})).write_parquet(str(table := tmp_path / "rows.parquet"))
    rows = assert_both_predict(model, table, expected)
    assert set(rows.cells[0]) == {"", "p", "q", None}
    for data in (frame, frame.astype({"tag": "string"})):
        np.testing.assert_allclose(tensorwood.predict(model, data)["prediction"].ravel(), expected, atol=1e-5)

    frame.to_csv(table := tmp_path / "rows.csv", index=False)
    with pytest.raises(DataError, match=r"column “tag”.*could be a missing value"):
        load_rows(table, model)
    frame.astype({"tag": object}).replace("", " ").to_csv(table, index=False, na_rep="NA")
    assert_both_predict(model, table, expected)


@pytest.mark.parametrize(
    "moments",
    [
        pd.date_range("2024-03-01", periods=4, freq="7D"),
        pd.date_range("2024-03-01", periods=4, freq="90min", tz="Europe/Paris"),
    ],
    ids=["days", "zoned"],
)
def test_dates_as_categories(tmp_path, moments):
    frame = pd.DataFrame({"week": pd.Categorical(moments[np.arange(ROWS) % 4])})
    fitted = HistGradientBoostingRegressor(max_iter=4).fit(frame, frame["week"].cat.codes)
    joblib.dump(fitted, tmp_path / "model.joblib")
    model = load_model(tmp_path / "model.joblib")
    frame.to_csv(table := tmp_path / "rows.csv", index=False)
    rows = assert_both_predict(model, table, fitted.predict(frame))
    assert not rows.warnings
    assert isinstance(rows.cells[0][0], datetime.datetime)
    assert rows.cells[0].tolist() == frame["week"].tolist()
    np.testing.assert_array_equal(match(table_of(frame), model).feeds["features"], rows.feeds["features"])

    table.write_text("week\n03/08/2024\n")
    with pytest.raises(DataError, match=r"Row 2, column “week”.*is not a date written as"):
        load_rows(table, model)


@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "D"])
def test_periods_as_categories(tmp_path, frequency):
    periods = pd.period_range("2021-05-17", periods=4, freq=frequency)
    frame = pd.DataFrame({"term": pd.Categorical(periods[np.arange(ROWS) % 4])})
    fitted = HistGradientBoostingRegressor(max_iter=4).fit(frame, frame["term"].cat.codes)
    joblib.dump(fitted, tmp_path / "model.joblib")
    frame.to_csv(table := tmp_path / "rows.csv", index=False)
    assert_both_predict(load_model(tmp_path / "model.joblib"), table, fitted.predict(frame))


def test_float32_categories_match_their_shortest_digits(tmp_path):
    frame = pd.DataFrame({"rate": column([0.1, 0.2, 0.7], "float32").astype("category")})
    model, expected = with_lightgbm(frame, frame["rate"].cat.codes, tmp_path)
    frame.astype("float32").to_csv(table := tmp_path / "rows.csv", index=False)
    assert_both_predict(model, table, expected)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("width", [1, 2])
def test_rows_of_missing_values_are_named_or_kept(tmp_path, header, width):
    values = np.random.default_rng(0).normal(size=(ROWS, width))
    values[[0, 7, ROWS - 1]] = np.nan
    model, expected = with_lightgbm(values, np.nan_to_num(values[:, 0], nan=3), tmp_path)
    pd.DataFrame(values).add_prefix("v").to_csv(table := tmp_path / "rows.csv", index=False, header=header)
    assert not assert_both_predict(model, table, expected, keep_empty_rows=True).warnings
    rows = load_rows(table, model)
    assert len(rows) == ROWS - 3
    assert f"({1 + header}, {8 + header})" in rows.warnings[0]
    assert "--keep-empty-rows" in rows.warnings[0]


def test_a_blank_line_is_never_a_row(load):
    rows = load("a,b\n\n1,2\n\n3,4\n\n", options=TableOptions(keep_empty_rows=True))
    assert rows.lines.tolist() == [3, 5]
    assert not load("a,b\n\n1,2\n\n3,4\n,\n").warnings


def test_names_that_xgboost_cuts_short_are_matched_to_what_is_left(tmp_path):
    frame = pd.DataFrame({"town": column(["Köln", "Lyon", "Malmö", "Évora", "東京"])})
    model, expected = with_xgboost(frame, frame["town"].cat.codes, tmp_path)
    frame.to_csv(table := tmp_path / "rows.csv", index=False)
    assert assert_both_predict(model, table, expected).cells[0].tolist() == frame["town"].tolist()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("大阪", "could be any of"),
        ("Évora\nÉvore", "cannot both be"),
        ("Ely", "may or may not be"),
        ("Zaragoza", "not a category"),
    ],
)
def test_a_cut_name_is_never_guessed(load, cells, message):
    cut = (CutName(3, "Évor", 5), CutName(4, "", 2), CutName(5, "", 2), CutName(6, "", 3))
    names = ("Köln", "Lyon", "Malmö", *(f"{each.start}… ({each.code})" for each in cut))
    with pytest.raises(DataError, match=message):
        load(f"town\n{cells}\n", model_reading(Feature("town", names, cut=cut)))


@pytest.mark.parametrize(
    "content", ['a,b,note\n1,2,"x\n3,4,y\n5,6,z"\n7,8,w\n', 'note;a;b\n"x;1;2\n\ny";3;4\nz;5;6\n']
)
def test_a_quoted_cell_that_swallows_rows_is_reported(load, content):
    with pytest.raises(DataError, match=r"Row 2 has a quotation mark that takes . later row"):
        load(content)


def test_an_address_on_two_lines_is_one_cell(load):
    assert len(load('a,b,note\n1,2,"Flat 1\nHigh Street, Bath, UK"\n')) == 1


def test_an_error_cell_in_xls_is_reported():
    path = Path(__file__).with_name("error_cell.xls")
    with pytest.raises(DataError, match="Row 3, column “b”: “#DIV/0!” is not a number"):
        load_rows(path, model_reading("a", "b"))
    rows = load_rows(path, model_reading("c", "d"))
    np.testing.assert_array_equal(rows.feeds["features"], [[3, 4], [7, np.nan]])


def test_text_in_a_guessed_encoding_must_match_or_stop(load):
    towns = Feature("town", ("Москва", "Ярцево"), Unseen.MISSING)
    content = "town\nЯрцево\n".encode("cp866")
    rows = load(content, model_reading(towns), options=TableOptions(encoding="cp866"))
    assert (rows.feeds["features"].tolist(), rows.options.encoding) == ([[1]], "cp866")
    with pytest.raises(DataError, match=r"Row 3, column “town”.*was read as .*--encoding"):
        load("town\nМосква\nКазань\n".encode("cp1251"), model_reading(towns))
    with pytest.raises(DataError, match=r"No column has the name.*--encoding"):
        load("вес,рост\n1,2\n".encode("cp1251"), model_reading("größe", "maß"))


def test_a_named_separator_and_encoding_are_used(load):
    options = TableOptions("UTF8", ":")
    assert load("\ufeffa:b\n1,5:2\n", options=options).feeds["features"].tolist() == [[1.5, 2]]
    assert {TableOptions(separator=word).separator for word in ("tab", r"\t", "\t")} == {"\t"}


@pytest.mark.parametrize(
    ("name", "value"), [("encoding", "klingon"), ("encoding", "hex"), ("separator", ";;"), ("separator", '"')]
)
def test_a_bad_option_is_refused_by_name(name, value):
    with pytest.raises(DataError, match=f"“{value}”.*--{name}"):
        TableOptions(**{name: value})
