"""Excel and OpenDocument workbooks, through calamine."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from tensorwood.base import limits
from tensorwood.base.child import run_once
from tensorwood.base.errors import ChildError, DataError
from tensorwood.base.progress import Progress
from tensorwood.data.sheet import ArraySheet, Sheet
from tensorwood.model.arrays import Array

WORKBOOK = "a workbook"
_NOT_CALCULATED = "a formula that was never calculated"
_SUSPECT = re.compile(rb"""t=["']e["']|</(?:\w+:)?f>\s*(?!<(?:\w+:)?v>[^<])""")


def read_workbook(path: Path, progress: Progress) -> list[Sheet]:
    """Every visible worksheet that holds anything."""
    try:
        # calamine holds a sheet as a dense grid, and aborts its process if that does not fit.
        return run_once("Reading the workbook", _read, path, progress=progress)
    except (ChildError, MemoryError) as error:
        raise DataError(
            f"{path.name} is too large to read, perhaps because of a stray cell far from the table. "
            "Save the table as CSV."
        ) from error
    except RuntimeError as error:
        raise DataError(
            f"{path.name} cannot be read as a workbook ({error}). "
            "Save the table as CSV, or as an Excel file without a password."
        ) from error


def _read(path: Path) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.UNPACKED_BYTES.most:
                raise MemoryError
    with path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    sheets: list[Sheet] = []
    for entry in book.sheets_metadata:
        if entry.typ != SheetTypeEnum.WorkSheet or entry.visible != SheetVisibleEnum.Visible:
            continue
        grid = np.array(book.get_sheet_by_name(entry.name).to_python(skip_empty_area=False), object)
        if grid.size:
            grid = _with_faults(grid, [*_faulty_cells(path, entry.name)])
            sheet = ArraySheet(list(grid.T))
            sheet.title, sheet.free_form, sheet.point_is_usual = entry.name, True, False
            sheets.append(sheet)
    return sheets


def _with_faults(grid: Array, faults: list[tuple[int, int, str]]) -> Array:
    if not faults:
        return grid
    rows, columns, texts = zip(*faults, strict=True)
    room = [
        (0, max(0, max(places) + 1 - size)) for places, size in zip((rows, columns), grid.shape, strict=True)
    ]
    grid = np.pad(grid, room, constant_values="")
    grid[rows, columns] = texts
    return grid


def _faulty_cells(path: Path, title: str) -> Iterator[tuple[int, int, str]]:
    """Row, column and text of each cell, such as #DIV/0!, that calamine passes off as empty."""
    with path.open("rb") as stream:
        is_zip = stream.read(2) == b"PK"
    return _faults_in_xlsx(path, title) if is_zip else _faults_in_xls(path, title)


def _faults_in_xls(path: Path, title: str) -> Iterator[tuple[int, int, str]]:
    import xlrd

    with xlrd.open_workbook(path, logfile=io.StringIO(), on_demand=True, ragged_rows=True) as book:
        sheet = book.sheet_by_name(title)
        for row in range(sheet.nrows):
            for column, kind in enumerate(sheet.row_types(row)):
                if kind == xlrd.XL_CELL_ERROR:
                    yield row, column, xlrd.error_text_from_code[sheet.cell_value(row, column)]


def _faults_in_xlsx(path: Path, title: str) -> Iterator[tuple[int, int, str]]:
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        book, links = (
            ElementTree.fromstring(archive.read(name))
            for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        entry = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == title)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(part.attrib["Target"] for part in links if part.get("Id") == link)
        member = target[1:] if target.startswith("/") else f"xl/{target}"
        if not _SUSPECT.search(archive.read(member)):
            return
        for _, cell in ElementTree.iterparse(archive.open(member)):
            if cell.tag.endswith("}row"):
                cell.clear()
            elif cell.tag.endswith("}c") and (place := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))):
                kind, value = cell.get("t", "n"), cell.findtext("{*}v")
                if kind == "e" or (kind == "n" and not value and cell.find("{*}f") is not None):
                    column = sum(26**at * (ord(letter) - 64) for at, letter in enumerate(place[1][::-1]))
                    yield int(place[2]) - 1, column - 1, value or _NOT_CALCULATED
