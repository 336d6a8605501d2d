"""Folders, patterns, compressed text, JSON Lines and Feather, as pandas, pyarrow and Polars write them."""

import datetime
import gzip
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

from tensorwood.base.errors import DataError, TensorwoodError
from tensorwood.base.files import refuse_overwrite
from tensorwood.data import arrow_files
from tensorwood.data.match import load_rows, match
from tensorwood.data.table import table_of
from tensorwood.model.features import Feature
from tests.support.tables import model_reading

TOWNS = ("Bath", "São Paulo", "a/b=c")
MODEL = model_reading("a", "year", Feature("town", TOWNS))
AB = model_reading("a", "b")
FRAME = pd.DataFrame(
    {
        "id": ["007", "008", "x,y", "010", "011", "012"],
        "town": ["a/b=c", "Bath", None, "São Paulo", "Bath", "a/b=c"],
        "a": [0.125, np.nan, -3e-7, 4, 5, 6],
        "year": [2024, 2023, 2024, 2024, 2023, 2023],
    }
)
EXPECTED = np.c_[FRAME["a"], FRAME["year"], [2, 0, np.nan, 1, 0, 2]]


@pytest.fixture
def unchecked(monkeypatch):
    """Sound files need no child process."""
    monkeypatch.setattr(arrow_files, "run_once", lambda _, function, *given, progress: function(*given))
    monkeypatch.setattr(arrow_files, "report", lambda *_: None)


def arrow_stream(path):
    with pa.ipc.new_stream(path, (table := pa.Table.from_pandas(FRAME)).schema) as writer:
        writer.write_table(table, 4)


def sparse_json(path):
    """As Spark writes it, with no key for a missing value, and as json.dumps does, with NaN."""
    rows = FRAME.to_dict("records")
    del rows[1]["a"]
    path.write_text(
        "\ufeff" + "\r\n\r\n".join(json.dumps(dict(sorted(row.items()))) for row in rows), "utf-8"
    )


def csv_parts(path):
    path.mkdir()
    FRAME[:2].to_csv(path / "1.csv", index=False)
    FRAME[:0].to_csv(path / "2.csv", index=False)
    (path / "3.csv").touch()
    (path / "_SUCCESS").write_text("done")
    FRAME[2:].iloc[:, ::-1].to_csv(path / "4.csv.gz", index=False, encoding="utf-16")


def csv_partitions(path):
    for year, part in FRAME.groupby("year"):
        (path / f"year={year}").mkdir(parents=True)
        part.drop(columns="year").to_csv(path / f"year={year}" / "part.csv", index=False)


def parquet_parts(path):
    """A file's types are those of its own cells."""
    path.mkdir()
    for at, part in enumerate([FRAME[:2], FRAME[2:3].assign(town=None), FRAME[3:].astype({"a": int})]):
        part.to_parquet(path / f"{at}.parquet", index=False)


