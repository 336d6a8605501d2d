"""The nodes and weights of the tree operators, in one form for all three."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.onnx.attributes import Attributes
from tensorwood.host.normalise import damaged
from tensorwood.host.walk import CLASSIFIER
from tensorwood.model.arrays import Array, Bools, Floats, Ints, offsets
from tensorwood.model.assemble import Nodes
from tensorwood.model.forest import NONE, Rule, Sets

Warn = Callable[[str], None]

_LEAF = -1
_MODES = {
    b"BRANCH_LEQ": Rule.LE,
    b"BRANCH_LT": Rule.LT,
    b"BRANCH_GTE": Rule.GE,
    b"BRANCH_GT": Rule.GT,
    b"BRANCH_EQ": Rule.EQ,
    b"BRANCH_NEQ": Rule.NE,
    b"LEAF": _LEAF,
}
_V5_RULES = np.array([Rule.LE, Rule.LT, Rule.GE, Rule.GT, Rule.EQ, Rule.NE, Rule.IN], np.int8)
_DANGLING = -2
_SMALL_SET = 30


@dataclass(frozen=True, eq=False)
class Votes:
    """Each weight in the file, with the node and the output that it belongs to."""

    node: Ints
    output: Ints
    weight: Floats


@dataclass(frozen=True, eq=False)
class Structure:
    nodes: Nodes
    """Each node's `value` is its own index, by which an assembled leaf finds its votes."""
    roots: Ints
    votes: Votes


def read_listed(attributes: Attributes, warn: Warn) -> Structure:
    """TreeEnsembleRegressor and TreeEnsembleClassifier: one list of all nodes, by tree and node id."""
    tree = attributes.ints("nodes_treeids")
    count = len(tree)
    limits.NODES.check(count)
    if not count:
        damaged("a tree operator has no nodes")
    ids = attributes.ints("nodes_nodeids", count)
    find = _Finder(tree, ids)
    rule = attributes.codes("nodes_modes", _MODES, count)
    splits = np.flatnonzero(rule != _LEAF)
    left, right = np.full(count, NONE), np.full(count, NONE)
    left[splits] = find(tree[splits], attributes.ints("nodes_truenodeids", count)[splits])
    right[splits] = find(tree[splits], attributes.ints("nodes_falsenodeids", count)[splits])

    starts = np.flatnonzero(np.diff(tree, prepend=~tree[0]))
    roots = np.sort(starts[np.unique(tree[starts], return_index=True)[1]])
    if len(roots) < len(starts):
        warn(
            "Interleaved trees: the nodes of different trees alternate in the lists, so onnxruntime counts "
            "some subtrees twice. Tensorwood follows the specification, and their predictions will differ."
        )
    prefix = "class" if attributes.op_type == CLASSIFIER else "target"
    output = attributes.ints(f"{prefix}_ids")
    owner = find(*(attributes.ints(f"{prefix}_{name}", len(output)) for name in ("treeids", "nodeids")))
    if (owner == _DANGLING).any():
        damaged("a weight belongs to a node that is not there")
    votes = Votes(owner, output, attributes.numbers(f"{prefix}_weights", len(output)))
    threshold = attributes.numbers("nodes_values", count)
    if attributes.op_type != CLASSIFIER and attributes.integer("n_targets", 0) == 1:
        votes = _with_bare_leaves(votes, rule == _LEAF, threshold, warn)
    nodes = Nodes(
        left=left,
        right=right,
        feature=attributes.ints("nodes_featureids", count),
        threshold=threshold,
        value=np.arange(count),
        rule=rule,
        missing_left=_missing_left(attributes, rule, warn),
        source_id=ids,
    )
    return Structure(_without_nan_thresholds(nodes, rule), roots, votes)


class _Finder:
    """From tree and node ids to positions in the lists."""

    def __init__(self, tree: Ints, ids: Ints) -> None:
        keys = self._key(tree, ids)
        self._order = np.argsort(keys, kind="stable")
        self._keys = keys[self._order]
        if (twice := self._keys[1:] == self._keys[:-1]).any():
            at = self._order[twice.argmax()]
            damaged(f"node {ids[at]} of tree {tree[at]} is listed twice")

    @staticmethod
    def _key(tree: Ints, ids: Ints) -> Ints:
        if len(ids) and (min(tree.min(), ids.min()) < -(2**31) or max(tree.max(), ids.max()) >= 2**31):
            damaged("a tree or node id does not fit 32 bits")
        return (tree << 32) + ids

    def __call__(self, tree: Ints, ids: Ints) -> Ints:
        keys = self._key(tree, ids)
        at = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[at] == keys, self._order[at], _DANGLING)


def _with_bare_leaves(votes: Votes, is_leaf: Bools, threshold: Floats, warn: Warn) -> Votes:
    bare = is_leaf.copy()
    bare[votes.node] = False
    if not len(nodes := np.flatnonzero(bare)):
        return votes
    if threshold[nodes].any():
        warn("Leaf without a weight: as in onnxruntime, it yields its `nodes_values` entry.")
    return Votes(
        np.concatenate([votes.node, nodes]),
        np.concatenate([votes.output, np.zeros_like(nodes)]),
        np.concatenate([votes.weight, threshold[nodes]]),
    )


