"""A walk in which a whole node is one float32, so that a level takes two look-ups, not four.

Each value is first replaced by its rank r among its column's cuts; it passes cut number j when r > j.
With K ranks and M slots, both powers of two, and u = 1 / (K·M):

    node  = column + (child·K + K − 1 − j)·u
    value = −column + r·u

The node's whole part picks the value, and the whole part of (node + value)·M is the next slot: the
comparison is the carry out of the rank digits. A split that branches by category has no such digits, and
its value is −column + code·K·u. Every number is a multiple of u below the column count, so nothing
rounds while columns·K·M ≤ 2²⁴.
"""

from dataclasses import dataclass

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.encode.decide import Columns
from tensorwood.encode.layout import Layout
from tensorwood.encode.routes.walk import Step, Stepper
from tensorwood.encode.search import count_below, steps_for
from tensorwood.encode.splits import Splits
from tensorwood.model.arrays import Ints, offsets

_EXACT = 2**24


def rank_bits(splits: Splits) -> int:
    _, column, cut = splits.distinct
    return steps_for(int(np.bincount(column[cut < np.inf], minlength=1).max()))


def most_slots(layout: Layout) -> int:
    """M: the slots that a tree may have. 0 when the columns and ranks alone need too many bits."""
    room = _EXACT // (layout.n_columns << rank_bits(layout.splits))
    return (1 << room.bit_length()) >> 1


@dataclass(frozen=True, eq=False)
class Ranked:
    layout: Layout
    values: str  # [columns, rows]
    carry: Ints  # [nodes] K − 1 − j; 0 where nothing is compared
    n_ranks: int
    n_slots: int

    def __call__(self, b: Builder, nodes: Ints, child: Ints) -> Step:
        digits = child * self.n_ranks + self.carry[nodes]
        table = b.table("node", self.layout.column[nodes] + digits / (self.n_ranks * self.n_slots))

        def step(slot: str) -> str:
            node = b.pick(table, slot, 1)
            total = b.op("Add", node, b.pick(self.values, b.cast(node, np.int32), 0))
            return b.cast(b.op("Mul", total, b.constant(self.n_slots)), np.int32)

        return step


def emit_ranks(b: Builder, layout: Layout, columns: Columns) -> Stepper:
    splits = layout.splits
    n_ranks, n_slots = 1 << rank_bits(splits), most_slots(layout)
    test, column, cut = splits.distinct
    start = offsets(np.bincount(column, minlength=splits.n_columns))
    lists = [cuts[cuts < np.inf] for cuts in np.split(cut, start[1 : splits.n_numeric + 1])[:-1]]
    parts = [count_below(b, columns.numeric, lists, splits.dtype)]
    parts += [b.cast(part, np.float32) for part in columns.floors]
    if layout.branching:
        parts += [b.op("Mul", part, b.constant(n_ranks)) for part in columns.codes]
    else:
        parts += [b.cast(part, np.float32) for part in columns.set_flags]
    scaled = b.op("Mul", b.concat(parts), b.constant(1 / (n_ranks * n_slots)))
    values = b.op("Sub", scaled, b.table("column", np.arange(layout.n_columns)[:, None]))
    carry = np.where(cut < np.inf, n_ranks - 1 - (np.arange(len(cut)) - start[column]), 0)
    return Ranked(layout, values, np.where(layout.branches, 0, carry[test]), n_ranks, n_slots)
