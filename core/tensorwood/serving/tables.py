"""Which kind of table some data is, by its methods; and those made of Python's and NumPy's own types."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.model.arrays import Array, Floats
from tensorwood.model.phrases import quoted
from tensorwood.serving.batch import Batch, Distinct, distinct_cells, picked
from tensorwood.serving.frames import ArrowBatch, PandasBatch, PolarsBatch

PLAIN_NUMBERS = frozenset(
    {float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32, np.bool_}
)
"""The cells that NumPy casts to float64 as we would, with NaN for None."""
_SCALARS = PLAIN_NUMBERS | {str}
_RAGGED = "The data must be rows of one length, or named columns of one length."


def batch_of(data: Any, width: int) -> Batch:
    """`width` is the model's, which tells one bare row from one bare column."""
    if type(data) is dict:
        return _of_mapping(data)
    if isinstance(data, np.ndarray):
        return _of_array(data, width)
    if hasattr(data, "iloc"):
        if data.ndim == 2:
            return PandasBatch(data)
        is_row = len(data) > 0 and all(isinstance(name, str) for name in data.index)
        is_column = width == 1 and not (is_row and (len(data) == 1 or data.name is None))
        if is_column:
            return PandasBatch(data.to_frame())
        return _of_mapping(data) if is_row else _of_array(data.to_numpy(), width)
    if hasattr(data, "get_columns"):
        return PolarsBatch(data)
    if hasattr(data, "append_column"):
        return ArrowBatch(data)
    if hasattr(data, "asDict") or hasattr(data, "_asdict") or isinstance(data, Mapping):
        return _of_mapping(_record(data))
    if isinstance(data, list | tuple):
        return _of_list(data, width)
    if hasattr(type(data), "columns") or hasattr(type(data), "schema") or not hasattr(data, "__array__"):
        raise DataError(
            f"A {type(data).__name__} is not a table in memory. Give a pandas, Polars or Arrow table, a "
            "dictionary or an array. Collect a lazy table first, and give Spark's to Predictor.transform."
        )
    return _of_array(np.asarray(data), width)


def added_names(
    own: Iterable[Hashable], outputs: Iterable[str], prefix: str, key: Callable[[str], str] = str
) -> list[str]:
    """For the outputs' columns. `key` makes equal the names that the table cannot tell apart."""
    names, taken = [prefix + name for name in outputs], {key(str(name)) for name in own}
    if twice := [name for name in names if key(name) in taken]:
        raise DataError(
            f"The table already has a column {quoted(twice[0])}, as the model's output is named. Rename "
            "it, or give the outputs other names with transform(table, prefix='predicted_')."
        )
    return names


def _record(row: Any) -> Any:
    """Spark's rows and named tuples are tuples too, but have names to go by."""
    return row.asDict() if hasattr(row, "asDict") else row._asdict() if hasattr(row, "_asdict") else row


def _of_mapping(data: Any) -> Batch:
    cells = list(data.values()) if isinstance(data, Mapping) else data.tolist()
    if _SCALARS.issuperset(map(type, cells)) or not all(map(_is_column, cells)):
        return _Rows([cells], tuple(data.keys()))
    return _Columns(cells, tuple(data.keys()))


def _is_column(cells: Any) -> bool:
    return hasattr(cells, "__len__") and getattr(cells, "ndim", 1) > 0 and not isinstance(cells, str | bytes)


def _of_array(array: Array, width: int) -> Batch:
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(array), np.array(None), array.data)
    if names := array.dtype.names:
        return _Columns([array[name].ravel() for name in names], names)
    if array.ndim != 2:
        is_row = array.ndim < 2 and width > 1 and array.size > 0
        array = array.reshape(1, -1) if is_row else array.reshape(-1, np.prod(array.shape[1:] or width))
    return _Grid(np.asarray(array))


