"""The tensor form of one tree, worked through for one row: P, C, P·C, D, E, V and the score."""

from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints, runs
from tensorwood.model.evaluate import leaf_values
from tensorwood.model.forest import Forest
from tensorwood.model.matrices import Matrices, decisions, matrices

MIXED = 2
"""In a picture of C: one pixel covers cells of both signs."""


@dataclass(frozen=True, eq=False)
class Worked:
    matrices: Matrices
    P: Bools  # [splits]
    product: Ints  # [leaves] P·C
    D: Ints  # [leaves]
    E: Bools  # [leaves]
    V: Floats  # [leaves, width]; a linear leaf's value is the one that it gives this row

    @property
    def shape(self) -> tuple[int, int]:
        """Of C."""
        return len(self.P), len(self.D)

    @property
    def leaf(self) -> int:
        """The column where E is 1."""
        return int(self.E.argmax())

    @property
    def score(self) -> Floats:
        """[width] E·V"""
        score: Floats = self.V[self.leaf]
        return score


def work_through(forest: Forest, tree: int, row: Array) -> Worked:
    found = matrices(forest, tree)
    P, D = decisions(forest, found.splits, row), found.D
    product = found.product(P)
    return Worked(found, P, product, D, product == D, leaf_values(forest, row[None], found.leaves[None])[0])


def picture(found: Matrices, rows: range, columns: range, height: int, width: int) -> Ints:
    """A part of C on at most [height, width] pixels, drawn from its runs so that no run is lost.

    With a pixel for each cell, this is that part of C itself.
    """
    height, width = min(height, len(rows)), min(width, len(columns))
    line = np.arange(len(rows)) * height // max(1, len(rows)) * (width + 1)
    start, middle, end = (
        np.clip(edge[rows.start : rows.stop].astype(np.int64) - columns.start, 0, len(columns)) * width
        for edge in (found.start, found.middle, found.end)
    )

    def covered(first: Ints, last: Ints) -> Bools:
        shown, size = last > first, height * (width + 1)
        opens = np.bincount((line + first // len(columns))[shown], minlength=size)
        closes = np.bincount((line - -last // len(columns))[shown], minlength=size)
        return np.cumsum(opens - closes).reshape(height, width + 1)[:, :-1] > 0

    plus, minus = covered(start, middle), covered(middle, end)
    pixels: Ints = plus.astype(np.int8) - minus + np.int8(MIXED) * (plus & minus)
    return pixels


def nonzero(found: Matrices) -> tuple[Ints, Ints, Ints]:
    """The row, column and value of every cell of C that is not 0."""
    sizes = found.end - found.start
    rows, columns = np.repeat(np.arange(len(sizes)), sizes), runs(found.start, sizes)
    return rows, columns, np.where(columns < found.middle[rows], 1, -1).astype(np.int8)
