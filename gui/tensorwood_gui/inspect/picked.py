"""The picked row in raw columns, whichever ensemble is selected, and the edits that were made to rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tensorwood.model.columns import raw_rows, raw_texts, some_rows
from tensorwood.model.model import Model
from tensorwood.runtime.typed_rows import TypedRow

if TYPE_CHECKING:
    from tensorwood.data.match import Rows

Edits = Mapping[int, tuple[float, str | None]]
"""By column: the new number or code and, in a column of text, the words. `typed_value` makes such a pair."""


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


def row_of(model: Model, rows: Rows, place: int) -> TypedRow:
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
