"""From a counter's keys back to the categories that they were made of.

A key is a weighted sum, modulo 2**64, of hashes of 32 bits and of single bits. Given all the terms but one
hash, that one follows, and its fitting in 32 bits shows that the guess was right. Training makes each
combination by adding one column to an earlier one, so the earlier one's entries are the guesses to try.
A chance solution does no harm: CatBoost gives those categories that key too.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.catboost.saved import Combination
from tensorwood.model.arrays import Array, Ints, runs

MOST_BITS = 20
"""A tree of CatBoost's greatest depth leads to 15."""

_MULTIPLIER = 0x4906BA494954CB65
_MOST_GUESSES = 1 << 22


def keys_of(combination: Combination, entries: Ints) -> Array:
    """[entries] uint64. An entry is a hash for each column, then the bits as a number, lowest first."""
    *hashes, pattern = entries.T
    keys, multiplier = np.zeros(len(entries), np.uint64), np.uint64(_MULTIPLIER)
    for term in (*hashes, *(pattern >> bit & 1 for bit in range(combination.bits))):
        keys = multiplier * (keys + multiplier * term.astype(np.uint64))
    return keys


class KeySolver:
    """`keys` has every key of each combination, and `needed` those that must be solved."""

    def __init__(self, keys: dict[Combination, Array], needed: dict[Combination, Array]) -> None:
        self._keys, self._needed, self._trials = keys, needed, 0
        self.entries = {each: np.zeros((0, len(each.columns) + 1), np.int64) for each in keys}
        """As `keys_of` takes them, distinct."""
        order = sorted(keys, key=lambda each: len(each.columns))
        for combination in order:
            self._extend(combination, self._from_parents(combination))
        # Training may have dropped the parent, or kept only its most frequent entries.
        for combination in order:
            if len(self.unsolved(combination)):
                self._extend(combination, self._from_others(combination))
            if len(combination.columns) == 2 and len(left := self.unsolved(combination)):
                self._count(len(left) << combination.bits + 5)
                self._add(combination, _all_pairs(combination, left))

    def unsolved(self, combination: Combination) -> Array:
        return np.setdiff1d(self._needed[combination], keys_of(combination, self.entries[combination]))

    def _from_parents(self, combination: Combination) -> Iterator[tuple[int, Ints]]:
        """The place of the hash to solve for, and entries without it."""
        for place, others in _without_each(combination.columns):
            if not others:
                yield place, np.arange(1 << combination.bits)[:, None]
            elif (parent := replace(combination, columns=others)) in self.entries:
                yield place, self.entries[parent]

    def _from_others(self, combination: Combination) -> Iterator[tuple[int, Ints]]:
        patterns = np.arange(1 << combination.bits)[:, None]
        for place, others in _without_each(combination.columns):
            for parts in ([self._seen(others)], [self._seen((column,)) for column in others]):
                if math.prod(map(len, parts)) * len(patterns) <= _MOST_GUESSES:
                    yield place, _product([*parts, patterns])

    def _seen(self, columns: tuple[int, ...]) -> Ints:
        """[entries, columns] the hashes that any table has together."""
        found = [
            entries[:, [each.columns.index(column) for column in columns]]
            for each, entries in self.entries.items()
            if set(columns) <= set(each.columns)
        ]
        self._count(sum(map(len, found)))
        return _distinct(np.concatenate(found))

    def _extend(self, combination: Combination, sources: Iterator[tuple[int, Ints]]) -> None:
        # Each source gets all the keys, lest a chance solution hide the real one.
        for place, guesses in sources:
            self._count(len(guesses) + len(keys := self._keys[combination]))
            self._add(combination, _completed(combination, keys, place, guesses))
            if np.isin(keys, keys_of(combination, self.entries[combination])).all():
                return

    def _add(self, combination: Combination, entries: Ints) -> None:
        self.entries[combination] = _distinct(np.concatenate([self.entries[combination], entries]))

    def _count(self, trials: int) -> None:
        self._trials += trials
        limits.KEY_TRIALS.check(self._trials)


def _without_each(columns: tuple[int, ...]) -> list[tuple[int, tuple[int, ...]]]:
    return [(place, columns[:place] + columns[place + 1 :]) for place in range(len(columns))]


def _distinct(rows: Ints) -> Ints:
    if len(rows) < 2 or not rows.shape[1]:
        return rows[:1]
    rows = rows[np.lexsort(rows.T)]
    kept: Ints = rows[np.append(True, (rows[1:] != rows[:-1]).any(axis=1))]
    return kept


def _product(parts: list[Ints]) -> Ints:
    """Every way to take a row of each, side by side."""
    rows = np.zeros((1, 0), np.int64)
    for part in parts:
        rows = np.hstack([np.repeat(rows, len(part), axis=0), np.tile(part, (len(rows), 1))])
    return rows


def _unweighting(combination: Combination, place: int) -> np.uint64:
    """Times this, a key holds the hash at that place just once."""
    return np.uint64(pow(_MULTIPLIER, place - len(combination.columns) - combination.bits - 1, 2**64))


def _completed(combination: Combination, keys: Array, place: int, guesses: Ints) -> Ints:
    """Each guess with every hash that makes it one of the keys."""
    entries, factor = np.insert(guesses, place, 0, axis=1), _unweighting(combination, place)
    sums, wanted = keys_of(combination, entries) * factor, np.sort(keys * factor)
    first, end = np.searchsorted(wanted, low := sums - np.uint64(2**31)), sums + np.uint64(2**31)
    counts = np.searchsorted(wanted, end) - first + np.where(end < low, len(wanted), 0)
    limits.COUNTER_ENTRIES.check(int(counts.sum()))
    entries = np.repeat(entries, counts, axis=0)
    entries[:, place] = (wanted.take(runs(first, counts), mode="wrap") - np.repeat(sums, counts)).view(
        np.int64
    )
    return entries


def _all_pairs(combination: Combination, keys: Array) -> Ints:
    """Every entry of two columns that has one of these keys. Each key has about one for each bit pattern.

    The pairs that add nothing to a key form a lattice, so these lie around its point nearest to any solution.
    """
    entries = np.insert(np.arange(1 << combination.bits)[:, None], [0, 0], 0, axis=1)
    second = ((keys[:, None] - keys_of(combination, entries)) * _unweighting(combination, 1)).view(np.int64)
    basis = _short_basis()
    nearest = np.rint(second.reshape(-1, 1) * np.linalg.inv(basis.astype(np.float64))[1]).astype(np.int64)
    found = []
    for step in _product([np.arange(-2, 3)[:, None]] * 2):
        pairs = second.reshape(-1, 1) * [0, 1] - (nearest + step) @ basis
        fits = np.flatnonzero((pairs == pairs.astype(np.int32)).all(axis=1))
        found.append(np.column_stack([pairs[fits], fits % len(entries)]))
    return np.concatenate(found)


def _short_basis() -> Ints:
    """[2, 2] of the pairs for which multiplier × first + second is 0, by Gauss's reduction."""
    long, short = np.array([0, 2**64], object), np.array([1, -_MULTIPLIER], object)
    while short @ short < long @ long:
        long, short = short, long - (2 * (long @ short) + short @ short) // (2 * (short @ short)) * short
    return np.array([long, short], np.int64)
