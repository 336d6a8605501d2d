"""A forest's margins over every cell of one column, from one walk of each row.

A row goes both ways at the splits on that column. Each leaf that it so reaches holds for some spans of
cells, which depend on the leaf alone, and its value is added to those.
"""

import numpy as np

from tensorwood.analysis.axis import Axis
from tensorwood.analysis.turns import seen, turns
from tensorwood.model.arrays import Array, Floats, Ints, offsets, runs
from tensorwood.model.evaluate import as_seen, goes_left, starting_margins
from tensorwood.model.forest import Aggregate, Forest


def adds_up(forest: Forest) -> bool:
    """Its margins are sums of constant leaves."""
    return (
        forest.aggregate in (Aggregate.SUM, Aggregate.AVERAGE)
        and forest.linear is None
        and (forest.carried is None or not forest.base.any())
    )


def shares(forest: Forest, nodes: Ints) -> Floats:
    """[nodes, width] what each leaf adds to the margins of a forest that `adds_up`."""
    values = forest.value[nodes] if forest.carried is None else forest.value[nodes] * forest.carried[nodes]
    return values / forest.n_trees if forest.aggregate is Aggregate.AVERAGE else values


def partings(forest: Forest, column: int, axis: Axis) -> tuple[Ints, Ints]:
    """Splits, each beside a cell that it sends another way than the cell before. Sorted and distinct."""
    splits, starts = turns(forest, column)
    every = np.flatnonzero(forest.feature == column)
    cells = np.append(np.searchsorted(axis.low[: axis.present], starts), np.full(len(every), axis.present))
    inside = (cells > 0) & (cells < len(axis))
    splits, cells = np.divmod(np.unique((np.append(splits, every) * len(axis) + cells)[inside]), len(axis))
    values = seen(forest, axis.values)
    real = goes_left(forest, splits, values[cells - 1]) != goes_left(forest, splits, values[cells])
    return splits[real], cells[real]


class Sweep:
    def __init__(self, forest: Forest, column: int, axis: Axis) -> None:
        self._forest, self._column, self._cells = forest, column, len(axis)
        leaves, first, end = _spans(forest, column, axis)
        order = np.argsort(leaves, stable=True)
        self._first, self._end = first[order], end[order]  # [spans]
        self._start = offsets(np.bincount(leaves, minlength=forest.n_nodes))  # [nodes + 1] into those

    def margins(self, rows: Array) -> Floats:
        """[rows, cells, outputs]"""
        row, leaves = self._reach(rows)
        return self._summed(row, leaves, len(rows)) + starting_margins(self._forest, rows)[:, None]

    def total(self, rows: Array) -> Floats:
        """[cells, outputs] the margins summed over the rows."""
        row, leaves = self._reach(rows)
        summed: Floats = self._summed(row * 0, leaves, 1)[0] + starting_margins(self._forest, rows).sum(
            axis=0
        )
        return summed

    def _reach(self, rows: Array) -> tuple[Ints, Ints]:
        """Rows beside the leaves that they reach with some value of the column."""
        forest, block = self._forest, as_seen(self._forest, rows)
        at, row = np.tile(forest.roots, len(rows)), np.repeat(np.arange(len(rows)), forest.n_trees)
        found = []
        while True:
            if (done := forest.is_leaf[at]).any() or not len(at):
                found.append((row[done], at[done]))
                at, row = at[~done], row[~done]
            if not len(at):
                break
            features, below = forest.feature[at], forest.left[at]
            both = np.flatnonzero(features == self._column)
            left = goes_left(forest, at, block.ravel()[row * block.shape[1] + features])
            at = np.concatenate([below + ~left, below[both] + left[both]], dtype=np.intp)
            row = np.concatenate([row, row[both]])
        row, at = (np.concatenate(part) for part in zip(*found, strict=True))
        return row, at

    def _summed(self, row: Ints, leaves: Ints, count: int) -> Floats:
        forest, size = self._forest, self._cells + 1
        sizes = self._start[leaves + 1] - self._start[leaves]
        spans, leaves = runs(self._start[leaves], sizes), np.repeat(leaves, sizes)
        place = np.repeat(row, sizes) * size
        output, values = forest.tree_output[forest.tree[leaves]], shares(forest, leaves)
        changes = np.zeros(count * size * forest.n_outputs)
        for edge, sign in ((self._first, 1), (self._end, -1)):
            at = (place + edge[spans]) * forest.n_outputs + output
            for column in range(forest.width):
                changes += sign * np.bincount(at + column, values[:, column], len(changes))
        return np.cumsum(changes.reshape(count, size, forest.n_outputs)[:, :-1], axis=1)


def _spans(forest: Forest, column: int, axis: Axis) -> tuple[Ints, Ints, Ints]:
    """Leaves, each beside a run of cells, `first : end`, that pass the column's tests on the way to it."""
    splits, cells = partings(forest, column, axis)
    size, values = len(axis) + 1, seen(forest, axis.values)
    keys, cells = splits * size + cells, np.append(cells, 0)
    at = forest.roots.astype(np.int64)
    first, end, found = np.zeros_like(at), np.full_like(at, len(axis)), []
    while len(at):
        done, on = forest.is_leaf[at], forest.feature[at] == column
        found.append((at[done], first[done], end[done]))
        past = np.flatnonzero(~done & ~on)
        low = np.searchsorted(keys, at[on] * size + first[on], "right")
        pieces = np.searchsorted(keys, at[on] * size + end[on]) - low + 1
        whose, cut = np.repeat(np.flatnonzero(on), pieces), runs(low, pieces)
        starts = np.where(cut == np.repeat(low, pieces), first[whose], cells[cut - 1])
        ends = np.where(cut == np.repeat(low + pieces - 1, pieces), end[whose], cells[cut])
        below = forest.left[at[whose]] + ~goes_left(forest, at[whose], values[starts])
        at = np.concatenate([forest.left[at[past]], forest.right[at[past]], below], dtype=np.int64)
        first = np.concatenate([first[past], first[past], starts])
        end = np.concatenate([end[past], end[past], ends])
    leaves, first, end = (np.concatenate(part) for part in zip(*found, strict=True))
    return leaves, first, end
