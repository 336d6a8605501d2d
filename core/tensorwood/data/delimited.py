"""CSV and its kin, a piece at a time, so that memory is bounded and Cancel is quick.

Python's csv module says what a piece holds. `regular.py` gets the same from most pieces, and faster.
"""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data import arrow
from tensorwood.data.cells import StoredCells, stored_numbers, text_numbers
from tensorwood.data.dialect import detect_encoding, detect_separator, has_loose_quotes
from tensorwood.data.numbers import readings
from tensorwood.data.options import TableOptions
from tensorwood.data.regular import regular_columns
from tensorwood.data.sheet import HEAD_ROWS, Block, Sheet, block_rows
from tensorwood.data.text_files import LONGEST_LINE, next_line, opened_text
from tensorwood.model.phrases import counted

TEXT = "CSV"
_HEAD_CELLS, _FEWEST_HEAD_LINES = 1 << 17, 16
_MOST_CHARACTERS = 1 << 25
"""Of a piece."""


class DelimitedSheet(Sheet):
    free_form = all_text = True

    def __init__(self, path: Path, options: TableOptions) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        self._path = path
        self._encoding = options.encoding or detect_encoding(path)
        if not options.encoding and not self._encoding.startswith("utf"):
            self.guessed_encoding = self._encoding
        lines = self._first_lines()
        self._separator = separator = options.separator or detect_separator(lines)
        # In tab-separated text a quote is often just a character, as in: "Big" Joe
        self._quote = "" if separator == "\t" and has_loose_quotes(lines) else '"'
        shown = [_single_spaced(line.removeprefix("# ")) for line in lines] if separator == " " else lines
        reader = csv.reader(shown, delimiter=separator, skipinitialspace=True, quoting=self._quoting)
        records = [(row, reader.line_num) for row in itertools.islice(reader, HEAD_ROWS)]
        self.head = [row for row, _ in records]
        self._first_line = [0, *(end for _, end in records)]
        self.width = max(map(len, self.head), default=0)
        self._line_length = sum(map(len, lines)) / max(1, len(lines))
        after = [cell for line in lines[-3:] for cell in line.split(separator)[1:]]
        self._padded = bool(after) and all(cell.startswith(" ") for cell in after)
        sign = re.escape(separator)
        self._spaced_quotes = re.compile(rf'(?:^|(?<={sign})) *+("(?:[^"]|"")*+") *?(?={sign}|$)')
        # Spreadsheets write the other separators in any country's notation.
        self.point_is_usual = separator in ", "

    @property
    def _quoting(self) -> Literal[0, 3]:
        return csv.QUOTE_MINIMAL if self._quote else csv.QUOTE_NONE

    def _first_lines(self) -> list[str]:
        """Fewer of a table with thousands of columns."""
        lines, signs = list[str](), 0
        with opened_text(self._path, self._encoding) as (stream, _):
            while len(lines) < 2 * HEAD_ROWS and (line := next_line(stream, self._path)):
                lines.append(line)
                signs += max(map(line.count, ",;\t|"))
                if signs > _HEAD_CELLS and len(lines) >= _FEWEST_HEAD_LINES:
                    break
        return lines

    def blocks(self, start: int, width: int, numeric: Sequence[int], mark: str | None) -> Iterator[Block]:
        size = min(int(block_rows(self.width) * self._line_length) + 1, _MOST_CHARACTERS)
        done, wanted = start, set(numeric)
        with opened_text(self._path, self._encoding) as (stream, share):

            def line() -> str:
                return next_line(stream, self._path)

            for _ in range(self._first_line[start]):
                line()
            while piece := stream.read(size) + line():
                piece = self._tidied(piece if piece.endswith("\n") else piece + "\n")
                if (block := self._regular(piece, done, width, wanted, mark, share())) is not None:
                    done += len(block.lines)
                else:
                    rows = self._rows(piece, line, done)
                    block = self._block_of(rows, done, width, wanted, mark, share())
                    done += len(rows)
                del piece
                yield block

    def _tidied(self, text: str) -> str:
        return "\n".join(map(_single_spaced, text.split("\n"))) if self._separator == " " else text

    def _regular(
        self, piece: str, done: int, width: int, numeric: set[int], mark: str | None, share: float
    ) -> Block | None:
        if self._padded:
            if '"' in piece:
                return None
            for sign in (self._separator, "\n"):
                while sign + " " in piece:
                    piece = piece.replace(sign + " ", sign)
        found = regular_columns(
            piece.lstrip(" ") if self._padded else piece, self._separator, self._quote, mark
        )
        if found is None or len(texts := found[0]) < width:
            return None
        if any(column.null_count < len(column) for column in texts[width:]):
            return None
        cells = [
            text_numbers(text, plain) if at in numeric else StoredCells(text)
            for at, (text, plain) in enumerate(zip(texts[:width], found[1], strict=False))
        ]
        return Block(done + 1 + np.arange(len(texts[0])), cells, share)

    def _rows(self, piece: str, next_line: Callable[[], str], done: int) -> list[list[str]]:
        """Those that start in the piece. The last may go on past it."""
        rows: list[list[str]] = []
        given, ended = piece.count("\n"), 0

        def lines() -> Iterator[str]:
            later = map(self._tidied, iter(next_line, ""))
            for number, line in enumerate(itertools.chain(io.StringIO(piece), later)):
                spaced = self._quote and number == ended and (' "' in line or '" ' in line)
                yield self._spaced_quotes.sub(r"\1", line) if spaced else line

        reader = csv.reader(
            lines(),
            delimiter=self._separator,
            quoting=self._quoting,
            skipinitialspace=self._padded,
            strict=True,
        )
        try:
            while ended < given:
                rows.append(next(reader))
                ended = reader.line_num
        except csv.Error as error:
            raise DataError(
                f"Row {done + len(rows) + 1} has a quotation mark that is not closed, or text after a "
                'closing one. Put the whole cell in quotes, and write a quote inside it as "".'
            ) from error
        return rows

    def _block_of(
        self, rows: list[list[str]], done: int, width: int, numeric: set[int], mark: str | None, share: float
    ) -> Block:
        lines, kept = [], []
        for line, row in enumerate(rows, done + 1):
            if len(row) != width:
                if "".join(row[width:] if len(row) > width else row).strip():
                    raise _ragged(line, "more" if len(row) > width else "fewer", width)
                if len(row) < width and width > 1:
                    continue  # A blank line is no row at all.
            lines.append(line)
            kept.append(row[:width] or [""])
        cells = []
        for at, texts in enumerate(zip(*kept, strict=True) if kept else [()] * width):
            if "\n" in "".join(texts):
                self._refuse_swallowed(texts, lines, at, width, numeric)
            column = arrow.text_column(
                [(text.lstrip(" ") if self._padded else text) or None for text in texts]
            )
            cells.append(stored_numbers(column, mark) if at in numeric else StoredCells(column))
        return Block(np.array(lines, np.intp), cells, share)

    def _refuse_swallowed(
        self, texts: Sequence[str], lines: list[int], column: int, width: int, numeric: set[int]
    ) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        for line, text in zip(lines, texts, strict=True):
            if "\n" not in text:
                continue
            whole = self._separator * column + text + self._separator * (width - 1 - column)
            rows = [row.split(self._separator) for row in whole.split("\n") if row]
            fit = (len(row) == width and all(readings(row[at]) for at in numeric) for row in rows)
            if len(rows) > 1 and all(fit):
                raise DataError(
                    f"Row {line} has a quotation mark that takes {counted(len(rows) - 1, 'later row')} "
                    'into one cell. Put the cell in quotes, and write a quote inside it as "". If it is '
                    "one cell, remove its line breaks."
                )


def _ragged(line: int, how: str, width: int) -> DataError:
    remedy = {
        "more": "Put quotes around any value that holds the separator, such as a decimal comma.",
        "fewer": "If the file is not cut off, complete or remove that row.",
    }
    return DataError(
        f"Row {line} has {how} cells than the table's {width} columns. {remedy[how]} "
        "If the separator was mistaken, name it with --separator."
    )


def _single_spaced(line: str) -> str:
    return " ".join(line.split())
