"""Feeding a float32 conversion so that it answers as its float64 source does, or refusing."""

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.model.arrays import Ints
from tensorwood.model.columns import Feeds, raw_feeds, raw_rows
from tensorwood.model.features import feature_name
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, listed, number, quoted

_REMEDY = "Convert with --input-type float64"


class Rounding:
    """Serves one table, in any number of batches."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._count = self._first = 0
        self._columns: set[int] = set()

    def feeds(self, feeds: Feeds, lines: Ints | None = None) -> Feeds:
        """Where the nearest float32 lies across a threshold, the next one. `lines` numbers the rows."""
        if (boundaries := self._model.boundaries) is None:
            return feeds
        raw = raw_rows(self._model.inputs, feeds)
        rows, columns, mended = boundaries.crossings(raw)
        if not len(rows):
            return feeds
        lines = rows + 1 if lines is None else lines[rows]
        if np.isnan(mended).any():
            at = int(np.isnan(mended).argmax())
            value = number(raw[rows[at], columns[at]], exact=True)
            raise DataError(
                f"Row {lines[at]}, column {quoted(self._name(columns[at]))}: {value} lies between two of the "
                "model's thresholds that float32 cannot tell apart, and this file takes float32. "
                f"{_REMEDY}, or predict with the source model."
            )
        self._count, self._first = self._count + len(np.unique(lines)), self._first or int(lines[0])
        self._columns.update(columns.tolist())
        raw = raw.astype(np.float64)
        raw[rows, columns] = mended
        return raw_feeds(self._model.inputs, raw)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The answers here are right, but whoever serves the file elsewhere should know."""
        if not self._count:
            return ()
        names = listed([*map(self._name, sorted(self._columns))], quoted)
        return (
            f"Rounding to float32 moves {counted(self._count, 'row')} across a threshold of {names}, first "
            f"row {self._first}. That was corrected here, but another program that runs this file may "
            f"score such rows otherwise than the original model. {_REMEDY}.",
        )

    def _name(self, column: int) -> str:
        return feature_name(tuple(each.feature for each in self._model.columns), column)


def exact_feeds(model: Model, feeds: Feeds, lines: Ints | None = None) -> Feeds:
    """For a caller with no use for the warning."""
    return Rounding(model).feeds(feeds, lines)
