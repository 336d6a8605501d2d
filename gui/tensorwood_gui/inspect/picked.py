"""The picked row in raw columns, whichever ensemble is selected, and the edits that were made to rows."""

from dataclasses import dataclass

from tensorwood.runtime.typed_rows import Edits as Edits
from tensorwood.runtime.typed_rows import TypedRow
from tensorwood.runtime.typed_rows import differences as differences
from tensorwood.runtime.typed_rows import row_of as row_of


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


def with_edits(row: TypedRow, edits: Edits) -> TypedRow:
    for column, (number, text) in edits.items():
        row = row.with_value(column, number, text)
    return row
