"""The picked row in raw columns, whichever ensemble is selected, and the edits that were made to rows."""

from tensorwood.runtime.typed_rows import Edits as Edits
from tensorwood.runtime.typed_rows import PickedRow as PickedRow
from tensorwood.runtime.typed_rows import TypedRow
from tensorwood.runtime.typed_rows import differences as differences
from tensorwood.runtime.typed_rows import row_of as row_of


def with_edits(row: TypedRow, edits: Edits) -> TypedRow:
    for column, (number, text) in edits.items():
        row = row.with_value(column, number, text)
    return row
