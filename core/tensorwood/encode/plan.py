"""The planner: groups the trees, picks each group's route, and prices the whole before anything is built."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.costs import Cost, Target
from tensorwood.encode.groups import NO_LOOKUP, Menu, Route, Shape
from tensorwood.encode.layout import Layout
from tensorwood.encode.routes.lookup import distinct_tests
from tensorwood.encode.routes.ranked import most_slots, rank_bits
from tensorwood.encode.search import steps_for
from tensorwood.encode.splits import FloatType, restate
from tensorwood.encode.strategy import Strategy
from tensorwood.model.arrays import Ints
from tensorwood.model.forest import Forest

MOST_TENSOR_BYTES = 2**31 - 2**20
"""A tensor is built inside a protobuf message, which holds 2 GB."""
_GROUP_BYTES = 2**29
_MOST_TESTS = 16
_SMALL_TABLE = 256
_EXACT_DEPTHS = 40
"""Deeper trees are bucketed by the logarithm of their depth, which bounds the planner's work."""
_MOST_SLOTS = 2**24
"""Slots and leaf ids pass through float32."""

Bucket = tuple[Ints, Shape]


@dataclass(frozen=True, eq=False)
class Group:
    trees: Ints
    route: Route


@dataclass(frozen=True, eq=False)
class Plan:
    layout: Layout
    groups: tuple[Group, ...]
    set_tests: Ints
    """Those that some route reads as a flag."""
    cost: Cost
    largest_table: int

    @property
    def strategies(self) -> tuple[Strategy, ...]:
        """Those in use, the one with most work first."""
        ordered = sorted(self.groups, key=lambda group: -group.route.cost.nanoseconds)
        return tuple(dict.fromkeys(group.route.strategy for group in ordered))

    @property
    def row_bytes(self) -> int:
        """Working memory per row: the busiest stage, and the columns and slots that outlive it."""
        columns = self.layout.splits.n_ordered + len(self.set_tests)
        return self.cost.live_bytes + 8 * columns + 4 * self.layout.forest.n_trees


