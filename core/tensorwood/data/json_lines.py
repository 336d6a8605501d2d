"""JSON Lines: an object for each row. Any line may bring a new key or type, so all are looked at first."""

import contextlib
import functools
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorwood.base import limits
from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, span
from tensorwood.data import arrow
from tensorwood.data.columnar import Stored, columnar_sheets
from tensorwood.data.options import TableOptions
from tensorwood.data.sheet import Sheet
from tensorwood.data.text_files import next_line, opened_text, unpacked

if TYPE_CHECKING:
    from arro3.core import RecordBatch

JSON_LINES = "JSON Lines"
_LINES_AT_A_TIME = 4096
"""As Python objects, a line takes ten times its size."""


class _Long:
    """Stands for a whole number that a float64 would round."""


class _Huge:
    """Stands for one that no int64 holds."""


_KINDS: dict[str, set[type]] = {"bool": {bool}, "int64": {int, _Long}, "float64": {int, float}}
"""A key has the first that covers its values, or else is text."""


def read_json_lines(paths: Sequence[Path], options: TableOptions, progress: Progress) -> list[Sheet]:
    """A sheet for each file, all with the same columns. A key that a line lacks is missing there."""
    with unpacked(paths[0]) as (stream, _):
        encoding = options.encoding or json.detect_encoding(stream.read(4))
    types: dict[str, set[type]] = {}
    orders: set[tuple[str, ...]] = set()
    counts = [
        _survey(path, encoding, types, orders, span(progress, at / len(paths), (at + 1) / len(paths)))
        for at, path in enumerate(paths)
    ]
    kinds = {name: _kind(found - {type(None)}) for name, found in types.items()}
    mixed = {name for name, found in types.items() if kinds[name] == "string" and found - {str, type(None)}}
    arrow_kinds = [*map(arrow.kind_named, kinds.values())]
    files = [
        Stored([*kinds], arrow_kinds, count, functools.partial(_batches, path, encoding, kinds, mixed))
        for path, count in zip(paths, counts, strict=True)
    ]
    sheets = columnar_sheets(files)
    if not orders <= {tuple(kinds)}:
        for sheet in sheets:
            sheet.placeless = tuple(kinds)
    return sheets


def _kind(found: set[type]) -> str:
    return next((kind for kind, types in _KINDS.items() if found <= types), "string") if found else "float64"


def _whole(digits: str) -> object:
    if len(digits) < 16 or abs(number := int(digits)) <= 2**53:
        return 0
    return _Long() if -(2**63) <= number < 2**63 else _Huge()


def _survey(
    path: Path, encoding: str, types: dict[str, set[type]], orders: set[tuple[str, ...]], progress: Progress
) -> int:
    """Count the file's rows. Add the types that each key has, and the first two orders that the keys have."""
    decode, count = json.JSONDecoder(parse_int=_whole).decode, 0
    with opened_text(path, encoding) as (stream, share):
        lines = enumerate(iter(lambda: next_line(stream, path), ""), 1)
        while some := list(itertools.islice(lines, _LINES_AT_A_TIME)):
            progress(share(), "Checking the data")
            shapes: dict[tuple[tuple[str, ...], tuple[type, ...]], None] = {}
            for number, line in some:
                if line.isspace():
                    continue
                try:
                    row = decode(line)
                    shapes[tuple(row), tuple(map(type, row.values()))] = None
                except (ValueError, TypeError, AttributeError, RecursionError) as error:
                    raise DataError(
                        f"Line {number} of {path.name} is not one whole JSON object. If the file is not cut "
                        "off, write an object on each line, as to_json(orient='records', lines=True) does."
                    ) from error
                count += 1
            for name, kind in dict.fromkeys(pair for shape in shapes for pair in zip(*shape, strict=True)):
                types.setdefault(name, set()).add(kind)
            orders.update(names for names, _ in shapes if len(orders) < 2)
            if len(types) > limits.FEATURES.most:
                raise DataError(f"{path.name} has over {limits.FEATURES.most:,} keys, so it is not a table.")
    return count


def _batches(
    path: Path, encoding: str, kinds: dict[str, str], mixed: set[str], rows: int
) -> Iterator["RecordBatch"]:
    from arro3.core import Field, RecordBatch, Schema
    from arro3.io import read_json

    schema = Schema([Field(name, arrow.kind_named(kind)) for name, kind in kinds.items()])
    with opened_text(path, encoding) as (stream, _):
        lines = itertools.filterfalse(str.isspace, stream)
        while some := list(itertools.islice(lines, min(rows, _LINES_AT_A_TIME))):
            batch = None
            # Arrow is quicker, but takes neither NaN nor Infinity, and has no type of its own for that error.
            with contextlib.suppress(Exception):
                if not mixed:
                    batch = read_json("".join(some).encode(), schema, batch_size=len(some)).read_next_batch()
            if batch is None:
                records = json.loads(f"[{','.join(some)}]")
                columns = [
                    _column([record.get(name) for record in records], kind, name in mixed)
                    for name, kind in kinds.items()
                ]
                batch = RecordBatch(columns, schema=schema)
            yield batch


def _column(cells: list[Any], kind: str, mixed: bool) -> arrow.Column:
    if kind != "string":
        return arrow.typed_column(cells, kind)
    # json.dumps writes a missing value of pandas as NaN, among text too.
    return arrow.text_column(
        [None if cell is None or cell != cell else arrow.spelled(cell) for cell in cells] if mixed else cells
    )
