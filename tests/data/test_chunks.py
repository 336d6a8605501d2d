"""However a table is cut into chunks, it gives what it gives whole: the same rows, words and refusals."""

import csv
import io

import numpy as np
import pytest

from tensorwood.base.errors import DataError
from tensorwood.data import delimited
from tensorwood.data.match import match
from tensorwood.data.reader import TableReader
from tensorwood.data.table import read_table
from tensorwood.model.cityhash import category_hash
from tensorwood.model.features import Feature, Unseen
from tests.support.tables import model_reading

HASHES = tuple(sorted(map(category_hash, ("3", "7", "x"))))
WORDS = Feature("c", ("north", "south", "NA"), Unseen.MISSING)
HASHED = Feature("c", tuple(f"#{each}" for each in HASHES), Unseen.OTHER, hashes=HASHES)


def whole(path, model):
    try:
        rows = match(read_table(path), model)
    except DataError as error:
        return str(error)
    extra = {name: cells.tolist() for name, cells in rows.extra.items()}
    return rows.feeds["features"].tobytes(), rows.lines.tolist(), extra, rows.note, rows.warnings


def streamed(path, model, passes=None):
    def consume(chunks):
        if passes is not None:
            passes.append(1)
        return list(chunks)

    try:
        reader = TableReader(read_table(path), model)
        chunks = reader.stream(consume)
    except DataError as error:
        return str(error)
    assert len({tuple(chunk.extra) for chunk in chunks}) == 1
    extra = {
        name: [text for chunk in chunks for text in chunk.extra[name].all_texts()] for name in chunks[0].extra
    }
    feeds = np.concatenate([chunk.feeds["features"] for chunk in chunks])
    return (
        feeds.tobytes(),
        [line for chunk in chunks for line in chunk.lines],
        extra,
        reader.note,
        reader.warnings,
    )


@pytest.mark.parametrize(
    ("feature", "early", "late", "first", "count"),
    [
        (WORDS, "x;1;north;", "y;2;west;", [1, 0], 1),
        (WORDS, "x;1;1;", "y;2;0;", [1, 1], 2),
        (WORDS, "x;1;1;", "y;2;north;", [1, np.nan], 2),
        (WORDS, "x;1.234;south;", "y;0,5;north;", [1234, 1], 2),
        (WORDS, "x;1.234;south;", "y;0.5;north;", [1.234, 1], 2),
        (WORDS, "x;1;south;", "y;2;north;a remark", [1, 1], 2),
        (WORDS, "x;1;south;", "Total;300;;", [1, 1], 1),
        (HASHED, "x;1;3.0;", "y;2;7.0;", [1, HASHES.index(category_hash("3"))], 1),
    ],
)
def test_a_last_row_may_change_what_the_first_means(
    tmp_path, small_blocks, feature, early, late, first, count
):
    (path := tmp_path / "t").write_text("id;a;c;\n" + f"{early}\n" * 300 + late)
    expected = whole(path, model := model_reading("a", feature))
    np.testing.assert_array_equal(np.frombuffer(expected[0])[:2], first)
    for rows in (50, 301):
        small_blocks(rows)
        assert streamed(path, model, passes := []) == expected
        assert len(passes) <= count


def random_table(rng):
    """Mostly sound, with a few of the oddities that people and programs write."""
    separator, mark = [(",", "."), (";", ","), ("\t", "."), (",", ","), ("|", ".")][rng.integers(5)]
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=int(quoting), lineterminator="\n")
    writer.writerow(["id", "a", "c", "b"])
    numbers = ["", "NA", "nan", "-inf", " 7", "1e3", "+2", "1 000", "true", f"1{mark}234", f"{mark}5", "-0"]
    notes = ["", " ", "a,b;c", 'say "x"', "two\nlines", "é", "\ufeffx", "1.5", "\0"]
    words = [["north", "south", "North ", "west", "NA", ""], ["0", "1", ""], ["3.0", "7.0", "8.0"]][
        rng.integers(3)
    ]

    def number():
        return rng.choice(numbers) if rng.random() < 0.3 else f"{rng.normal():.5g}".replace(".", mark)

    for row in range(30):
        note = notes[rng.integers(len(notes))] if rng.random() < 0.15 else f"r{row}"
        writer.writerow([note, number(), rng.choice(words), number()])
        if rng.random() < 0.04:
            odd = ["", "   ", separator * 3, separator.join(['5" disk', "1", "0", ' "2" ', ""]), '"x"y', "z"]
            text.write(odd[rng.choice(6, p=[0.3, 0.1, 0.2, 0.3, 0.05, 0.05])] + "\n")
    return text.getvalue()


def test_any_table_in_any_chunks_by_either_parser(tmp_path, small_blocks, monkeypatch):
    rng, read = np.random.default_rng(0), 0
    for trial in range(40):
        (path := tmp_path / "t").write_text(random_table(rng), "utf-8")
        model = model_reading("a", (WORDS, HASHED)[trial % 3 == 0], "b")
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "regular_columns", lambda *_: None)
            small_blocks(1000)
            expected = whole(path, model)
        read += not isinstance(expected, str)
        for rows in (1, 7):
            small_blocks(rows)
            assert streamed(path, model) == whole(path, model) == expected
    assert read > 20
