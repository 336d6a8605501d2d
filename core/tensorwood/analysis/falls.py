"""An exhaustive search for a row whose sum of leaves falls from one cell of a column to the next.

Only trees that split between those two cells matter. Each gives the change for every box of the other
columns in which it differs, and a branch-and-bound search looks for boxes that meet and sum to below zero.
That is as hard as finding a clique, so it runs on a budget. It visits few nodes, in plain Python.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.axis import Axis
from tensorwood.analysis.sweep import partings
from tensorwood.analysis.turns import seen
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.evaluate import goes_left
from tensorwood.model.forest import NONE, Forest

Box = dict[int, int]
"""By column, a bit for each of its cells that is allowed. A column that is absent allows all."""
_Term = tuple[float, Box]

_ROUNDING = 2.0**-48
"""Of the largest sum that the leaves could give. A smaller fall is lost in adding them up."""
_TICK = 20_000


class OutOfSteps(Exception):
    pass


class Budget:
    def __init__(self, steps: int, tick: Callable[[float], None]) -> None:
        self._steps, self._spent, self._due, self._tick = steps, 0, 0, tick

    def spend(self, steps: int) -> None:
        self._spent += steps
        if self._spent >= self._due:
            if self._spent > self._steps:
                raise OutOfSteps
            self._due = min(self._spent + _TICK, self._steps)
            self._tick(self._spent / self._steps)


class Splits:
    """A forest's tests as bits over the cells of its columns."""

    def __init__(self, forest: Forest, keys: Sequence[int], axes: Callable[[int], Axis], column: int) -> None:
        """`keys` says what each of its features is called in a `Box`, and by `axes`."""
        self.forest, self._keys, self._axes = forest, keys, axes
        self.partings = partings(forest, column, axes(column))
        self._tests: dict[int, tuple[int, int, int, int]] = {}

    def test(self, split: int) -> tuple[int, int, int, int]:
        """Its column, the cells that go left, those that go right, and its left child."""
        if (found := self._tests.get(split)) is None:
            forest, key = self.forest, self._keys[self.forest.feature[split]]
            values = seen(forest, self._axes(key).values)
            sides = np.packbits(goes_left(forest, np.full(len(values), split), values), bitorder="little")
            left = int.from_bytes(sides.tobytes(), "little")
            found = self._tests[split] = (key, left, (1 << len(values)) - 1 - left, int(forest.left[split]))
        return found


@dataclass(frozen=True, eq=False)
class _Valued:
    splits: Splits
    least: Floats  # [nodes] of the leaves under each
    most: Floats


def falls(
    forests: Sequence[tuple[Splits, Floats]], column: int, axis: Axis, budget: Budget
) -> Iterator[tuple[int, Box]]:
    """Each cell into which the sum can fall from the cell before, with a box in which it does.

    Beside each forest are its leaves' values, [nodes]. If it ends without `OutOfSteps`, there are no others.
    """
    valued = [_Valued(splits, *_extremes(splits.forest, values)) for splits, values in forests]
    noise = _ROUNDING * sum(
        float(np.maximum(-each.least, each.most)[each.splits.forest.roots].sum()) for each in valued
    )
    suspects = np.concatenate([_suspects(each, axis) for each in valued])
    for cell in np.unique(suspects[suspects < axis.present]).tolist():
        trees = [(each, nodes) for each in valued for nodes in _ways(each.splits, cell)]
        if not any(next(_terms(*tree, column, cell, budget, only_falls=True), None) for tree in trees):
            continue
        groups = [sorted(_terms(*tree, column, cell, budget), key=lambda term: term[0]) for tree in trees]
        if (box := _below(groups, -noise, budget)) is not None:
            yield cell, box


def _extremes(forest: Forest, values: Floats) -> tuple[Floats, Floats]:
    least, most = values.copy(), values.copy()
    for nodes in forest.levels[:0:-1]:
        left, right = nodes[::2], nodes[1::2]
        least[forest.parent[left]] = np.minimum(least[left], least[right])
        most[forest.parent[left]] = np.maximum(most[left], most[right])
    return least, most


def _suspects(valued: _Valued, axis: Axis) -> Ints:
    """The cells at which a split has some leaf on the new side that is below some leaf on the old."""
    forest, (splits, cells) = valued.splits.forest, valued.splits.partings
    turns_left = goes_left(forest, splits, seen(forest, axis.values)[cells])
    return cells[
        valued.least[forest.left[splits] + ~turns_left] < valued.most[forest.left[splits] + turns_left]
    ]


def _ways(splits: Splits, cell: int) -> list[set[int]]:
    """For each tree that splits just before this cell: those splits, and all above them."""
    forest, (nodes, cells) = splits.forest, splits.partings
    ways: dict[int, set[int]] = {}
    for node in nodes[cells == cell].tolist():
        way = ways.setdefault(int(forest.tree[node]), set())
        while node != NONE and node not in way:
            way.add(node)
            node = int(forest.parent[node])
    return list(ways.values())


def _terms(
    valued: _Valued, way: set[int], column: int, cell: int, budget: Budget, only_falls: bool = False
) -> Iterator[_Term]:
    """A tree's change in boxes that cover every row. Two versions of a row walk it together."""
    least, most, test = valued.least, valued.most, valued.splits.test
    pending: list[tuple[int, int, Box]] = [(min(way), min(way), {})]
    while pending:
        budget.spend(3)
        old, new, box = pending.pop()
        if old == new and old not in way:
            if not only_falls:
                yield 0.0, box
        elif only_falls and least[new] >= most[old]:
            continue
        elif least[old] == most[old] and least[new] == most[new]:
            yield float(least[new] - least[old]), box
        else:
            # The higher one moves, so that in a symmetric tree the other finds its answer in the box.
            moves_old = least[old] < most[old] and (old <= new or least[new] == most[new])
            moves_new = old == new or not moves_old
            key, left, right, child = test(old if moves_old else new)
            if key == column:
                old = child + (right >> cell - 1 & 1) if moves_old else old
                pending.append((old, child + (right >> cell & 1) if moves_new else new, box))
                continue
            allowed = box.get(key, -1)
            for below, cells in ((child, allowed & left), (child + 1, allowed & right)):
                if cells:
                    narrowed = box if cells == allowed else box | {key: cells}
                    pending.append((below if moves_old else old, below if moves_new else new, narrowed))


def _below(groups: list[list[_Term]], limit: float, budget: Budget) -> Box | None:
    """A box in which one term of each group sum to less than the limit. Each group ascends."""
    pending: list[tuple[float, Box, list[list[_Term]]]] = [(0.0, {}, groups)]
    while pending:
        total, box, groups = pending.pop()
        budget.spend(sum(map(len, groups)) + 1)
        groups = [[term for term in group if _meet(term[1], box)] for group in groups]
        if not all(groups):
            continue
        total += math.fsum(group[0][0] for group in groups if group[0][0] == group[-1][0])
        groups = [group for group in groups if group[0][0] < group[-1][0]]
        bound = total + math.fsum(group[0][0] for group in groups)
        if bound >= limit:
            continue
        if not groups:
            return box
        chosen, *rest = sorted(groups, key=lambda group: group[0][0])
        pending += [
            (total + change, box | {key: cells & box.get(key, -1) for key, cells in own.items()}, rest)
            for change, own in reversed(chosen)
            if bound - chosen[0][0] + change < limit
        ]
    return None


def _meet(one: Box, other: Box) -> bool:
    return all(cells & other.get(key, -1) for key, cells in one.items())
