"""Take a word's worth of rows down each tree at once, with no look-up for any one row.

At a split, `passed = reach & test` and `failed = reach − passed`. Sums of such planes are the bits of a
slot. The three forms differ in what those bits mean.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.bits.planes import Planes, fetch_lines, summed
from tensorwood.encode.bits.words import Words
from tensorwood.encode.builder import Builder
from tensorwood.encode.costs import Cost
from tensorwood.encode.routes.lookup import TOO_MANY, answer_table
from tensorwood.encode.routes.route import GroupShape, Route, Routed, RouteInput, RouteOptions
from tensorwood.encode.strategy import Strategy
from tensorwood.model.arrays import Ints

MOST_LEVELS = 8
_MOST_LEAVES = 1024
_LEAVES_AT_ONCE = 16_384
"""Of uneven trees, whose planes are all held until their leaves are numbered."""
_SHARED_BITS = 4
"""Slots of no more bits share a byte, and so the work of unpacking it, between two trees."""

Code = tuple[list[str], Ints]
"""The slot's bits, lowest first, each [trees, words]; and [trees, slots] the node that each slot means."""


class Sliced(Route):
    strategy = Strategy.SLICED

    @abstractmethod
    def _bits(self, shape: GroupShape) -> int: ...

    @abstractmethod
    def _plane_cost(self, shape: GroupShape, words: Words) -> Cost: ...

    @abstractmethod
    def _code(self, b: Builder, given: RouteInput, planes: Planes, trees: Ints) -> Code: ...

    def cost(self, shape: GroupShape, options: RouteOptions) -> Cost:
        assert options.words
        bits, lines = max(1, self._bits(shape)), shape.trees
        if bits <= _SHARED_BITS and lines > 1:
            bits, lines = 2 * bits, -(-lines // 2)
        unpacking = costs.UNPACKING.over(lines, -(-bits // 8))
        slots = costs.SLOT.over(shape.trees, 1, shape.trees * options.slot_bytes << bits)
        return self._plane_cost(shape, options.words) + unpacking + slots

    def emit(self, b: Builder, given: RouteInput, trees: Ints) -> Routed:
        planes, count = given.planes, len(trees)
        assert planes
        code, node = self._code(b, given, planes, trees)

        def byte(bits: list[str]) -> str:
            return planes.padding.removed(planes.words.unpack(b, bits))

        if count > 1 and len(code) <= _SHARED_BITS:
            # Of an odd number of trees, the middle one is in both halves.
            half, size = -(-count // 2), node.shape[1]
            both = byte([b.slice(bit, at, at + half, 0) for at in (0, count - half) for bit in code])
            slot = b.concat([both, b.slice(both, 1, half, 0) if count % 2 else both])
            node = np.concatenate([np.tile(node[:half], size), np.repeat(node[half:], size, axis=1)])
        else:
            slot = byte(code[:8])
        slot = b.cast(slot, np.int32)
        if len(code) > 8:
            slot = b.op("Add", slot, b.op("Mul", b.cast(byte(code[8:]), np.int32), b.constant(256, np.int32)))
        return Routed(trees, slot, np.full(count, node.shape[1]), node.ravel())


class SlicedTests(Sliced):
    """Each bit is one of the tree's distinct tests, as in `LookupRoute`. For oblivious trees."""

    @classmethod
    def fitting(cls, shape: GroupShape, options: RouteOptions) -> Iterator[Self]:
        if options.words and shape.tests != TOO_MANY:
            yield cls(max(shape.depth, shape.tests))

    def _bits(self, shape: GroupShape) -> int:
        return shape.tests

    def _plane_cost(self, shape: GroupShape, words: Words) -> Cost:
        return costs.planes_fetched(shape.trees * shape.tests, costs.TEST_PLANE, shape.tests)

    def _code(self, b: Builder, given: RouteInput, planes: Planes, trees: Ints) -> Code:
        asking, node = answer_table(given.numbering.forest, given.columns.tests, trees, self.top_levels)
        return planes.fetch(b, list(asking)), node


class SlicedLevels(Sliced):
    """Bit l is the turn at level l, in trees that are padded to be complete. Walks can start this way."""

    @classmethod
    def fitting(cls, shape: GroupShape, options: RouteOptions) -> Iterator[Self]:
        if options.words and shape.depth <= MOST_LEVELS:
            yield cls(max(1, shape.depth))

    def _bits(self, shape: GroupShape) -> int:
        return self.top_levels

    def _plane_cost(self, shape: GroupShape, words: Words) -> Cost:
        places = 2**self.top_levels - 1
        pieces = places // _stacked(shape.trees, words) + self.top_levels
        return costs.planes_fetched(shape.trees * places, costs.EVEN_SPLIT, 7 * pieces // 2)

    def _code(self, b: Builder, given: RouteInput, planes: Planes, trees: Ints) -> Code:
        forest, holds_left = given.numbering.forest, given.columns.tests.holds_left
        at = [forest.roots[None, trees]]  # for each level, [places, trees]
        for _ in range(self.top_levels):
            above = at[-1]
            sides = (forest.left[above] + (passed != holds_left[above]) for passed in (False, True))
            at.append(np.concatenate([np.where(forest.is_leaf[above], above, side) for side in sides]))
        most = _stacked(len(trees), planes.words)
        pieces = [piece for level in at[:-1] for piece in np.split(level, max(1, len(level) // most))]
        tests = iter(planes.fetch(b, pieces))

        code, reach = [], [planes.words.every_row(b)]
        for level in range(self.top_levels):
            passed = [b.op("BitwiseAnd", each, next(tests)) if level else next(tests) for each in reach]
            code.append(_over_places(b, passed, min(2**level, most), len(trees)))
            if level + 1 < self.top_levels:
                reach = [b.op("Sub", *pair) for pair in zip(reach, passed, strict=True)] + passed
                reach = [b.concat(reach)] if 2 ** (level + 1) <= most else reach
        return code, at[-1].T


class SlicedLeaves(Sliced):
    """The bits are those of the leaf's number, and only real splits are paid for. For deep, uneven trees."""

    @classmethod
    def fitting(cls, shape: GroupShape, options: RouteOptions) -> Iterator[Self]:
        if options.words and 2 < shape.leaves <= _MOST_LEAVES:
            yield cls(shape.depth)

    def _bits(self, shape: GroupShape) -> int:
        return (shape.leaves - 1).bit_length()

    def _plane_cost(self, shape: GroupShape, words: Words) -> Cost:
        parts = -(-shape.trees * shape.leaves // _LEAVES_AT_ONCE)
        kernels = parts * (5 * shape.depth + 6 * self._bits(shape)) + shape.trees * shape.leaves // 170
        return costs.planes_fetched(3 * shape.trees * shape.leaves, costs.UNEVEN_SPLIT, kernels)

    def _code(self, b: Builder, given: RouteInput, planes: Planes, trees: Ints) -> Code:
        forest = given.numbering.forest
        sizes = forest.tree_leaves[trees]
        bits = max(1, int(sizes.max() - 1).bit_length())
        parts = np.array_split(trees, -(-len(trees) * int(sizes.max()) // _LEAVES_AT_ONCE))
        codes = [self._leaf_bits(b, given, planes, part, bits) for part in parts]
        node = forest.leaf_nodes(trees[:, None], np.minimum(np.arange(2**bits), sizes[:, None] - 1))
        return [b.concat(bit) for bit in zip(*codes, strict=True)], node

    def _leaf_bits(self, b: Builder, given: RouteInput, planes: Planes, trees: Ints, bits: int) -> list[str]:
        forest, holds_left = given.numbering.forest, given.columns.tests.holds_left
        # A tree that is one leaf asks some test all the same, and neither side of it is read.
        levels, below, onward = [forest.roots[trees]], [], []
        while len(splits := levels[-1]):
            sides = (forest.left[splits] + (passed != holds_left[splits]) for passed in (False, True))
            below.append(np.concatenate([np.where(forest.is_leaf[splits], splits, side) for side in sides]))
            onward.append(np.flatnonzero(~forest.is_leaf[below[-1]]))
            levels.append(below[-1][onward[-1]])

        reach, stacks = planes.words.every_row(b), []
        tests = planes.fetch(b, levels[:-1])
        if len(tests) > 1:
            table = b.table("onward", np.concatenate(onward), np.int32)
            going_on = b.split(table, [len(each) for each in onward[:-1]])
        for level, test in enumerate(tests):
            passed = b.op("BitwiseAnd", reach, test) if level else test
            stacks.append(b.concat([b.op("Sub", reach, passed), passed]))
            if level + 1 < len(tests):
                reach = b.op("Gather", stacks[-1], going_on[level])

        nodes = np.concatenate(below)
        leaves = np.flatnonzero(forest.leaf_id[nodes] > 0)  # Leaf 0 sets no bit.
        line = np.full((2**bits, len(trees)), len(nodes))  # which is that of a plane with no rows
        line[forest.leaf_id[nodes[leaves]], np.searchsorted(trees, forest.tree[nodes[leaves]])] = leaves
        places = min(_stacked(len(trees), planes.words), 2**bits)
        every_plane = b.concat([*stacks, b.op("Sub", tests[0], tests[0])])
        pieces = fetch_lines(b, every_plane, "leaf_plane", np.split(line, 2**bits // places))

        code: list[str] = []
        for bit in reversed(range(bits)):
            if len(pieces) == 1:
                places //= 2
                pieces = b.split(pieces[0], [places * len(trees)] * 2)
            lower, upper = pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]
            code.insert(0, _over_places(b, upper, places, len(trees)))
            pieces = [b.op("Add", *pair) for pair in zip(lower, upper, strict=True)] if bit else []
        return code


def _stacked(trees: int, words: Words) -> int:
    """How many places in the trees have their planes in one tensor: a power of two."""
    return 1 << max(0, (words.piece_lines // trees).bit_length() - 1)


def _over_places(b: Builder, pieces: list[str], places: int, trees: int) -> str:
    """Pieces of [places × trees, words] -> [trees, words]. A row is at one place of a tree, so Add is OR."""
    total = summed(b, pieces)
    while places := places // 2:
        total = b.op("Add", *b.split(total, [places * trees] * 2))
    return total
