"""The planner: groups the trees, picks each group's route, and prices the whole before anything is built."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.bits.planes import PlaneMaker
from tensorwood.encode.bits.words import CPU_WORDS, CUDA_WORDS, Words
from tensorwood.encode.costs import Cost, Prices, Target
from tensorwood.encode.cut_tests import cut_tests
from tensorwood.encode.numbering import SlotNumbering
from tensorwood.encode.ranks import Ranker, Ranking
from tensorwood.encode.routes import ROUTES, fitting_routes
from tensorwood.encode.routes.lookup import tests_in_table
from tensorwood.encode.routes.route import GroupShape, Route, RouteOptions
from tensorwood.encode.routes.walkers import walking_on
from tensorwood.encode.score import count_lines
from tensorwood.encode.search import steps_for
from tensorwood.encode.strategy import Strategy
from tensorwood.host.walk import OPSET, SLICED_OPSET
from tensorwood.model.arrays import Floats, FloatType, Ints
from tensorwood.model.forest import Forest

MOST_TENSOR_BYTES = 2**31 - 2**20
"""A tensor is built inside a protobuf message, which holds 2 GB."""
_GROUP_BYTES = 2**29
_EXACT_DEPTHS = 40
"""Deeper trees are bucketed by the logarithm of their depth, which bounds the planner's work."""
_MOST_SLOTS = 2**24
"""Slots and leaf ids pass through float32."""
_ROWS = {Target.CPU: 500, Target.GPU: 16_000, Target.CUDA: 250_000}
SLICED_ROWS = 2048
"""The batches that plans are priced for. A CPU takes them a cache's worth at a time, or more if it slices."""
FEW_ROWS = 192
"""Fetching a plane takes a CPU as long for one row as for thousands, so slicing pays only beyond this.
Verification counts on it in saved files too."""
MANY_ROWS = 4 * FEW_ROWS
"""Blocks of up to so many can always be made equal without becoming few."""
_WORTH_SLICING = 0.85
"""It asks more of a runtime, so it is chosen only at this share of the price or less."""
_LEAST_SLICED = Cost(kernels=150)

Bucket = tuple[Ints, GroupShape]


@dataclass(frozen=True, eq=False)
class Group:
    trees: Ints
    route: Route
    cost: Cost

    @property
    def strategy(self) -> Strategy:
        return self.route.counts_as


@dataclass(frozen=True, eq=False)
class Plan:
    numbering: SlotNumbering
    groups: tuple[Group, ...]
    set_tests: Ints
    """Those that some route reads as a flag."""
    ranking: Ranking | None
    planes: PlaneMaker | None
    cost: Cost
    price: float
    largest_table: int
    for_few_rows: "Plan | None" = None
    """Takes the place of this one in a batch of up to `FEW_ROWS`."""

    @property
    def strategies(self) -> tuple[Strategy, ...]:
        """Those in use, the one with most work first."""
        ordered = sorted(self.groups, key=lambda group: -group.cost.nanoseconds)
        return tuple(dict.fromkeys(group.strategy for group in ordered))

    @property
    def opset(self) -> int:
        return SLICED_OPSET if self.planes else OPSET

    @property
    def forms(self) -> tuple["Plan", ...]:
        return (self, self.for_few_rows) if self.for_few_rows else (self,)

    @property
    def row_bytes(self) -> int:
        """Working memory per row: the busiest stage, and the columns and slots that outlive it."""
        columns = self.numbering.tests.n_ordered + len(self.set_tests)
        return self.cost.live_bytes + 8 * columns + 4 * self.numbering.forest.n_trees


