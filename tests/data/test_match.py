import pickle

import numpy as np
import pytest

from tensorwood.base.errors import DataError
from tensorwood.data.match import match
from tensorwood.data.table import table_of
from tensorwood.model.columns import Input
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.model import Format, Model
from tests.support.tables import model_reading

NAMELESS = model_reading(None, None, None)
TOWN = Feature("town", ("Zürich", "NA", "new york", "7"))


def onnx_reading(*inputs):
    return Model(Format.ONNX, (), tuple(Input(*given) for given in inputs))


def test_names_match_whatever_their_case_spacing_and_order(load):
    rows = load(
        "Loan Amount,id,AGE,Debt.Ratio\n1,007,2,3\n", model_reading("age", "loan_amount", "debt_ratio")
    )
    assert rows.feeds["features"].tolist() == [[2, 1, 3]]
    assert rows.note == "Read 1 row. Columns were matched by name. Not used as features: “id”."
    assert pickle.loads(pickle.dumps(rows)).extra["id"].tolist() == ["007"]


def test_an_exact_name_wins_over_a_like_one(load):
    assert load("A,x,a\n1,2,3\n", model_reading("a", "A")).feeds["features"].tolist() == [[3, 1]]


def test_features_named_by_numbers(load):
    model = model_reading("0", "1", "2")
    assert load("2,1,0\n5,6,7\n", model).feeds["features"].tolist() == [[7, 6, 5]]
    assert load("5,1,0\n0,1,2\n", model).feeds["features"].tolist() == [[5, 1, 0], [0, 1, 2]]


@pytest.mark.parametrize(
    ("content", "extra"),
    [
        ("1,2,3\n4,5,6\n", []),
        ("1;2,0;3\n4;5,0;6\n", []),
        ("Report\n\n1,2,3\n4,5,6\n", []),
        ("p,q,r\n1,2,3\n4,5,6\n", []),
        ("0,1,2\n1.0,2,3\n4.0,5,6\n", []),
        ("1,2,3,setosa\n4,5,6,virginica\n", ["column 4"]),
        ("x7,1,2,3\nx8,4,5,6\n", ["column 1"]),
        ("customer_id,p,q,r,target\n8,1,2,3,0\n9,4,5,6,1\n", ["customer_id", "target"]),
        (",0,1,2\n0,1,2,3\n1,4,5,6\n", ["column 1"]),
        ("f2,weight,f0,f1\n3,9,1,2\n6,9,4,5\n", ["weight"]),
    ],
)
def test_by_position_when_it_is_plain_which_columns_are_meant(load, content, extra):
    rows = load(content, NAMELESS)
    assert rows.feeds["features"].tolist() == [[1, 2, 3], [4, 5, 6]]
    assert list(rows.extra) == extra
    assert "by position" in rows.note or "by the numbers in their names" in rows.note


def test_a_first_row_with_gaps_is_data(load):
    assert len(load("1,,\nN/A,N/A,N/A\n4,5,6\n", NAMELESS)) == 3


def test_other_names_go_by_position_with_a_warning(load):
    rows = load("p,q\n1,2\n")
    assert "by position" in rows.note
    assert "column “p” as “a”" in rows.warnings[0]


@pytest.mark.parametrize(
    ("content", "model", "message"),
    [
        ("age,incme\n1,2\n", model_reading("age", "income"), "no column “income”.*Is “incme” meant"),
        ("a,b,a\n1,2,3\n", None, "Columns 1 and 3 are both named “a”"),
        ("p,q,r\n1,2,3\n", None, "Name the columns “a”, “b”"),
        ("1,2,3,4\n", NAMELESS, "needs 3 features and the data has 4 columns"),
        ("1,2\n", NAMELESS, "needs 3 features and the data has 2 columns"),
        ("9,1,red,2\n", NAMELESS, "no telling"),
        ("id,p,q\n1,2,3\n", NAMELESS, "“id” looks like an id"),
        ("p,q,target\n1,2,3\n", NAMELESS, "“target” looks like"),
        (",p,q\n0,2,3\n", NAMELESS, "looks like an id"),
        ("".join(f"{n},0.5,3,red\n" for n in range(9)), NAMELESS, "column 1 looks like an id"),
        ("1,oops,3\n4,5,6\n", NAMELESS, "Row 1, column 2: “oops”"),
        ("#DIV/0!,2,3\n4,5,6\n", NAMELESS, "Row 1, column 1: “#DIV/0!”"),
        ("just some words\n", None, "No row of numbers"),
    ],
)
def test_position_is_never_guessed(load, content, model, message):
    with pytest.raises(DataError, match=message):
        load(content, model)


def test_a_reference_column_is_set_aside_and_read_as_numbers(load):
    rows = load("p;Score;q;r\n1;0,25;2;3\n4;N/A;5;6\n", NAMELESS, aside=["score"])
    assert rows.feeds["features"].tolist() == [[1, 2, 3], [4, 5, 6]]
    np.testing.assert_array_equal(rows.numbers("score"), [0.25, np.nan])
    with pytest.raises(DataError, match=r"no column “nope”.*“Score”"):
        rows.numbers("nope")


def test_categories_are_coded_through_the_models_table(load):
    cells = ["Zu\u0308rich", "NA", " new york ", "New York", "", "n/a", "7", "7.0"]
    rows = load("a,town\n" + "".join(f"1,{cell}\n" for cell in cells), model_reading("a", TOWN))
    np.testing.assert_array_equal(rows.feeds["features"][:, 1], [0, 1, 2, 2, np.nan, np.nan, 3, 3])
    assert rows.warnings[0] == "Row 5, column “town”: “New York” was read as “new york”."


