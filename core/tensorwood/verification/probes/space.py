"""The values that each feature of a forest can be given."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, FloatType, Ints
from tensorwood.model.columns import TEXT, Column
from tensorwood.model.features import Unseen
from tensorwood.model.forest import Forest, Rule
from tensorwood.model.model import Model
from tensorwood.verification.probes.floats import neighbour, rounded

_MOST_CODES = 2**24


class ValueSpace:
    """Without `columns`, every feature takes any float. Methods take a feature beside each value.

    `dtype` is the type of the rows. A column of floats keeps its own type only if the columns are `typed`.
    """

    def __init__(
        self,
        forest: Forest,
        dtype: FloatType = np.float32,
        columns: Sequence[Column] = (),
        typed: bool = False,
    ) -> None:
        self.dtype, count = dtype, forest.n_features
        self.grid: FloatType = np.float32 if np.float32 in (dtype, forest.precision) else np.float64
        """The type whose values the trees can tell apart."""
        self.takes_missing = np.ones(count, bool)
        self.named = np.zeros(count, np.int64)
        """[features] how many codes stand for a category, an unseen one included where it has a code."""
        self.offsets = [at for at, column in enumerate(columns[:count]) if column.feature.offset]
        """No split reads these, and yet they must vary."""
        self._single = np.full(count, self.grid is np.float32)
        self._whole = np.zeros(count, bool)
        self._low, self._high = np.full(count, -np.inf), np.full(count, np.inf)
        self._closed: dict[int, Floats] = {}
        for at, column in enumerate(columns[:count]):
            self._describe(at, column, typed)
        self._codes = np.zeros(count, np.int64)
        self._codes[forest.feature[np.isin(forest.rule, (Rule.IN_FLOOR, Rule.IN_TRUNC))]] = _MOST_CODES
        self._codes = np.where(self.named, self.named, self._codes)
        self._codes[list(self._closed)] = 0

    def _describe(self, at: int, column: Column, typed: bool) -> None:
        feature, ends = column.feature, column.whole_range
        if feature.categories:
            self.named[at] = len(feature.categories) + (feature.unseen is Unseen.OTHER)
        self._single[at] |= typed and column.dtype == "float32"
        self.takes_missing[at] = column.domain.takes_missing and not ends
        if column.dtype == TEXT:
            ends = 0, max(0, self.named[at] - 1)
        elif column.domain.closed and column.domain.values:
            self._closed[at] = np.unique(np.array(column.domain.values, np.float64))
        if ends:
            # The largest int32 rounds up to a float32 that no int32 holds.
            high = rounded(np.array(ends[1]), self.grid)
            high = high if high <= ends[1] else neighbour(high, self.grid, -1)
            self._whole[at], self._low[at], self._high[at] = True, max(ends[0], -high), high

    def nearest(self, features: Ints, values: Floats | float) -> Floats:
        """The value itself if the feature can be given it, else one of the two around it. NaN stays."""
        values = np.clip(values, self._low[features], self._high[features], dtype=np.float64)
        values = np.where(self._whole[features], np.rint(values), values)
        values = np.where(self._single[features], rounded(values, np.float32), values)
        for at, allowed in self._on_closed(features, values):
            values[at] = allowed.take(np.searchsorted(allowed, values[at]), mode="clip")
        return values

    def beside(self, features: Ints, values: Floats, side: int) -> Floats:
        """The next value above (+1) or below (−1). Past the last one, it is one that `holds` denies."""
        single, double = (neighbour(values, dtype, side) for dtype in (np.float32, np.float64))
        found = np.where(self._single[features], single, double)
        found = np.where(self._whole[features], side * np.maximum(side * found, side * values + 1), found)
        for at, allowed in self._on_closed(features, values):
            place = np.searchsorted(allowed, values[at]) + side
            found[at] = np.concatenate([allowed, [np.inf, -np.inf]])[np.minimum(place, len(allowed))]
        return found

    def holds(self, features: Ints, values: Floats) -> Bools:
        """Whether the model accepts each value, however it then rounds it."""
        held: Bools = (self._low[features] <= values) & (values <= self._high[features])
        held &= ~self._whole[features] | (values == np.rint(values))
        for at, allowed in self._on_closed(features, values):
            held[at] = np.isin(values[at], allowed)
        return np.where(np.isnan(values), self.takes_missing[features], held)

    def is_valid(self, features: Ints, values: Array) -> Bools:
        """Whether a real table could hold each value: no infinity, and no code that is not a category's."""
        codes = self._codes[features]
        is_code = (values == np.rint(values)) & (values >= 0) & (values < codes)
        valid: Bools = np.isnan(values) | np.where(codes > 0, is_code, np.isfinite(values))
        return valid

    def codes_near(self, rows: Floats, low: Floats, high: Floats) -> Floats:
        """[rows, features] with a category's code in place of each number, where one lies in its range."""
        coded = np.flatnonzero(self._codes)
        first = np.maximum(np.ceil(low[:, coded]), 0)
        last = np.minimum(np.floor(high[:, coded]), self._codes[coded] - 1)
        rows[:, coded] = np.where(
            first <= last, np.clip(np.rint(rows[:, coded]), first, last), rows[:, coded]
        )
        return rows

    def _on_closed(self, features: Ints, values: Floats) -> Iterator[tuple[Bools, Floats]]:
        """For each feature that takes only listed numbers: which of the values are its, and the list."""
        return (((features == at) & ~np.isnan(values), allowed) for at, allowed in self._closed.items())


def space_of(model: Model, index: int, row_type: FloatType, by_name: bool = False) -> ValueSpace:
    """For one ensemble's folded forest, when the converted graph takes its numbers as `row_type`.

    If it takes categories `by_name`, there is no way to give it a number that is no code.
    """
    ensemble = model.ensembles[index]
    dtype = ensemble.forest.precision if model.drop_in else row_type
    columns = [
        replace(each, dtype=TEXT) if by_name and each.feature.is_categorical else each
        for each in model.columns_of(ensemble)
    ]
    return ValueSpace(ensemble.forest, dtype, columns, typed=model.drop_in)
