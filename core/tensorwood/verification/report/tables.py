"""A report's figures and worst rows as text, the same in the window, the page and the terminal."""

import math

import numpy as np

from tensorwood.model.arrays import Array
from tensorwood.model.phrases import counted, unused_name
from tensorwood.verification.probes.coverage import share
from tensorwood.verification.report.checks import Check


def size(value: float) -> str:
    """A difference or a bound, for reading."""
    return "infinite" if math.isinf(value) else f"{value:.2g}" if value < 100 else f"{value:,.4g}"


def figures(check: Check, cutoff: float | None) -> list[tuple[str, str]]:
    """(label, text) for what there is to say about one check."""

    def of_rows(count: int) -> str:
        part = share(count, check.rows)
        return f"{count:,} ({'under 0.1%' if part == '0%' else part})" if count else "0"

    leaves = of_rows(check.wrong_leaf_rows) if check.leaf_rows or check.wrong_leaf_rows else "not compared"
    largest = size(check.largest_difference)
    if check.largest_difference:
        largest += f"{_of(check.largest_output)} (the bound there is {size(check.bound_there)})"
    lines = [
        ("Rows compared", f"{check.rows:,}"),
        ("Rows with a fault", of_rows(check.faulty_rows)),
        ("Rows that reach a wrong leaf", leaves),
        ("Rows with a score beyond the bound", of_rows(check.beyond_bound_rows)),
        ("Largest difference", largest),
    ]
    if check.labels_changed is not None:
        lines.append(("Labels changed", of_rows(check.labels_changed)))
    if check.decisions_flipped is not None:
        lines.append(
            (f"Decisions flipped at {cutoff}{_of(check.deciding_output)}", of_rows(check.decisions_flipped))
        )
    apart = {
        "Differ only at impossible values": check.impossible_rows,
        "Differ only by rounding float64 data": check.rounded_rows,
        "Differ only by flushed subnormals": check.flushed_rows,
        "Ties within the bound that fell the other way": check.tied_rows,
    }
    return lines + [(label, of_rows(count)) for label, count in apart.items() if count]


def _of(output: str) -> str:
    return f" in {output}" if output else ""


def finding_heads(check: Check) -> list[str]:
    """One short line for each of the check's findings."""
    return [
        f"{found.cause.value[0].upper()}{found.cause.value[1:]}: {counted(found.rows, 'row')}"
        + (
            f", at {found.splits:,} {'leaves' if found.example.split_id is None else 'splits'}"
            if found.splits > 1
            else ""
        )
        + ("" if found.fails else " (not a fault)")
        for found in check.findings
    ]


def worst_columns(check: Check) -> dict[str, Array]:
    """The worst rows as columns, for `data.export.write_csv`. An empty cell does not apply."""
    rows, causes = check.worst, [row.diagnosis for row in check.worst]
    ways = {True: ("left", "right"), False: ("right", "left"), None: ("", "")}
    columns: dict[str, list[object]] = {
        "row": [row.number for row in rows],
        "output": [row.output for row in rows],
        "reference": [row.reference for row in rows],
        "converted": [row.converted for row in rows],
        "difference": [row.difference for row in rows],
        "bound": [row.bound for row in rows],
        "reference label": [row.reference_label or "" for row in rows],
        "converted label": [row.converted_label or "" for row in rows],
        "cause": [each.cause.value for each in causes],
        "tree": ["" if each.tree is None else each.tree for each in causes],
        "node": ["" if each.split_id is None else each.split_id for each in causes],
        "condition": [each.condition or "" for each in causes],
        "value": ["" if each.value is None else each.value for each in causes],
        "reference goes": [ways[each.reference_left][0] for each in causes],
        "converted goes": [ways[each.reference_left][1] for each in causes],
        "explanation": [each.text for each in causes],
    }
    for name in rows[0].extra if rows else ():
        columns[unused_name(name, columns)] = [row.extra.get(name, "") for row in rows]
    return {name: np.array(cells, object) for name, cells in columns.items()}
