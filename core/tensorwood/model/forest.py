"""`Forest`: a tree ensemble as parallel arrays. Readers make one with `assemble`."""

import enum
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tensorwood.model.arrays import Bools, Floats, FloatType, Ints, offsets
from tensorwood.model.head import Head

NONE = -1
"""In `left`, `right`, `feature`, `set_id`, `parent` and `leaf_id`: there is none."""

ZERO_BAND = 1.0000000180025095e-35
"""At a `zero_missing` split, a value no further than this from 0 counts as missing."""

_MOST_CELLS = 1 << 24


class Rule(enum.IntEnum):
    """The test of a split. A row goes left when it holds; a missing value obeys `missing_left` alone."""

    LE = 0
    LT = 1
    GE = 2
    GT = 3
    EQ = 4
    NE = 5
    IN = 6  # x is a member of the split's set
    IN_FLOOR = 7  # floor(x) is, so −0.5 is not category 0
    IN_TRUNC = 8  # x rounded toward zero is, so −0.5 is category 0
    NOT_IN = 9  # x is no member
    IN_RANGES = 10  # an odd number of the members are at most x: they are the ends of [a, b), [c, d), …


class Aggregate(enum.Enum):
    SUM = "sum"
    AVERAGE = "average"
    MIN = "minimum"
    MAX = "maximum"


@dataclass(frozen=True, eq=False)
class Sets:
    """Category sets, end to end. Within a forest, each set's members are sorted and distinct."""

    start: Ints = field(default_factory=lambda: np.zeros(1, np.int64))  # [sets + 1]
    members: Floats = field(default_factory=lambda: np.zeros(0))  # [members] float64

    def __len__(self) -> int:
        return len(self.start) - 1

    def __getitem__(self, set_id: int) -> Floats:
        return self.members[self.start[set_id] : self.start[set_id + 1]]

    def contains(self, set_ids: Ints, values: Floats) -> Bools:
        """Whether each value is a member of the set beside it."""
        if not len(self.members):
            return np.zeros(values.shape, bool)
        distinct, keys = self._index
        code = np.minimum(np.searchsorted(distinct, values), len(distinct) - 1)
        key = set_ids.astype(np.int64) * len(distinct) + code
        if self._grid is None:
            found: Bools = keys[np.minimum(np.searchsorted(keys, key), len(keys) - 1)] == key
        else:
            found = self._grid[key]
        found &= distinct[code] == values
        return found

    def count_up_to(self, set_ids: Ints, values: Floats) -> Ints:
        """How many members of the set beside each value are at most that value."""
        distinct, keys = self._index
        key = set_ids.astype(np.int64) * len(distinct) + np.searchsorted(distinct, values, "right")
        counts: Ints = np.searchsorted(keys, key) - self.start[set_ids]
        return counts

    @cached_property
    def _grid(self) -> Bools | None:
        """[sets × distinct members], where that is small enough to take the place of a search."""
        distinct, keys = self._index
        if len(self) * len(distinct) > _MOST_CELLS:
            return None
        grid = np.zeros(len(self) * len(distinct), bool)
        grid[keys] = True
        return grid

    @cached_property
    def _index(self) -> tuple[Floats, Ints]:
        distinct, code = np.unique(self.members, return_inverse=True)
        return distinct, np.repeat(np.arange(len(self)), np.diff(self.start)) * len(distinct) + code


