import pytest

from tensorwood.base.errors import DataError
from tensorwood.data.ids import find_rows, row_title
from tensorwood.data.match import load_rows
from tests.support.known import loans


def rows_with(tmp_path, name, cells):
    lines = [f"{name},income,region,age", *(f"{cell},1,north,30" for cell in cells)]
    (path := tmp_path / "rows.csv").write_text("\n".join(lines))
    return load_rows(path, loans())


@pytest.mark.parametrize(
    ("cells", "typed", "places"),
    [
        (["A-1", "a-1", "B-2"], "a-1", [1]),
        (["A-1", "A-2", "B-2"], " b-2 ", [2]),
        (["A-1", "A-2", "B-2"], "3", [1]),
        (["4", "1042.0", "2"], "1,042", [1]),
        (["4", "7", "2"], "2", [2]),
        (["4", "7", "2"], "Row 2", [0]),
        (["4", "7", "4"], "4", [0, 2]),
    ],
)
def test_a_row_is_found_by_its_id_or_else_its_number(tmp_path, cells, typed, places):
    assert find_rows(rows_with(tmp_path, "customer_id", cells), typed).tolist() == places


def test_a_number_that_is_no_id_is_not_taken_for_a_row(tmp_path):
    with pytest.raises(DataError, match="No row has the customer_id “3”"):
        find_rows(rows_with(tmp_path, "customer_id", [4, 7, 2]), "3")


def test_measurements_are_no_ids(tmp_path):
    assert row_title(rows_with(tmp_path, "weight", [0.5, 0.7, 0.2]), 1) == "Row 3"