WRITERS = {
    "gzip": lambda path: FRAME.to_csv(path, index=False, compression="gzip"),
    "bz2": lambda path: FRAME.to_csv(path, index=False, compression="bz2", sep=";", decimal=","),
    "xz": lambda path: FRAME.to_csv(path, index=False, compression="xz"),
    "json": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "json gzip": lambda path: FRAME.to_json(path, orient="records", lines=True, compression="gzip"),
    "json utf-16": lambda path: path.write_text(FRAME.to_json(orient="records", lines=True), "utf-16"),
    "sparse json": sparse_json,
    "feather": lambda path: FRAME.astype({"town": "category", "year": "category"}).to_feather(path),
    "polars ipc": lambda path: pl.from_pandas(FRAME).write_ipc(path, compression="zstd"),
    "arrow stream": arrow_stream,
    "partitioned": lambda path: FRAME.to_parquet(path, partition_cols=["year", "town"], index=False),
    "polars partitioned": lambda path: pl.from_pandas(FRAME).write_parquet(path, partition_by="town"),
    "csv parts": csv_parts,
    "csv partitions": csv_partitions,
    "parquet parts": parquet_parts,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_kind_gives_the_frame_that_was_written(tmp_path, kind, unchecked, small_blocks):
    small_blocks(2)
    WRITERS[kind](path := tmp_path / "data")
    for given in (path, tmp_path / "d*", *([path / "**"] if path.is_dir() else [])):
        rows = load_rows(given, MODEL)
        order = np.argsort(rows.extra["id"])
        assert {name: each[order].tolist() for name, each in rows.extra.items()} == {
            "id": sorted(FRAME["id"])
        }
        np.testing.assert_array_equal(rows.feeds["features"][order], EXPECTED[FRAME["id"].argsort()])
        assert (np.diff(rows.lines) > 0).all()
        assert not rows.warnings


def test_a_folder_has_the_order_that_pandas_gives_it(tmp_path, unchecked):
    frame = pd.DataFrame({"a": np.arange(24), "b": np.arange(24) % 12 * 5})
    frame.to_parquet(tmp_path / "t", partition_cols=["b"])
    np.testing.assert_array_equal(
        load_rows(tmp_path / "t", AB).feeds["features"], pd.read_parquet(tmp_path / "t")
    )
    assert "4 rows from 2 files" in load_rows(tmp_path / "t/b=1*/*.parquet", AB).note


@pytest.mark.parametrize("make", [pa.Table.from_pandas, pl.from_pandas])
def test_arrow_and_polars_tables_are_matched_by_name(make):
    np.testing.assert_array_equal(match(table_of(make(FRAME)), MODEL).feeds["features"], EXPECTED)


def test_columns_of_any_type_are_kept_as_text(tmp_path, unchecked):
    moment = datetime.datetime(2024, 2, 1, 9, 30)
    cells = {"when": moment, "day": moment.date(), "bytes": b"\xff", "list": [1], "record": {"k": "é"}}
    pa.parquet.write_table(pa.Table.from_pylist([{"a": 1, "b": 2} | cells, {"a": 3}]), tmp_path / "t")
    extra = load_rows(tmp_path / "t", AB).extra
    texts = ["2024-02-01 09:30:00", "2024-02-01", "\\xff", "[1]", '{"k": "é"}']
    assert [each.tolist() for each in extra.values()] == [[text, ""] for text in texts]


def test_a_late_key_or_type_in_json_lines_holds_for_every_row(load):
    early = '{"id": 1, "a": 1}\n' * 5000
    rows = load(early + '{"id": 123456789012345678901, "a": "2.5", "b": true}\n')
    np.testing.assert_array_equal(rows.feeds["features"][-2:], [[1, np.nan], [2.5, 1]])
    assert rows.extra["id"][-2:].tolist() == ["1", "123456789012345678901"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "No data file is in the folder"),
        ({"1": "a,b\n1,2\n", "2": "a,b\n1,2\n3,x\n"}, "^Row 3 of 2, column “b”"),
        ({"1": "a,b\n1,2\n", "2": "a,b\n1,2\n3\n"}, "^2: Row 3 has fewer cells"),
        ({"1": "a,b\n1,2\n", "2": "a\n1\n"}, "^2: The data has no column “b”"),
        ({"1": "a,b,c\n1,2,3\n", "2": "a,b\n1,2\n"}, "^2: Its columns are not those of 1: only one has “c”"),
        ({"1": "a;b\n1;0,5\n", "2": "a;b\n1;0.5\n"}, "Row 2 of 2.*“0,5” in row 2 of 1 has a decimal comma"),
        ({"1": "a,b\n1,2\n", "2": '{"a": 1, "b": 2}'}, "1 is CSV and 2 is not"),
        ({"b=1/1": "a\n1\n", "2": "a\n1\n"}, "only one lies in a folder that gives “b”"),
        ({"1": "a,b\n1,2\n", "_delta_log/0": "{}"}, "Delta Lake"),
        ({"1": '{"a": 1, "b": 2}\n{"a": 1, "b"'}, "Line 2 of 1 is not one whole JSON object"),
        ({"1": '[{"a": 1, "b": 2}]'}, "one JSON array"),
        ({"1": '{"a": 1, "b": [2]}'}, "Row 1, column “b”: “.2.” is not a number"),
        ({"1": gzip.compress(b"a,b\n" + b"1,2\n" * 9999)[:-9]}, "compressed, and is damaged or cut off"),
        ({"1": gzip.compress(b"PAR1\x15")}, "Unpack it first"),
        ({"1": b"ARROW1\0\0" + bytes(40)}, "1 is a damaged or cut-off Feather file"),
    ],
)
def test_faults_name_their_file(tmp_path, files, message):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(DataError, match=message):
        load_rows(tmp_path, AB)


def test_a_column_with_no_place_is_never_matched_by_position(tmp_path, unchecked, load):
    pd.DataFrame({"p": [1, 2], "q": [3, 4]}).to_parquet(tmp_path / "t", partition_cols=["p"])
    with pytest.raises(DataError, match="“p” cannot be matched by position"):
        load_rows(tmp_path / "t", model_reading(None, None))
    with pytest.raises(DataError, match="cannot be matched by position"):
        load('{"q": 3}\n{"p": 1, "q": 4}\n', model_reading(None, None))
    assert load('{"p": 1, "q": 4}\n', model_reading(None, None)).feeds["features"].tolist() == [[1, 4]]


def test_each_file_has_its_own_title_and_totals(tmp_path):
    (tmp_path / "1.csv").write_text("id,a,b\nx,1,2\nTotal,1,2\n")
    (tmp_path / "2.csv").write_text("March\n\nid,b,a\ny,4,3\n")
    rows = load_rows(tmp_path / "*.csv", AB)
    assert rows.feeds["features"].tolist() == [[1, 2], [3, 4]]
    assert rows.warnings == ("1.csv: Row 3 is headed “Total”, so it was left out.",)
    for source in (tmp_path, tmp_path / "*.csv"):
        with pytest.raises(TensorwoodError, match="being read"):
            refuse_overwrite(tmp_path / "2.csv", [source])
    with pytest.raises(DataError, match="No data file matches"):
        load_rows(tmp_path / "*.tsv", AB)
