"""A failed formula is an error in every kind of workbook, and #N/A a missing value."""

import re
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tensorwood.base.errors import DataError
from tensorwood.data.match import match
from tensorwood.data.table import read_table
from tests.support.tables import model_reading

ODS = Path(__file__).with_name("error_cell.ods")
"""Saved by LibreOffice 7.4. Row 5 of sheet 2 is 5, =1/0, =3+4, =NA() and a formula for empty text."""


def assert_row_5_fails(path, words="#DIV/0!"):
    table = read_table(path)
    with pytest.raises(DataError, match=f"Row 5, column “b”: “{words}” is not a number"):
        match(table, model_reading("a", "b"))
    rows = match(table, model_reading("c", "d", "e"))
    np.testing.assert_array_equal(rows.feeds["features"], [[3, 4, 5], [7, np.nan, np.nan]])


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        (None, "#DIV/0!"),
        ('office:value-type="float" office:value="0"><text:p>Err:503</text:p>', "Err:503"),
        (">", "a formula that was never calculated"),
    ],
    ids=["as saved", "as 0", "not calculated"],
)
def test_ods(tmp_path, cell, words):
    with zipfile.ZipFile(ODS) as saved, zipfile.ZipFile(tmp_path / "book", "w") as changed:
        for name in saved.namelist():
            content = saved.read(name)
            if cell and name == "content.xml":
                content = re.sub(r'(?<="of:=1/0" ).*?</text:p>', cell, content.decode())
            changed.writestr(name, content)
    assert_row_5_fails(tmp_path / "book", words)


def record(kind, body=b""):
    assert len(body) < 128
    return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


@pytest.mark.parametrize("kind", [3, 11], ids=["value", "formula"])
def test_xlsb(tmp_path, kind):
    """No library writes the format, so this file is put together from its records."""

    def cell(column, value):
        place = struct.pack("<II", column, 0)
        if isinstance(value, bytes):
            return record(kind, place + value + bytes(10 * (kind == 11)))
        return (
            record(6, place + wide(value))
            if isinstance(value, str)
            else record(5, place + struct.pack("<d", value))
        )

    rows = {0: "abcde", 1: [1, 2, 3, 4, 5], 4: [5, b"\x07", 7, b"\x2a"]}
    cells = b"".join(
        record(0, struct.pack("<I", row) + bytes(13)) + b"".join(cell(*each) for each in enumerate(values))
        for row, values in rows.items()
    )
    sheet = record(129) + record(148, struct.pack("<4I", 0, 4, 0, 4)) + record(145) + cells + record(146)
    listed = record(156, struct.pack("<II", 0, 1) + wide("rId1") + wide("Data"))
    link = '<Relationship Id="rId1" Type="{}" Target="{}"/>'
    links = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>'
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    with zipfile.ZipFile(tmp_path / "book", "w") as book:
        book.writestr("_rels/.rels", links.format(link.format(office + "officeDocument", "xl/workbook.bin")))
        book.writestr(
            "xl/workbook.bin", record(131) + record(143) + listed + record(144) + record(157) + record(132)
        )
        book.writestr(
            "xl/_rels/workbook.bin.rels",
            links.format(link.format(office + "worksheet", "worksheets/sheet1.bin")),
        )
        book.writestr("xl/worksheets/sheet1.bin", sheet + record(130))
    assert_row_5_fails(tmp_path / "book")
