"""Cells as the text that a spreadsheet takes from the clipboard."""

import csv
import io
from collections.abc import Iterable, Mapping

from tensorwood.data.export import write_table
from tensorwood.model.arrays import Array


def as_cells(batches: Iterable[Mapping[str, Array]]) -> str:
    """Under their titles, unless there is only one. As in an exported file, none runs as a formula."""
    written, tabbed = io.BytesIO(), io.StringIO()
    write_table(written, batches)
    lines = list(csv.reader(io.StringIO(written.getvalue().decode(), newline="")))
    if len(lines) == 2 and len(lines[1]) == 1:
        return lines[1][0]
    csv.writer(tabbed, delimiter="\t", lineterminator="\n").writerows(lines)
    return tabbed.getvalue()
