import datetime
import io

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

from tensorwood.base.errors import DataError
from tensorwood.data.match import load_rows, match
from tensorwood.data.table import read_table, table_of
from tensorwood.model.features import Feature
from tests.support.tables import model_reading

AB = model_reading("a", "b")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def test_a_workbook_with_notes_a_title_and_an_offset_table(load):
    table = [
        ["Loans"],
        [],
        [None, "id", "B", "a", "day"],
        [None, "007", 0.1, True, datetime.date(2024, 2, 1)],
        [],
        [None, 8, "2,5", "#N/A"],
    ]
    rows = load(workbook(Notes=[["Read me"], [1, 2]], Data=table, Old=[["a", "b"], [1, 2]]))
    np.testing.assert_array_equal(rows.feeds["features"], [[1, 0.1], [np.nan, 2.5]])
    assert rows.lines.tolist() == [4, 6]
    assert {name: texts.tolist() for name, texts in rows.extra.items()} == {
        "id": ["007", "8"],
        "day": ["2024-02-01", ""],
    }
    assert "sheet “Data”" in rows.note
    assert "“Old”" in rows.warnings[0]


def test_in_a_workbook_only_text_can_be_ambiguous(tmp_path):
    (tmp_path / "book").write_bytes(workbook(Data=[["a", "b", "c", "d"], [1.234, "0,5", 2.006, "2.006"]]))
    table = read_table(tmp_path / "book")
    rows = match(table, AB)
    assert (rows.feeds["features"].tolist(), rows.numbers("c").tolist()) == ([[1.234, 0.5]], [2.006])
    with pytest.raises(DataError, match=r"could be 2\.006 or 2006"):
        match(table, model_reading("a", "d"))


def test_a_failed_or_uncalculated_formula_is_not_a_missing_value(tmp_path):
    (tmp_path / "book").write_bytes(
        workbook(Data=[["a", "b", "c"], [1, 2, 3], [3, "#DIV/0!", 4], [5, 6, "=A4"]])
    )
    table = read_table(tmp_path / "book")
    with pytest.raises(DataError, match="Row 3, column “b”: “#DIV/0!”"):
        match(table, AB)
    with pytest.raises(DataError, match="Row 4, column “c”: “a formula that was never calculated”"):
        match(table, model_reading("a", "c"))


def test_parquet_types_blocks_and_a_path_like_a_pattern(tmp_path, small_blocks):
    small_blocks(2)
    (folder := tmp_path / "f=1").mkdir()
    columns = """'00' || n AS id, 1.1::FLOAT AS f, 0.1234567890123456789::DECIMAL(30, 19) AS d,
        n % 2 = 0 AS flag,
        nullif(n, 1) AS "big one", '2,5' AS written, ['x', 'y'][n % 2 + 1] AS kind, [n] AS nested"""
    duckdb.execute(
        f"COPY (SELECT {columns} FROM range(5) AS t(n)) TO ? (FORMAT parquet)", [str(folder / "p1")]
    )
    (folder / "p1").rename(folder / "p[1]")
    (folder / "p1").write_text("not this one")
    model = model_reading("f", "d", "flag", "big_one", "written", Feature("kind", ("y", "x")))
    rows = load_rows(folder / "p[1]", model)
    expected = [[np.float32(1.1), 0.1234567890123456789, n % 2 == 0, n, 2.5, 1 - n % 2] for n in range(5)]
    expected[1][3] = np.nan
    np.testing.assert_array_equal(rows.feeds["features"], np.array(expected, np.float64))
    assert rows.extra["id"].tolist() == ["000", "001", "002", "003", "004"]


def test_npy_keeps_every_bit_and_every_row(load):
    values = np.array([[0.1, -0.0], [np.nan, np.nan], [np.inf, 1e-45]], ">f4")
    assert load(npy(values)).feeds["features"].tobytes() == values.astype(np.float64).tobytes()
    named = np.array([(1, b"x", 2.5)], [("b", "i2"), ("id", "S1"), ("a", "f8")])
    assert load(npy(named)).feeds["features"].tolist() == [[2.5, 1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.array([[1, None]])), "Python objects"),
        (npy(np.ones((9, 2)))[:-8], "cut off"),
        (npy(np.ones((0, 2))), "is empty"),
        (b"PAR1\x15" + bytes(40), "cut-off Parquet"),
        (workbook(Data=[[1]])[:200], "cannot be read as a workbook"),
    ],
    ids=["objects", "npy", "empty", "parquet", "workbook"],
)
def test_damaged_files(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content)


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(DataError, match="Cannot read"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(DataError, match="No data file is in the folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    "data",
    [
        [[0.1, None], [2, 3]],
        np.array([[0.1, np.nan], [2, 3]]),
        {"b": [None, "3"], "a": [0.1, 2]},
        pd.DataFrame({"B": pd.array([None, 3], "Int64"), "a": [0.1, 2], "id": ["x", None]}),
        pd.DataFrame([[0.1, np.nan], [2, 3]]),
    ],
)
def test_data_in_memory(data):
    np.testing.assert_array_equal(match(table_of(data), AB).feeds["features"], [[0.1, np.nan], [2, 3]])


@pytest.mark.parametrize("data", [{}, [], {"a": [1], "b": [1, 2]}, {"a": 1}, [[1, 2], [3]]])
def test_data_in_memory_that_is_no_table(data):
    with pytest.raises(DataError):
        match(table_of(data), AB)
