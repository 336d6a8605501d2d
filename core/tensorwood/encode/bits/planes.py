"""A plane for every test that the sliced trees ask, set for the rows that pass it. There are three ways."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.bits.words import Padding, Words
from tensorwood.encode.builder import Builder
from tensorwood.encode.categories import emit_flags
from tensorwood.encode.costs import Cost
from tensorwood.encode.cut_tests import CutTests
from tensorwood.encode.decide import ColumnTensors
from tensorwood.encode.ranks import Ranker
from tensorwood.model.arrays import Ints

_MOST_DIRECT_CUTS = 8
_PLANES_TO_A_TEST = 32
"""So many planes from ranks take as long as one direct test."""
_MOST_RANK_BITS = 16
_MOST_CODES = 256
_CODES_AT_A_TIME = 7

Part = tuple[list[str], Ints, int]
"""Stacks of planes, the line of each test among them all, and the count of those lines."""


@dataclass(frozen=True, eq=False)
class Planes:
    words: Words
    padding: Padding
    tensor: str  # [lines, words]
    line: Ints  # [nodes] of each node's test. Where none was asked for, as at a leaf, it is some other test's

    def fetch(self, b: Builder, nodes: list[Ints]) -> list[str]:
        """For each array, [its nodes, words]."""
        return fetch_lines(b, self.tensor, "test_plane", [self.line[each] for each in nodes])


def fetch_lines(b: Builder, planes: str, word: str, lines: list[Ints]) -> list[str]:
    table = b.table(word, np.concatenate(lines, axis=None), np.int32)
    return [b.op("Gather", planes, each) for each in b.split(table, [each.size for each in lines])]


def summed(b: Builder, planes: list[str]) -> str:
    return reduce(lambda total, plane: b.op("Add", total, plane), planes)


class PlaneMaker:
    """Sorts the tests of these splits by the way that suits them. Tests are numbered as in `distinct`."""

    def __init__(self, tests: CutTests, ranker: Ranker, splits: Ints, words: Words) -> None:
        self.words, self._tests, self._bits = words, tests, ranker.bits
        test_id, self._column, self._cut = tests.distinct
        # Node 0 stands in if no tree splits, so that there is a plane.
        self._asked = np.flatnonzero(np.bincount(test_id[splits if len(splits) else [0]]))

    @cached_property
    def ranked_columns(self) -> Ints:
        """Those with enough tests to pay for ranking."""
        tests = np.bincount(self._column[self._asked], minlength=len(self._bits))[: len(self._bits)]
        pays = (tests > _MOST_DIRECT_CUTS + 2**self._bits / _PLANES_TO_A_TEST) & (
            self._bits <= _MOST_RANK_BITS
        )
        return np.flatnonzero(pays)

    @cached_property
    def _ways(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Tests that are asked one by one; ranked ones; sets by their flags; sets by codes."""
        tests, column = self._tests, self._column[self._asked]
        is_ranked = np.isin(column, self.ranked_columns) & (self._cut[self._asked] < np.inf)
        sets = self._asked[column >= tests.n_ordered]
        source = self._source(sets)
        by_codes = tests.sets.n_codes[source] <= np.minimum(_MOST_CODES, 2 * np.bincount(source)[source])
        direct = self._asked[~is_ranked & (column < tests.n_ordered)]
        return direct, self._asked[is_ranked], sets[~by_codes], sets[by_codes]

    @cached_property
    def _rank_digits(self) -> tuple[int, int, Ints, Ints]:
        """The bits of a rank, and of its low digit. Then the pairs of a high digit and a ranked column that
        are asked, each as one number; and the line of each ranked test among [low digit, pair]."""
        asked, columns = self._ways[1], self.ranked_columns
        column, bits = self._column[asked], int(self._bits[columns].max())
        high, low = np.divmod(asked - np.searchsorted(self._column, column), 1 << bits // 2)
        pairs, pair = np.unique(high * len(columns) + np.searchsorted(columns, column), return_inverse=True)
        return bits, bits // 2, pairs, low * len(pairs) + pair

    def _source(self, sets: Ints) -> Ints:
        return self._tests.sets.source[self._column[sets] - self._tests.n_ordered]

    def _digits(self, sources: Ints) -> Ints:
        return -(-self._tests.sets.n_codes[sources] // _CODES_AT_A_TIME)

    @property
    def cost(self) -> Cost:
        direct, ranked, flagged, coded = self._ways
        codes = _CODES_AT_A_TIME * int(self._digits(np.unique(self._source(coded))).sum())
        packed = len(direct) + len(flagged) + codes
        cost = costs.TEST.over(len(direct) + codes, bool(packed), 8 * len(direct)) + Cost(kernels=12)
        cost += costs.SET_FLAG.over(len(flagged), bool(len(flagged)), 12 * len(flagged))
        cost += costs.PACKING.over(packed, bool(packed))
        if len(ranked):
            bits, low_bits, pairs, _ = self._rank_digits
            cost += costs.UNPACKING.over(len(self.ranked_columns), -(-bits // 8))
            cost += costs.RANK_PLANE.over((len(pairs) + 3 * len(self.ranked_columns)) << low_bits)
        if codes:
            terms = self._digits(self._source(coded))
            cost += costs.RANK_PLANE.over((codes << _CODES_AT_A_TIME) // _CODES_AT_A_TIME)
            cost += costs.planes_fetched(int(terms.sum()), costs.SET_PLANE, 2 * int(np.unique(terms).sum()))
        return cost

    def emit(self, b: Builder, columns: ColumnTensors, ranks: str | None) -> Planes:
        """`ranks` is [ranked columns, rows], where there are any."""
        b.stage = "planes"
        tests, (direct, ranked, flagged, coded) = self._tests, self._ways
        padding = Padding(b, columns.numeric, self.words.row_multiple)
        if len(direct):
            columns = replace(columns, tested=padding.added(columns.tested, len(columns.in_use), tests.dtype))
        codes = ""
        if len(flagged) or len(coded):
            codes = padding.added(columns.codes[0], len(tests.sets.members), np.float32)

        parts = []
        if ranks:
            parts.append((ranked, self._by_rank(b, ranks, padding)))
        if len(direct):
            passed = columns.passes(b, self._column[direct], self._cut[direct])
            parts.append((direct, self._packed(b, passed, len(direct))))
        if len(flagged):
            flags = emit_flags(b, tests.sets, self._column[flagged] - tests.n_ordered, codes)
            parts.append((flagged, self._packed(b, b.cast(flags, np.float32), len(flagged))))
        if len(coded):
            parts.append((coded, self._by_codes(b, codes, coded)))

        line, stacks, first = np.zeros(len(self._column), np.int32), [], 0
        for asked, (own_stacks, own_line, count) in parts:
            line[asked], first = first + own_line, first + count
            stacks += own_stacks
        return Planes(self.words, padding, b.concat(stacks), line[tests.distinct[0]])

    def _packed(self, b: Builder, flags: str, count: int) -> Part:
        return [self.words.pack(b, flags, count)], np.arange(count), count

    def _by_rank(self, b: Builder, ranks: str, padding: Padding) -> Part:
        """A rank exceeds j if its high digit exceeds that of j, or equals it and the low one exceeds."""
        words, count, (n_bits, low_bits, pairs, line) = (
            self.words,
            len(self.ranked_columns),
            self._rank_digits,
        )
        parts = [ranks]
        if n_bits > 8:  # Only from a whole number does a cast keep the lowest bits.
            parts = [b.cast(each, np.int32) for each in (ranks, b.op("Mul", ranks, b.constant(2.0**-8)))]
        parts = [padding.added(b.cast(part, np.uint8), count, np.uint8) for part in parts]
        bits = [bit for part in parts for bit in words.pack_bytes(b, part, count)]
        bits = [b.reshape(bit, 1, -1) for bit in bits[:n_bits]]  # each [1, columns × words]
        n_low, n_high = 1 << low_bits, 1 << n_bits - low_bits
        low, high = _exceeding(b, bits[:low_bits]), _exceeding(b, bits[low_bits:])
        *before, nothing = b.split(high, [n_high - 1, 1])
        equal = b.op("Sub", b.concat([b.op("Sub", words.every_row(b), nothing), *before]), high)

        pair = b.table("high_digit", pairs, np.int32)
        equal, high = (b.op("Gather", b.reshape(each, n_high * count, -1), pair) for each in (equal, high))
        low = b.op(
            "Gather", b.reshape(low, n_low, count, -1), b.table("column", pairs % count, np.int32), axis=1
        )
        passed = b.op("BitwiseAnd", b.reshape(low, n_low, -1), b.reshape(equal, -1))
        planes = b.op("Add", passed, b.reshape(high, -1))  # [low digits, pairs × words]
        return [b.reshape(planes, n_low * len(pairs), -1)], line, n_low * len(pairs)

    def _by_codes(self, b: Builder, codes: str, asked: Ints) -> Part:
        """A few codes make a digit, all of whose subsets get a plane. A set adds up one from each digit."""
        sets, size = self._tests.sets, _CODES_AT_A_TIME
        sources, place = np.unique(self._source(asked), return_inverse=True)
        counts = self._digits(sources)
        first, n_digits = np.cumsum(counts) - counts, int(counts.sum())
        code = (np.arange(n_digits) - np.repeat(first, counts)) * size + np.arange(size)[:, None]
        values = b.select(codes, "code_source", np.tile(np.repeat(sources, counts), size))
        is_code = b.flag("Equal", values, b.table("code", code.reshape(-1, 1)))
        singles = b.split(b.reshape(self.words.pack(b, is_code, code.size), size, -1), [1] * size)
        subsets = b.op("Sub", singles[0], singles[0])  # [subsets, digits × words]
        for single in singles:
            subsets = b.concat([subsets, b.op("Add", subsets, single)])
        subsets = b.reshape(subsets, n_digits << size, -1)

        stacks, order = [], np.argsort(counts[place], kind="stable")
        for count in np.unique(counts):
            chosen = np.flatnonzero(counts[place] == count)
            every = np.arange(count * size)[:, None]
            exists = every < sets.n_codes[sources[place[chosen]]]
            held = sets.holds(self._column[asked[chosen]] - self._tests.n_ordered, every * exists) & exists
            subset = (held.reshape(count, size, -1) << np.arange(size)[:, None]).sum(axis=1)
            lines = subset * n_digits + first[place[chosen]] + np.arange(count)[:, None]  # [digits, sets]
            stacks.append(summed(b, fetch_lines(b, subsets, "set_plane", list(lines))))
        return stacks, np.argsort(order), len(asked)


def _exceeding(b: Builder, bits: list[str]) -> str:
    """A number's bits, lowest first, each [1, any] -> [j, any]: where it exceeds j."""
    above = b.concat([bits[0], b.op("Sub", bits[0], bits[0])])
    for bit in bits[1:]:
        both = b.op("BitwiseAnd", above, bit)
        above = b.concat([b.op("Add", b.op("Sub", above, both), bit), both])
    return above