def _of_list(data: Sequence[Any], width: int) -> Batch:
    if not any(map(_is_column, data)):
        return _of_array(np.array(data, object), width)
    rows = list(map(_record, data))
    if not any(hasattr(row, "keys") for row in rows):
        if not all(map(_is_column, rows)) or len(set(map(len, rows))) > 1:
            raise DataError(_RAGGED)
        return _Rows([list(row) for row in rows], None)
    if not all(hasattr(row, "keys") for row in rows):
        raise DataError(_RAGGED)
    names = tuple(dict.fromkeys(name for row in rows for name in row.keys()))  # noqa: SIM118
    return _Rows([[row.get(name, ABSENT) for name in names] for row in rows], names)


class _Absent:
    """In the place of a key that a record lacks. It may be misspelled, so it is no missing value."""


ABSENT = _Absent()


class _Columns(Batch):
    """Lists and arrays of any kind."""

    def __init__(self, columns: Sequence[Any], names: tuple[Hashable, ...] | None) -> None:
        if len(lengths := set(map(len, columns))) > 1:
            raise DataError(_RAGGED)
        self._columns, self.names, self.width = columns, names, len(columns)
        self.count = lengths.pop() if lengths else 0

    def rows(self, columns: Sequence[int]) -> list[list[Any]]:
        return list(map(list, zip(*[_cells(self._columns[at]) for at in columns], strict=True)))

    def column(self, at: int) -> Floats | Distinct:
        cells = self._columns[at]
        is_typed = isinstance(dtype := getattr(cells, "dtype", None), np.dtype) and dtype.kind in "fiub"
        if is_typed and np.size(cells) == self.count and not isinstance(cells, np.ma.MaskedArray):
            return np.asarray(cells, np.float64).reshape(self.count)
        cells = _cells(cells)
        return (
            np.array(cells, np.float64)
            if PLAIN_NUMBERS.issuperset(map(type, cells))
            else distinct_cells(cells)
        )

    def distinct(self, at: int) -> Distinct:
        cells = self._columns[at]
        if type(cells) is np.ndarray and cells.ndim == 1 and cells.dtype.kind in "fiub":
            found, index = np.unique(cells, return_inverse=True)
            return found.tolist(), index
        return distinct_cells(_cells(cells))

    def beside(self, columns: dict[str, Array]) -> Any:
        return dict(zip(self.names or (), self._columns, strict=True)) | columns


def _cells(column: Any) -> Sequence[Any]:
    if type(column) is list:
        return column
    if isinstance(column, np.ndarray):
        column = column[:, 0] if column.shape[1:] == (1,) else column
        # A list of nanosecond times would hold plain numbers.
        cells: Sequence[Any] = list(column) if column.dtype.kind in "mM" else column.tolist()
        return cells
    if isinstance(column, Mapping):  # From pandas' to_dict(), by row label.
        raise DataError("A column is a dictionary. Give lists, as from to_dict('list'), or a list of rows.")
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column)


class _Grid(_Columns):
    def __init__(self, array: Array) -> None:
        self._array, self._columns, self.names = array, array.T, None  # type: ignore[assignment]
        self.count, self.width = array.shape

    def rows(self, columns: Sequence[int]) -> list[list[Any]]:
        is_timed = self._array.dtype.kind in "mM"
        return super().rows(columns) if is_timed else picked(self._array.tolist(), columns)

    beside = Batch.beside


class _Rows(_Columns):
    def __init__(self, rows: list[list[Any]], names: tuple[Hashable, ...] | None) -> None:
        self._rows, self.names, self.count, self.width = rows, names, len(rows), len(rows[0])

    def __getattr__(self, name: str) -> Any:
        if name != "_columns":
            raise AttributeError(name)
        self._columns = list(map(list, zip(*self._rows, strict=True)))
        return self._columns

    def rows(self, columns: Sequence[int]) -> list[list[Any]]:
        return picked(self._rows, columns)

    beside = Batch.beside
