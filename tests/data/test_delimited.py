import contextlib
import csv
import io

import numpy as np
import pytest

from tensorwood.base.errors import Cancelled, DataError
from tensorwood.data.match import load_rows
from tensorwood.model.features import Feature
from tests.support.tables import model_reading

CLEAN = "id,a,b\n007,1.5,-2\nZürich,,1234.25\n"
VALUES = [[1.5, -2], [np.nan, 1234.25]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 1),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace(",", "\t").replace(".", ",").replace("1234", "1\xa0234"),
        CLEAN.replace("1234.25", '"1,234.25"'),
        CLEAN.replace("1.5", '"1,5"').replace("1234.25", '"1234,25"'),
        CLEAN.replace(",,", ",N/A,").replace("-2", "−２"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Loans, "2024; final\n\n'.replace('"', "") + CLEAN,
        "# Exported: 2024-01-02\n# Source: bank\n" + CLEAN + "\n  \n,,\n",
        ",Values,\n" + CLEAN + "Total,1.5,1232.25\n",
        "# " + CLEAN.replace("id,a,b", "id,A ,B"),
        *[CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")],
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(load, content):
    rows = load(content)
    np.testing.assert_array_equal(rows.feeds["features"], VALUES)
    assert [column.tolist() for column in rows.extra.values()] == [["007", "Zürich"]]


def test_a_space_after_each_separator_is_no_part_of_a_cell(load):
    assert load('a, id, b\n1, 007, 2\n3, "x y", 4\n').extra["id"].tolist() == ["007", "x y"]
    assert load("a,id,b\n1, 007,2\n").extra["id"].tolist() == [" 007"]


def test_numpy_text_with_aligned_columns(load):
    rows = load("# a b\n 1.5e+00   2\n-3 4\n")
    assert rows.feeds["features"].tolist() == [[1.5, 2], [-3, 4]]
    assert "by name" in rows.note


def test_one_column_with_decimal_commas_is_not_split(load):
    with pytest.raises(DataError, match=r"Row 2 has more cells.*decimal comma"):
        load("a\n1,5\n2\n2,25\n", model_reading("a"))


def test_a_stray_sign_in_one_column_is_no_separator(load):
    towns = ("Bath", "Ely; Isle of", "York", "Hull", "Rye")
    rows = load("\n".join(("town", *towns)), model_reading(Feature("town", towns)))
    assert rows.feeds["features"][:, 0].tolist() == [0, 1, 2, 3, 4]


def test_quotes_in_tab_separated_text_may_be_plain_characters(load):
    assert load('a\tb\tname\n1\t2\t"Big" Joe\n').extra["name"].tolist() == ['"Big" Joe']


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1252", ["São Paulo", "Málaga", "Tromsø"]),
        ("cp1251", ["Москва", "Казань"]),
        ("cp1250", ["Łódź", "Kraków"]),
        ("utf-8", ["Москва", "東京"]),
        ("utf-8", ["é"]),
    ],
)
def test_a_few_names_among_many_numbers(load, encoding, towns):
    rows = load(("a,b,town\n" + "".join(f"0.1234,5678,{town}\n" for town in towns * 50)).encode(encoding))
    assert rows.extra["town"].tolist() == towns * 50
    assert ("--encoding" in rows.note) == (encoding != "utf-8")


def test_windows_text_far_into_a_file(load):
    rows = load(("a,b,town\n" + "1,2,Bath\n" * 40_000 + "3,4,Besançon\n").encode("cp1252"))
    assert rows.extra["town"][-1] == "Besançon"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n\n", "no rows"),
        ("a,b\n1,2\n\n3,5,4\n", "Row 4 has more cells"),
        ("a,b\n" + "1,2\n" * 300 + "\n1,2,3,4,5\n", "Row 303 has more cells"),
        ("a,b\n1,2\n3", "Row 3 has fewer cells"),
        ('id,a,b\nx,1,2\n"y,3,4\nz,5,6\n', "Row 3 has a quotation mark"),
        ('a,b,id\n1,2,x\n3,4,"y\n5,6,z\n', "Row 3 has a quotation mark"),
        ('a,b,id\n1,2,"x"y\n', "Row 2 has a quotation mark"),
        (b"\x1f\x8b\x08\x00", "compressed"),
        (bytes(np.random.default_rng(0).integers(0, 256, 4000, np.uint8)), "not a table"),
        (
            b"a,b,c\n" + (b"1,2," + b"x" * 1000 + b"\n") * 9000 + b"1,2,\xe9\n",
            "not all utf-8 text.*--encoding",
        ),
        ("a,вес\n1,2\n".encode("cp1251"), "was read as .*--encoding"),
    ],
    ids=lambda value: value[:24],
)
def test_faults_are_named(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content)


def test_any_cell_survives_any_cut_into_pieces(load, small_blocks):
    small_blocks(7)
    rng = np.random.default_rng(0)
    notes = ["".join(rng.choice([*'ab ,;"\n\n#'], rng.integers(1, 9))) + "." for _ in range(150)]
    writer, lines = csv.writer(text := io.StringIO(), lineterminator="\n"), [1]
    writer.writerow(["note", "a", "b"])
    for index, note in enumerate(notes):
        gap = int(rng.integers(0, 3))
        writer.writerows([[]] * gap + [[note, index, 0.5]])
        lines.append(lines[-1] + gap + 1)
    rows = load(text.getvalue())
    assert rows.extra["note"].tolist() == notes
    assert rows.lines.tolist() == lines[1:]
    assert rows.feeds["features"][:, 0].tolist() == list(range(150))


def test_a_path_is_never_a_pattern_or_a_partition(tmp_path):
    (folder := tmp_path / "a=9" / "[x]'").mkdir(parents=True)
    (folder / "d[1].csv.gz").write_text('a,"b""); DROP"\n1,2\n')
    (folder / "d1.csv.gz").write_text("a,b\n3,4\n")
    rows = load_rows(folder / "d[1].csv.gz", model_reading("a", 'b"); DROP'))
    assert rows.feeds["features"].tolist() == [[1, 2]]


def test_cancel_is_heard_between_pieces(load, small_blocks):
    small_blocks(10)

    def cancel(share, step):
        if share > 0.1:
            raise Cancelled

    with pytest.raises(Cancelled):
        load(CLEAN + "x,1,2\n" * 100 + "x,1,fault\n", progress=cancel)


def test_any_damage_gives_rows_or_a_data_error(load):
    rng = np.random.default_rng(0)
    junk = [*b'",;\t\n\r\0 .-#\x1e\x1f\xff\xe9']
    read = 0
    for _ in range(40):
        content = bytearray((CLEAN + "x,3,4\n").encode())
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(len(content))
            content[at : at + rng.integers(2)] = [rng.choice(junk)]
        with contextlib.suppress(DataError):
            read += bool(load(bytes(content), model_reading(None, None) if rng.integers(2) else None))
    assert read > 4
