"""Packing: many targets, from many trees, into each row.

A target asks for a range of each feature on its path. A row takes targets for as long as the ranges overlap.
"""

from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Bools, Floats, Ints, offsets
from tensorwood.model.forest import NONE, Forest
from tensorwood.verification.probes.regions import Regions

_MOST_ROUNDS = 400
_ROUNDS_PER_TREE = 2
_OFFERS = 10
"""About how many rows a target is offered to before it waits for the next batch."""
_IDLE_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Boxes:
    """A range of numbers, and whether NaN will do, for each slot. All are [boxes, slots]."""

    low: Floats
    high: Floats
    missing: Bools

    @classmethod
    def open(cls, count: int, slots: int) -> "Boxes":
        shape = count, slots
        return cls(np.full(shape, -np.inf), np.full(shape, np.inf), np.ones(shape, bool))


def demands(
    forest: Forest, regions: Regions, nodes: Ints, pins: Floats | None, nan_will_do: bool
) -> tuple[Ints, Boxes]:
    """What a row needs to reach each node and, with `pins`, to bring that value to it.

    Returns the feature of each slot, [nodes, slots], with `n_features` in unused ones, and the boxes.
    """
    target, at = np.arange(len(nodes)), nodes
    nothing = np.zeros(0, np.int64)
    # A pin comes first and then the path upwards, so that the first demand on a feature is the strictest.
    steps = [(nothing,) * 3 if pins is None else (target, forest.feature[nodes], np.full(len(nodes), NONE))]
    while len(at):
        above = forest.parent[at]
        inside = above != NONE
        steps.append((target[inside], forest.feature[above[inside]], at[inside]))
        target, at = target[inside], above[inside]
    target, feature, node = (np.concatenate(column) for column in zip(*steps, strict=True))
    _, strictest = np.unique(target * forest.n_features + feature, return_index=True)
    target, feature, node = target[strictest], feature[strictest], node[strictest]

    low, high, missing = regions.low[node], regions.high[node], regions.missing[node]
    if not nan_will_do:
        missing &= low > high
    if pins is not None:
        pinned = node == NONE
        missing[pinned] = is_nan = np.isnan(pins)
        low[pinned], high[pinned] = np.where(is_nan, np.inf, pins), np.where(is_nan, -np.inf, pins)

    slot = np.arange(len(target)) - offsets(np.bincount(target, minlength=len(nodes)))[target]
    boxes = Boxes.open(len(nodes), int(slot.max(initial=0)) + 1)
    features = np.full(boxes.low.shape, forest.n_features)
    features[target, slot] = feature
    boxes.low[target, slot], boxes.high[target, slot], boxes.missing[target, slot] = low, high, missing
    return features, boxes


def pack(forest: Forest, features: Ints, wanted: Boxes, count: int) -> Boxes:
    """[count, features] rows that hold the first `count` targets, and as many others as fit."""
    slots = forest.n_features + 1
    rows = Boxes.open(count, slots)
    row_low, row_high, row_missing = rows.low.ravel(), rows.high.ravel(), rows.missing.ravel()
    row_start = np.tile(np.arange(count) * slots, 2)[:, None]
    queue, idle = np.arange(len(features)), 0
    rounds = min(_MOST_ROUNDS, _ROUNDS_PER_TREE * forest.n_trees, _OFFERS * -(-len(queue) // count))
    for turn in range(rounds):
        offered = queue[:count]
        # Shifted each time, so that a short queue does not keep meeting the same rows.
        cells = row_start[turn * 7 % count :][: len(offered)] + features[offered]
        low = np.maximum(row_low[cells], wanted.low[offered])
        high = np.minimum(row_high[cells], wanted.high[offered])
        missing = row_missing[cells] & wanted.missing[offered]
        fits = ((low <= high) | missing).all(axis=1)
        cells = cells[fits]
        row_low[cells], row_high[cells], row_missing[cells] = low[fits], high[fits], missing[fits]
        queue = np.concatenate([queue[count:], offered[~fits]])
        idle = 0 if fits.any() else idle + 1
        if not len(queue) or idle == _IDLE_ROUNDS:
            break
    return Boxes(rows.low[:, :-1], rows.high[:, :-1], rows.missing[:, :-1])
