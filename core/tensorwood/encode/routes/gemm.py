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
"""CUDA's matrix product keeps 11 bits of each operand, so a larger integer goes through it in two parts."""


class Gemm(Route):
    strategy = Strategy.GEMM

    def cost(self, shape: GroupShape, options: RouteOptions) -> Cost:
        leaves = shape.trees * shape.leaves
        cost = (
            options.asking(leaves) + costs.INVERSION.over(leaves) + costs.MATCH.over(leaves, 1, 12 * leaves)
        )
        cost += costs.MULTIPLY_ADD.over(leaves * shape.leaves, 1, 4 * leaves * (shape.leaves - 1))
        return cost + costs.SLOT.over(shape.trees, 1, leaves * options.slot_bytes)

    def emit(self, b: Builder, given: RouteInput, trees: Ints) -> Routed:
        forest, tests = given.numbering.forest, given.columns.tests
        n_leaves = int(forest.tree_leaves[trees].max())
        shape = (len(trees), max(1, n_leaves - 1))
        column, cut, inverted = np.zeros(shape, np.int32), np.full(shape, np.inf), np.zeros(shape, bool)
        C = np.zeros((len(trees), n_leaves, shape[1]), np.float32)  # transposed, as rows are on the last axis
        D = np.full((len(trees), n_leaves), -1)  # A padding leaf's P·C is 0, so it never matches.
        leaves = []
        for place, tree in enumerate(trees):
            m = matrices(forest, int(tree))
            used = slice(len(m.splits))
            column[place, used], cut[place, used] = tests.column[m.splits], tests.cut[m.splits]
            inverted[place, used] = ~tests.holds_left[m.splits]
            C[place, : len(m.leaves), used] = m.C.T
            D[place, : len(m.leaves)] = m.D
            leaves.append(m.leaves)

        P = given.columns.passes(b, column, cut)  # [trees × splits, rows]
        if inverted.any():
            P = b.op("Abs", b.op("Sub", P, b.table("inverted", inverted.reshape(-1, 1))))
        turns = b.op("MatMul", b.table("C", C), b.reshape(P, *shape, -1))  # [trees, leaves, rows]
        E = b.flag("Equal", b.reshape(turns, D.size, -1), b.table("D", D.reshape(-1, 1)))
        E = b.reshape(E, *D.shape, -1)
        # E·V is read as V[E·(0, 1, 2, …)], which keeps the leaf values out of TF32. Each tree has its own
        # copy of the numbers, as CUDA multiplies stacks of equal length fastest.
        numbers = np.tile(np.arange(n_leaves), (len(trees), 1, 1))
        low = numbers % _TF32_INTEGERS
        leaf = b.op("MatMul", b.table("leaf_number", low), E)
        if n_leaves > _TF32_INTEGERS:
            leaf = b.op("Add", leaf, b.op("MatMul", b.table("leaf_number", numbers - low), E))
        slot = b.cast(b.reshape(leaf, len(trees), -1), np.int32)
        return Routed(trees, slot, forest.tree_leaves[trees], np.concatenate(leaves))
