import math
from decimal import Decimal, localcontext

import numpy as np
import pytest

from tensorwood.base.errors import DataError


@pytest.mark.parametrize("mark", ".,")
def test_numbers_are_correctly_rounded(load, mark):
    rng = np.random.default_rng(0)
    values = rng.normal(size=500) * 10.0 ** rng.integers(-320, 300, 500)
    texts = []
    with localcontext(prec=1200):
        for value in values.tolist():
            middle = (Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2
            texts += [
                repr(value),
                *(f"{near:e}" for near in (middle, middle.next_plus(), middle.next_minus())),
            ]
    # A no-break space sends the second column the slow way.
    rows = load("a;b\n" + "".join(f"{text};\xa0{text}\n" for text in texts).replace(".", mark))
    assert rows.feeds["features"].tolist() == [[float(text)] * 2 for text in texts]


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("a,b\n1.234,2\n", [1.234, 2]),
        ('a,b\n"1,234",0.5\n', [1234, 0.5]),
        ('a,b\n"1,234,567",1.234\n', [1234567, 1.234]),
        ("a;b\n1,234;0,5\n", [1.234, 0.5]),
        ("a;b\n1.234;0,5\n", [1234, 0.5]),
        ("a;b\n1'234.5;1 000\n", [1234.5, 1000]),
        ("a,b\nTRUE,false\n", [1, 0]),
        ("a,b\n-Infinity,+1E3\n", [-math.inf, 1000]),
        ("a,b\nNaN,nan\n", [math.nan, math.nan]),
        ("a,b\nNULL,#N/A\n", [math.nan, math.nan]),
    ],
)
def test_spellings(load, content, values):
    np.testing.assert_array_equal(load(content).feeds["features"], [values])


def test_a_cell_far_down_can_settle_the_mark(load):
    rows = load("a\tb\n" + "1.234\t7\n" * 20_000 + "2\t0,5\n")
    assert rows.feeds["features"][[0, -1]].tolist() == [[1234, 7], [2, 0.5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n5,6\n1,"1,234"\n', "Row 3, column “b”: “1,234” could be 1.234 or 1234"),
        ("a;b\n1.234;2\n", "Row 2, column “a”: “1.234” could be 1.234 or 1234"),
        ("a\tb\n1.234\t2\n", "Row 2, column “a”: “1.234” could be 1.234 or 1234"),
        ("a;b\n1,5;2\n3;4.5\n", "Row 3, column “b”: “4.5” has a decimal point, but “1,5” in row 2"),
        ("a;b\n1.5;2\n3;4,5\n", "Row 3, column “b”: “4,5” has a decimal comma"),
    ],
)
def test_an_ambiguous_number_stops_the_reading(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content)


@pytest.mark.parametrize(
    "cell",
    [
        "about 3",
        "12%",
        "$5",
        "1_000",
        "+-1",
        "0x10",
        "(5)",
        "5-",
        "2²",
        "1,2,3",
        "12,34.5",
        "#DIV/0!",
        "1e",
        "nan(1)",
    ],
)
def test_text_in_a_number_column_is_named_with_its_row(load, cell):
    with pytest.raises(DataError) as caught:
        load(f'Title\na,b\n1.5,2\n\n3,"{cell}"\n')
    assert f"Row 5, column “b”: “{cell}” is not a number" in str(caught.value)
