import csv
import io

import numpy as np
import pytest

from tensorwood.data.export import write_csv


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
