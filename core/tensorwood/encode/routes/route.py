"""What every route is, what it reads, and what it hands to the score stage."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.bits.planes import Planes
from tensorwood.encode.bits.words import Words
from tensorwood.encode.builder import Builder
from tensorwood.encode.costs import Cost
from tensorwood.encode.decide import ColumnTensors
from tensorwood.encode.numbering import SlotNumbering
from tensorwood.encode.strategy import Strategy
from tensorwood.model.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class GroupShape:
    """Of like trees that take one route: how many trees and slots, and the largest of each measure."""

    trees: int = 0
    all_slots: int = 0
    slots: int = 0
    leaves: int = 0
    depth: int = 0
    tests: int = 0
    walking: Floats = field(default_factory=lambda: np.zeros(1))
    """[levels] in how many of the trees a row meets a split there, on average."""

    def __or__(self, other: "GroupShape") -> "GroupShape":
        return GroupShape(
            self.trees + other.trees,
            self.all_slots + other.all_slots,
            max(self.slots, other.slots),
            max(self.leaves, other.leaves),
            max(self.depth, other.depth),
            max(self.tests, other.tests),
            self.walking + other.walking,
        )


@dataclass(frozen=True, eq=False)
class RouteOptions:
    """What holds for every group of one plan."""

    asked: Strategy | None
    most_slots: dict[type["Route"], int]
    """The kinds of route on offer, and the largest tree that each takes."""
    slot_bytes: int
    """What the score stage stores for each slot."""
    branching_share: float
    """The share of splits that branch by category in a walk, and need a flag anywhere else."""
    words: Words | None
    """None where nothing may be sliced."""
    thins: bool
    """Whether a walk may drop the rows that have finished."""

    def asking(self, count: int) -> Cost:
        """The cost of `ColumnTensors.passes` for so many tests."""
        flags = replace(costs.SET_FLAG.over(round(count * self.branching_share)), kernels=0)
        return costs.TEST.over(count, table_bytes=8 * count) + flags


@dataclass(frozen=True, eq=False)
class RouteInput:
    numbering: SlotNumbering
    columns: ColumnTensors
    ranks: str | None  # [numeric columns, rows] float32, for routes that read them
    planes: Planes | None
    shared: dict[Strategy, str] = field(default_factory=dict)
    """What the first group of a strategy made for the later ones too."""


@dataclass(frozen=True, eq=False)
class Routed:
    """A slot is a route's own number for a place in a tree. Several slots may mean one leaf."""

    trees: Ints  # [trees]
    slot: str  # [trees, rows] int32, counted within each tree
    n_slots: Ints  # [trees]
    node: Ints  # [all slots] the node that each means, tree after tree


@dataclass(frozen=True)
class Route(ABC):
    """One way to take a group of trees, padded to one shape, from columns to slots."""

    strategy: ClassVar[Strategy]
    reads_ranks: ClassVar[bool] = False
    top_levels: int
    """Levels whose tests are all asked at once; the rest are walked."""

    @classmethod
    def fitting(cls, shape: GroupShape, options: RouteOptions) -> Iterator[Self]:
        """The forms of this route that can take such a group."""
        yield cls(shape.depth)

    @classmethod
    def serves(cls, asked: Strategy | None) -> bool:
        return asked in (None, cls.strategy)

    @classmethod
    def most_slots(cls, numbering: SlotNumbering) -> int:
        """The largest tree that it takes."""
        return 2**31

    @property
    def counts_as(self) -> Strategy:
        """The name that the file and the user are given for this form."""
        return self.strategy

    @property
    def slices(self) -> bool:
        """Its top levels read planes."""
        return self.counts_as is Strategy.SLICED

    @abstractmethod
    def cost(self, shape: GroupShape, options: RouteOptions) -> Cost: ...

    @abstractmethod
    def emit(self, b: Builder, given: RouteInput, trees: Ints) -> Routed: ...
