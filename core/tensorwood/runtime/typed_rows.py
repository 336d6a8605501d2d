"""A single row, which may be made up or edited."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.progress import Progress, silent
from tensorwood.explanation.row import typical_row
from tensorwood.model.arrays import Floats
from tensorwood.model.columns import Feeds, raw_feeds, raw_rows, raw_texts, some_rows
from tensorwood.model.model import Model
from tensorwood.runtime.ensemble_rows import ensemble_rows
from tensorwood.runtime.samples import sample_feeds

if TYPE_CHECKING:
    from tensorwood.data.match import Rows

Edits = Mapping[int, tuple[float, str | None]]
"""By column: the new number or code and, in a column of text, the words. `typed_value` makes such a pair."""


@dataclass(frozen=True, eq=False)
class TypedRow:
    numbers: Floats  # [an ensemble's columns]
    texts: dict[int, str] = field(default_factory=dict)
    """The words in raw columns of text, which may be none of their categories."""

    def with_value(self, column: int, number: float, text: str | None) -> "TypedRow":
        numbers = self.numbers.copy()
        numbers[column] = number
        return TypedRow(numbers, self.texts if text is None else self.texts | {column: text})

    def feeds(self, model: Model) -> Feeds:
        return raw_feeds(model.inputs, self.numbers[None], self.texts)


@dataclass(frozen=True, eq=False)
class PickedRow:
    place: int | None
    """In the loaded `Rows`; None for a row that is in no table."""
    title: str
    row: TypedRow
    """With its edits. `row.feeds(model)` is what the model takes."""
    unedited: TypedRow

    @property
    def edits(self) -> Edits:
        return differences(self.unedited, self.row)


def row_of(model: Model, rows: "Rows", place: int) -> TypedRow:
    feeds = some_rows(rows.feeds, slice(place, place + 1))
    texts = {at: str(cells[0]) for at, cells in raw_texts(model.inputs, feeds).items()}
    return TypedRow(np.array(raw_rows(model.inputs, feeds)[0], np.float64), texts)


def with_edits(row: TypedRow, edits: Edits) -> TypedRow:
    for column, (number, text) in edits.items():
        row = row.with_value(column, number, text)
    return row


def differences(before: TypedRow, after: TypedRow) -> Edits:
    differs = (before.numbers != after.numbers) & ~(np.isnan(before.numbers) & np.isnan(after.numbers))
    differs[[at for at, text in after.texts.items() if before.texts.get(at, text) != text]] = True
    return {at: (float(after.numbers[at]), after.texts.get(at)) for at in np.flatnonzero(differs).tolist()}


def first_row(model: Model, index: int, kept: TypedRow | None = None) -> TypedRow:
    """A row for an ensemble to start from, with the raw values of `kept` if there is one."""
    ensemble, count = model.ensembles[index], len(model.columns)
    numbers, texts = typical_row(ensemble.forest), kept.texts if kept else {}
    if kept:
        numbers[:count] = kept.numbers[:count]
    elif ensemble.lineage:
        # A threshold alone may be no value that the model takes.
        feeds = sample_feeds(model, 1)
        texts = {at: str(cells[0]) for at, cells in raw_texts(model.inputs, feeds).items()}
        unused = np.bincount(ensemble.forest.feature + 1, minlength=count + 1)[1 : count + 1] == 0
        bound = [
            bool(each.whole_range or each.domain.closed) or at in texts
            for at, each in enumerate(model.columns)
        ]
        numbers[:count] = np.where(unused | bound, raw_rows(model.inputs, feeds)[0], numbers[:count])
    row = TypedRow(numbers, texts)
    with suppress(TensorwoodError):  # The trees can be shown even where the graph around them does not run.
        return with_derived(model, index, row)
    return row


def with_derived(model: Model, index: int, row: TypedRow, progress: Progress = silent) -> TypedRow:
    """The row with its derived columns worked out again. They stay if the row does not reach the trees."""
    if not model.ensembles[index].derived:
        return row
    found = ensemble_rows(model, row.feeds(model), index, progress).rows
    return TypedRow(found[0], row.texts) if len(found) else row
