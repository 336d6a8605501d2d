"""The columns of a report's two tables."""

from collections.abc import Mapping

from tensorwood.model.phrases import number
from tensorwood.verification.report.checks import Check, Diagnosis, WorstRow
from tensorwood.verification.report.inputs import InputColumn
from tensorwood.verification.report.tables import size
from tensorwood_gui.inspect.listing.columns import Cell, ListColumn, of_cells
from tensorwood_gui.state.notices import Tone
from tensorwood_gui.state.wording import in_window
from tensorwood_gui.text import shortened

_MOST_EXTRA_COLUMNS = 2


def input_columns(inputs: tuple[InputColumn, ...]) -> list[ListColumn]:
    return [
        of_cells("Input", [Cell(each.input) for each in inputs]),
        of_cells("Position", [Cell(str(each.position), each.position) for each in inputs]),
        of_cells("Column", [Cell(each.name) for each in inputs]),
        of_cells("Type", [Cell(each.dtype) for each in inputs]),
        of_cells("Values", [Cell(shortened(each.values)) for each in inputs], stretch=True),
    ]


def sole_output(check: Check) -> str:
    """The output that all the worst rows' figures belong to. Empty if there are several."""
    outputs = {row.output for row in check.worst}
    return outputs.pop() if len(outputs) == 1 else ""


def worst_row_columns(check: Check, names: Mapping[str, str]) -> list[ListColumn]:
    """Only those that tell the rows apart. The export has them all. `names` are the classes'."""

    def score(value: float) -> Cell:
        return Cell(f"{value:.7g}", value, number(value, exact=True))

    def where(why: Diagnosis) -> Cell:
        words = "" if why.tree is None else ": ".join(filter(None, (f"tree {why.tree}", why.feature)))
        return Cell(words, tip=in_window(why.text))

    def label(row: WorstRow) -> Cell:
        changed = row.reference_label != row.converted_label
        labels = (names.get(str(each), str(each)) for each in (row.reference_label, row.converted_label))
        return Cell(" → ".join(labels) if changed else "")

    worst, failing = check.worst, {found.cause for found in check.findings if found.fails}
    causes = [row.diagnosis for row in worst]
    columns = {
        "Row": [Cell(f"{row.number:,}", row.number) for row in worst],
        "Output": [] if sole_output(check) else [Cell(row.output) for row in worst],
        "Difference": [
            Cell(size(row.difference), row.difference, f"Rounding can explain up to {size(row.bound)}.")
            for row in worst
        ],
        "Reference": [score(row.reference) for row in worst],
        "Converted": [score(row.converted) for row in worst],
        "Cause": [
            Cell(why.cause.value, tip=in_window(why.text), tone=Tone.BAD if why.cause in failing else None)
            for why in causes
        ],
        "Where": [where(why) for why in causes],
        "Label changed": [label(row) for row in worst],
    }
    for name in list(worst[0].extra)[:_MOST_EXTRA_COLUMNS] if worst else ():
        columns.setdefault(name, [Cell(row.extra.get(name, "")) for row in worst])
    return [of_cells(name, cells) for name, cells in columns.items() if any(cell.text for cell in cells)]
