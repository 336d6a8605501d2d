"""Who takes the next step of a walk: every row in every tree, or only those that have not reached a leaf."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.model.arrays import Floats
from tensorwood.model.forest import Forest

_LEVELS = 64
_FEWEST_STEPS_LEFT = 4


class Walkers(Protocol):
    def entries(self, slot: str, *tables: str) -> list[str]:
        """From each table, [trees, slots], what each walker's slot holds."""

    def value(self, values: str, column: str) -> str:
        """From [columns, rows], each walker's own value of that column."""


@dataclass(frozen=True)
class Everyone:
    """[trees, rows]"""

    b: Builder

    def entries(self, slot: str, *tables: str) -> list[str]:
        return [self.b.pick(table, slot, 1) for table in tables]

    def value(self, values: str, column: str) -> str:
        return self.b.pick(values, column, 0)


class Stragglers:
    """A list of those walkers whom the last step moved. Its length depends on the data."""

    def __init__(
        self, b: Builder, among: "Everyone | Stragglers", before: str, slot: str, slots: int
    ) -> None:
        """`before` and `slot` are the slots around that step, and `slots` is the width of the tables."""
        self._b, self.among, self._all = b, among, slot
        self._at = b.cast(
            b.reshape(b.op("NonZero", b.reshape(b.op("Greater", slot, before), -1)), -1), np.int32
        )
        self.slot = b.pick(b.reshape(slot, -1), self._at, 0)
        if isinstance(among, Stragglers):
            self._rows: str = among._rows
            self._row: str = b.pick(among._row, self._at, 0)
            self._first_slot: str = b.pick(among._first_slot, self._at, 0)
        else:
            self._rows = b.cast(b.op("Shape", slot, start=1), np.int32)
            tree = b.op("Div", self._at, b.op("Max", self._rows, b.constant(1, np.int32)))
            self._row = b.op("Sub", self._at, b.op("Mul", tree, self._rows))
            self._first_slot = b.op("Mul", tree, b.constant(slots, np.int32))

    def entries(self, slot: str, *tables: str) -> list[str]:
        b = self._b
        at = b.op("Add", slot, self._first_slot)
        return [b.pick(b.flattened(table), at, 0) for table in tables]

    def value(self, values: str, column: str) -> str:
        b = self._b
        return b.pick(b.flattened(values), b.op("Add", b.op("Mul", column, self._rows), self._row), 0)

    def rejoined(self, slot: str) -> str:
        """The slots of all that they were `among`."""
        b = self._b
        whole = b.op("ScatterElements", b.reshape(self._all, -1), self._at, slot)
        return b.op("Reshape", whole, b.op("Shape", self._all), allowzero=1)


def walking_on(forest: Forest) -> Floats:
    """[trees, levels] the share of rows that meet a split at each level. The last level stands for all below.

    Where the file does not say how many training rows reached each leaf, they count alike.
    """
    leaves = np.flatnonzero(forest.is_leaf)
    weight = np.ones(len(leaves)) if forest.weight is None else np.abs(forest.weight[leaves]) + 1e-30
    levels = min(_LEVELS, int(forest.tree_depth.max())) + 1
    cell = forest.tree[leaves].astype(np.int64) * levels + np.minimum(forest.depth[leaves], levels - 1)
    ending = np.bincount(cell, weight, forest.n_trees * levels).reshape(-1, levels)
    below = np.cumsum(ending[:, ::-1], axis=1)[:, ::-1]
    shares: Floats = below[:, 1:] / below[:, :1]
    return shares


def thinnings(walking: Floats, top_levels: int, depth: int, thinned_to: float) -> list[tuple[int, float]]:
    """The levels after which the stragglers are picked out, each with the share of all that they make."""
    found, share = [], 1.0
    for level, moved in enumerate(walking[: max(0, depth - _FEWEST_STEPS_LEFT)].tolist()):
        if level > top_levels and moved <= thinned_to * share and share > 0.02:
            found.append((level, share := moved))
    return found
