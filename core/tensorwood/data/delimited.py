"""CSV and its kin. DuckDB parses a piece at a time, so memory is bounded and Cancel is quick."""

import csv
import io
import itertools
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data import query
from tensorwood.data.dialect import detect_encoding, detect_separator, has_loose_quotes
from tensorwood.data.numbers import readings
from tensorwood.data.options import TableOptions
from tensorwood.data.sheet import HEAD_ROWS, Block, Sheet
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.phrases import counted

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_FIRST_PIECE, _PIECE = 1 << 16, 1 << 24
_LONGEST_LINE = 1 << 24
_BLANK = "\x1f"
"""Put on blank lines, which DuckDB would otherwise skip without counting."""
_END = "\x1e"
# Cell by cell, because planning an expression for each of thousands of columns takes minutes.
_QUERY = """
    WITH cells AS (
        SELECT unnest([{names}]) AS cell, unnest($numeric) AS wanted
        FROM read_csv(
            $path, columns = $columns, delim = $separator, quote = $quote, escape = $quote, nullstr = $null,
            header = false, auto_detect = false, hive_partitioning = false, null_padding = true,
            parallel = false, max_line_size = $longest, buffer_size = $buffer
        )
    ), parsed AS (SELECT cell, CASE WHEN wanted THEN {number} END AS number FROM cells)
    SELECT
        number,
        CASE WHEN number IS NULL OR isnan(number) THEN nullif(replace({cell}, $blank, ''), '') END AS text,
        cell IS NULL AS absent
    FROM parsed
"""


class _BadRow(Exception):
    """Holds the row within its piece, and whether it is too long rather than wrongly quoted."""