class Planner:
    """Studies a forest once, for any number of plans."""

    def __init__(self, forest: Forest, input_type: FloatType) -> None:
        self._forest = forest
        self._splits = restate(forest, input_type)
        self._terms = forest.linear.feature.shape[1] if forest.linear else 0
        self._values = forest.width * (1 if forest.carried is None else 2)
        self._words = np.dtype(input_type).itemsize // 4

    def plan(self, strategy: Strategy | None, target: Target) -> Plan:
        """The cheapest plan by the cost model; `strategy` None allows every route."""

        def merit(plan: Plan) -> tuple[bool, float]:
            return strategy is not None and strategy not in plan.strategies, target.price(plan.cost)

        return min(self._candidates(strategy, target), key=merit)

    def _candidates(self, strategy: Strategy | None, target: Target) -> Iterator[Plan]:
        """Ranking and branching are paid for once, by all groups, so each is tried on and off."""
        slot_bytes = 4 * self._words * (self._values + 2 * self._terms) + 2
        for layout in self._layouts:
            share = float(layout.branches.sum() / max(1, (~self._forest.is_leaf).sum()))
            slots = most_slots(layout) if strategy in (None, Strategy.RANKED) else 0
            for ranked_slots in sorted({slots, 0} if strategy is None else {slots}):
                menu = Menu(strategy, ranked_slots, slot_bytes, share)
                buckets = _buckets(layout, self._tests, ranked_slots)
                groups = _partition(buckets, menu, target)
                yield self._priced(layout, groups)
                if len(groups) > 1:  # One group saves putting the trees back in order.
                    whole = np.arange(self._forest.n_trees), reduce(or_, (shape for _, shape in buckets))
                    yield self._priced(layout, _partition([whole], menu, target))

    @cached_property
    def _layouts(self) -> list[Layout]:
        layouts = [Layout(self._forest, self._splits, branching=False)]
        if len(self._splits.sets):
            branching = Layout(self._forest, self._splits, branching=True)
            layouts += [branching] if branching.tree_slots.sum() <= _MOST_SLOTS else []
        return layouts

    @cached_property
    def _tests(self) -> Ints:
        """[trees] distinct tests, where a table of all their answers is little larger than the tree."""
        forest = self._forest
        shallow = np.flatnonzero(forest.tree_depth <= _MOST_TESTS)
        counts = distinct_tests(forest, self._splits, shallow, _MOST_TESTS)[3]
        entries = np.clip(2 * forest.tree_leaves[shallow], _SMALL_TABLE, 2**_MOST_TESTS)
        tests = np.full(forest.n_trees, NO_LOOKUP)
        tests[shallow] = np.where(counts <= np.log2(entries), counts, NO_LOOKUP)
        return tests

    def _priced(self, layout: Layout, groups: list[Group]) -> Plan:
        forest, splits, sets = self._forest, self._splits, self._splits.sets
        top_levels = np.zeros(forest.n_trees, np.int64)
        for group in groups:
            top_levels[group.trees] = group.route.top_levels
        flagged = np.flatnonzero(splits.column >= splits.n_ordered)
        if layout.branching:
            flagged = flagged[forest.depth[flagged] < top_levels[forest.tree[flagged]]]
        set_tests = np.unique(splits.column[flagged]) - splits.n_ordered

        cost = costs.COLUMN.over(max(forest.n_features, splits.n_ordered), 1, 8 * splits.n_ordered)
        if len(sets):
            steps = steps_for(int(sets.n_codes.max()))
            cost += costs.SEARCH_STEP.over(len(sets.members), steps + 2, 8 * len(sets.members) << steps)
            words = int(np.diff(sets.first_word)[set_tests].sum())
            flags = costs.SET_FLAG.over(len(set_tests), 1, 4 * words + 8 * len(set_tests))
            # With branching, each group has already been charged for the work on its own flags.
            cost += replace(flags, nanoseconds=0, traffic=0) if layout.branching else flags
        if any(group.route.strategy is Strategy.RANKED for group in groups):
            bits = rank_bits(splits)
            cost += costs.SEARCH_STEP.over(splits.n_numeric, bits, 4 * splits.n_numeric << bits)
            cost += costs.INVERSION.over(layout.n_columns)
        lines = int(np.bincount(forest.tree_output).max()) * (forest.n_outputs // forest.width)
        cost += costs.LEAF_VALUE.over(lines * self._values) + costs.LINEAR_TERM.over(lines, self._terms)
        cost += costs.REORDER.over(lines, int(len(groups) > 1 or lines > forest.n_trees))
        cost = sum((group.route.cost for group in groups), cost)

        pieces = tuple(piece for group in groups for piece in _pieces(group))
        largest = max(piece.route.cost.table_bytes for piece in pieces)
        return Plan(
            layout, pieces, set_tests, replace(cost, live_bytes=cost.live_bytes * self._words), largest
        )


def _buckets(layout: Layout, tests: Ints, ranked_slots: int) -> list[Bucket]:
    """Trees of nearly one shape, in an order in which neighbours are worth merging."""
    forest = layout.forest
    slots, leaves, depth = layout.tree_slots, forest.tree_leaves, forest.tree_depth
    depth_class = np.where(depth <= _EXACT_DEPTHS, depth, _EXACT_DEPTHS + 4 * np.log2(depth + 1) // 1)
    keys = np.stack([tests, slots > ranked_slots, depth_class, np.ceil(np.log2(slots))], axis=1)
    bucket = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    buckets = []
    for trees in np.split(np.argsort(bucket, kind="stable"), np.cumsum(np.bincount(bucket))[:-1]):
        largest = (int(measure[trees].max()) for measure in (slots, leaves, depth, tests))
        buckets.append((trees, Shape(len(trees), int(slots[trees].sum()), *largest)))
    return buckets


def _partition(buckets: list[Bucket], menu: Menu, target: Target) -> list[Group]:
    """Cut the row of buckets into the runs that cost least: padding against more kernels."""
    best: list[tuple[float, list[tuple[int, int, Route]]]] = [(0.0, [])]
    for end in range(1, len(buckets) + 1):
        options = []
        shape = Shape()
        for start in reversed(range(end)):
            shape |= buckets[start][1]
            options += [
                (best[start][0] + target.price(route.cost), start, route) for route in menu.routes(shape)
            ]
        price, start, route = min(options, key=lambda option: option[0])
        best.append((price, [*best[start][1], (start, end, route)]))
    return [
        Group(np.sort(np.concatenate([trees for trees, _ in buckets[start:end]])), route)
        for start, end, route in best[-1][1]
    ]


def _pieces(group: Group) -> list[Group]:
    """A group, cut so that none of its tables outgrows a protobuf message."""
    cost = group.route.cost
    count = min(len(group.trees), -(-cost.table_bytes // _GROUP_BYTES))
    route = replace(group.route, cost=replace(cost, table_bytes=cost.table_bytes // count))
    return [Group(trees, route) for trees in np.array_split(group.trees, count)]
