"""Excel and OpenDocument workbooks, through calamine."""

import zipfile
from pathlib import Path

import numpy as np

from tensorwood.base import limits
from tensorwood.base.child import run_once
from tensorwood.base.errors import ChildError, DataError
from tensorwood.base.progress import Progress
from tensorwood.data.error_cells import faulty_cells
from tensorwood.data.sheet import ArraySheet, Sheet
from tensorwood.model.arrays import Array

WORKBOOK = "a workbook"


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
            grid = _with_faults(grid, [*faulty_cells(path, entry.name)])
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