@dataclass(frozen=True, eq=False)
class LinearLeaves:
    """A leaf yields `constant + coefficient · x[feature]`, or its plain value if one of those is NaN."""

    constant: Floats  # [nodes]
    feature: Ints  # [nodes, terms], NONE where unused
    coefficient: Floats  # [nodes, terms], 0 where unused


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees laid end to end, each in breadth-first order with its root first.

    A node id indexes these arrays. Every node is reachable by exactly one path, and a split's right
    child follows its left child. Slots that do not apply hold NONE, 0 or False.

    margins = aggregate over trees of the reached leaves' values, + base + offset; `head` does the rest.
    """

    n_features: int
    precision: FloatType
    """Rows are rounded to this type before any test."""
    tree_start: Ints  # [trees + 1]
    tree_output: Ints  # [trees] the first output that the tree's values feed; 0 when width is outputs
    left: Ints  # [nodes]
    feature: Ints  # [nodes]
    rule: Ints  # [nodes] Rule
    threshold: Floats  # [nodes] float64, as exact as the source holds it; may be infinite, never NaN
    missing_left: Bools  # [nodes]
    zero_missing: Bools  # [nodes] only under LE, LT, GE and GT
    set_id: Ints  # [nodes] into `sets`, under the IN rules
    sets: Sets
    value: Floats  # [nodes, width] float64, finite; width is 1 or the number of outputs
    source_id: Ints  # [nodes] what the source file calls the node
    base: Floats  # [outputs] float64
    aggregate: Aggregate = Aggregate.SUM
    head: Head = field(default_factory=Head)
    carried: Bools | None = None
    """[nodes, width] which outputs a leaf speaks for; None for all. MIN and MAX skip the others, and an
    output that no reached leaf carries is 0, without its base."""
    linear: LinearLeaves | None = None
    missing_value: float | None = None
    """Every split treats this number, which `precision` holds exactly, as it treats NaN."""
    offset: Ints | None = None
    """[outputs] the feature that is added to each margin. No split reads one."""
    weight: Floats | None = None
    """[nodes] float64, how much of the training data ended in each leaf: rows, sample weights or hessians.
    Finite, not negative, and above 0 somewhere in each tree that splits. None if the file does not say."""

    @property
    def n_trees(self) -> int:
        return len(self.tree_start) - 1

    @property
    def n_nodes(self) -> int:
        return len(self.left)

    @property
    def n_outputs(self) -> int:
        return len(self.base)

    @property
    def width(self) -> int:
        """Values per leaf."""
        return int(self.value.shape[1])

    @property
    def roots(self) -> Ints:
        return self.tree_start[:-1]

    @cached_property
    def is_leaf(self) -> Bools:
        leaves: Bools = self.left == NONE
        return leaves

    @cached_property
    def right(self) -> Ints:
        return np.where(self.is_leaf, NONE, self.left + 1).astype(np.int32)

    @cached_property
    def parent(self) -> Ints:
        parent = np.full(self.n_nodes, NONE, np.int32)
        splits = np.flatnonzero(~self.is_leaf)
        parent[self.left[splits]] = parent[self.left[splits] + 1] = splits
        return parent

    @cached_property
    def tree(self) -> Ints:
        """[nodes] the tree that each node is in."""
        return np.repeat(np.arange(self.n_trees, dtype=np.int32), np.diff(self.tree_start))

    @cached_property
    def levels(self) -> list[Ints]:
        """The node ids at each depth, ascending. Loop over these instead of recursing."""
        levels = [self.roots]
        while len(first := (below := self.left[levels[-1]])[below != NONE]):
            levels.append(np.stack([first, first + 1], axis=1).ravel())
        return levels

    @cached_property
    def depth(self) -> Ints:
        """[nodes] splits above each node."""
        depth = np.zeros(self.n_nodes, np.int32)
        for level, nodes in enumerate(self.levels):
            depth[nodes] = level
        return depth

    @cached_property
    def tree_depth(self) -> Ints:
        """[trees]"""
        deepest: Ints = self.depth[self.tree_start[1:] - 1]
        return deepest

    @cached_property
    def tree_leaves(self) -> Ints:
        """[trees] how many leaves each has."""
        leaves: Ints = (np.diff(self.tree_start) + 1) // 2
        return leaves

    @cached_property
    def leaves_below(self) -> Ints:
        """[nodes] leaves in each node's subtree."""
        count = np.ones(self.n_nodes, np.int32)
        for nodes in self.levels[:0:-1]:
            count[self.parent[nodes[::2]]] = count[nodes[::2]] + count[nodes[1::2]]
        return count

    @cached_property
    def first_leaf(self) -> Ints:
        """[nodes] the leaf id of the leftmost leaf in each node's subtree."""
        first = np.zeros(self.n_nodes, np.int32)
        for nodes in self.levels[1:]:
            first[nodes[::2]] = first[self.parent[nodes[::2]]]
            first[nodes[1::2]] = first[nodes[::2]] + self.leaves_below[nodes[::2]]
        return first

    @cached_property
    def leaf_id(self) -> Ints:
        """[nodes] a leaf's place in its tree, from the left, which is its column of C."""
        return np.where(self.is_leaf, self.first_leaf, NONE).astype(np.int32)

    def lowest_above(self, one: Ints, other: Ints) -> Ints:
        """For each two nodes of one tree, the lowest that both paths pass."""
        while (apart := one != other).any():
            # Breadth first, the later of two nodes is never above the other.
            one, other = np.minimum(one, other), np.where(apart, self.parent[np.maximum(one, other)], other)
        return one

    def leaf_nodes(self, trees: Ints | int, leaf_ids: Ints | int) -> Ints:
        """The node ids of these leaves of these trees; the two broadcast."""
        start, nodes = self._leaf_index
        found: Ints = nodes[start[trees] + leaf_ids]
        return found

    @cached_property
    def _leaf_index(self) -> tuple[Ints, Ints]:
        start = offsets(self.tree_leaves)
        leaves = np.flatnonzero(self.is_leaf)
        nodes = np.empty(len(leaves), np.int32)
        nodes[start[self.tree[leaves]] + self.leaf_id[leaves]] = leaves
        return start, nodes
