"""Which values can arrive at each node, and so which nodes a row can reach at all."""

import numpy as np

from tensorwood.model.arrays import Bools, Floats, Ints, runs
from tensorwood.model.evaluate import goes_left
from tensorwood.model.forest import NONE, Forest, Rule
from tensorwood.verification.probes.edges import Edges
from tensorwood.verification.probes.floats import is_subnormal, rounded
from tensorwood.verification.probes.space import ValueSpace


class Regions:
    """For each node, values of its parent's feature that pass every test of that feature on the way.

    Under plain thresholds `low` to `high` is all of them. Sets, equality and missing numbers cut holes in
    the range, and there it shrinks to one value. It is empty (`low > high`) only if no number can arrive.
    Each array ends with one more entry, for NONE, which allows everything.
    """

    def __init__(self, forest: Forest, space: ValueSpace, edges: Edges) -> None:
        self._forest, self._space = forest, space
        self._earlier = _earlier_tests(forest)
        self.low = np.full(forest.n_nodes + 1, -np.inf)
        self.high = np.full(forest.n_nodes + 1, np.inf)
        self.missing = np.ones(forest.n_nodes + 1, bool)
        self._holed = np.zeros(forest.n_nodes + 1, bool)
        levels = [nodes[~forest.is_leaf[nodes]] for nodes in forest.levels[:-1]]
        for splits in levels:
            self._narrow(splits)

        splits, values = edges.split(), rounded(edges.value(), space.grid)
        arrives = self._arrives(splits, values)
        pooled = arrives & self._holed[forest.left[splits]] & ~np.isnan(values)
        self._find_witnesses(levels, splits[pooled], values[pooled])

        self.reachable: Bools = ((self.low <= self.high) | self.missing)[:-1]
        for nodes in forest.levels[1:]:
            self.reachable[nodes] &= self.reachable[forest.parent[nodes]]
        self.edges = edges.only(arrives & self.reachable[splits])
        """The edge values that some row can bring to their split."""

    def _narrow(self, splits: Ints) -> None:
        forest, space, earlier = self._forest, self._space, self._earlier[splits]
        features = forest.feature[splits]
        rule, threshold, left = forest.rule[splits], forest.threshold[splits], forest.left[splits]
        on = space.nearest(features, threshold)
        on_is_low = np.where((rule == Rule.LE) | (rule == Rule.GT), on <= threshold, on < threshold)
        last_low = np.where(on_is_low, on, space.beside(features, on, -1))
        first_high = np.where(on_is_low, space.beside(features, on, 1), on)
        lower, upper = left + (rule >= Rule.GE), left + (rule < Rule.GE)
        self.low[lower], self.high[lower] = self.low[earlier], np.minimum(self.high[earlier], last_low)
        self.low[upper], self.high[upper] = np.maximum(self.low[earlier], first_high), self.high[earlier]
        # Nothing lies beyond an infinity, or beyond the last value that the feature takes.
        beyond = ~space.holds(features, np.where(on_is_low, first_high, last_low)) | (last_low == first_high)
        self._empty(np.where(on_is_low, upper, lower)[beyond])
        may_miss = self.missing[earlier] & space.takes_missing[features]
        for child, goes in ((left, True), (left + 1, False)):
            self.missing[child] = may_miss & (forest.missing_left[splits] == goes)
            self._holed[child] = self._holed[earlier] | (rule >= Rule.EQ) | forest.zero_missing[splits]
            self._holed[child] |= forest.missing_value is not None

    def _empty(self, nodes: Ints) -> None:
        self.low[nodes], self.high[nodes] = np.inf, -np.inf

    def _arrives(self, splits: Ints, values: Floats) -> Bools:
        """Whether each value passes the earlier tests of its split's feature."""
        forest, earlier = self._forest, self._earlier[splits]
        arrives: Bools = np.where(
            np.isnan(values),
            self.missing[earlier],
            self._holed[earlier] | ((self.low[earlier] <= values) & (values <= self.high[earlier])),
        )
        walking = np.flatnonzero(self._holed[earlier] & arrives)
        at = earlier[walking]
        while len(walking):
            above = forest.parent[at]
            passes = goes_left(forest, above, values[walking]) == (at == forest.left[above])
            arrives[walking[~passes]] = False
            at = self._earlier[above]
            goes_on = passes & (at != NONE)
            walking, at = walking[goes_on], at[goes_on]
        return arrives

    def _find_witnesses(self, levels: list[Ints], owner: Ints, own: Floats) -> None:
        """Hand edge values down the tree. A region with holes begins and ends at one, so none is missed."""
        forest, rng = self._forest, np.random.default_rng(0)
        first, count = np.zeros((2, forest.n_nodes + 1), np.int64)
        pool, used = np.zeros(len(own)), 0
        for level in levels:
            splits = level[self._holed[forest.left[level]]]
            if not len(splits):
                continue
            earlier = self._earlier[splits]
            begin, end = np.searchsorted(owner, [splits, splits + 1])
            whole = ~self._holed[earlier] & (self.low[earlier] <= self.high[earlier])
            at = np.concatenate(
                [np.repeat(splits, end - begin), np.repeat(splits, count[earlier]), *[splits[whole]] * 2]
            )
            inherited = pool[runs(first[earlier], count[earlier])]
            features = forest.feature[splits[whole]]
            ends = [self._space.nearest(features, end[earlier[whole]]) for end in (self.low, self.high)]
            values = np.concatenate([own[runs(begin, end - begin)], inherited, *ends])
            child = forest.left[at] + ~goes_left(forest, at, values)
            awkward = ~self._space.is_valid(forest.feature[at], values) | is_subnormal(values, np.float32)
            order = np.lexsort((rng.random(len(values)) + awkward, child))
            children, start, size = np.unique(child[order], return_index=True, return_counts=True)
            self._empty(np.concatenate([forest.left[splits], forest.right[splits]]))
            self.low[children] = self.high[children] = values[order[start]]
            first[children], count[children] = used + start, size
            if used + len(values) > len(pool):
                pool = np.resize(pool, 2 * (used + len(values)))
            pool[used : used + len(values)] = values[order]
            used += len(values)


def _earlier_tests(forest: Forest) -> Ints:
    """[nodes] for a split, the lowest node on the way to it whose parent tests the same feature, or NONE."""
    earlier = np.full(forest.n_nodes, NONE, np.int32)
    splits = at = np.flatnonzero(~forest.is_leaf & (forest.parent != NONE))
    while len(splits):
        above = forest.parent[at]
        same = forest.feature[above] == forest.feature[splits]
        earlier[splits[same]] = at[same]
        goes_on = ~same & (forest.parent[above] != NONE)
        splits, at = splits[goes_on], above[goes_on]
    return earlier