def test_numeric_and_bool_categories_are_values_not_codes(load):
    model = model_reading(Feature("a", (2, 1, 30)), Feature("b", (True, False)), Feature("c", (0.1, 2.5)))
    rows = load("a;b;c\n1;FALSE;2,5\n30,0;1;0,1\n", model)
    assert rows.feeds["features"].tolist() == [[1, 1, 1], [2, 0, 0]]


def test_codes_are_taken_only_where_they_cannot_be_names(load):
    colour = Feature("b", ("red", "green"))
    rows = load("a,b\n1,1\n2,0\n", model_reading("a", colour))
    assert rows.feeds["features"][:, 1].tolist() == [1, 0]
    assert "taken as category codes" in rows.warnings[0]
    for content, model in (
        ("a,b\n1,red\n2,0\n", colour),
        ("a,b\n1,1\n2,2\n", colour),
        ("a,town\n1,0\n", TOWN),
    ):
        with pytest.raises(DataError, match="not a category"):
            load(content, model_reading("a", model))


def test_an_unseen_category_is_named_with_its_row(load):
    content = "a,town\n1,7\n\n2,Oslo\n3,Oslo\n"
    with pytest.raises(DataError, match=r"Row 4, column “town”: “Oslo” is not a category.*“Zürich”"):
        load(content, model_reading("a", TOWN))
    rows = load(content, model_reading("a", Feature("town", TOWN.categories, Unseen.MISSING)))
    np.testing.assert_array_equal(rows.feeds["features"][:, 1], [3, np.nan, np.nan])
    assert rows.warnings[0].startswith("Row 4, column “town”: “Oslo”")
    assert "in 2 rows" in rows.warnings[0]


def test_a_headerless_file_of_categories_loses_no_row(load):
    rows = load(
        "Oslo,Zürich\nZürich,new york\n", model_reading(*[Feature(None, TOWN.categories, Unseen.MISSING)] * 2)
    )
    np.testing.assert_array_equal(rows.feeds["features"], [[np.nan, 0], [0, 2]])


SEVERAL = onnx_reading(
    ("fare", "float32", (None, 1), (Feature(),)),
    ("vendor", "str", (None, 1), (Feature(),)),
    ("seats", "int64", (None,), (Feature(),)),
    ("paid", "bool", (1, 1), (Feature(),)),
)


def test_each_input_gets_its_own_type_and_rank(load):
    feeds = load("Seats,paid,vendor,fare\n2,true,007,1.1\n3.0,0,,\n", SEVERAL).feeds
    assert {name: (values.dtype.name, values.shape) for name, values in feeds.items()} == {
        "fare": ("float64", (2, 1)),
        "vendor": ("object", (2, 1)),
        "seats": ("int64", (2,)),
        "paid": ("bool", (2, 1)),
    }
    assert (feeds["vendor"].tolist(), feeds["seats"].tolist(), feeds["fare"][0, 0]) == (
        [["007"], [""]],
        [2, 3],
        1.1,
    )


@pytest.mark.parametrize("cell", ["2.5", "", "9007199254740993"])
def test_an_integer_input_takes_only_what_it_can_hold(load, cell):
    with pytest.raises(DataError, match="Row 2, column “seats”: the model takes a whole number"):
        load(f"seats,paid,vendor,fare\n{cell},1,x,1\n", SEVERAL)


def test_a_vector_input_beside_a_named_one(load):
    model = onnx_reading(
        ("v", "float32", (None, 2), (Feature(),) * 2), ("kind", "str", (None, 1), (Feature(),))
    )
    rows = load("p,kind,q\n1,x,2\n", model)
    assert (rows.feeds["v"].tolist(), rows.feeds["kind"].tolist()) == ([[1, 2]], [["x"]])


def test_a_model_of_undeclared_width_takes_the_first_columns(load):
    model = onnx_reading(("X", "float32", (None, None), (Feature(),) * 2))
    assert load("1,2,3\n", model).feeds["X"].tolist() == [[1, 2]]


def test_an_unseen_category_may_be_neither_a_category_nor_missing(load):
    model = model_reading("a", Feature("town", ("Bath", "York"), Unseen.OTHER))
    rows = pickle.loads(pickle.dumps(load("a,town\n1,york\n2,Oslo\n3,\n4,NA\n", model)))
    np.testing.assert_array_equal(rows.feeds["features"][:, 1], [1, 2, np.nan, np.nan])
    assert {at: cells.tolist() for at, cells in rows.cells.items()} == {1: ["York", "Oslo", None, None]}
    assert "not as missing" in rows.warnings[1]
    typed = match(table_of({"a": [1, 2], "town": ["NA", None]}), model)
    np.testing.assert_array_equal(typed.feeds["features"][:, 1], [2, np.nan])


def test_a_text_input_with_categories_still_gets_text(load):
    def reading(unseen):
        return onnx_reading(("town", "str", (None, 1), (Feature("town", ("Bath", " York"), unseen),)))

    content = "id,town\n1,bath\n2,York\n3, Oslo\n4,\n"
    rows = load(content, reading(Unseen.OTHER))
    assert rows.feeds["town"][:, 0].tolist() == ["Bath", " York", "Oslo", ""]
    assert ["was read as" in rows.warnings[0], "Row 4" in rows.warnings[1]] == [True, True]
    with pytest.raises(DataError, match="Row 4, column “town”"):
        load(content, reading(Unseen.REFUSED))


def test_a_category_that_could_be_two_numbers_is_not_called_unseen(load):
    with pytest.raises(DataError, match=r"could be 1\.234 or 1234"):
        load("a;b\n1;1,234\n", model_reading("a", Feature("b", (1234, 5), Unseen.MISSING)))
