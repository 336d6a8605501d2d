import csv
import io

import numpy as np
import pandas as pd
import pytest

from tensorwood.base.errors import DataError, TensorwoodError
from tensorwood.data.export import save_table, write_csv


def written(columns):
    write_csv(stream := io.StringIO(newline=""), columns)
    return stream.getvalue()


def cells(columns):
    return list(csv.reader(io.StringIO(written(columns), newline="")))


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "-1e5+cmd", "-"]
)
def test_no_cell_or_header_runs_as_a_formula(text):
    assert cells({text: np.array([text], object)}) == [["'" + text]] * 2


def test_numbers_and_plain_text_stay_as_they_are():
    texts = ["007", "-1.5", "-1,5", "+1e-3", 'a "b", c\nd', "a=b", ""]
    assert cells({"t": np.array(texts, np.dtypes.StringDType())}) == [["t"], *([text] for text in texts)]
    columns = {
        "n": np.array([-3]),
        "f": np.array([-0.1], np.float32),
        "b": np.array([True]),
        "o": np.array([None]),
    }
    assert written(columns) == "n,f,b,o\n-3,-0.1,True,\n"


def test_floats_read_back_exactly(load):
    values = np.append(np.random.default_rng(0).normal(size=200) ** 31, [np.inf, -np.inf, np.nan])
    singles = values.astype(np.float32)
    back = load(written({"a": values, "b": singles})).feeds["features"]
    np.testing.assert_array_equal(back[:, 0], values)
    np.testing.assert_array_equal(back[:, 1].astype(np.float32), singles)


def test_columns_of_different_lengths_write_nothing():
    with pytest.raises(ValueError, match="one length"):
        write_csv(stream := io.StringIO(), {"a": np.ones(2), "b": np.ones(3)})
    assert not stream.getvalue()


@pytest.mark.parametrize("name", ["t.csv", "t.CSV.gz", "t.parquet", "t.PQ"])
def test_the_name_says_the_kind_and_batches_make_one_table(tmp_path, name):
    frame = pd.DataFrame(
        {
            "id": ["a;b", "é", None, "x"],
            "n": [1, -2, 3, 2**60],
            "p": np.array([0.1, 1e-9, np.nan, 3], np.float32),
            "flag": [True, False, True, True],
        }
    )
    columns = {key: frame[key].to_numpy() for key in frame} | {"id": np.array(["a;b", "é", None, "x"])}
    save_table(tmp_path / name, ({key: each[at : at + 2] for key, each in columns.items()} for at in (0, 2)))
    if "csv" in name.lower():
        back = pd.read_csv(tmp_path / name, dtype={"p": np.float32})
    else:
        back = pd.read_parquet(tmp_path / name)
    pd.testing.assert_frame_equal(back, frame)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("failure", [DataError("Row 9"), KeyboardInterrupt()])
def test_a_failure_half_way_is_passed_on_and_leaves_the_earlier_file(tmp_path, name, failure):
    def batches():
        yield {"a": np.ones(3)}
        raise failure

    (tmp_path / name).write_text("earlier")
    with pytest.raises(type(failure)):
        save_table(tmp_path / name, batches())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_name_is_never_put_on_another_kind_of_file(tmp_path):
    with pytest.raises(TensorwoodError, match=r"End the name in \.csv"):
        save_table(tmp_path / "t.xlsx", {"a": np.ones(1)})
    save_table(tmp_path / "t.csv", {"é": np.array(["=1", ""])}, for_excel=True)
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == ['\ufeffé\n\'=1\n""\n']
