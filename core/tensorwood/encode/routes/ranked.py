"""A walk in which a whole node is one float32, so that a level takes two look-ups, not four.

Each value is first replaced by its rank r among its column's cuts; it passes cut number j when r > j.
With K ranks and M slots, both powers of two, and u = 1 / (K·M):

    node  = column + (child·K + K − 1 − j)·u
    value = −column + r·u

The node's whole part picks the value, and the whole part of (node + value)·M is the next slot: the
comparison is the carry out of the rank digits. Every number is a multiple of u below the column count,
so nothing rounds while columns·K·M ≤ 2²⁴.
"""

from dataclasses import dataclass

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.encode.decide import Columns
from tensorwood.encode.routes.walk import Step
from tensorwood.encode.search import count_below, steps_for
from tensorwood.encode.splits import Splits
from tensorwood.model.arrays import Floats, Ints, offsets

_EXACT = 2**24


def rank_bits(splits: Splits) -> int:
    _, column, cut = splits.distinct
    return steps_for(int(np.bincount(column[cut < np.inf], minlength=1).max()))


def most_slots(splits: Splits) -> int:
    """M: the nodes that a tree may have. 0 when the columns and ranks alone need too many bits."""
    room = _EXACT // (splits.n_columns << rank_bits(splits))
    return (1 << room.bit_length()) >> 1


@dataclass(frozen=True, eq=False)
class Ranked:
    splits: Splits
    values: str  # [columns, rows]
    carry: Ints  # [distinct tests] K − 1 − j; 0 where the test never holds

    def __call__(self, b: Builder, nodes: Ints, child: Ints) -> Step:
        ranks, slots = 1 << rank_bits(self.splits), most_slots(self.splits)
        digits = child * ranks + self.carry[self.splits.distinct[0][nodes]]
        table = b.table("node", self.splits.column[nodes] + digits / (ranks * slots))

        def step(slot: str) -> str:
            node = b.pick(table, slot, 1)
            total = b.op("Add", node, b.pick(self.values, b.cast(node, np.int32), 0))
            return b.cast(b.op("Mul", total, b.constant(slots)), np.int32)

        return step


def emit_ranks(b: Builder, columns: Columns) -> Ranked:
    splits = columns.splits
    _, column, cut = splits.distinct
    start = offsets(np.bincount(column, minlength=splits.n_columns))
    lists: list[Floats] = [cuts[cuts < np.inf] for cuts in np.split(cut, start[1:-1])[: splits.n_numeric]]
    numeric = count_below(b, columns.numeric, lists, splits.dtype)
    rank = b.concat([numeric, *(b.cast(part, np.float32) for part in columns.flags)])
    ranks = 1 << rank_bits(splits)
    scaled = b.op("Mul", rank, b.constant(1 / (ranks * most_slots(splits))))
    values = b.op("Sub", scaled, b.table("column", np.arange(splits.n_columns)[:, None]))
    number = np.arange(len(cut)) - start[column]
    return Ranked(splits, values, np.where(cut < np.inf, ranks - 1 - number, 0))
