"""Naming a table's rows, and finding one by what a person types."""

import re
from contextlib import suppress

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data.match import Rows
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.phrases import quoted

_SAMPLED = 500
_BLOCK = 20_000
_NAMED_AS_ID = re.compile(r"(?i:(^|[\W_])(id|key|ref|reference|no|nr|num|number|uuid|guid))$|[a-z]I[dD]$")
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?")
_ROW_NUMBER = re.compile(r"(row\s*)?(\d[\d,]{0,16})")


def id_column(rows: Rows) -> str | None:
    """The column that tells the rows apart, among those that the model does not read, if there is one."""
    distinct = []
    for name, cells in rows.extra.items():
        sample = list(map(str, cells[:_SAMPLED]))
        if _NAMED_AS_ID.search(name) and 2 * len(set(sample)) > len(sample):
            return name
        if len(set(sample)) == len(sample) > 2 and not any(map(_FRACTION.fullmatch, sample)):
            distinct.append(name)
    return next(iter(distinct), None)


def row_title(rows: Rows, place: int) -> str:
    """`customer_id A-1042 (row 44)`, or `Row 44` in a table with no ids."""
    name, line = id_column(rows), f"{rows.lines[place]:,}"
    if name is None or not (cell := str(rows.extra[name][place]).strip()):
        return f"Row {line}"
    return f"{name} {cell} (row {line})".strip()


def find_rows(rows: Rows, typed: str) -> Ints:
    """The places of the rows with this id, or of the one with this row number. At least one.

    Where the ids are numbers too, a number is an id, and only `row 44` is a row number.
    """
    name, wanted = id_column(rows), typed.strip()
    if name is not None and wanted and len(found := _equal(rows.extra[name], wanted)):
        return found
    numbered = name is not None and any(str(cell).strip().isdecimal() for cell in rows.extra[name][:_SAMPLED])
    if (line := _ROW_NUMBER.fullmatch(wanted.casefold())) and (line[1] or not numbered):
        if len(found := np.flatnonzero(rows.lines == int(line[2].replace(",", "")))):
            return found
    elif name is not None:
        raise DataError(f"No row has the {name or 'id'} {quoted(wanted)}. For a row number, type row 12.")
    ends = f" The first is {rows.lines[0]:,} and the last {rows.lines[-1]:,}." if len(rows) else ""
    raise DataError(f"There is no row {quoted(line[2] if line else wanted)}.{ends}")


def _equal(cells: Array, wanted: str) -> Ints:
    """As written, or else whatever the case and the spaces around it, or else as the same whole number."""
    # In blocks, since NumPy holds the interpreter for text.
    blocks = [cells[at : at + _BLOCK] for at in range(0, len(cells) or 1, _BLOCK)]
    if len(found := np.flatnonzero(np.concatenate([block == wanted for block in blocks]))):
        return found
    forms = [wanted.lower()]
    with suppress(ValueError):
        forms += [str(whole := int(wanted.replace(",", ""))), f"{whole}.0"]
    plain = (np.strings.lower(np.strings.strip(block.astype(np.dtypes.StringDType()))) for block in blocks)
    return np.flatnonzero(np.concatenate([np.isin(block, forms) for block in plain]))
