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


def doubtful_signs(mark: str | None) -> list[str]:
    """What a plain number cannot hold, though DuckDB would read it: 1_0 as 10, +-1 as -1, 1.234 as is."""
    return ["_", "+-"] if mark == "." else ["_", "+-", "."]


def plain_number(text: str, mark: str | None, signs: Sequence[str]) -> str:
    """SQL for the correctly rounded value of `text`, or NULL where it needs a closer look."""
    tests = " OR ".join(f"contains({text}, '{sign}')" for sign in signs) or "false"
    spelled = f"replace({text}, ',', '.')" if mark == "," else text
    return f"CASE WHEN {tests} THEN NULL ELSE TRY_CAST({spelled} AS DOUBLE) END"


def as_cells(numbers: Array, texts: Array) -> Cells:
    """From fetched columns, in which DuckDB masks NULL."""
    rows = np.flatnonzero(~np.ma.getmaskarray(texts))
    return Cells(np.ascontiguousarray(np.ma.filled(numbers, np.nan)), rows, np.asarray(texts)[rows])