def _missing_left(attributes: Attributes, rule: Ints, warn: Warn) -> Bools:
    name = "nodes_missing_value_tracks_true"
    flags = attributes.ints(name, len(rule)) if len(attributes.ints(name)) else np.zeros(len(rule), np.int8)
    if ((flags != 0) & (flags != 1) & (rule != _LEAF)).any():
        warn(f"Missing-value flag other than 0 or 1: as in onnxruntime, it counts as 0 in `{name}`.")
    if ((rule == Rule.NE) & (flags != 1)).any():
        warn(
            "NaN under BRANCH_NEQ: as in onnxruntime, a missing value takes the true branch whatever its "
            "flag says."
        )
    left: Bools = (flags == 1) | (rule == Rule.NE)
    return left


def _without_nan_thresholds(nodes: Nodes, rule: Ints) -> Nodes:
    """A comparison with NaN always fails, and ≠ always holds: the same as `> ∞` and `≤ ∞`."""
    if len(odd := np.flatnonzero(np.isnan(nodes.threshold) & (rule != Rule.IN))):
        rule[odd] = np.where(rule[odd] == Rule.NE, Rule.LE, Rule.GT)
        nodes.threshold[odd] = np.inf
    return nodes


def read_split_and_leaf(attributes: Attributes, warn: Warn) -> Structure:
    """TreeEnsemble: one list of splits and one of leaves, which here follows the first."""
    feature, output = attributes.ints("nodes_featureids"), attributes.ints("leaf_targetids")
    splits, leaves = len(feature), len(output)
    limits.NODES.check(splits + leaves)
    modes = attributes.tensor("nodes_modes", splits)
    if not np.isin(modes, range(len(_V5_RULES))).all():
        damaged("`nodes_modes` holds a comparison that ONNX does not define")
    rule = _V5_RULES[modes.astype(np.intp)]

    def children(side: str) -> Ints:
        ids, is_leaf = (attributes.ints(f"nodes_{side}{name}", splits) for name in ("nodeids", "leafs"))
        inside = (ids >= 0) & (ids < np.where(is_leaf, leaves, splits))
        return np.where(inside, np.where(is_leaf, ids + splits, ids), _DANGLING)

    def extended(column: Array, fill: int) -> Array:
        return np.concatenate([column, np.full(leaves, fill, column.dtype)])

    left, right, roots = children("true"), children("false"), attributes.ints("tree_roots")
    if ((roots < 0) | (roots >= splits)).any():
        damaged("`tree_roots` names a node that is not there")
    # A tree that is one leaf is written as a split whose branches both name it.
    roots = np.where((left[roots] == right[roots]) & (left[roots] >= splits), left[roots], roots)
    missing_left = _missing_left(attributes, rule, warn)
    set_id, sets = _member_sets(attributes, rule, warn)
    rule = extended(rule, 0)
    with np.errstate(invalid="ignore"):
        threshold = attributes.tensor("nodes_splits", splits).astype(np.float64)
        weight = attributes.tensor("leaf_weights", leaves).astype(np.float64)
    nodes = Nodes(
        left=extended(left, NONE),
        right=extended(right, NONE),
        feature=extended(feature, NONE),
        threshold=extended(threshold, 0),
        value=np.arange(splits + leaves),
        rule=rule,
        missing_left=extended(missing_left, False),
        set_id=extended(set_id, NONE),
        sets=sets,
        source_id=np.concatenate([np.arange(splits), np.arange(leaves)]),
    )
    return Structure(
        _without_nan_thresholds(nodes, rule), roots, Votes(splits + np.arange(leaves), output, weight)
    )


def _member_sets(attributes: Attributes, rule: Ints, warn: Warn) -> tuple[Ints, Sets]:
    """Sets follow the order of the splits, and each ends in NaN. Changes `rule` where x is truncated."""
    splits = np.flatnonzero(rule == Rule.IN)
    set_id = np.full(len(rule), NONE)
    if not len(splits):
        return set_id, Sets()
    with np.errstate(invalid="ignore"):
        listed = attributes.tensor("membership_values").astype(np.float64)
    if len(listed) and not np.isnan(listed[-1]):
        listed = np.append(listed, np.nan)
    ends = np.flatnonzero(np.isnan(listed))
    if len(ends) != len(splits):
        damaged(f"`membership_values` holds {len(ends):,} sets for {len(splits):,} BRANCH_MEMBER nodes")
    sizes = np.diff(ends, prepend=-1) - 1
    members, owner = listed[~np.isnan(listed)], np.repeat(splits, sizes)
    large = np.union1d(splits[sizes > _SMALL_SET], owner[(members < 0) | (members > _SMALL_SET)])
    # onnxruntime refuses a large set of anything but 32-bit integers; the specification tests it exactly.
    truncating = np.setdiff1d(large, owner[(members != np.trunc(members)) | (np.abs(members) >= 2**31)])
    if len(truncating):
        rule[truncating] = Rule.IN_TRUNC
        warn(
            f"BRANCH_MEMBER truncates: as in onnxruntime, a set with more than {_SMALL_SET} members, or one "
            f"outside 0 to {_SMALL_SET}, drops the fraction of x first, so 1.5 matches 1."
        )
    set_id[splits] = np.arange(len(splits))
    return set_id, Sets(offsets(sizes), members)
