"""pandas, Polars and Arrow tables as batches. Each library is imported only once it has given one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorwood.model.arrays import Array, Floats
from tensorwood.serving.batch import Batch, Distinct, distinct_cells, picked


class PandasBatch(Batch):
    def __init__(self, frame: Any) -> None:
        labels = frame.columns.values
        in_arrow = getattr(labels.dtype, "storage", "") == "pyarrow"  # Whose own tolist() goes through NumPy.
        self.names = names = tuple(labels.__arrow_array__().to_pylist() if in_arrow else labels.tolist())
        self._frame, self.count, self.width = frame, len(frame.index), len(names)

    def rows(self, columns: Sequence[int]) -> list[list[Any]]:
        # Each public way to one row takes longer than a small model does, so pandas' own arrays are read.
        if self.count > 1 or not hasattr(manager := getattr(self._frame, "_mgr", None), "blknos"):
            return picked(self._frame.to_numpy(object).tolist(), columns)
        assert manager is not None
        blocks, numbers, places = manager.blocks, manager.blknos.tolist(), manager.blklocs.tolist()
        row = []
        for at in columns:
            values = blocks[numbers[at]].values  # [columns, 1], or [1] for most types that NumPy lacks
            if type(values) is np.ndarray:
                row.append(values.item(places[at]))
            else:
                row.append(values[0] if values.ndim == 1 else values[places[at], 0])
        return [row]

    def column(self, at: int) -> Floats | Distinct:
        series = self._frame.iloc[:, at]
        if series.dtype.kind in "fiub":
            numbers: Floats = series.to_numpy(np.float64, na_value=np.nan)
            return numbers
        return self.distinct(at)

    def distinct(self, at: int) -> Distinct:
        series = self._frame.iloc[:, at]
        try:
            index, found = series.factorize()
        except (TypeError, NotImplementedError):
            return distinct_cells(series.tolist())
        if not (gaps := index < 0).any():
            return found.tolist(), index
        return [*found.tolist(), None], np.where(gaps, len(found), index)

    def beside(self, columns: dict[str, Array]) -> Any:
        frame = self._frame.copy(deep=False)
        for name, values in columns.items():
            # Of no objects, pandas could not tell that they are text, and partitions would differ in type.
            frame[name] = values.astype(str) if values.dtype.kind == "O" else values
        return frame


class PolarsBatch(Batch):
    def __init__(self, frame: Any) -> None:
        self._frame, self.names = frame, tuple(frame.columns)
        self.count, self.width = frame.shape

    def rows(self, columns: Sequence[int]) -> list[list[Any]]:
        return picked(self._frame.rows(), columns)

    def column(self, at: int) -> Floats | Distinct:
        series = self._frame.to_series(at)
        if series.dtype.is_float() or series.dtype.is_integer():
            numbers: Floats = series.cast(float).to_numpy()
            return numbers
        return self.distinct(at)

    def distinct(self, at: int) -> Distinct:
        import polars

        series = self._frame.to_series(at)
        if series.dtype not in (polars.String, polars.Categorical, polars.Enum):
            return distinct_cells(series.to_list())
        texts = series.cast(polars.String)
        found = texts.drop_nulls().unique(maintain_order=True).to_list()
        index = texts.cast(polars.Enum(found)).to_physical().cast(int).fill_null(len(found)).to_numpy()
        return [*found, None] if texts.null_count() else found, index

    def beside(self, columns: dict[str, Array]) -> Any:
        import polars

        return self._frame.with_columns(
            polars.Series(name, values.tolist(), polars.String)
            if values.dtype.kind in "OU"
            else polars.Series(name, values)
            for name, values in columns.items()
        )


class ArrowBatch(Batch):
    """A table or a record batch."""

    def __init__(self, table: Any) -> None:
        self._table, self.names = table, tuple(table.schema.names)
        self.count, self.width = table.num_rows, len(self.names)

    def rows(self, columns: Sequence[int]) -> list[list[Any]]:
        own = self._table.columns
        return [[own[at][row].as_py() for at in columns] for row in range(self.count)]

    def column(self, at: int) -> Floats | Distinct:
        from pyarrow import types

        column = self._table.column(at)
        if types.is_floating(column.type) or types.is_integer(column.type) or types.is_boolean(column.type):
            numbers: Floats = column.cast("float64", safe=False).to_numpy(zero_copy_only=False)
            return numbers
        return self.distinct(at)

    def distinct(self, at: int) -> Distinct:
        import pyarrow

        column = self._table.column(at)
        try:
            # A dictionary of its own may hold values that no row has.
            plain = (
                column.cast(column.type.value_type) if pyarrow.types.is_dictionary(column.type) else column
            )
            coded = plain.dictionary_encode("encode")
            coded = coded.combine_chunks() if isinstance(coded, pyarrow.ChunkedArray) else coded
            return coded.dictionary.to_pylist(), coded.indices.to_numpy()
        except pyarrow.ArrowException:
            return distinct_cells(column.to_pylist())

    def beside(self, columns: dict[str, Array]) -> Any:
        import pyarrow

        table = self._table
        for name, values in columns.items():
            kind = pyarrow.string() if values.dtype.kind in "OU" else None
            table = table.append_column(name, pyarrow.array(values, kind))
        return table
