"""`Predictor`."""

import os
import warnings
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar, cast

from tensorwood.api.models import Source, model_of
from tensorwood.api.tables import Data, rows_of
from tensorwood.base.progress import silent
from tensorwood.conversion.build import Conversion
from tensorwood.data.options import DETECTED
from tensorwood.formats.offset import lacks_offset
from tensorwood.model.arrays import Array
from tensorwood.model.features import feature_name
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, listed
from tensorwood.runtime.rounding import exact_feeds
from tensorwood.runtime.session import loadable
from tensorwood.serving import spark
from tensorwood.serving.served import Served, Stored, revived
from tensorwood.serving.tables import added_names

Table = TypeVar("Table")


class Predictor:
    """Scores tables as `predict` does, with a session that it keeps. Threads may share it, and it pickles.

    `model` is a source or converted model, in any form that `predict` takes. `columns` names its columns in
    training order, where it has no names or the tables have others. `threads` is how many one call may use.
    """

    __module__ = "tensorwood"  # Where a stored pickle finds it in any release.

    def __init__(
        self,
        model: Source | Conversion,
        *,
        columns: Sequence[str] | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self._held = ExitStack()
        opened = model_of(loadable(model.graph, self._held) if isinstance(model, Conversion) else model)
        if not isinstance(model, Model):
            _warn(lacks_offset(opened))
        self._served = Served(opened, columns, device, threads)
        _warn(filter(None, [self._served.coding.open_question]))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the model reads, in the order in which an array must have them."""
        features = tuple(slot.feature for slot in self._served.coding.slots)
        return tuple(feature_name(features, at) for at in range(len(features)))

    def __call__(self, data: Data) -> dict[str, Array]:
        """The outputs by name, each with one row for each row of `data`.

        That is a pandas, Polars or Arrow table, a dictionary of columns, one row as a dictionary, a list of
        rows, an array, or a path.
        """
        served = self._served
        if isinstance(data, str | os.PathLike):
            model = served.coding.named(served.model)
            rows = rows_of(data, model, DETECTED, silent)
            return served.engine.run(exact_feeds(model, rows.feeds, rows.lines))
        outputs, doubts = served.outputs(served.batch(data))
        _warn(doubts)
        return outputs

    def transform(self, table: Table, *, prefix: str = "") -> Table:
        """A pandas, Polars, Arrow or Spark table with the outputs after its own columns, named with `prefix`.

        Spark's is scored lazily, on its executors. A schema that does not fit is refused here.
        """
        if spark.is_spark(table):
            scored, doubts = spark.scored(table, self._served, prefix)
        else:
            columns, doubts = self._served.columns(batch := self._served.batch(table))
            names = added_names(batch.names or (), columns, prefix)
            scored = batch.beside(dict(zip(names, columns.values(), strict=True)))
        _warn(doubts)
        return cast(Table, scored)

    def __getstate__(self) -> Stored:
        return self._served.stored()

    def __setstate__(self, stored: Any) -> None:
        self._served = revived(stored)

    def __repr__(self) -> str:
        return f"<Predictor: {counted(len(self.columns), 'column')}: {listed(self.columns)}>"


def _warn(doubts: Iterable[str]) -> None:
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=3)