class DelimitedSheet(Sheet):
    free_form = all_text = True

    def __init__(self, path: Path, options: TableOptions) -> None:
        self._path = path
        self._encoding = options.encoding or detect_encoding(path)
        if not options.encoding and not self._encoding.startswith("utf"):
            self.guessed_encoding = self._encoding
        with self._open() as stream:
            lines = list(itertools.islice(iter(lambda: self._line(stream), ""), 2 * HEAD_ROWS))
        self._separator = options.separator or detect_separator(lines)
        # In tab-separated text a quote is often just a character, as in: "Big" Joe
        self._quote = "" if self._separator == "\t" and has_loose_quotes(lines) else '"'
        records = _records(lines, self._separator, self._quote)
        self.head = [row for row, _ in records]
        self._first_line = [0, *(end for _, end in records)]
        self.width = max(map(len, self.head), default=0)
        after = [cell for line in lines[-3:] for cell in line.split(self._separator)[1:]]
        self._padded = bool(after) and all(cell.startswith(" ") for cell in after)
        # Spreadsheets write the other separators in any country's notation.
        self.point_is_usual = self._separator in ", "

    def blocks(self, start: int, width: int, numeric: Sequence[int], mark: str | None) -> Iterator[Block]:
        done = start
        with tempfile.TemporaryDirectory(prefix="tensorwood-") as folder, query.connect() as connection:
            for piece, share in self._pieces(start):
                try:
                    numbers, texts, absent = self._parse(
                        connection, Path(folder, "piece"), piece, numeric, mark
                    )
                except _BadRow as fault:
                    row, too_long = fault.args
                    if too_long:
                        _refuse_ragged(np.array([done + row]), "more", width)
                    raise DataError(
                        f"Row {done + row} has a quotation mark that is not closed, or text after a closing "
                        'one. Put the whole cell in quotes, and write a quote inside it as "".'
                    ) from fault
                lines = done + 1 + np.arange(len(numbers))
                done += len(lines)
                columns = [query.as_cells(*column) for column in zip(numbers.T, texts.T, strict=True)]
                block = Block(lines, columns[:width], share)
                _refuse_ragged(lines[~Block(lines, columns[width:], share).blank()], "more", width)
                if absent[:, width - 1].any():
                    _refuse_ragged(lines[absent[:, width - 1] & ~block.blank()], "fewer", width)
                self._refuse_swallowed(block, numeric)
                # What is left of the short rows is blank lines, which are no rows at all.
                yield block.only(~absent[:, width - 1])

    def _refuse_swallowed(self, block: Block, numeric: Sequence[int]) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        width = len(block.columns)
        for column, cells in enumerate(block.columns):
            if "\n" not in "".join(cells.texts.tolist()):
                continue
            for line, text in zip(block.lines[cells.text_rows], cells.texts, strict=True):
                whole = self._separator * column + text + self._separator * (width - 1 - column)
                rows = [row.split(self._separator) for row in whole.split("\n") if row.strip(_BLANK)]
                fit = (len(row) == width and all(readings(row[at]) for at in numeric) for row in rows)
                if len(rows) > 1 and all(fit):
                    raise DataError(
                        f"Row {line} has a quotation mark that takes {counted(len(rows) - 1, 'later row')} "
                        'into one cell. Put the cell in quotes, and write a quote inside it as "". If it is '
                        "one cell, remove its line breaks."
                    )

    def _parse(
        self,
        connection: "DuckDBPyConnection",
        scratch: Path,
        piece: str,
        numeric: Sequence[int],
        mark: str | None,
    ) -> tuple[Array, Array, Array]:
        """Numbers, texts, and which cells a short row lacks, each [rows, columns]."""
        import duckdb

        # With a column to spare, a row that is too long can be told from one that ends in a separator.
        names = [f"c{index}" for index in range(self.width + 1)]
        # Searching the piece once is much cheaper than searching every cell.
        signs = [sign for sign in query.doubtful_signs(mark) if sign[0] in piece and sign in piece]
        sql = _QUERY.format(
            names=", ".join(names),
            number=query.plain_number("cell", mark, signs),
            cell="ltrim(cell)" if self._padded else "cell",
        )
        options = {
            "path": query.literal(scratch),
            "columns": dict.fromkeys(names, "VARCHAR"),
            "numeric": np.isin(np.arange(len(names)), numeric).tolist(),
            "separator": self._separator,
            "quote": self._quote,
            "blank": _BLANK,
            "null": 2 * _BLANK,
            "longest": _LONGEST_LINE,
            "buffer": 2 * _LONGEST_LINE,
        }
        # DuckDB drops all that follows an unclosed quote, so a last line shows that it got through.
        scratch.write_bytes(f"{piece}{_END}\n".encode())
        try:
            result = connection.execute(sql, options).fetchnumpy()
        except duckdb.InvalidInputException as error:
            found = re.search(r"on Line: (\d+)", str(error))
            raise _BadRow(
                int(found[1]) if found else 1, "Expected Number of Columns" in str(error)
            ) from error
        numbers, texts, absent = (np.asanyarray(cells).reshape(-1, len(names)) for cells in result.values())
        if texts[-1:, 0].tolist() != [_END]:
            raise _BadRow(sum(1 for _ in csv.reader(io.StringIO(piece), delimiter=self._separator)), False)
        return numbers[:-1], texts[:-1], absent[:-1]

    def _pieces(self, start: int) -> Iterator[tuple[str, float]]:
        total, size = max(1, self._path.stat().st_size), _FIRST_PIECE
        with self._open() as stream:
            for _ in range(self._first_line[start]):
                self._line(stream)
            while piece := stream.read(size) + self._line(stream):
                parts, length = [piece], 0
                quoted = bool(self._quote) and piece.count('"') % 2 == 1
                while quoted and length < _LONGEST_LINE and (line := self._line(stream)):
                    parts.append(line)
                    length += len(line)
                    quoted ^= line.count('"') % 2 == 1
                piece = "".join(parts).removesuffix("\n") + "\n"
                if self._separator == " ":
                    piece = "\n".join(map(_single_spaced, piece.split("\n")))
                if piece.startswith("\n") or "\n\n" in piece:
                    piece = re.sub(r"(?m)^\n", _BLANK + "\n", piece)
                yield piece, stream.buffer.tell() / total
                size = _PIECE

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with self._path.open(encoding=self._encoding) as stream:
                if stream.read(1) != "\ufeff":
                    stream.seek(0)
                yield stream
        except UnicodeError as error:
            raise DataError(
                f"{self._path.name} is not all {self._encoding} text. Name its encoding with --encoding, or "
                "save it again as CSV in UTF-8."
            ) from error

    def _line(self, stream: TextIO) -> str:
        line = stream.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            raise DataError(
                f"{self._path.name} has a line of over {_LONGEST_LINE:,} characters, so it is not a table."
            )
        return line


def _refuse_ragged(lines: Ints, how: str, width: int) -> None:
    if len(lines):
        remedy = {
            "more": "Put quotes around any value that holds the separator, such as a decimal comma.",
            "fewer": "If the file is not cut off, complete or remove that row.",
        }
        raise DataError(
            f"Row {lines[0]} has {how} cells than the table's {width} columns. {remedy[how]} "
            "If the separator was mistaken, name it with --separator."
        )


def _single_spaced(line: str) -> str:
    return " ".join(line.split())


def _records(lines: list[str], separator: str, quote: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the number of lines read by its end."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))
    reader = csv.reader(
        [_single_spaced(line.removeprefix("# ")) for line in lines] if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
    )
    return [(row, reader.line_num) for row in itertools.islice(reader, HEAD_ROWS)]
