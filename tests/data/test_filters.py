import numpy as np
import pandas as pd
import pytest

from tensorwood.base.errors import DataError
from tensorwood.data.filters import condition_text, narrower, parse_filter, passing

FRAME = pd.DataFrame(
    {
        "id": ["A-1", "A-2", "b-3", "B-4", "007"],
        "income": [40_000, 52_000.5, np.nan, 1e6, -3],
        "income and rent": np.float32([0.668, 0.1, 0.7, 0.668, 0]),
        "region": ["north", " South", "", "salt and pepper", 'say "or"'],
        "day": ["2024-02-29", "2024-03-01", "2024-03-31 10:00", "", "2025-01-01"],
        "flag": ["1.0", "0.0", "1.0", "", "0.0"],
    }
)


class Frame:
    names = tuple(FRAME)

    def holds_text(self, column):
        return FRAME.dtypes.iloc[column].kind != "f"

    is_searched = holds_text

    def texts(self, column, progress):
        return FRAME.iloc[:, column].to_numpy(object)

    def numbers(self, column, progress):
        try:
            return FRAME.iloc[:, column].replace("", "nan").to_numpy(float)
        except ValueError:
            raise DataError("It holds words.") from None


def found(typed):
    return np.flatnonzero(passing(parse_filter(typed, Frame.names), Frame(), len(FRAME))).tolist()


@pytest.mark.parametrize(
    ("typed", "rows"),
    [
        ("", [0, 1, 2, 3, 4]),
        ("income > 40,000", [1, 3]),
        ("INCOME>=40000 AND income<1e6", [0, 1]),
        ("income ≤ 52000,5", [0, 1, 4]),
        ("income is missing", [2]),
        ("income is not missing and region is missing", []),
        ("income != 40000", [1, 2, 3, 4]),
        ("income and rent = 0.668", [0, 3]),
        ("income and rent <= 66.8% and income > 0", [0, 1, 3]),
        ('"income and rent" > 0.668', [2]),
        ("region = south or north", [0, 1]),
        ("region ≠ south or north", [2, 3, 4]),
        ("region = north or income < 0 and id = 007", [0, 4]),
        ("region = south or north and income > 50000", [1]),
        ('region = "salt and pepper"', [3]),
        ("region contains OUT", [1]),
        ("b-", [2, 3]),
        ("a-1 or b-4", [0, 3]),
        ("day <= 2024-03", [0, 1, 2]),
        ("day > 2024-03-01", [2, 4]),
        ("flag = 1", [0, 2]),
        ("flag < 1", [1, 4]),
    ],
)
def test_a_filter_keeps_the_rows_that_it_describes(typed, rows):
    assert found(typed) == rows


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("incme > 3", "no column “incme”. Is it “income”"),
        ("income >", "Type a value after “income >”"),
        ("income > 3 and", "not a number"),
        ("income > lots", "“lots” is not a number"),
        ("income contains 4", "holds numbers"),
        ("region > 3", "words"),
        ("region > 2024-01-01", "not a date"),
    ],
)
def test_a_filter_that_makes_no_sense_is_refused_with_the_cause(typed, cause):
    with pytest.raises(DataError, match=cause):
        found(typed)


def test_the_condition_written_for_a_cell_finds_it():
    for row, cell in enumerate(FRAME["region"]):
        assert found(condition_text("region", "=", cell, is_text=True)) == [row]
        assert row not in found(condition_text("region", "≠", cell, is_text=True) + " and id != x")


@pytest.mark.parametrize("typed", ["", "a-", "region = north or south or income < 0 and id = 007"])
def test_a_further_condition_narrows_the_whole_filter(typed):
    both = set(found(typed)) & set(found("flag = 0"))
    assert found(narrower(typed, Frame.names, "flag = 0")) == sorted(both)
