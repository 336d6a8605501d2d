"""Set and equality splits: code each categorical feature once, and hold each set as a bit per code."""

from dataclasses import dataclass

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.encode.builder import Builder
from tensorwood.encode.search import count_below, padded
from tensorwood.model.arrays import Array, Bools, Floats, Ints, offsets, runs
from tensorwood.model.forest import Forest, Rule

WORD_BITS = 24
"""Bits that a float32 holds exactly. Bit operators are missing from WebGPU and from older CUDA builds."""

NEGATIONS = (Rule.NE, Rule.NOT_IN)
"""Under these a member goes right."""

_MISSING, _UNLISTED, _FIRST_MEMBER = range(3)
_MOST_WORDS = 2**28


@dataclass(frozen=True, eq=False)
class SetTests:
    """A source is a feature under one rounding. Its codes are: missing, unlisted, then its members.

    Under IN_RANGES the members are cuts, and a value takes the code of the highest one that it exceeds.
    """

    feature: Ints  # [sources]
    rule: Ints  # [sources] IN, IN_FLOOR, IN_TRUNC or IN_RANGES, ascending
    members: list[Floats]  # per source, sorted
    source: Ints  # [tests]
    first_word: Ints  # [tests + 1]
    words: Ints  # in a test's words, bit `code` is set when it holds

    def __len__(self) -> int:
        return len(self.source)

    @property
    def n_codes(self) -> Ints:
        """[sources]"""
        return np.array([len(members) + _FIRST_MEMBER for members in self.members], np.int64)

    def holds(self, tests: Ints, codes: Ints) -> Bools:
        word = self.words[self.first_word[tests] + codes // WORD_BITS]
        held: Bools = word >> codes % WORD_BITS & 1 == 1
        return held


def set_tests(forest: Forest, splits: Ints, dtype: type[np.floating]) -> tuple[SetTests, Ints]:
    """The distinct tests that these splits ask, and the test of each. It holds for members."""
    rule = forest.rule[splits].astype(np.int64)
    source = np.where(np.isin(rule, [Rule.EQ, *NEGATIONS]), Rule.IN, rule) * forest.n_features
    sources, source = np.unique(source + forest.feature[splits], return_inverse=True)
    order, start = np.argsort(source, kind="stable"), offsets(np.bincount(source))
    pool = np.concatenate([forest.sets.members, forest.threshold[splits]])
    test = np.zeros(len(splits), np.int64)
    all_members, all_words, n_tests = [], [], 0
    for index in range(len(sources)):
        at = order[start[index] : start[index + 1]]
        nodes = splits[at]
        listed = forest.rule[nodes] >= Rule.IN
        first, end = forest.sets.start[forest.set_id[nodes]], forest.sets.start[forest.set_id[nodes] + 1]
        sizes = np.where(listed, end - first, 1)
        values = pool[runs(np.where(listed, first, len(forest.sets.members) + at), sizes)]
        coding = _code_ranges if rule[at[0]] == Rule.IN_RANGES else _code_members
        members, owner, code = coding(values, sizes, dtype)
        missing_holds = np.flatnonzero(forest.missing_left[nodes] != np.isin(rule[at], NEGATIONS))
        words = _pack(
            np.concatenate([owner, missing_holds]),
            np.concatenate([code, np.full(len(missing_holds), _MISSING)]),
            len(at),
            len(members) + _FIRST_MEMBER,
        )
        words, distinct = np.unique(words, axis=0, return_inverse=True)
        test[at] = n_tests + distinct.ravel()
        n_tests += len(words)
        all_members.append(members.astype(dtype))
        all_words.append(words)
    counts, widths = np.array([words.shape for words in all_words], np.int64).reshape(-1, 2).T
    return SetTests(
        feature=sources % forest.n_features,
        rule=sources // forest.n_features,
        members=all_members,
        source=np.repeat(np.arange(len(sources)), counts),
        first_word=offsets(np.repeat(widths, counts)),
        words=np.concatenate([np.zeros(0, np.int32), *all_words], axis=None),
    ), test


def _code_members(values: Floats, sizes: Ints, dtype: type[np.floating]) -> tuple[Floats, Ints, Ints]:
    """From sets laid end to end: the source's members, and each pair of a set and a code that it holds."""
    with np.errstate(over="ignore"):
        possible = values.astype(dtype) == values  # No input can equal the rest.
    members, code = np.unique(values[possible], return_inverse=True)
    return members, np.repeat(np.arange(len(sizes)), sizes)[possible], code + _FIRST_MEMBER


def _code_ranges(ends: Floats, sizes: Ints, dtype: type[np.floating]) -> tuple[Floats, Ints, Ints]:
    """Likewise, from the ends of ranges. A value is at or past an end when it exceeds the float before."""
    with np.errstate(over="ignore", under="ignore"):
        nearest = ends.astype(dtype)
        before = np.where(nearest < ends, nearest, np.nextafter(nearest, dtype(-np.inf))) + dtype(0)
    cuts = np.unique(before[ends > -np.inf])
    code = np.where(ends > -np.inf, np.searchsorted(cuts, before) + _FIRST_MEMBER, _UNLISTED)
    owner, place = np.repeat(np.arange(len(sizes)), sizes), runs(np.zeros_like(sizes), sizes)
    stop = np.where(place + 1 < sizes[owner], np.roll(code, -1), len(cuts) + _FIRST_MEMBER)
    lengths = np.where(place % 2 == 0, stop - code, 0)
    return cuts, np.repeat(owner, lengths), runs(code, lengths)


def _pack(owner: Ints, code: Ints, n_sets: int, n_codes: int) -> Ints:
    width = -(-n_codes // WORD_BITS)
    if n_sets * width > _MOST_WORDS:
        raise ModelError(
            f"One feature has {n_codes:,} categories in {n_sets:,} splits, whose table would take "
            f"{n_sets * width * 4 / 1e9:.1f} GB. Train with fewer categories."
        )
    words = np.zeros((n_sets, width), np.int32)
    np.bitwise_or.at(words, (owner, code // WORD_BITS), (1 << code % WORD_BITS).astype(np.int32))
    return words


def emit_codes(b: Builder, sets: SetTests, features: str, dtype: type[np.floating]) -> str:
    """[features, rows] -> [sources, rows] float32"""
    parts = []
    for rule in np.unique(sets.rule):
        sources = np.flatnonzero(sets.rule == rule)
        values = b.select(features, "category_feature", sets.feature[sources])
        present = b.cast(b.present(values, dtype), np.float32)  # First, as Floor can make a number of NaN.
        if rule == Rule.IN_FLOOR:
            values = b.op("Floor", values)
        elif rule == Rule.IN_TRUNC:
            negative = b.op("Less", values, b.constant(0, dtype))
            values = b.op("Where", negative, b.op("Ceil", values), b.op("Floor", values))
        coding = _range_codes if rule == Rule.IN_RANGES else _member_codes
        parts.append(b.op("Mul", coding(b, values, [sets.members[at] for at in sources], dtype), present))
    return b.concat(parts)


def _member_codes(b: Builder, values: str, members: list[Floats], dtype: type[np.floating]) -> str:
    rank = count_below(b, values, members, dtype)
    nearest = b.pick(b.table("members", padded(members, np.nan), dtype), b.cast(rank, np.int32), 1)
    listed = b.op("Mul", b.op("Add", rank, b.constant(1)), b.flag("Equal", values, nearest))
    return b.op("Add", listed, b.constant(_UNLISTED))


def _range_codes(b: Builder, values: str, cuts: list[Floats], dtype: type[np.floating]) -> str:
    # A GPU flushes a subnormal cut to zero, so the rank of zero is worked out here.
    of_zero = b.table("rank_of_zero", [[np.count_nonzero(row < 0)] for row in cuts])
    is_zero = b.op("Equal", values, b.constant(0, dtype))
    rank = b.op("Where", is_zero, of_zero, count_below(b, values, cuts, dtype))
    return b.op("Add", rank, b.constant(_UNLISTED))


def emit_flags(b: Builder, sets: SetTests, tests: Ints, codes: str) -> str:
    """[sources, rows] -> [tests, rows] bool"""
    code = b.cast(codes, np.int32)
    every_code = np.arange(sets.n_codes.max())
    widths = np.diff(sets.first_word)[tests]
    words = sets.words[runs(sets.first_word[tests], widths)]

    def for_each_test(word: str, by_code: Array) -> str:
        by_source = b.pick_flat(b.table(word, by_code), code, len(sets.members), -1)
        return b.select(by_source, "set_source", sets.source[tests])

    if widths.max() > 1:
        within = b.cast(for_each_test("word_of_code", every_code // WORD_BITS), np.int32)
        at = b.op("Add", within, b.table("first_word", offsets(widths)[:-1, None], np.int32))
        word = b.pick_flat(b.table("set_words", words), at, len(tests), -1)
    else:
        word = b.table("set_words", words[:, None])
    # Scaling by a power of two moves the wanted bit to just after the point, exactly.
    shifted = b.op("Mul", for_each_test("scale_of_code", np.exp2(-1.0 - every_code % WORD_BITS)), word)
    return b.op("GreaterOrEqual", b.op("Sub", shifted, b.op("Floor", shifted)), b.constant(0.5))
