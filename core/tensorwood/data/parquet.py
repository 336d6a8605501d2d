"""Parquet files, through DuckDB."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data import query
from tensorwood.data.sheet import BLOCK_CELLS, HEAD_ROWS, Block, Sheet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_FILE = "read_parquet($path, hive_partitioning = false)"
_CAST_EXACTLY = {"FLOAT", "DOUBLE", "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT"}


class ParquetSheet(Sheet):
    def __init__(self, path: Path) -> None:
        self._path = path
        file = {"path": query.literal(path)}
        with self._connect() as connection:
            described = connection.execute(f"DESCRIBE FROM {_FILE}", file).fetchall()
            self._types = [row[1] for row in described]
            self.width = len(described)
            # DuckDB renames columns that differ only in case; the schema has them as stored.
            stored = connection.execute("SELECT name FROM parquet_schema($path)", file).fetchall()[1:]
            self.names = [row[0] for row in (stored if len(stored) == self.width else described)]
            self._count = connection.execute(f"SELECT count(*) FROM {_FILE}", file).fetchall()[0][0]
            head = f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {_FILE} LIMIT {HEAD_ROWS}"
            self.head = [list(row) for row in connection.execute(head, file).fetchall()]

    def blocks(self, start: int, width: int, numeric: Sequence[int], mark: str | None) -> Iterator[Block]:
        names = [f"c{index}" for index in range(self.width)]
        sql = query.select_cells(
            {index: self._number(index, mark) for index in numeric},
            [f"{name}::VARCHAR" for name in names[:width]],
            f"(FROM {_FILE} AS file({', '.join(names)}) LIMIT $count OFFSET $first)",
        )
        step = max(1, 2 * BLOCK_CELLS // self.width)
        with self._connect() as connection:
            for first in range(start, self._count, step):
                end = min(first + step, self._count)
                options = {"path": query.literal(self._path), "count": step, "first": first}
                result = connection.execute(sql, options).fetchnumpy()
                yield Block(np.arange(first, end) + 1, query.fetched_cells(result, width), end / self._count)

    def _number(self, index: int, mark: str | None) -> str:
        if self._types[index] in _CAST_EXACTLY:
            return f"c{index}::DOUBLE"
        # A DECIMAL rounds correctly only by way of its digits.
        return query.plain_number(f"c{index}::VARCHAR", mark if self._types[index] == "VARCHAR" else ".")

    @contextmanager
    def _connect(self) -> Iterator["DuckDBPyConnection"]:
        import duckdb

        try:
            with query.connect() as connection:
                yield connection
        except duckdb.Error as error:
            raise DataError(
                f"{self._path.name} is a damaged or cut-off Parquet file ({str(error).splitlines()[0]}). "
                "Export it again."
            ) from error
