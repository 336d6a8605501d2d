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

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.builder import Builder
from tensorwood.encode.numbering import SlotNumbering
from tensorwood.encode.routes.route import RouteInput, RouteOptions
from tensorwood.encode.routes.walk import Step, Walk
from tensorwood.encode.routes.walkers import Walkers
from tensorwood.encode.strategy import Strategy
from tensorwood.model.arrays import Ints

_EXACT = 2**24


class RankedWalk(Walk):
    strategy = Strategy.RANKED
    node_bytes = 4
    thinned_to = 0.25
    reads_ranks = True

    @classmethod
    def most_slots(cls, numbering: SlotNumbering) -> int:
        """M; 0 when the columns and ranks alone need too many bits."""
        room = _EXACT // (numbering.n_columns << numbering.tests.rank_bits)
        return (1 << room.bit_length()) >> 1

    def _work(self, options: RouteOptions) -> costs.Work:
        return costs.RANKED_STEP

    def _emit_values(self, b: Builder, given: RouteInput) -> str:
        numbering, columns, tests = given.numbering, given.columns, given.columns.tests
        assert given.ranks
        n_ranks, parts = 1 << tests.rank_bits, [given.ranks]
        parts += [b.cast(part, np.float32) for part in columns.floors]
        if numbering.branching:
            parts += [b.op("Mul", part, b.constant(n_ranks)) for part in columns.codes]
        else:
            parts += [b.cast(part, np.float32) for part in columns.set_flags]
        scaled = b.op("Mul", b.concat(parts), b.constant(1 / (n_ranks * self.most_slots(numbering))))
        return b.op("Sub", scaled, b.table("column", np.arange(numbering.n_columns)[:, None]))

    def _step(self, b: Builder, numbering: SlotNumbering, values: str, nodes: Ints, child: Ints) -> Step:
        n_ranks, n_slots = 1 << numbering.tests.rank_bits, self.most_slots(numbering)
        test, column, cut = numbering.tests.distinct
        j = np.arange(len(cut)) - np.searchsorted(column, column)
        carry = np.where(cut < np.inf, n_ranks - 1 - j, 0)  # [tests] K − 1 − j
        digits = child * n_ranks + np.where(numbering.branches[nodes], 0, carry[test[nodes]])
        table = b.table("node", numbering.column[nodes] + digits / (n_ranks * n_slots))

        def step(walkers: Walkers, slot: str) -> str:
            (node,) = walkers.entries(slot, table)
            total = b.op("Add", node, walkers.value(values, b.cast(node, np.int32)))
            return b.cast(b.op("Mul", total, b.constant(n_slots)), np.int32)

        return step
