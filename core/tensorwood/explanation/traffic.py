"""Where a table's rows go in one tree."""

from dataclasses import dataclass

import numpy as np

from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Array, Floats, Ints, offsets
from tensorwood.model.evaluate import goes_left, is_missing, reach
from tensorwood.model.forest import Forest, Rule

_BLOCK_VALUES = 1 << 19
_TAIL = 0.005
"""This share of the rows at each end is gathered in the outermost bins, so one outlier cannot flatten all."""


@dataclass(frozen=True, eq=False)
class Histogram:
    """The values of a split's feature among the rows that reach it, by the way that each row goes."""

    left: Ints  # [bins]
    right: Ints  # [bins]
    edges: Floats | None  # [bins + 1] for a comparison; one of them is the threshold, if that is finite
    categories: Floats | None  # [bins] otherwise: the commonest values
    others: int
    """Rows in the categories that have no bin."""
    missing: int
    sampled: bool
    threshold: float
    """For ranges, their first end."""


@dataclass(frozen=True, eq=False)
class Traffic:
    """The rows in the order of their leaves, so that those reaching any node are one slice."""

    forest: Forest
    rows: Array  # [rows, features]
    order: Ints  # [rows]
    start: Ints  # [leaves + 1] into `order`

    def counts(self, nodes: Ints) -> Ints:
        """How many rows reach each of these nodes of the tree."""
        first = self.forest.first_leaf[nodes]
        counts: Ints = self.start[first + self.forest.leaves_below[nodes]] - self.start[first]
        return counts

    def count(self, node: int) -> int:
        return len(self._slice(node))

    def reaching(self, node: int) -> Ints:
        """The rows that reach a node, ascending."""
        reaches = np.zeros(len(self.order), bool)
        reaches[self._slice(node)] = True
        return np.flatnonzero(reaches)

    def histogram(self, split: int, bins: int, most_rows: int) -> Histogram:
        """At most `bins` bins, over an even sample where more than `most_rows` rows reach the split."""
        forest, reaching = self.forest, self._slice(split)
        sample = reaching[:: -(-len(reaching) // most_rows) or 1]
        with np.errstate(over="ignore"):
            values = self.rows[sample, forest.feature[split]].astype(forest.precision).astype(np.float64)
        values = values[~is_missing(forest, np.full(len(values), split), values)]
        left = goes_left(forest, np.full(len(values), split), values)
        edges = categories = None
        threshold, rule = float(forest.threshold[split]), forest.rule[split]
        if rule == Rule.IN_RANGES:
            ends = forest.sets[int(forest.set_id[split])]
            threshold = float(ends[np.isfinite(ends)].min(initial=np.inf))
        if by_category(forest, split):
            distinct, code, count = np.unique(values, return_inverse=True, return_counts=True)
            commonest = np.argsort(-count, stable=True)
            categories, place = distinct[commonest[:bins]], np.argsort(commonest)[code]
            bins = len(categories)
        else:
            edges, cut = _edges(values, threshold, bins)
            place = np.clip(np.searchsorted(edges, values, "right") - 1, 0, bins - 1)
            if cut is not None and rule != Rule.IN_RANGES:
                # A value on the threshold belongs on the side that it goes to.
                below = left == (rule <= Rule.LT)
                place = np.where(below, np.minimum(place, cut - 1), np.maximum(place, cut))
        sides = (np.bincount(place[side], minlength=bins)[:bins] for side in (left, ~left))
        return Histogram(
            next(sides),
            next(sides),
            edges,
            categories,
            others=int((place >= bins).sum()),
            missing=len(sample) - len(values),
            sampled=len(sample) < len(reaching),
            threshold=threshold,
        )

    def _slice(self, node: int) -> Ints:
        first = self.forest.first_leaf[node]
        return self.order[self.start[first] : self.start[first + self.forest.leaves_below[node]]]


def by_category(forest: Forest, split: int) -> bool:
    """Whether the split asks which value it is, rather than how large."""
    return bool(Rule.EQ <= forest.rule[split] != Rule.IN_RANGES)


def traffic(forest: Forest, tree: int, rows: Array, progress: Progress = silent) -> Traffic:
    leaves = int(forest.tree_leaves[tree])
    # NumPy sorts 16-bit keys in linear time.
    leaf_ids = np.empty(len(rows), np.uint16 if leaves <= 1 << 16 else np.int32)
    step = max(1, _BLOCK_VALUES // rows.shape[1])
    for start in range(0, len(rows), step):
        progress(start / len(rows), "Following the rows")
        reached = reach(forest, rows[start : start + step], np.array([tree]))
        leaf_ids[start : start + step] = forest.leaf_id[reached[:, 0]]
    return Traffic(
        forest, rows, np.argsort(leaf_ids, stable=True), offsets(np.bincount(leaf_ids, minlength=leaves))
    )


def _edges(values: Floats, threshold: float, bins: int) -> tuple[Floats, int | None]:
    """Even bins over the bulk of the values, and the index of the edge that lies on the threshold."""
    ordinary = np.sort(values[np.abs(values) < 1e30])
    tail = int(len(ordinary) * _TAIL)
    ends = [*ordinary[[tail, -1 - tail]]] if len(ordinary) else []
    on_scale = abs(threshold) < 1e30
    if on_scale:
        ends.append(threshold)
    low, high = min(ends, default=0.0), max(ends, default=0.0)
    # Two spare bins leave room to slide the edges onto the threshold, with a bin on either side of it.
    width = (high - low or abs(low) or 1.0) / (bins - 2)
    if not on_scale:
        return low + width * np.arange(-1, bins), None
    cut = min(int((threshold - low) / width) + 1, bins - 1)
    return threshold + width * (np.arange(bins + 1) - cut), cut
