"""How a walk numbers the places in a tree.

A split's outcomes have adjacent slots, so the next slot is `first child + outcome`. A test has two outcomes,
failed and passed. With `branching`, a set split has one for each category code, and each of those slots is
an alias of the left or the right child: tables grow, but no set is ever evaluated.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tensorwood.encode.cut_tests import CutTests
from tensorwood.model.arrays import Bools, Ints, offsets, runs
from tensorwood.model.forest import Forest


@dataclass(frozen=True, eq=False)
class SlotNumbering:
    forest: Forest
    tests: CutTests
    branching: bool

    @cached_property
    def branches(self) -> Bools:
        """[nodes] which splits have an outcome for each code."""
        branches: Bools = self.branching & (self.tests.column >= self.tests.n_ordered)
        return branches

    @property
    def n_columns(self) -> int:
        """With `branching`, the columns of codes take the place of the set flags."""
        tests = self.tests
        return tests.n_ordered + len(tests.sets.members) if self.branching else tests.n_columns

    @cached_property
    def column(self) -> Ints:
        """[nodes]"""
        column = self.tests.column.copy()
        column[self.branches] = self.tests.n_ordered + self._source
        return column

    @cached_property
    def outcomes(self) -> Ints:
        """[nodes]"""
        outcomes = np.where(self.forest.is_leaf, 0, 2)
        outcomes[self.branches] = self.tests.sets.n_codes[self._source]
        return outcomes

    @cached_property
    def tree_slots(self) -> Ints:
        """[trees]"""
        slots: Ints = 1 + np.add.reduceat(self.outcomes, self.forest.roots)
        return slots

    @cached_property
    def first_child(self) -> Ints:
        """[nodes] a split's first outcome, as a slot of its tree."""
        before = offsets(self.outcomes)[:-1]
        first: Ints = 1 + before - before[self.forest.roots][self.forest.tree]
        return first

    def slot_nodes(self, trees: Ints) -> Ints:
        """The node that each slot means, tree after tree."""
        forest, tests = self.forest, self.tests
        nodes = runs(forest.roots[trees], np.diff(forest.tree_start)[trees])
        counts = self.outcomes[nodes]
        parent, outcome = np.repeat(nodes, counts), runs(np.zeros_like(counts), counts)
        passed, by_code = outcome == 1, self.branches[parent]
        passed[by_code] = tests.sets.holds(tests.column[parent[by_code]] - tests.n_ordered, outcome[by_code])
        children = forest.left[parent] + (passed != tests.holds_left[parent])
        return np.insert(children, offsets(self.tree_slots[trees] - 1)[:-1], forest.roots[trees])

    @property
    def _source(self) -> Ints:
        return self.tests.sets.source[self.tests.column[self.branches] - self.tests.n_ordered]
