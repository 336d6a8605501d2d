"""The cells of a worksheet, such as #DIV/0!, that calamine passes off as empty or as 0."""

import io
import itertools
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

Faults = Iterator[tuple[int, int, str]]
"""The row, the column and the text of each."""

_NOT_CALCULATED = "a formula that was never calculated"
_SUSPECT_XLSX = re.compile(rb"""t=["']e["']|</(?:\w+:)?f>\s*(?!<(?:\w+:)?v>[^<])""")
_SUSPECT_ODS = re.compile(rb""":formula=|["']error["']""")
_ERROR_TEXT = re.compile(r"#[^\s#]+|Err:\d+")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# The types of .xlsb's records.
_ROW, _ERROR, _FORMULA_ERROR, _SHEET = 0, 3, 11, 156


def faulty_cells(path: Path, title: str) -> Faults:
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            yield from _in_xls(path, title)
            return
        with zipfile.ZipFile(stream) as archive:
            for member, find in {"xl/workbook.xml": _in_xlsx, "xl/workbook.bin": _in_xlsb}.items():
                if member in archive.namelist():
                    yield from find(archive, title)
                    return
            yield from _in_ods(archive, title)


def _in_xls(path: Path, title: str) -> Faults:
    import xlrd

    with xlrd.open_workbook(path, logfile=io.StringIO(), on_demand=True, ragged_rows=True) as book:
        sheet = book.sheet_by_name(title)
        for row in range(sheet.nrows):
            for column, kind in enumerate(sheet.row_types(row)):
                if kind == xlrd.XL_CELL_ERROR:
                    yield row, column, xlrd.error_text_from_code[sheet.cell_value(row, column)]


def _linked(archive: zipfile.ZipFile, book: str, link: str) -> str:
    """The member that holds a sheet."""
    links = ElementTree.fromstring(archive.read(f"xl/_rels/{book}.rels"))
    target = next(part.attrib["Target"] for part in links if part.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _in_xlsx(archive: zipfile.ZipFile, title: str) -> Faults:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == title)
    member = _linked(
        archive, "workbook.xml", next(value for key, value in entry.items() if key.endswith("}id"))
    )
    if not _SUSPECT_XLSX.search(archive.read(member)):
        return
    row = -1
    for _, line in ElementTree.iterparse(archive.open(member)):
        if not line.tag.endswith("}row"):
            continue
        # A row or a cell that does not give its place follows the one before.
        row, column = int(line.get("r", row + 2)) - 1, -1
        for cell in line.iterfind("{*}c"):
            column += 1
            if place := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", "")):
                column = sum(26**at * (ord(letter) - 64) for at, letter in enumerate(place[1][::-1])) - 1
                row = int(place[2]) - 1
            kind, value = cell.get("t", "n"), cell.findtext("{*}v")
            if kind == "e" or (kind == "n" and not value and cell.find("{*}f") is not None):
                yield row, column, value or _NOT_CALCULATED
        line.clear()


def _in_xlsb(archive: zipfile.ZipFile, title: str) -> Faults:
    from xlrd import error_text_from_code

    sheets = (
        _strings(body[8:]) for kind, body in _records(archive.read("xl/workbook.bin")) if kind == _SHEET
    )
    link = next(link for link, name in sheets if name == title)
    row = 0
    for kind, body in _records(archive.read(_linked(archive, "workbook.bin", link))):
        if kind == _ROW:
            row = int.from_bytes(body[:4], "little")
        elif kind in (_ERROR, _FORMULA_ERROR):
            column, code = struct.unpack_from("<I4xB", body)
            yield row, column, error_text_from_code.get(code, "#ERROR!")


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each has its type and its length, in bytes of seven bits, and then its body."""
    at = 0
    while at < len(content):
        head = [0, 0]
        for field in (0, 1):
            for shift in itertools.count(0, 7):
                head[field] |= (content[at] & 0x7F) << shift
                at += 1
                if content[at - 1] < 0x80:
                    break
        yield head[0], content[at : at + head[1]]
        at += head[1]


def _strings(body: bytes) -> tuple[str, str]:
    """Two, each after its length in UTF-16."""
    end = 4 + 2 * max(0, int.from_bytes(body[:4], "little", signed=True))
    length = 2 * int.from_bytes(body[end : end + 4], "little")
    return body[4:end].decode("utf-16-le"), body[end + 4 : end + 4 + length].decode("utf-16-le")


def _in_ods(archive: zipfile.ZipFile, title: str) -> Faults:
    if not _SUSPECT_ODS.search(archive.read("content.xml")):
        return
    row, name = 0, None
    for event, element in ElementTree.iterparse(archive.open("content.xml"), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            row, name = 0, element.get(f"{_TABLE}name")
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            rows, column = int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
            for cell in element if name == title else ():
                columns = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                if fault := _ods_fault(cell):
                    places = itertools.product(range(row, row + rows), range(column, column + columns))
                    yield from ((*place, fault) for place in places)
                column += columns
            row += rows
            element.clear()


def _ods_fault(cell: ElementTree.Element) -> str:
    """LibreOffice marks an error as empty text, Excel by its type, and OpenOffice as a 0 that shows it."""
    types = [value for key, value in cell.items() if key.endswith("}value-type")]
    shown = "".join(text for part in cell.iterfind("{*}p") for text in part.itertext())
    if "error" in types:
        return shown or "#ERROR!"
    if cell.get(f"{_TABLE}formula") is None:
        return ""
    if not types and cell.find("{*}p") is None:
        return _NOT_CALCULATED
    return shown if _ERROR_TEXT.fullmatch(shown) else ""