class Planner:
    """Studies a forest once, for any number of plans."""

    def __init__(self, forest: Forest, input_type: FloatType) -> None:
        self._forest = forest
        self._tests = cut_tests(forest, input_type)
        self._tests_in_table = tests_in_table(forest, self._tests)
        self._walking = walking_on(forest)
        self._terms = forest.linear.feature.shape[1] if forest.linear else 0
        self._values = forest.width * (1 if forest.carried is None else 2)
        self._words = np.dtype(input_type).itemsize // 4

    def plan(self, strategy: Strategy | None, target: Target, plain: bool = False) -> Plan:
        """The cheapest plan by the cost model; `strategy` None allows every route that the target has.

        A `plain` plan has no bit operators unless they are asked for, and no shape that depends on the data.
        """
        on_cpu = target is Target.CPU

        def cheapest(rows: int, words: Words | None = None) -> Plan:
            thins = on_cpu and not plain and rows > FEW_ROWS
            plans = self._candidates(strategy, Prices(target, rows), words, thins)
            return min(
                plans, key=lambda plan: (bool(strategy) and strategy not in plan.strategies, plan.price)
            )

        def sliced() -> Plan:
            return cheapest(SLICED_ROWS, CPU_WORDS) if on_cpu else cheapest(_ROWS[target], CUDA_WORDS)

        if strategy is Strategy.SLICED:
            return sliced()
        best = cheapest(_ROWS[target])
        prices = Prices(target, SLICED_ROWS if on_cpu else _ROWS[target])
        worth = _WORTH_SLICING * prices.of(best.cost)
        if strategy or target is Target.GPU or plain or worth < prices.of(_LEAST_SLICED):
            return best
        if (other := sliced()).planes is None or other.price > worth:
            return best
        return replace(other, for_few_rows=cheapest(FEW_ROWS // 8)) if on_cpu else other

    def _candidates(
        self, strategy: Strategy | None, prices: Prices, words: Words | None, thins: bool
    ) -> Iterator[Plan]:
        """Branching and ranks are paid for once, by all groups, so each is tried off and on."""
        for numbering in self._numberings:
            leaf_id_bytes = 0 if numbering.branching else 2  # Those of aliases compress to next to nothing.
            slot_bytes = 4 * self._words * (self._values + 2 * self._terms) + leaf_id_bytes
            share = float(numbering.branches.sum() / max(1, (~self._forest.is_leaf).sum()))
            every = {kind: kind.most_slots(numbering) for kind in ROUTES if kind.serves(strategy)}
            optional = [kind for kind in every if kind.reads_ranks and strategy is not kind.strategy]
            for most_slots in [*(every | {kind: 0} for kind in optional if every[kind]), every]:
                options = RouteOptions(strategy, most_slots, slot_bytes, share, words, thins)
                buckets = _buckets(
                    numbering, self._tests_in_table, self._walking, sorted(most_slots.values())
                )
                groups = _partition(buckets, options, prices)
                yield self._priced(numbering, groups, prices, words)
                if len(groups) > 1:  # One group saves putting the trees back in order.
                    whole = np.arange(self._forest.n_trees), reduce(or_, (shape for _, shape in buckets))
                    yield self._priced(numbering, _partition([whole], options, prices), prices, words)

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self._tests)

    @cached_property
    def _numberings(self) -> list[SlotNumbering]:
        numberings = [SlotNumbering(self._forest, self._tests, branching=False)]
        if len(self._tests.sets):
            branching = SlotNumbering(self._forest, self._tests, branching=True)
            numberings += [branching] if branching.tree_slots.sum() <= _MOST_SLOTS else []
        return numberings

    def _priced(
        self, numbering: SlotNumbering, groups: list[Group], prices: Prices, words: Words | None
    ) -> Plan:
        forest, tests, sets = self._forest, self._tests, self._tests.sets
        top_levels, slices = np.zeros(forest.n_trees, np.int64), np.zeros(forest.n_trees, bool)
        for group in groups:
            top_levels[group.trees], slices[group.trees] = group.route.top_levels, group.route.slices
        on_top = ~forest.is_leaf & (forest.depth < top_levels[forest.tree])
        sliced = on_top & slices[forest.tree]
        planes = (
            PlaneMaker(tests, self._ranker, np.flatnonzero(sliced), words) if words and slices.any() else None
        )
        flagged = tests.column >= tests.n_ordered
        if numbering.branching or (slices & (top_levels >= forest.tree_depth)).all():
            flagged &= on_top & ~sliced
        set_tests = np.unique(tests.column[flagged]) - tests.n_ordered

        cost = costs.COLUMN.over(max(forest.n_features, tests.n_ordered), 1, 8 * tests.n_ordered)
        if len(sets):
            steps = steps_for(int(sets.n_codes.max()))
            cost += costs.SEARCH_STEP.over(len(sets.members), steps + 2, 8 * len(sets.members) << steps)
            stored = int(np.diff(sets.first_word)[set_tests].sum())
            flags = costs.SET_FLAG.over(len(set_tests), 1, 4 * stored + 8 * len(set_tests))
            # With branching, each group has already been charged for the work on its own flags.
            cost += replace(flags, nanoseconds=0, traffic=0) if numbering.branching else flags
        ranked = planes.ranked_columns if planes else np.arange(0)
        if any(group.route.reads_ranks for group in groups):
            ranked = np.arange(tests.n_numeric)
            cost += costs.INVERSION.over(numbering.n_columns)
        ranking = Ranking(self._ranker, ranked, prices) if len(ranked) else None
        cost += ranking.cost if ranking else Cost()
        cost += planes.cost if planes else Cost()
        lines = count_lines(forest)
        cost += costs.LEAF_VALUE.over(lines * self._values) + costs.LINEAR_TERM.over(lines, self._terms)
        cost += costs.REORDER.over(lines, int(len(groups) > 1 or lines > forest.n_trees))
        cost = sum((group.cost for group in groups), cost)

        pieces = tuple(piece for group in groups for piece in _pieces(group))
        largest = max(piece.cost.table_bytes for piece in pieces)
        cost = replace(cost, live_bytes=cost.live_bytes * self._words)
        return Plan(numbering, pieces, set_tests, ranking, planes, cost, prices.of(cost), largest)


def _buckets(numbering: SlotNumbering, tests: Ints, walking: Floats, most_slots: list[int]) -> list[Bucket]:
    """Trees of nearly one shape, in an order in which neighbours are worth merging."""
    forest = numbering.forest
    slots, leaves, depth = numbering.tree_slots, forest.tree_leaves, forest.tree_depth
    depth_class = np.where(depth <= _EXACT_DEPTHS, depth, _EXACT_DEPTHS + 4 * np.log2(depth + 1) // 1)
    keys = np.stack([tests, np.searchsorted(most_slots, slots), depth_class, np.ceil(np.log2(slots))], axis=1)
    bucket = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    buckets, measures = [], {"slots": slots, "leaves": leaves, "depth": depth, "tests": tests}
    for trees in np.split(np.argsort(bucket, kind="stable"), np.cumsum(np.bincount(bucket))[:-1]):
        largest = {name: int(measure[trees].max()) for name, measure in measures.items()}
        totals = len(trees), int(slots[trees].sum())
        buckets.append((trees, GroupShape(*totals, **largest, walking=walking[trees].sum(axis=0))))
    return buckets


def _partition(buckets: list[Bucket], options: RouteOptions, prices: Prices) -> list[Group]:
    """Cut the row of buckets into the runs that cost least: padding against more kernels."""
    best: list[tuple[float, list[tuple[int, int, Route, Cost]]]] = [(0.0, [])]
    for end in range(1, len(buckets) + 1):
        choices = []
        shape = GroupShape()
        for start in reversed(range(end)):
            shape |= buckets[start][1]
            for route in fitting_routes(shape, options):
                cost = route.cost(shape, options)
                choices.append((best[start][0] + prices.of(cost), start, route, cost))
        price, start, route, cost = min(choices, key=lambda choice: choice[0])
        best.append((price, [*best[start][1], (start, end, route, cost)]))
    return [
        Group(np.sort(np.concatenate([trees for trees, _ in buckets[start:end]])), route, cost)
        for start, end, route, cost in best[-1][1]
    ]


def _pieces(group: Group) -> list[Group]:
    """A group, cut so that none of its tables outgrows a protobuf message."""
    count = min(len(group.trees), -(-group.cost.table_bytes // _GROUP_BYTES))
    cost = replace(group.cost, table_bytes=group.cost.table_bytes // count)
    return [Group(trees, group.route, cost) for trees in np.array_split(group.trees, count)]
