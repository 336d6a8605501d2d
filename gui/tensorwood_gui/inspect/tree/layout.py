"""A tidy layout: subtrees pushed together until their outlines touch, a whole level at a time."""

from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Bools, Floats, Ints, offsets, runs
from tensorwood.model.forest import NONE, Forest

GAP = 10.0
"""Between neighbours on a level."""


@dataclass(frozen=True, eq=False)
class TreeLayout:
    """The nodes on show, breadth first. A "place" is an index into these arrays."""

    nodes: Ints  # node ids, ascending
    parent: Ints  # places; the root is its own
    level: Ints
    folded: Bools  # splits whose subtrees are hidden
    x: Floats  # of the middle
    width: Floats
    room: Floats  # the width that each could grow to, its neighbours growing alike

    @property
    def depth(self) -> int:
        return int(self.level[-1])

    def place(self, node: int) -> int:
        """NONE for a node that is hidden."""
        place = int(np.searchsorted(self.nodes, node))
        return place if place < len(self.nodes) and self.nodes[place] == node else NONE

    def places(self, path: Ints) -> Ints:
        """Of those of these nodes that are on show."""
        places = np.minimum(np.searchsorted(self.nodes, path), len(self.nodes) - 1)
        shown: Ints = places[self.nodes[places] == path]
        return shown


def lay_out(forest: Forest, tree: int, folded: Bools, width: Floats) -> TreeLayout:
    """`folded` and `width` have an entry for each node of the tree."""
    root = int(forest.roots[tree])
    opened = ~folded & ~forest.is_leaf[root : root + len(folded)]
    levels = [np.zeros(1, np.int64)]
    while len(first := forest.left[root + levels[-1][opened[levels[-1]]]] - root):
        levels.append((first[:, None] + np.arange(2)).ravel())

    # A subtree's outline is its least and greatest x at each of its levels, measured from its own root.
    height: Ints = np.ones(len(levels[-1]), np.int64)
    low: Floats = -width[levels[-1]] / 2
    high: Floats = -low
    shifts = []
    for level in levels[-2::-1]:
        shift, height, low, high = _join(opened[level], width[level], height, low, high)
        shifts.append(shift)
    xs = [np.zeros(1)]
    for level, shift in zip(levels, shifts[::-1], strict=False):
        xs.append(np.repeat(xs[-1][opened[level]], 2) + shift)

    shown, x = np.concatenate(levels), np.concatenate(xs)
    depth = np.repeat(np.arange(len(levels)), [len(level) for level in levels])
    parent = np.concatenate([[0], np.repeat(np.flatnonzero(opened[shown]), 2)])
    width = width[shown]
    stretch = np.where(np.diff(depth) == 0, 2 * np.diff(x) / (width[1:] + width[:-1]), np.inf)
    room = width * np.minimum(np.append(stretch, np.inf), np.append(np.inf, stretch))
    return TreeLayout(
        root + shown, parent, depth, folded[shown] & ~forest.is_leaf[root + shown], x, width, room
    )


def _join(
    opened: Bools, width: Floats, height: Ints, low: Floats, high: Floats
) -> tuple[Floats, Ints, Floats, Floats]:
    """From the outlines of a level's children: their shifts from their parents, and the level's outlines."""
    start = offsets(height)
    shared = np.minimum(height[::2], height[1::2])
    overlap = high[runs(start[:-1:2], shared)] - low[runs(start[1::2], shared)]
    apart = np.maximum.reduceat(overlap, offsets(shared)[:-1]) + GAP
    shift = (apart[:, None] * [-0.5, 0.5]).ravel()

    joined = np.ones(len(opened), np.int64)
    joined[opened] += np.maximum(height[::2], height[1::2])
    top = offsets(joined)
    lows, highs = np.full(top[-1], np.inf), np.full(top[-1], -np.inf)
    lows[top[:-1]], highs[top[:-1]] = -width / 2, width / 2
    target, moved = runs(np.repeat(top[:-1][opened] + 1, 2), height), np.repeat(shift, height)
    np.minimum.at(lows, target, low + moved)
    np.maximum.at(highs, target, high + moved)
    return shift, joined, lows, highs
