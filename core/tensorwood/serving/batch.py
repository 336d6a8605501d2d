"""What every kind of table in memory is reduced to."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.model.arrays import Array, Floats, Ints

Distinct = tuple[list[Any], Ints]
"""The cells that occur in a column, and [rows] the position of each row's among them."""


class Batch(ABC):
    names: tuple[Hashable, ...] | None
    """None where the columns have only positions."""
    width: int
    count: int

    @abstractmethod
    def rows(self, columns: Sequence[int]) -> list[list[Any]]:
        """New lists of those columns' cells as Python objects, which is the quickest way to a few rows."""

    @abstractmethod
    def column(self, at: int) -> Floats | Distinct:
        """Numbers, with NaN for missing, where the column's type says that it holds nothing else."""

    @abstractmethod
    def distinct(self, at: int) -> Distinct:
        """Whatever the column's type. Whole numbers keep every digit."""

    def beside(self, columns: dict[str, Array]) -> Any:
        """A table of the same kind, with these columns after its own."""
        raise DataError(
            "Columns can be added to a pandas, Polars, Arrow or Spark table, or to a dictionary of columns. "
            "For any other data, call the predictor itself."
        )


def picked(rows: Iterable[Sequence[Any]], columns: Sequence[int]) -> list[list[Any]]:
    return [[row[at] for at in columns] for row in rows]


def distinct_cells(cells: Sequence[Any]) -> Distinct:
    try:
        places = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:  # Lists and the like, which are refused one by one.
        return list(cells), np.arange(len(cells))
    return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
