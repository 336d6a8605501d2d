"""Counters of combinations as tensor operators, with no hash in sight.

A combination's entries form a trie with a level for each column's code, and one for its bits. All the
combinations of one length go down their tries side by side. Every number is a float32 and none is rounded:
they are codes, places in a level, and values taken from a table.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tensorwood.base import limits
from tensorwood.encode.builder import Builder
from tensorwood.formats.compose import Composer
from tensorwood.model.arrays import Ints, offsets
from tensorwood.model.features import Feature
from tensorwood.model.lookups import Lookup
from tensorwood.model.steps import Step

_Columns = Callable[[list[int]], str]


def derive(
    composer: Composer,
    lookups: Sequence[Lookup],
    features: Sequence[Feature],
    sources: Sequence[Step],
    numbers: _Columns,
) -> list[Step]:
    """The derived columns of lookups that are in order of length.

    They read `features`, which come from `sources`. `numbers` gives numeric ones as a tensor.
    """

    def codes(columns: list[int]) -> str:
        return composer.columns(sources[at].column for at in columns)

    writer = _Writer(composer.b, codes, numbers, [len(each.categories or ()) for each in features])
    is_raw = [step.function is None and step.column < len(composer.raw) for step in sources]
    steps = []
    for _, group in itertools.groupby(lookups, lambda each: each.length):
        alike = list(group)
        steps += composer.derive(
            composer.b.cast(writer.write(alike), np.float64),
            [name for each in alike for name in each.names],
            [composer.origins(sources[at] for at in each.origins) for each in alike for _ in each.names],
            unrounded=all(is_raw[at] for each in alike for at in each.origins),
            credited=[
                composer.origins(sources[at] for at in each.columns) for each in alike for _ in each.names
            ],
        )
    composer.lookups += [each.moved([step.column for step in sources]) for each in lookups]
    return steps


class _Writer:
    """`unseen` has each column's count of categories."""

    def __init__(self, b: Builder, codes: _Columns, numbers: _Columns, unseen: list[int]) -> None:
        self._b, self._given_codes, self._numbers, self._unseen = b, codes, numbers, unseen

    def write(self, lookups: Sequence[Lookup]) -> str:
        """[rows, counters] float32, for lookups of one length."""
        b = self._b
        used = sorted({column for each in lookups for column in each.columns})
        with_bits = [each for each in lookups if each.length > len(each.columns)]
        codes = b.concat([self._codes(used), *([self._patterns(with_bits)] if with_bits else [])])
        # The first level is a plain table, so the column with the most categories goes there.
        reads, paths, sizes = [], [], []
        for each in lookups:
            size = [self._unseen[column] + 1 for column in each.columns]
            order = [*np.argsort(size, kind="stable")[::-1], len(size)][: each.length]
            pattern = len(used) + with_bits.index(each) if each in with_bits else 0
            reads.append(np.append(np.searchsorted(used, each.columns), pattern)[order])
            paths.append(each.entries[:, order])
            sizes.append(max(size))
        counts = np.array([*map(len, paths)])
        starts, path = offsets(np.array(sizes)), np.concatenate(paths)
        limits.COUNTER_ENTRIES.check(max(len(path), int(starts[-1])))
        first, *later = (b.select(codes, "reads", level) for level in np.transpose(reads))
        node, count = path[:, 0] + np.repeat(starts[:-1], counts), int(starts[-1])
        at = b.op("Add", first, self._by_line("starts", starts[:-1]))
        for code, wanted in zip(path.T[1:], later, strict=True):
            at, node, count = self._descend(len(lookups), at, wanted, node, code, count)
        values = self._values(lookups, at, np.split(node, offsets(counts)[1:-1]))
        return b.op("Transpose", values, perm=[1, 0])

    def _by_line(self, word: str, values: ArrayLike, dtype: type = np.float32) -> str:
        return self._b.table(word, np.reshape(values, (-1, 1)), dtype)

    def _lines(self, matrix: str) -> str:
        """[columns, rows] float32"""
        return self._b.op("Transpose", self._b.cast(matrix, np.float32), perm=[1, 0])

    def _codes(self, columns: list[int]) -> str:
        """[columns, rows] with the code of the unseen for whatever is no code, as the trees take it."""
        b, given = self._b, self._lines(self._given_codes(columns))
        unseen = self._by_line("unseen", [self._unseen[column] for column in columns])
        codes = b.op(
            "Min", b.op("Where", b.at_least(given, b.constant(0), np.float32), given, unseen), unseen
        )
        return b.op("Where", b.op("Greater", codes, b.op("Floor", codes)), unseen, codes)

    def _patterns(self, lookups: Sequence[Lookup]) -> str:
        """[lookups, rows] each one's bits as a number."""
        b, flags = self._b, []
        above = list(dict.fromkeys(test for each in lookups for test in each.above))
        equal = list(dict.fromkeys(test for each in lookups for test in each.equal))
        if above:
            given = self._lines(self._numbers([column for column, _, _ in above]))
            nan = self._by_line("nan", [np.inf if is_above else -np.inf for _, _, is_above in above])
            given = b.op("Where", b.present(given, np.float32), given, nan)
            flags.append(
                b.flag("Greater", given, self._by_line("borders", [border for _, border, _ in above]))
            )
        if equal:
            codes = self._codes([column for column, _ in equal])
            flags.append(b.flag("Equal", codes, self._by_line("categories", [code for _, code in equal])))
        place: dict[object, int] = {test: at for at, test in enumerate([*above, *equal])}
        index = np.zeros((max(len(each.above + each.equal) for each in lookups), len(lookups)), np.int64)
        weights = np.zeros((*index.shape, 1))
        for line, each in enumerate(lookups):
            for bit, test in enumerate(each.above + each.equal):
                index[bit, line], weights[bit, line] = place[test], 1 << bit
        bits = b.select(b.concat(flags), "bits", index)  # [bits, lookups, rows]
        return b.total(b.op("Mul", bits, b.table("weights", weights)), 0)

    def _descend(
        self, lines: int, at: str, wanted: str, node: Ints, code: Ints, count: int
    ) -> tuple[str, Ints, int]:
        """One level down, by binary search among a node's children. Node 0 of a lower level is a dead end.

        `at` and `wanted` are [lines, rows]; `node` and `code` are [entries]; the level has `count` nodes.
        """
        b = self._b
        children, child = np.unique(node << 32 | code, return_inverse=True)
        sizes = np.bincount(children >> 32, minlength=count)
        codes, ends = b.table("codes", np.append(-1, children & 2**32 - 1)), np.cumsum(sizes)

        def picked(table: str, place: str) -> str:
            return b.pick_flat(table, b.cast(place, np.int32), lines, -1)

        last = picked(b.table("last", np.where(sizes, ends, 0)), at)
        at = picked(b.table("first", np.where(sizes, ends - sizes + 1, 0)), at)
        for step in reversed(range(int(max(sizes.max() - 1, 0)).bit_length())):
            trial = b.op("Min", b.op("Add", at, b.constant(1 << step)), last)
            at = b.op("Where", b.op("Greater", picked(codes, trial), wanted), at, trial)
        return b.op("Mul", at, b.flag("Equal", picked(codes, at), wanted)), child + 1, len(children) + 1

    def _values(self, lookups: Sequence[Lookup], at: str, nodes: list[Ints]) -> str:
        """[counters, rows]. A lookup's `nodes`, one for each entry, follow one another in the last level."""
        b = self._b
        before = self._by_line("before", offsets(np.array([*map(len, nodes)]))[:-1])
        own = b.op("Max", b.op("Sub", at, before), b.constant(0))
        tables = [
            values[np.append(-1, np.argsort(node))]
            for each, node in zip(lookups, nodes, strict=True)
            for values in each.values
        ]
        owner = np.repeat(np.arange(len(lookups)), [len(each.values) for each in lookups])
        starts = self._by_line("tables", offsets(np.array([*map(len, tables)]))[:-1], np.int32)
        place = b.op("Add", b.cast(b.select(own, "owner", owner), np.int32), starts)
        return b.pick_flat(b.table("values", np.concatenate(tables)), place, len(tables), -1)
