"""The planner: groups the trees, picks each group's route, and prices the whole before anything is built."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.costs import Cost, Target
from tensorwood.encode.groups import NO_LOOKUP, Route, Shape, Strategy, routes
from tensorwood.encode.routes.lookup import distinct_tests
from tensorwood.encode.routes.ranked import most_slots, rank_bits
from tensorwood.encode.splits import FloatType, Splits, restate
from tensorwood.model.arrays import Ints
from tensorwood.model.forest import Forest

MOST_TENSOR_BYTES = 2**31 - 2**20
"""A tensor is built inside a protobuf message, which holds 2 GB."""
_GROUP_BYTES = 2**29
_MOST_TESTS = 16
_SMALL_TABLE = 256
_EXACT_DEPTHS = 40


@dataclass(frozen=True, eq=False)
class Group:
    trees: Ints
    route: Route


@dataclass(frozen=True, eq=False)
class Plan:
    forest: Forest
    splits: Splits
    groups: tuple[Group, ...]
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
        return self.cost.live_bytes + 8 * self.splits.n_columns + 4 * self.forest.n_trees


class Planner:
    """Studies a forest once, for any number of plans."""

    def __init__(self, forest: Forest, input_type: FloatType) -> None:
        self._forest = forest
        self._splits = restate(forest, input_type)
        self._terms = forest.linear.feature.shape[1] if forest.linear else 0
        self._values = forest.width * (1 if forest.carried is None else 2)
        self._words = np.dtype(input_type).itemsize // 4
        self._slot_bytes = 4 * self._words * (self._values + 2 * self._terms) + 2

    def plan(self, strategy: Strategy | None, target: Target) -> Plan:
        """The cheapest plan by the cost model; `strategy` None allows every route."""
        slots = most_slots(self._splits) if strategy in (None, Strategy.RANKED) else 0
        # Ranking is paid for once, however many groups use it, so try with it and without.
        choices = {slots, 0} if strategy is None else {slots}
        plans = [self._priced(self._partition(strategy, target, ranked)) for ranked in sorted(choices)]
        return min(plans, key=lambda plan: target.price(plan.cost))

    @cached_property
    def _buckets(self) -> list[tuple[Ints, Shape]]:
        """Trees of nearly one shape, in an order in which neighbours are worth merging."""
        forest = self._forest
        nodes, depth = np.diff(forest.tree_start), forest.tree_depth
        tests = np.full(forest.n_trees, NO_LOOKUP)
        shallow = np.flatnonzero(depth <= _MOST_TESTS)
        counts = distinct_tests(forest, self._splits, shallow, _MOST_TESTS)[3]
        fits = (counts <= _MOST_TESTS) & (
            2.0 ** np.minimum(counts, 64) <= np.maximum(_SMALL_TABLE, nodes[shallow] + 1)
        )
        tests[shallow[fits]] = counts[fits]
        depth_class = np.where(depth <= _EXACT_DEPTHS, depth, _EXACT_DEPTHS * np.log(depth + 1) // 2)
        keys = np.stack([tests, depth_class, np.log2(nodes) // 1], axis=1)
        bucket = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        members = np.split(np.argsort(bucket, kind="stable"), np.cumsum(np.bincount(bucket))[:-1])
        return [
            (
                t,
                Shape(
                    len(t), int(nodes[t].sum()), int(nodes[t].max()), int(depth[t].max()), int(tests[t[0]])
                ),
            )
            for t in members
        ]

    def _partition(self, strategy: Strategy | None, target: Target, ranked_slots: int) -> list[Group]:
        """Cut the row of buckets into the runs that cost least: padding against more kernels."""
        buckets = self._buckets
        best: list[tuple[float, list[tuple[int, int, Route]]]] = [(0.0, [])]
        for end in range(1, len(buckets) + 1):
            options = []
            shape = Shape(0, 0, 0, 0, 0)
            for start in reversed(range(end)):
                shape |= buckets[start][1]
                for route in routes(shape, strategy, ranked_slots, self._slot_bytes):
                    options.append((best[start][0] + target.price(route.cost), start, route))
            price, start, route = min(options, key=lambda option: option[0])
            best.append((price, [*best[start][1], (start, end, route)]))
        return [
            Group(np.sort(np.concatenate([trees for trees, _ in buckets[start:end]])), route)
            for start, end, route in best[-1][1]
        ]

    def _priced(self, groups: list[Group]) -> Plan:
        forest, splits = self._forest, self._splits
        cost = costs.deciding(splits, forest.n_features)
        if any(group.route.strategy is Strategy.RANKED for group in groups):
            bits = rank_bits(splits)
            cost += costs.SEARCH_STEP.over(splits.n_numeric, bits, 4 * splits.n_numeric << bits)
            cost += costs.INVERSION.over(splits.n_columns)
        summed = int(np.bincount(forest.tree_output).max()) * (forest.n_outputs // forest.width)
        cost += costs.LEAF_VALUE.over(summed * self._values) + costs.LINEAR_TERM.over(summed, self._terms)
        cost = sum((group.route.cost for group in groups), cost)
        pieces = [piece for group in groups for piece in _pieces(group)]
        largest = max(piece.route.cost.table_bytes for piece in pieces)
        return Plan(
            forest, splits, tuple(pieces), replace(cost, live_bytes=cost.live_bytes * self._words), largest
        )


def _pieces(group: Group) -> list[Group]:
    """A group, cut so that none of its tables outgrows a protobuf message."""
    cost = group.route.cost
    count = min(len(group.trees), -(-cost.table_bytes // _GROUP_BYTES))
    route = replace(group.route, cost=replace(cost, table_bytes=cost.table_bytes // count))
    return [Group(trees, route) for trees in np.array_split(group.trees, count)]
