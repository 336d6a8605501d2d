"""The way to each leaf, as one condition for each player that it asks about.

A player is a column, or columns that are only ever known together. All its splits on the way to a leaf make
one condition. A row meets that or not; with the player left out, the share `chance` of the weight does.
"""

from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Bools, Floats, Ints
from tensorwood.model.evaluate import goes_left
from tensorwood.model.forest import NONE, ZERO_BAND, Forest, Rule

_COMPARISONS = {Rule.LE: np.less_equal, Rule.LT: np.less, Rule.GE: np.greater_equal, Rule.GT: np.greater}


@dataclass(frozen=True, eq=False)
class Paths:
    """Leaves with the same number of conditions."""

    leaves: Ints  # [leaves] node ids
    last: Ints  # [leaves, conditions] the node that the condition's last split leads to, counted in its block
    player: Ints  # [leaves, conditions]
    chance: Floats  # [leaves, conditions]


@dataclass(frozen=True, eq=False)
class Block:
    """Some trees in a row. Its arrays count nodes from `first`."""

    forest: Forest
    first: int
    levels: list[Ints]
    """The nodes at each depth below the roots."""
    earlier: Ints  # [nodes] the nearest node above that a split of the same player leads to, or else its root
    paths: list[Paths]

    @classmethod
    def of(cls, forest: Forest, trees: range, player_of: Ints, shares: Floats) -> "Block":
        """`player_of` is [features], and `shares` what `branch_shares` gives."""
        first, end = forest.tree_start[[trees.start, trees.stop]].tolist()
        depth, parent = forest.depth[first:end], forest.parent[first:end] - first
        order = np.argsort(depth, stable=True)
        levels = np.split(order, np.cumsum(np.bincount(depth))[:-1])[1:]
        player = np.where(depth > 0, player_of[forest.feature[forest.parent[first:end]]], NONE)
        earlier, chance = forest.roots[forest.tree[first:end]] - first, shares[first:end].copy()
        # Row k of `open_` lists the last node of each condition on the way to the level's k-th node.
        above, open_ = order[: len(trees)], np.zeros((len(trees), 0), np.int32)
        count, place = np.zeros(len(depth), np.intp), np.zeros(len(depth), np.intp)
        found: dict[int, list[tuple[Ints, Ints]]] = {}
        for nodes in levels:
            place[above] = np.arange(len(above))
            known, each = count[parent[nodes]], np.arange(len(nodes))
            inherited = open_[place[parent[nodes]], : known.max()]
            # The first node is a root, which has no player, so it serves for padding.
            open_ = np.pad(inherited, ((0, 0), (0, 1)))
            same = player[open_] == player[nodes, None]
            again = same.any(axis=1)
            slot = np.where(again, same.argmax(axis=1), known)
            earlier[nodes[again]] = open_[each[again], slot[again]]
            chance[nodes] *= chance[earlier[nodes]]
            open_[each, slot], count[nodes], above = nodes, known + ~again, nodes
            sizes = np.where(forest.is_leaf[first + nodes], count[nodes], 0)
            for size in (np.flatnonzero(np.bincount(sizes)[1:]) + 1).tolist():
                found.setdefault(size, []).append((nodes[sizes == size], open_[sizes == size, :size]))
        paths = []
        for parts in found.values():
            leaves, last = map(np.concatenate, zip(*parts, strict=True))
            paths.append(Paths(first + leaves, last, player[last].astype(np.int32), chance[last]))
        return cls(forest, first, levels, earlier, paths)

    def met(self, columns: Floats) -> Bools:
        """[nodes, rows] whether a row obeys all the splits of one player down to each node.

        `columns` is [features, rows], as the trees see them.
        """
        forest, count = self.forest, len(self.earlier)
        splits = self.first + np.flatnonzero(~forest.is_leaf[self.first : self.first + count])
        left, children = _go_left(forest, splits, columns), forest.left[splits] - self.first
        met = np.ones((count, columns.shape[1]), bool)
        met[children], met[children + 1] = left, ~left
        for nodes in self.levels[1:]:
            met[nodes] &= met[self.earlier[nodes]]
        return met


def _go_left(forest: Forest, splits: Ints, columns: Floats) -> Bools:
    """[splits, rows] as `goes_left`, but many times faster for every split of every row."""
    count = columns.shape[1]
    if count < 32:
        values = columns[forest.feature[splits]]
        return goes_left(forest, np.repeat(splits, count), values.ravel()).reshape(values.shape)
    left = np.empty((len(splits), count), bool)
    kinds = forest.feature[splits].astype(np.int64) * len(Rule) + forest.rule[splits]
    order = np.argsort(kinds, stable=True)
    for at in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1) if len(splits) else ():
        alike = splits[at]
        column, rule = columns[forest.feature[alike[0]]], Rule(forest.rule[alike[0]])
        doubtful = np.arange(count)
        if rule in _COMPARISONS:
            left[at] = _COMPARISONS[rule](column, forest.threshold[alike, None])
            doubtful = np.flatnonzero(~(np.abs(column) > ZERO_BAND) | (column == forest.missing_value))
        if len(doubtful):
            # Categories, and what may count as missing, have few distinct values to ask about.
            values, which = np.unique(column[doubtful], return_inverse=True)
            asked = goes_left(forest, np.repeat(alike, len(values)), np.tile(values, len(alike)))
            answers = asked.reshape(len(alike), -1).take(which, axis=1)
            left[at if len(doubtful) == count else np.ix_(at, doubtful)] = answers
    return left
