"""From a file's weights to the values at a forest's leaves."""

from dataclasses import replace

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.onnx.structure import Votes
from tensorwood.host.normalise import damaged
from tensorwood.model.arrays import Bools, Floats, Ints, offsets, runs
from tensorwood.model.forest import Aggregate, Forest
from tensorwood.model.head import Head


class Leaves:
    """The votes of the leaves that a row can reach."""

    def __init__(self, shape: Forest, votes: Votes, n_outputs: int, aggregate: Aggregate) -> None:
        """`shape` is the assembled structure, whose leaf values are the nodes that `votes` names."""
        if ((votes.output < 0) | (votes.output >= n_outputs)).any():
            damaged(f"a weight belongs to an output outside the model's {n_outputs}")
        self._shape, self._aggregate = shape, aggregate
        keys = votes.node * n_outputs + votes.output
        order = np.argsort(keys, kind="stable")
        first = np.flatnonzero(np.diff(keys[order], prepend=-1))
        merge = {Aggregate.MIN: np.minimum, Aggregate.MAX: np.maximum}.get(aggregate, np.add)
        with np.errstate(all="ignore"):
            weight = merge.reduceat(votes.weight[order], first)
        node, output = np.divmod(keys[order[first]], n_outputs)

        leaves = np.flatnonzero(shape.is_leaf)
        origin = shape.value[leaves, 0].astype(np.int64)
        counts = np.bincount(node, minlength=origin.max() + 1)
        limits.LEAF_VALUES.check(int(counts[origin].sum()))
        picked = runs(offsets(counts)[origin], counts[origin])
        self.node, self.output, self.weight = (
            np.repeat(leaves, counts[origin]),
            output[picked],
            weight[picked],
        )
        if not np.isfinite(self.weight).all():
            damaged("a leaf has a weight that is not finite")
        self.always_votes = bool((self._per_tree(leaves[counts[origin] > 0]) == shape.tree_leaves).any())
        """Whether every row reaches a leaf with a weight."""

        pairs, sizes = np.unique(
            shape.tree[self.node].astype(np.int64) * n_outputs + self.output, return_counts=True
        )
        self._trees, self._outputs = np.divmod(pairs, n_outputs)  # which trees feed which outputs
        self._whole = sizes == shape.tree_leaves[self._trees]
        self.sure: Bools = np.isin(np.arange(n_outputs), self._outputs[self._whole])
        """[outputs] carried by every leaf of some tree, and so for every row."""
        self.used: Bools = np.isin(np.arange(n_outputs), self._outputs)

    def _per_tree(self, nodes: Ints) -> Ints:
        return np.bincount(self._shape.tree[nodes], minlength=self._shape.n_trees)

    def forest(self, base: Floats, head: Head, *, keep_carried: bool = False) -> Forest:
        """`keep_carried` where it matters which outputs no reached leaf speaks for, beyond MIN and MAX."""
        shape, n_outputs = self._shape, len(base)
        fed = np.bincount(self._trees, minlength=shape.n_trees)
        tree_output = np.zeros(shape.n_trees, np.int64)
        if fed.max() <= 1:
            width, column = 1, np.zeros_like(self.output)
            tree_output[self._trees] = self._outputs
        else:
            width, column = n_outputs, self.output
        limits.LEAF_VALUES.check(shape.n_nodes * width)
        value = np.zeros((shape.n_nodes, width))
        value[self.node, column] = self.weight
        carried = None
        sparse = len(self.node) < shape.tree_leaves.sum() * width
        if keep_carried or (sparse and self._aggregate in (Aggregate.MIN, Aggregate.MAX)):
            carried = np.zeros(value.shape, bool)
            carried[self.node, column] = True
        return replace(
            shape,
            tree_output=tree_output,
            value=value,
            base=base,
            aggregate=self._aggregate,
            head=head,
            carried=carried,
        )
