"""DuckDB, shut off from everything but the one file that it is to read.

No text of the user's enters a query: paths are bound, and columns go by position, as c0, c1, ….
"""

import glob
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tensorwood.data.sheet import Cells
from tensorwood.model.arrays import Array

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect() -> "DuckDBPyConnection":
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,
            "temp_directory": "",
        }
    )
    # Its progress bar would land in the CSV on standard output.
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(path: Path) -> str:
    """The pattern that matches this file alone; DuckDB takes every path as a pattern."""
    return glob.escape(str(path.resolve()))


def plain_number(text: str, mark: str | None) -> str:
    """SQL for the correctly rounded value of `text`, or NULL where it needs a closer look."""
    # DuckDB would read 1_0 as 10 and +-1 as -1.
    doubtful = ["_", "+-"] if mark == "." else ["_", "+-", "."]
    tests = " OR ".join(f"contains({text}, '{sign}')" for sign in doubtful)
    spelled = f"replace({text}, ',', '.')" if mark == "," else text
    return f"CASE WHEN {tests} THEN NULL ELSE TRY_CAST({spelled} AS DOUBLE) END"


def select_cells(numbers: dict[int, str], texts: Sequence[str], source: str, *also: str) -> str:
    """A query for `fetched_cells`, from each column's SQL as text and, for some, as a number."""
    inner = [f"{sql} AS n{index}" for index, sql in numbers.items()]
    outer = [f"n{index}" for index in numbers]
    for index, sql in enumerate(texts):
        if index in numbers:
            sql = f"CASE WHEN n{index} IS NULL OR isnan(n{index}) THEN nullif({sql}, '') END"
        else:
            sql = f"nullif({sql}, '')"
        outer.append(f"{sql} AS t{index}")
    return f"SELECT {', '.join([*outer, *also])} FROM (SELECT {', '.join(['*', *inner])} FROM {source})"


def fetched_cells(result: dict[str, Array], width: int) -> list[Cells]:
    columns = []
    for index in range(width):
        texts, numbers = result[f"t{index}"], result.get(f"n{index}")
        rows = np.flatnonzero(~np.ma.getmaskarray(texts))
        numbers = np.full(len(texts), np.nan) if numbers is None else np.ma.filled(numbers, np.nan)
        columns.append(Cells(numbers, rows, np.asarray(texts)[rows]))
    return columns
