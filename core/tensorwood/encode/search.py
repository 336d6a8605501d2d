"""Binary search as tensor operators, for all columns and rows at once."""

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.model.arrays import Floats


def steps_for(entries: int) -> int:
    """Halvings that tell apart the `entries + 1` places a value can take."""
    return max(1, entries.bit_length())


def padded(lists: list[Floats], filler: float) -> Floats:
    """[lists, 2 ** steps], with at least one filler in each row."""
    table = np.full((len(lists), 2 ** steps_for(max(map(len, lists)))), filler)
    for row, entries in zip(table, lists, strict=True):
        row[: len(entries)] = entries
    return table


def count_below(b: Builder, values: str, lists: list[Floats], dtype: type[np.floating]) -> str:
    """[lists, rows] float32: how many entries of its sorted list each value exceeds.

    For NaN it is some count below the width of `padded`.
    """
    table = padded(lists, np.inf)
    stride = table.shape[1] // 2
    count = b.flag("Greater", values, b.table("middle", table[:, [stride - 1]], dtype))
    while stride := stride // 2:
        middles = b.table("middle", table[:, stride - 1 :: 2 * stride], dtype)
        above = b.flag("Greater", values, b.pick(middles, b.cast(count, np.int32), 1))
        count = b.op("Add", b.op("Add", count, count), above)
    return count
