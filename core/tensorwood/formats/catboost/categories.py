"""Categorical features: which categories a file knows, and what its trees' features become.

One-hot tests and counters of one column fold into sets of categories. A counter of a combination is a derived
column, and holds the ratio before CatBoost shifts and scales it, which people can read.
"""

from collections import defaultdict

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.catboost import counters
from tensorwood.formats.catboost.keys import MOST_BITS, KeySolver, keys_of
from tensorwood.formats.catboost.lookup import derive
from tensorwood.formats.catboost.saved import Combination, Saved, column_name, damaged
from tensorwood.formats.compose import Composer
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.cityhash import category_hash
from tensorwood.model.features import Feature
from tensorwood.model.hashed import hashed_feature, named
from tensorwood.model.lookups import Lookup
from tensorwood.model.steps import Step

_MOST_COLUMNS = 32


class Categories:
    """Counters go by their place in `Saved.counters`."""

    def __init__(self, saved: Saved) -> None:
        self._saved = saved
        limits.FEATURES.check(width := max(saved.names) + 1)
        limits.COUNTER_VALUES.check(sum(each.table.counts.size + 1 for each in saved.counters))
        plain = tuple(Feature(column_name(at, saved.names.get(at))) for at in range(width))
        self._ratios = [counters.ratios(each) for each in saved.counters]
        self._counters: dict[Combination, list[int]] = defaultdict(list)
        for at, counter in enumerate(saved.counters):
            self._counters[counter.combination].append(at)
        self._entries = self._solve(plain)
        self._hashes = self._known_hashes()
        names = {category_hash(text): text for text in saved.category_names}
        self.features = tuple(
            named(hashed_feature(each.name, self._hashes[at].tolist()), names) if at in self._hashes else each
            for at, each in enumerate(plain)
        )

    def thresholds(self) -> Floats:
        """[tests] in the order of `all_tests`, for the features of `sources`."""
        saved = self._saved
        parts = [each.borders for each in saved.floats]
        parts += [self._codes(each.column, each.hashes) for each in saved.one_hots]
        parts += map(counters.cuts, saved.counters, self._ratios)
        return np.concatenate([np.zeros(0), *parts])

    def sources(self, composer: Composer, two_classes: bool) -> list[Step]:
        """A step for each feature that `all_tests` counts."""
        saved, steps, lookups = self._saved, dict[int, Step](), []
        names = counters.counter_names(saved.counters, self.features, two_classes)
        for combination, listed in self._counters.items():
            if len(combination.columns) == 1 and not combination.bits:
                hashes = self._hashes[column := combination.columns[0]]
                values = self._values(combination, np.column_stack([hashes, np.zeros_like(hashes)]))
                steps |= {
                    at: Step(column).then(_by_code, row) for at, row in zip(listed, values, strict=True)
                }
            else:
                lookups.append((self._lookup(combination, tuple(names[at] for at in listed)), listed))
        lookups.sort(key=lambda each: each[0].length)
        made = derive(composer, [each for each, _ in lookups], self.features, composer.raw, composer.columns)
        steps |= zip((at for _, listed in lookups for at in listed), made, strict=True)
        return [Step(each.column) for each in saved.floats + saved.one_hots] + [
            steps[at] for at in sorted(steps)
        ]

    def _solve(self, features: tuple[Feature, ...]) -> dict[Combination, Ints]:
        keys, needed, listed = {}, {}, self._saved.counters
        for combination, own in self._counters.items():
            if not 0 < len(combination.columns) <= _MOST_COLUMNS or combination.bits > MOST_BITS:
                raise damaged("a counter combines no categories, or too many features")
            if np.isnan([border for _, border in combination.above]).any():
                raise damaged("a border is not a number")
            keys[combination] = np.unique(
                np.concatenate([each.keys for each in {listed[at].table for at in own}])
            )
            telling = [counters.telling_keys(listed[at], self._ratios[at]) for at in own]
            needed[combination] = np.unique(np.concatenate(telling))
        solver = KeySolver(keys, needed)
        if lost := next((each for each in keys if len(solver.unsolved(each))), None):
            raise ModelError(
                f"This CatBoost model counts by {counters.combination_text(lost, features)}, and its file "
                "does not show which categories some of those counts belong to. That happens when training "
                "drops the rarer ones. Train without ctr_leaf_count_limit, or with max_ctr_complexity=2."
            )
        return solver.entries

    def _known_hashes(self) -> dict[int, Ints]:
        """By column, ascending."""
        found: dict[int, list[Ints]] = {column: [np.zeros(0, np.int64)] for column in self._saved.categorical}
        for each in self._saved.one_hots:
            found[each.column].append(each.hashes)
        for combination, entries in self._entries.items():
            for column, hashes in zip(combination.columns, entries.T, strict=False):
                found[column].append(hashes)
            for column, value in combination.equal:
                found[column].append(np.array([value]))
        known = {column: np.unique(np.concatenate(parts)) for column, parts in found.items()}
        limits.COUNTER_ENTRIES.check(sum(map(len, known.values())))
        return known

    def _codes(self, column: int, hashes: Array | int) -> Array:
        return np.asarray(np.searchsorted(self._hashes[column], hashes))

    def _values(self, combination: Combination, entries: Ints) -> Floats:
        """[its counters, entries + 1]"""
        keys, own, listed = keys_of(combination, entries), self._counters[combination], self._saved.counters
        limits.COUNTER_VALUES.check(len(keys) * len(own))
        places = {table: counters.places(table, keys) for table in {listed[at].table for at in own}}
        return np.array([self._ratios[at][places[listed[at].table]] for at in own])

    def _lookup(self, combination: Combination, names: tuple[str, ...]) -> Lookup:
        *hashes, pattern = (entries := self._entries[combination]).T
        codes = np.column_stack([*map(self._codes, combination.columns, hashes), pattern])
        high = {each.column for each in self._saved.floats if each.nan_is_high}
        above = tuple((column, border, column in high) for column, border in combination.above)
        equal = tuple((column, int(self._codes(column, value))) for column, value in combination.equal)
        return Lookup(combination.columns, above, equal, codes, self._values(combination, entries), names)


def _by_code(codes: Floats, values: Floats) -> Floats:
    """The last value is that of the unseen, which a missing code shares."""
    return values[np.nan_to_num(codes, nan=-1).astype(np.intp)]
