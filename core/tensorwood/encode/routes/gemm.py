"""The C/D/V form, with padded trees stacked so that one product serves them all."""

import numpy as np

from tensorwood.encode import costs
from tensorwood.encode.builder import Builder
from tensorwood.encode.costs import Cost
from tensorwood.encode.routes.route import GroupShape, Route, Routed, RouteInput, RouteOptions
from tensorwood.encode.strategy import Strategy
from tensorwood.model.arrays import Ints
from tensorwood.model.matrices import matrices

_TF32_INTEGERS = 2048
"""CUDA's matrix product keeps 11 bits of each operand, so larger integers stay out of it."""


class Gemm(Route):
    strategy = Strategy.GEMM

    def cost(self, shape: GroupShape, options: RouteOptions) -> Cost:
        leaves = shape.trees * shape.leaves
        cost = options.asking(leaves) + costs.INVERSION.over(leaves) + costs.MATCH.over(leaves, 1, 8 * leaves)
        cost += costs.MULTIPLY_ADD.over(leaves * shape.leaves, 1, 4 * leaves * (shape.leaves - 1))
        return cost + costs.SLOT.over(shape.trees, 1, leaves * options.slot_bytes)

    def emit(self, b: Builder, given: RouteInput, trees: Ints) -> Routed:
        forest, tests = given.numbering.forest, given.columns.tests
        n_leaves = int(forest.tree_leaves[trees].max())
        shape = (len(trees), max(1, n_leaves - 1))
        column, cut, inverted = np.zeros(shape, np.int32), np.full(shape, np.inf), np.zeros(shape, bool)
        C = np.zeros((len(trees), n_leaves, shape[1]), np.float32)  # transposed, as rows are on the last axis
        D = np.full((len(trees), n_leaves, 1), -1)  # A padding leaf's P·C is 0, so it never matches.
        leaves = []
        for place, tree in enumerate(trees):
            m = matrices(forest, int(tree))
            used = slice(len(m.splits))
            column[place, used], cut[place, used] = tests.column[m.splits], tests.cut[m.splits]
            inverted[place, used] = ~tests.holds_left[m.splits]
            C[place, : len(m.leaves), used] = m.C.T
            D[place, : len(m.leaves), 0] = m.D
            leaves.append(m.leaves)

        P = given.columns.passes(b, column, cut)  # [trees, splits, rows]
        if inverted.any():
            P = b.op("Abs", b.op("Sub", P, b.table("inverted", inverted[..., None])))
        E = b.flag("Equal", b.op("MatMul", b.table("C", C), P), b.table("D", D))  # [trees, leaves, rows]
        # E·V is read as V[E·(0, 1, 2, …)], which keeps the leaf values out of TF32.
        numbers = np.arange(n_leaves)
        if n_leaves <= _TF32_INTEGERS:
            leaf = b.op("MatMul", b.table("leaf_number", numbers[None]), E)
        else:
            leaf = b.reduce("ReduceSum", b.op("Mul", E, b.table("leaf_number", numbers[:, None])), 1)
        slot = b.cast(b.reshape(leaf, len(trees), -1), np.int32)
        return Routed(trees, slot, forest.tree_leaves[trees], np.concatenate(leaves))
