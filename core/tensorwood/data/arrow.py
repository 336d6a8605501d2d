"""Arrow columns to and from NumPy, through arro3, which is much smaller than pyarrow."""

import functools
import json
import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints

if TYPE_CHECKING:
    import arro3.core

Column: TypeAlias = "arro3.core.Array"
Kind: TypeAlias = "arro3.core.DataType"


@functools.cache
def core() -> Any:
    """Imported late, since arrays in memory need none of it, and only once, since wide tables ask often."""
    import arro3.core

    return arro3.core


@functools.cache
def kind_named(name: str) -> Kind:
    """Such as `float64` or `string`."""
    kind: Kind = getattr(core().DataType, name)()
    return kind


@functools.lru_cache(1024)
def _is(kind: Kind, *families: str) -> bool:
    return any(getattr(type(kind), f"is_{family}")(kind) for family in families)


def is_column(value: object) -> TypeGuard[Column]:
    return hasattr(value, "__arrow_c_array__")


def is_whole(kind: Kind) -> bool:
    return _is(kind, "integer")


def is_number(kind: Kind) -> bool:
    return _is(kind, "floating", "integer", "boolean", "decimal", "null")


def plain_kind(kind: Kind) -> Kind:
    """Without what only says how the values are stored."""
    if _is(kind, "dictionary") and kind.value_type is not None:
        return plain_kind(kind.value_type)
    return kind_named("string") if _is(kind, "large_string", "string_view") else kind


def common_kind(kinds: Sequence[Kind]) -> Kind:
    """One that holds the values of them all."""
    first, *others = [kind for kind in kinds if not _is(kind, "null")] or kinds
    if all(kind == first for kind in others):
        return first
    if all(_is(kind, "signed_integer") for kind in (first, *others)):
        return kind_named("int64")
    return kind_named("float64" if all(_is(kind, "floating") for kind in (first, *others)) else "string")


def part(column: Any, start: int, count: int) -> Any:
    """At most `count` cells of an Arrow or NumPy column."""
    if is_column(column):
        return column.slice(start, min(count, len(column) - start))
    return column[start : start + count]


def taken(column: Column, rows: Ints) -> Column:
    return column.take(column_of(rows))


def present(column: Column) -> Bools:
    """[rows] which cells are not null."""
    from arro3.compute import is_not_null

    return np.asarray(is_not_null(column).to_numpy(), bool)


def floats(column: Column) -> Floats:
    """[rows] of a column of numbers, with NaN for null."""
    # A decimal rounds correctly only by way of its digits.
    return parsed(as_text(column) if _is(column.type, "decimal") else column)


def parsed(column: Column) -> Floats:
    """[rows] the nearest float64 to each cell, with NaN for null and for text other than a plain number."""
    return _filled(column.cast(kind_named("float64")), np.nan)


def _filled(column: Column, filler: float) -> Array:
    if not column.null_count:
        return np.asarray(column.to_numpy())
    from arro3.compute import filter, is_not_null

    values, kept = np.full(len(column), filler), is_not_null(column)
    values[kept.to_numpy()] = filter(column, kept).to_numpy()
    return values


def indexed(column: Column) -> tuple[list[str | None], Ints] | None:
    """The distinct cells as text with None after them, and each cell's index. None for the rarer types."""
    kind, arro3 = column.type, core()
    if not _is(kind, "string", "integer", "float32", "float64", "date"):
        return None
    coded = column.cast(arro3.DataType.dictionary(kind_named("int32"), kind))
    distinct = texts(arro3.dictionary_dictionary(coded))
    return [*distinct, None], _filled(arro3.dictionary_indices(coded), len(distinct))


def column_of(values: "Array | Column") -> Column:
    """Objects that are all numbers, or all True and False, keep that type. Any others become text."""
    if not isinstance(values, np.ndarray):
        return values
    if values.dtype.kind in "fiub":
        dtype = np.float32 if values.dtype == np.float16 else values.dtype.type
        column: Column = core().Array.from_numpy(np.ascontiguousarray(values, dtype))
        return column
    cells = values.tolist()
    if set(map(type, cells)) - {str, type(None)}:
        cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
        if kinds == {bool}:
            return typed_column(cells, "bool")
        if kinds <= {int, float}:
            return typed_column(cells, "int64" if kinds == {int} else "float64")
        cells = [None if cell is None else str(cell) for cell in cells]
    return text_column(cells)


def typed_column(cells: Sequence[Any], kind: str) -> Column:
    column: Column = core().Array(cells, kind_named(kind))
    return column


def text_column(cells: Sequence[str | None]) -> Column:
    try:
        return typed_column(cells, "string")
    except UnicodeEncodeError:  # A lone surrogate.
        return text_column([cell and cell.encode(errors="backslashreplace").decode() for cell in cells])


def as_text(column: Column) -> Column:
    return column if _is(column.type, "string") else text_column(texts(column))


def texts(column: Column, absent: str | None = None) -> list[Any]:
    """Each cell as text, with `absent` for a null."""
    kind = column.type
    cells: Any
    if _is(kind, "dictionary"):
        return texts(column.cast(plain_kind(kind)), absent)
    if _is(kind, "nested", "binary", "large_binary", "binary_view", "fixed_size_binary"):
        is_uuid = kind == type(kind).binary(16)
        cells = [None if cell is None else spelled(cell, is_uuid) for cell in column.to_pylist()]
    else:
        cells = column.cast(kind_named("string")).to_pylist()
    if _is(kind, "timestamp"):
        cells = [cell and cell.replace("T", " ") for cell in cells]
    if _is(kind, "floating") and "NaN" in cells:
        cells = ["nan" if cell == "NaN" else cell for cell in cells]
    if (absent is not None and column.null_count) or _is(kind, "null"):
        return [absent if cell is None else cell for cell in cells]
    return list(cells)


def spelled(cell: object, is_uuid: bool = False) -> str:
    """Text as it is, and a list, a record or a number as in JSON."""
    if isinstance(cell, bytes):
        return str(uuid.UUID(bytes=cell)) if is_uuid else cell.decode(errors="backslashreplace")
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)
