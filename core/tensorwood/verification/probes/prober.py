"""Rows made from the model: they reach every leaf, and bring each split its edge values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.evaluate import reach
from tensorwood.model.forest import NONE, Forest
from tensorwood.verification.probes.coverage import LISTED_LEAVES, Coverage, UnreachableLeaf
from tensorwood.verification.probes.edges import Tier, edge_values
from tensorwood.verification.probes.floats import is_subnormal
from tensorwood.verification.probes.packing import Boxes, demands, pack
from tensorwood.verification.probes.regions import Regions
from tensorwood.verification.probes.space import ValueSpace

_BUDGET_STEPS = 100_000_000
"""The default budget, counted in splits passed and values held."""
_BUDGET_ROWS = (2_000, 200_000)
_BATCH_CELLS = 2_000_000
_MOST_BATCH_ROWS = 16_384
_DEMAND_CELLS = 400_000
_WALKED = 1 << 15
"""Row-tree pairs walked at a time, few enough to stay in the cache."""
_FIRST_SHARE = {Tier.LEAVES: 0.5, Tier.THRESHOLDS: 0.25, Tier.MISSING: 0.1}
"""Of a budget, before any tier may have more. The rest get `_OTHER_SHARE`."""
_OTHER_SHARE = 0.03
_FEWEST_ROWS = 48


@dataclass(frozen=True, eq=False)
class ProbeBatch:
    rows: Floats  # [rows, features]
    reached: Ints  # [rows, trees] by our evaluator


def batch_rows(forest: Forest) -> int:
    """How many rows to handle at a time, so that memory does not grow with the rows."""
    terms = 0 if forest.linear is None else forest.linear.feature.shape[1]
    cells = forest.n_trees * (forest.width + terms) + forest.n_features + forest.n_outputs
    return int(np.clip(_BATCH_CELLS // cells, 1, _MOST_BATCH_ROWS))


def default_budget(forests: list[Forest]) -> int:
    """Rows for each forest, such that checking them all takes about the same time for any model."""
    steps = sum(
        forest.n_trees * (forest.depth[forest.is_leaf].mean() + forest.width / 4) + forest.n_features
        for forest in forests
    )
    return int(round(np.clip(_BUDGET_STEPS / steps, *_BUDGET_ROWS), -3))


class Prober:
    """Makes rows batch by batch. Coverage counts what the rows really hit, never what they aimed at."""

    def __init__(self, forest: Forest, space: ValueSpace, budget: int | None = None) -> None:
        self._forest, self._space, self._budget = forest, space, budget
        self._regions = Regions(forest, space, edge_values(forest, space))
        self._edges = edges = self._regions.edges
        self._rng = np.random.default_rng(0)
        self._leaves = np.flatnonzero(forest.is_leaf & self._regions.reachable)
        self._reached = np.zeros(forest.n_nodes, bool)
        self._hit = np.zeros(len(edges.key), bool)
        self._rows = 0
        # Features that no target needs are drawn from the thresholds and categories of the model.
        usual = np.flatnonzero((edges.tier == Tier.THRESHOLDS) & ~is_subnormal(edges.value(), np.float32))
        feature = forest.feature[edges.split(usual)]
        self._usual = np.append(edges.value(usual[np.argsort(feature, kind="stable")]), 0.0)
        self._usual_count = np.bincount(feature, minlength=forest.n_features)
        self._plain = space.nearest(np.arange(forest.n_features), 0.0)

    def batches(self, progress: Progress = silent) -> Iterator[ProbeBatch]:
        """Small batches are joined, since each costs its reader a round trip to other processes."""
        waiting: list[ProbeBatch] = []
        for batch in self._rounds(progress):
            if sum(len(part.rows) for part in waiting) + len(batch.rows) > batch_rows(self._forest):
                yield _joined(waiting)
                waiting = []
            waiting.append(batch)
        yield _joined(waiting)

    def coverage(self, ensemble: int = 0) -> Coverage:
        forest, reachable = self._forest, self._regions.reachable
        splits = int((reachable & ~forest.is_leaf).sum())
        return Coverage(
            leaves=int(forest.is_leaf.sum()),
            reachable_leaves=len(self._leaves),
            reached_leaves=int(self._reached.sum()),
            splits=int((~forest.is_leaf).sum()),
            reachable_splits=splits,
            probed_splits=splits - len(np.unique(self._edges.split(~self._hit))),
            edge_values=len(self._hit),
            probed_edge_values=int(self._hit.sum()),
            rows=self._rows,
            budget=self._budget,
            unreachable=tuple(
                UnreachableLeaf(ensemble, int(forest.tree[node]), int(node), int(forest.leaf_id[node]))
                for node in np.flatnonzero(forest.is_leaf & ~reachable)[:LISTED_LEAVES]
            ),
        )

    def _rounds(self, progress: Progress) -> Iterator[ProbeBatch]:
        budget = self._budget or np.inf
        for first_pass in (True, False):
            for tier in Tier:
                share = _FIRST_SHARE.get(tier, _OTHER_SHARE) if first_pass else 1
                last_row = min(budget, self._rows + np.ceil(share * budget))
                for batch in self._aim_at(tier, last_row):
                    targets = len(self._hit) + len(self._leaves)
                    done = (np.count_nonzero(self._hit) + np.count_nonzero(self._reached)) / targets
                    progress(max(done, self._rows / budget), "Checking rows made from the model")
                    yield batch

    def _aim_at(self, tier: Tier, last_row: float) -> Iterator[ProbeBatch]:
        forest, edges = self._forest, self._edges
        at_leaves = tier is Tier.LEAVES
        done = self._reached if at_leaves else self._hit
        todo = self._leaves if at_leaves else np.flatnonzero(edges.tier == tier)
        todo = self._rng.permutation(todo[~done[todo]])
        most_offered = max(_FEWEST_ROWS, _DEMAND_CELLS // len(forest.levels))
        per_row = float(forest.n_trees)
        while len(todo) and self._rows < last_row:
            offered = todo[:most_offered]
            # Rows fill up best while targets are plenty, so a batch takes only a part of them.
            count = max(_FEWEST_ROWS, min(len(todo) / 2, len(offered)) / per_row)
            count = int(min(count, len(offered), batch_rows(forest), last_row - self._rows))
            nodes, pins = (offered, None) if at_leaves else (edges.split(offered), edges.value(offered))
            features, wanted = demands(forest, self._regions, nodes, pins, tier is Tier.MISSING)
            rows = self._fill(pack(forest, features, wanted, count))
            batch = ProbeBatch(rows, reach(forest, rows))
            self._record(batch)
            yield batch
            # The first `count` leave the list in any case, so that the loop is sure to end.
            before, todo = len(todo), todo[count:][~done[todo[count:]]]
            per_row = (before - len(todo)) / count

    def _fill(self, boxes: Boxes) -> Floats:
        """One row from each box. The end of a range lies at a threshold, so it is the best choice."""
        low, high, tiny = boxes.low, boxes.high, np.finfo(np.float32).tiny
        count = self._usual_count
        drawn = np.cumsum(count) - count + (self._rng.random(low.shape) * count).astype(np.int64)
        usual = np.where(count > 0, self._usual[drawn], self._plain)
        ends = np.where(self._rng.random(low.shape) < 0.5, [low, high], [high, low])
        rows = np.where(low <= high, low, np.nan)
        for choice in (np.sign(low) * tiny, np.sign(high) * tiny, usual, *ends):
            fits: Bools = (low <= choice) & (choice <= high) & np.isfinite(choice)
            rows = np.where(fits & ~is_subnormal(choice, np.float32), choice, rows)
        rows = self._space.codes_near(rows, low, high)
        rows[(rows == 0) & (self._rng.random(low.shape) < 0.25)] = -0.0
        rows[:, self._space.offsets] = self._rng.normal(size=(len(rows), len(self._space.offsets)))
        return rows.astype(self._space.dtype)

    def _record(self, batch: ProbeBatch) -> None:
        """Strike off every target that the rows met, by design or by chance."""
        forest, edges = self._forest, self._edges
        self._rows += len(batch.rows)
        self._reached[batch.reached] = True
        # A word for each split, with a bit for each value that it still waits for. Values share bits,
        # so this only spares most of the searches.
        splits, places = np.divmod(edges.key[~self._hit], len(edges.values))
        waiting = np.zeros(forest.n_nodes + 1, np.uint64)
        first = np.flatnonzero(np.diff(splits, prepend=NONE))
        waiting[splits[first]] = np.bitwise_or.reduceat(_bit(places), first)
        # The walk goes up from the leaves, and ends where nothing waits above.
        needed = waiting != 0
        for nodes in forest.levels[1:]:
            needed[nodes] |= needed[forest.parent[nodes]]
        above = np.where(needed[forest.parent], forest.parent, NONE).astype(np.intp)

        columns = np.ascontiguousarray(batch.rows.T, np.float64).ravel()  # [features × rows]
        place = np.searchsorted(edges.values, columns)
        bit = _bit(place) * ((edges.values[place] == columns) | np.isnan(columns))
        column_start = forest.feature.astype(np.intp) * len(batch.rows)
        step = max(1, _WALKED // len(batch.rows))
        for tree in range(0, forest.n_trees, step):
            leaves = batch.reached[:, tree : tree + step].T
            at, row = above[leaves.ravel()], np.tile(np.arange(len(batch.rows)), len(leaves))
            while len(at):
                if not (goes_on := at != NONE).all():
                    at, row = at[goes_on], row[goes_on]
                cell = column_start[at] + row
                may_hit = np.flatnonzero(waiting[at] & bit[cell])
                key = at[may_hit] * len(edges.values) + place[cell[may_hit]]
                found = np.searchsorted(edges.key, key).clip(max=len(edges.key) - 1)
                self._hit[found[edges.key[found] == key]] = True
                at = above[at]


def _bit(places: Ints) -> Array:
    return np.uint64(1) << (places & 63).astype(np.uint64)


def probe_rows(
    forest: Forest, space: ValueSpace | None = None, budget: int | None = None, progress: Progress = silent
) -> tuple[Floats, Coverage]:
    """All the rows at once, [rows, features], and what they cover."""
    prober = Prober(forest, space or ValueSpace(forest), budget)
    rows = np.concatenate([batch.rows for batch in prober.batches(progress)])
    return rows, prober.coverage()


def _joined(batches: list[ProbeBatch]) -> ProbeBatch:
    return ProbeBatch(
        np.concatenate([batch.rows for batch in batches]),
        np.concatenate([batch.reached for batch in batches]),
    )
