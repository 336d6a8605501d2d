"""Arrow columns to and from NumPy, through arro3, which is a tenth of pyarrow's size."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np

from tensorwood.model.arrays import Array

if TYPE_CHECKING:
    import arro3.core

Column: TypeAlias = "arro3.core.Array"
Kind: TypeAlias = "arro3.core.DataType"


def is_column(value: object) -> TypeGuard[Column]:
    return hasattr(value, "__arrow_c_array__")


def part(column: Any, start: int, count: int) -> Any:
    """At most `count` cells of an Arrow or NumPy column."""
    if is_column(column):
        return column.slice(start, min(count, len(column) - start))
    return column[start : start + count]


def column_of(values: "Array | Column") -> Column:
    """Objects that are all numbers, or all True and False, keep that type. Any others become text."""
    from arro3.core import Array as ArrowArray
    from arro3.core import DataType

    if not isinstance(values, np.ndarray):
        return values
    if values.dtype.kind in "fiub":
        narrow = values.dtype == np.float16
        return ArrowArray.from_numpy(np.ascontiguousarray(values, "f4" if narrow else values.dtype.type))
    cells = values.tolist()
    kinds = set(map(type, cells)) - {type(None)}
    if kinds - {str}:
        cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
        if kinds == {bool}:
            return ArrowArray(cells, DataType.bool())
        if kinds <= {int, float}:
            return ArrowArray(cells, DataType.int64() if kinds == {int} else DataType.float64())
        cells = [None if cell is None else str(cell) for cell in cells]
    return text_column(cells)


def text_column(cells: Sequence[str | None]) -> Column:
    from arro3.core import Array as ArrowArray
    from arro3.core import DataType

    try:
        return ArrowArray(cells, DataType.string())
    except UnicodeEncodeError:  # A lone surrogate.
        return text_column([cell and cell.encode(errors="backslashreplace").decode() for cell in cells])


def is_whole(kind: Kind) -> bool:
    return bool(type(kind).is_integer(kind))


def texts(column: Column, absent: str | None = None) -> list[Any]:
    """Each cell as text, with `absent` for a null."""
    from arro3.core import DataType

    kind = column.type
    if DataType.is_dictionary(kind) and kind.value_type is not None:
        return texts(column.cast(kind.value_type), absent)
    cells: list[Any]
    if DataType.is_nested(kind):
        nested = column.to_pylist()
        cells = [
            None if cell is None else json.dumps(cell, ensure_ascii=False, default=str) for cell in nested
        ]
    else:
        cells = column.cast(DataType.string()).to_pylist()
    if DataType.is_floating(kind) and "NaN" in cells:
        cells = ["nan" if cell == "NaN" else cell for cell in cells]
    if absent is not None and None in cells:
        return [absent if cell is None else cell for cell in cells]
    return cells
