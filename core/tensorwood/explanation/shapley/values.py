"""`Shapley`: the SHAP values of a forest's margins, summed over its leaves."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tensorwood.base.progress import Progress, Repeater, silent, span
from tensorwood.explanation.shapley.paths import Block, Paths
from tensorwood.explanation.shapley.quadrature import LeafGames
from tensorwood.explanation.shapley.weights import branch_shares
from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.evaluate import as_seen
from tensorwood.model.forest import Aggregate, Forest

STEP = "Working out the reasons"
_BLOCK_NODES = 1 << 14
_MET_CELLS = 1 << 25
"""Node-row pairs held at a time, a byte each."""
_CACHED_CELLS = 1 << 16
"""Float64 values worked on at a time."""
_TABLE_CELLS = 1 << 19
_MOST_ROWS = 1 << 12
_KEPT_NODES = 1 << 21
"""The paths of a forest up to this size are kept between calls."""


class Shapley:
    """For a forest that adds its trees up. Linear leaves count as their plain values, and offsets as 0."""

    def __init__(self, forest: Forest, weight: Floats, player_of: Ints | None = None) -> None:
        """`weight` is as `Forest.weight`. `player_of`, [features], joins features into one player."""
        assert forest.aggregate in (Aggregate.SUM, Aggregate.AVERAGE)
        self.forest = forest
        self._player_of = np.arange(forest.n_features) if player_of is None else player_of
        self._players = int(self._player_of.max()) + 1
        self._shares = branch_shares(forest, weight)
        self._scale = 1 / forest.n_trees if forest.aggregate is Aggregate.AVERAGE else 1.0
        starts = np.flatnonzero(np.diff(forest.roots // _BLOCK_NODES, prepend=-1)).tolist()
        self._trees = [range(*ends) for ends in pairwise([*starts, forest.n_trees])]
        self._kept: dict[range, Block] = {}
        self.base: Floats = forest.base + self._mean_leaves()
        """[outputs] the margins with no player known."""

    def values(self, rows: Array, progress: Progress = silent) -> Floats:
        """[rows, players, outputs]"""
        forest = self.forest
        # Rows run along the last axis throughout, so that every inner loop is long.
        total = np.zeros((self._players, forest.n_outputs, len(rows)))
        columns = np.ascontiguousarray(as_seen(forest, rows)[:, : forest.n_features].T)
        for block, part in self._blocks(progress):
            step = max(1, min(_MOST_ROWS, _MET_CELLS // len(block.earlier)))
            ticker = Repeater(part, STEP, pause=0.05)
            for start in range(0, len(rows), step):
                ticker(start / len(rows), STEP)
                met = block.met(columns[:, start : start + step])
                for paths in block.paths:
                    patterns = 1 << paths.last.shape[1]
                    add = self._add_by_table if 2 * patterns <= met.shape[1] else self._add_directly
                    add(total[:, :, start : start + step], paths, met, ticker)
        total *= self._scale
        return total.transpose(2, 0, 1)

    def by_tree(
        self, row: Array, of_output: Floats, of_player: Floats, progress: Progress = silent
    ) -> Floats:
        """[trees] each one's part in one row's values, summed with weights of [outputs] and [players]."""
        forest = self.forest
        parts = np.zeros(forest.n_trees)
        column = as_seen(forest, row[None]).T
        for block, _ in self._blocks(progress):
            met = block.met(column)
            for paths in block.paths:
                counts = of_player[paths.player]  # [leaves, conditions]
                at = np.flatnonzero(counts.any(axis=1))
                value, tree = forest.value[paths.leaves[at]], forest.tree[paths.leaves[at]]
                worth = (
                    value @ of_output
                    if forest.width > 1
                    else value[:, 0] * of_output[forest.tree_output[tree]]
                )
                values = LeafGames(paths.chance[at]).values(met[paths.last[at]])[:, :, 0]
                np.add.at(parts, tree, (values * counts[at]).sum(axis=1) * worth)
        return parts * self._scale

    def _blocks(self, progress: Progress) -> Iterator[tuple[Block, Progress]]:
        done = self.forest.tree_start / self.forest.n_nodes
        for trees in self._trees:
            progress(done[trees.start], STEP)
            block = self._kept.get(trees) or Block.of(self.forest, trees, self._player_of, self._shares)
            if self.forest.n_nodes <= _KEPT_NODES:
                self._kept[trees] = block
            yield block, span(progress, done[trees.start], done[trees.stop])

    def _mean_leaves(self) -> Floats:
        forest, reached = self.forest, self._shares.copy()
        for nodes in forest.levels[1:]:
            reached[nodes] *= reached[forest.parent[nodes]]
        outputs = forest.tree_output[forest.tree]
        mean: Array = (
            reached @ forest.value
            if forest.width > 1
            else np.bincount(outputs, reached * forest.value[:, 0], forest.n_outputs)
        )
        return mean * self._scale

    def _add_directly(self, total: Floats, paths: Paths, met: Bools, ticker: Repeater) -> None:
        """Play each leaf's game for each row."""
        size, count = paths.last.shape[1], met.shape[1]
        rows = min(count, 256)
        for at in _pieces(len(paths.leaves), 2 * _CACHED_CELLS // (size * rows)):
            ticker.repeat()
            games, last = LeafGames(paths.chance[at]), paths.last[at]
            if count == 1:
                self._add_one(total[:, :, 0], paths, at, games.values(met[last])[:, :, 0])
                continue
            groups = list(self._groups(paths, at))
            for some in _pieces(count, rows):
                values = games.values(met[last, some]).reshape(last.size, -1)
                for place, slots, worth in groups:
                    total[*place, some] += worth @ values[slots]

    def _add_by_table(self, total: Floats, paths: Paths, met: Bools, ticker: Repeater) -> None:
        """With more rows than ways to meet a leaf's conditions, play each way once and look the rows up."""
        size, count = paths.last.shape[1], met.shape[1]
        for at in _pieces(len(paths.leaves), _TABLE_CELLS // (size << size)):
            ticker.repeat()
            table, last = LeafGames(paths.chance[at]).table().ravel(), paths.last[at]
            pattern = np.zeros((len(last), count), np.uint8 if size <= 8 else np.uint16)
            for nodes in last.T[::-1]:
                pattern += pattern
                pattern += met[nodes].view(np.uint8)
            for place, slots, worth in self._groups(paths, at):
                for some in _pieces(len(slots), _CACHED_CELLS // count):
                    index = pattern[slots[some] // size].astype(np.intp)
                    index += slots[some, None] << size
                    total[place] += worth[:, some] @ table.take(index, mode="wrap")

    def _add_one(self, total: Floats, paths: Paths, at: slice, values: Floats) -> None:
        """For a single row, whose `values` are [leaves, conditions], sorting by player would not pay."""
        forest, leaves = self.forest, paths.leaves[at]
        cell = paths.player[at] * forest.n_outputs + forest.tree_output[forest.tree[leaves], None]
        for column, worth in enumerate(forest.value[leaves].T):
            sums = np.bincount(cell.ravel() + column, (values * worth[:, None]).ravel(), total.size)
            total += sums.reshape(total.shape)

    def _groups(self, paths: Paths, at: slice) -> Iterator[tuple[tuple[int, slice], Ints, Floats]]:
        """The conditions that add to one player and the same outputs: that place, their numbers among those
        of these leaves, and [width, conditions] their leaves' values."""
        forest, leaves, size = self.forest, paths.leaves[at], paths.last.shape[1]
        cell = (paths.player[at] * forest.n_outputs + forest.tree_output[forest.tree[leaves], None]).ravel()
        order = np.argsort(cell, stable=True)
        worth = np.ascontiguousarray(forest.value[leaves[order // size]].T)
        starts = np.flatnonzero(np.diff(cell[order], prepend=-1)).tolist()
        for start, end in pairwise([*starts, len(order)]):
            player, output = divmod(int(cell[order[start]]), forest.n_outputs)
            yield (player, slice(output, output + forest.width)), order[start:end], worth[:, start:end]


def _pieces(count: int, step: int) -> Iterator[slice]:
    return (slice(start, start + max(1, step)) for start in range(0, count, max(1, step)))
