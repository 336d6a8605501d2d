"""Parquet files, through DuckDB."""

import re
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
_NUMBER_TYPE = re.compile(r"FLOAT|DOUBLE|BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\([\d, ]+\)")


class ParquetSheet(Sheet):
    def __init__(self, path: Path) -> None:
        self._path = path
        file = {"path": query.literal(path)}
        with self._connect() as connection:
            described = connection.execute(f"DESCRIBE FROM {_FILE}", file).fetchall()
            self._types = [row[1] for row in described]
            self.width = len(described)
            self.typed = frozenset(at for at, name in enumerate(self._types) if _NUMBER_TYPE.fullmatch(name))
            # DuckDB renames columns that differ only in case; the schema has them as stored.
            stored = connection.execute("SELECT name FROM parquet_schema($path)", file).fetchall()[1:]
            self.names = [row[0] for row in (stored if len(stored) == self.width else described)]
            self._count = connection.execute(f"SELECT count(*) FROM {_FILE}", file).fetchall()[0][0]
            head = f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {_FILE} LIMIT {HEAD_ROWS}"
            self.head = [list(row) for row in connection.execute(head, file).fetchall()]

    def blocks(self, start: int, width: int, numeric: Sequence[int], mark: str | None) -> Iterator[Block]:
        numbers = {index: self._number(index, mark) for index in numeric}
        texts = {index: f"c{index}::VARCHAR" for index in range(width) if index not in numbers}
        for index in numbers.keys() - self.typed:
            texts[index] = f"CASE WHEN isnan(n{index}) IS NOT false THEN c{index}::VARCHAR END"
        selected = [f"{sql} AS n{index}" for index, sql in numbers.items()]
        selected += [f"{sql} AS t{index}" for index, sql in texts.items()]
        names = ", ".join(f"c{index}" for index in range(self.width))
        sql = f"SELECT {', '.join(selected)} FROM (FROM {_FILE} AS file({names}) LIMIT $count OFFSET $first)"
        step = max(1, 2 * BLOCK_CELLS // self.width)
        with self._connect() as connection:
            for first in range(start, self._count, step):
                lines = np.arange(first, min(first + step, self._count)) + 1
                options = {"path": query.literal(self._path), "count": step, "first": first}
                result = connection.execute(sql, options).fetchnumpy()
                no_numbers, no_texts = np.full(len(lines), np.nan), np.zeros(0, object)
                columns = [
                    query.as_cells(result.get(f"n{index}", no_numbers), result.get(f"t{index}", no_texts))
                    for index in range(width)
                ]
                yield Block(lines, columns, lines[-1] / self._count)

    def _number(self, index: int, mark: str | None) -> str:
        if index not in self.typed:
            return query.plain_number(f"c{index}::VARCHAR", mark, query.doubtful_signs(mark))
        # A DECIMAL rounds correctly only by way of its digits.
        digits = "::VARCHAR" if self._types[index].startswith("DECIMAL") else ""
        return f"c{index}{digits}::DOUBLE"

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
