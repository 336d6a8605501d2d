"""Noticing a table whose numbers are on another scale than the model's, as after a forgotten scaler."""

import numpy as np

from tensorwood.model.arrays import Floats
from tensorwood.model.columns import Feeds, raw_rows, row_count, some_rows
from tensorwood.model.features import feature_name
from tensorwood.model.forest import Rule
from tensorwood.model.model import Model
from tensorwood.model.phrases import listed, number

_MOST_ROWS = 2000
_LARGEST = 1e30
"""Libraries write a larger threshold to mean never."""


class Sample:
    """Evenly spaced rows of a table of any length: the same ones, however it is cut into blocks."""

    def __init__(self) -> None:
        self.feeds: Feeds = {}
        self._count, self._stride = 0, 1

    def add(self, feeds: Feeds) -> None:
        start, self._count = self._count, self._count + row_count(feeds)
        while self._count > _MOST_ROWS * self._stride:
            self.feeds, self._stride = some_rows(self.feeds, slice(None, None, 2)), 2 * self._stride
        for name, values in some_rows(feeds, slice(-start % self._stride, None, self._stride)).items():
            self.feeds[name] = np.concatenate([self.feeds.get(name, values[:0]), values])


def scale_warnings(model: Model, feeds: Feeds) -> tuple[str, ...]:
    if not model.ensembles:
        return ()
    (sample := Sample()).add(feeds)
    rows = raw_rows(model.inputs, sample.feeds)
    features, found = tuple(column.feature for column in model.columns), []
    for at, cuts in thresholds(model).items():
        if len(cuts) < 3:
            continue
        values = rows[:, at].astype(np.float64)
        values = values[np.isfinite(values)]
        if not features[at].categories and len(values) and _is_astray(values, cuts):
            found.append(
                f"{feature_name(features, at)} (typically {number(float(np.median(values)))}, against "
                f"{number(cuts[0])} to {number(cuts[-1])})"
            )
    if not found:
        return ()
    remedy = (
        ""
        if model.drop_in
        else " If it was trained behind a scaler, put that in front with --preprocess FILE."
    )
    return (
        f"Most values lie outside all of the model's thresholds for {listed(found, most=3)}. The table "
        f"may be on another scale than the training data.{remedy}",
    )


def _is_astray(values: Floats, cuts: Floats) -> bool:
    """Flags, rare events and splits in a tail leave most values outside as well, so that is not enough."""
    outside = values[(values < cuts[0]) | (values > cuts[-1])]
    counts = np.unique(outside, return_counts=True)[1]
    # One value that most rows share is a zero or a stand-in for missing.
    if 2 * counts.max(initial=0) > max(len(values), 10):
        return False
    # Where only a value's sign matters, the cuts huddle in the middle of the very data that they came from.
    low, high = np.quantile(values, [0.25, 0.75])
    factor = 30 if low <= cuts[-1] and cuts[0] <= high else 3
    dwarfs_them = np.mean(np.abs(values) > factor * np.abs(cuts).max()) > 0.5
    return bool(dwarfs_them or (len(cuts) >= 6 and len(counts) >= 20 and len(outside) > 0.99 * len(values)))


def thresholds(model: Model) -> dict[int, Floats]:
    """By raw column, distinct and ascending."""
    parts = []
    for forest in (each.forest for each in model.ensembles):
        ordered = ~forest.is_leaf & (forest.rule < Rule.EQ) & (np.abs(forest.threshold) < _LARGEST)
        ordered &= forest.feature < len(model.columns)
        parts.append((forest.feature[ordered], forest.threshold[ordered]))
    column, cuts = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(column, kind="stable")
    columns, starts = np.unique(column[order], return_index=True)
    return dict(zip(columns.tolist(), map(np.unique, np.split(cuts[order], starts[1:])), strict=False))
