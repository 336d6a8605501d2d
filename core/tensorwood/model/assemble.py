"""From a reader's raw node arrays to a validated `Forest`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.model.arrays import Array, Bools, Floats, FloatType, Ints, offsets, runs
from tensorwood.model.forest import NONE, Aggregate, Forest, LinearLeaves, Rule, Sets
from tensorwood.model.head import Decision, Head, Link, Mix

_MOST_COPIES = 1_000_000
"""Unfolding shared subtrees may add this many nodes, or 50 times the file's own if that is more."""


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of all trees, in any order, with the meanings that `Forest` gives these names.

    Children index these arrays; a leaf has `left == NONE`. Unreachable nodes, and slots that do not
    apply, may hold anything. Children may be shared. A scalar stands for the same value everywhere.
    """

    left: Array
    right: Array
    feature: Array
    threshold: Array
    value: Array  # [nodes] or [nodes, width]
    rule: Array | Rule
    missing_left: Array | bool
    zero_missing: Array | bool = False
    set_id: Array | int = NONE
    sets: Sets = field(default_factory=Sets)
    source_id: Array | None = None  # by default, the index less that of the tree's root
    carried: Array | None = None
    linear: LinearLeaves | None = None
    weight: Array | None = None


def assemble(
    nodes: Nodes,
    roots: Array,
    *,
    n_features: int,
    base: Array,
    precision: FloatType,
    tree_output: Array | None = None,
    aggregate: Aggregate = Aggregate.SUM,
    head: Head | None = None,
) -> Forest:
    """Walk down from the roots, dropping what is unreachable and copying what is shared.

    Raises `ModelError` for cycles, dangling children, bad feature ids, non-finite values and limits.
    """
    roots, base = np.asarray(roots, np.int64), np.asarray(base, np.float64).ravel()
    _check_sizes(nodes, len(roots), n_features, len(base))
    origin, tree = _walk(nodes, roots)
    width = 1 if nodes.value.ndim == 1 else nodes.value.shape[1]
    limits.LEAF_VALUES.check(len(origin) * width)
    split: Bools = nodes.left[origin] != NONE

    def take(column: Array | int, unused: float, dtype: type, used: Bools = split) -> Array:
        picked = column[origin] if isinstance(column, np.ndarray) else np.full(len(origin), column)
        return np.where(used.reshape(-1, *[1] * (picked.ndim - 1)), picked, unused).astype(dtype, copy=False)

    rule = take(nodes.rule, Rule.LE, np.int64)
    by_set = rule >= Rule.IN
    linear = nodes.linear and LinearLeaves(
        take(nodes.linear.constant, 0, np.float64, ~split),
        take(nodes.linear.feature, NONE, np.int64, ~split),
        take(nodes.linear.coefficient, 0, np.float64, ~split),
    )
    source_id = origin - roots[tree] if nodes.source_id is None else nodes.source_id[origin]
    feature, set_id = take(nodes.feature, NONE, np.int64), take(nodes.set_id, NONE, np.int64, by_set)

    def refuse(wrong: Bools | np.bool_, fault: str) -> None:
        if wrong.any():
            node = int(wrong.argmax())
            _damaged(f"node {source_id[node]} of tree {tree[node]} {fault}")

    threshold = take(nodes.threshold, 0, np.float64, split & ~by_set)
    value = take(nodes.value, 0, np.float64, ~split).reshape(len(origin), width)
    refuse(
        split & ((feature < 0) | (feature >= n_features)), f"reads a feature outside the model's {n_features}"
    )
    refuse((rule < 0) | (rule > max(Rule)), "has an unknown comparison")
    refuse(by_set & ((set_id < 0) | (set_id >= len(nodes.sets))), "names a category set that is not there")
    refuse(np.isnan(threshold), "has a threshold that is not a number")
    refuse(~np.isfinite(value).all(axis=1), "has a leaf value that is not finite")
    if linear:
        refuse(
            ((linear.feature < NONE) | (linear.feature >= n_features)).any(axis=1), "reads an unknown feature"
        )
        refuse(
            ~np.isfinite(linear.coefficient.sum(axis=1) + linear.constant), "has a term that is not finite"
        )

    forest = Forest(
        n_features=n_features,
        precision=precision,
        tree_start=offsets(np.bincount(tree, minlength=len(roots))),
        tree_output=np.zeros(len(roots), np.int64)
        if tree_output is None
        else np.asarray(tree_output, np.int64),
        # Breadth first, the k-th split of the forest has its children after k pairs and the roots so far.
        left=np.where(split, 2 * (np.cumsum(split) - 1) + tree + 1, NONE).astype(np.int32),
        feature=feature.astype(np.int32),
        rule=rule.astype(np.int8),
        threshold=threshold,
        missing_left=take(nodes.missing_left, False, bool),
        zero_missing=take(nodes.zero_missing, False, bool, split & (rule < Rule.EQ)),
        set_id=set_id.astype(np.int32),
        sets=_tidy(nodes.sets),
        value=value,
        source_id=source_id.astype(np.int64),
        base=base,
        aggregate=aggregate,
        head=head or Head(),
        carried=None
        if nodes.carried is None
        else take(nodes.carried, False, bool, ~split).reshape(value.shape),
        linear=linear,
        weight=None if nodes.weight is None else _usable(take(nodes.weight, 0, np.float64, ~split), tree),
    )
    _check_outputs(forest)
    return forest


def _usable(weight: Floats, tree: Ints) -> Floats | None:
    """No prediction needs weights, so a file with blank or senseless ones opens as one without any."""
    totals = np.bincount(tree, weight)
    sound = (weight >= 0).all() and np.isfinite(totals).all() and totals[np.bincount(tree) > 1].all()
    return weight if sound else None


def _damaged(fault: str) -> NoReturn:
    raise ModelError(f"The model is damaged: {fault}. Export it again from the library that trained it.")


def _check_sizes(nodes: Nodes, n_trees: int, n_features: int, n_outputs: int) -> None:
    limits.NODES.check(len(nodes.left))
    limits.TREES.check(n_trees)
    limits.FEATURES.check(n_features)
    limits.OUTPUTS.check(n_outputs)
    limits.SET_MEMBERS.check(len(nodes.sets.members))
    if not n_trees:
        raise ModelError("The model holds no trees, so there is nothing to convert. Train it before saving.")
    if n_features < 1 or n_outputs < 1:
        _damaged("it has no features or no outputs")
    terms = vars(nodes.linear) if nodes.linear else {}
    for name, column in [*vars(nodes).items(), *terms.items()]:
        if isinstance(column, np.ndarray) and column.shape[:1] != nodes.left.shape:
            _damaged(f"it has {len(nodes.left)} nodes but {column.size} entries for `{name}`")


def _walk(nodes: Nodes, roots: Ints) -> tuple[Ints, Ints]:
    """Each reachable node's index in `nodes`, and its tree, in the order of a `Forest`."""
    count = len(nodes.left)
    most = min(limits.NODES.most, count + max(_MOST_COPIES, 50 * count))
    level, trees = roots, np.arange(len(roots), dtype=np.int32)
    levels, owners = [], []
    total = 0
    while len(level):
        if (dangling := (level < 0) | (level >= count)).any():
            _damaged(f"tree {trees[dangling.argmax()]} points to a node that is not there")
        levels.append(level)
        owners.append(trees)
        total += len(level)
        if total > most or len(levels) > limits.DEPTH.most + 1:
            _refuse_endless(nodes, level, trees, len(levels) - 1, most)
        split = nodes.left[level] != NONE
        level = np.stack([nodes.left[level[split]], nodes.right[level[split]]], axis=1).ravel()
        trees = np.repeat(trees[split], 2)
    tree = np.concatenate(owners)
    order = np.argsort(tree, kind="stable")
    return np.concatenate(levels)[order], tree[order]


def _refuse_endless(nodes: Nodes, level: Ints, trees: Ints, depth: int, most: int) -> NoReturn:
    """Say which it is: a cycle, a tree too deep, or shared subtrees that multiply."""
    count = len(nodes.left)
    split = nodes.left != NONE
    children = np.clip(np.stack([nodes.left, nodes.right]), 0, count - 1)
    # Peel off nodes whose children are all gone. Only cycles, and what leads to them, stay for ever.
    stays, waiting = split.copy(), np.flatnonzero(split)
    for _ in range(limits.DEPTH.most):
        still = stays[children[:, waiting]].any(axis=0)
        if still.all():
            if stays[level].any():
                _damaged(
                    f"tree {trees[stays[level].argmax()]} has a cycle, so a row would never reach a leaf"
                )
            break
        stays[waiting[~still]] = False
        waiting = waiting[still]
    limits.DEPTH.check(depth)
    raise ModelError(
        f"The model's trees share subtrees, and unfolding them gives more than {most:,} nodes. "
        "Open the file of the library that trained it instead."
    )


def _tidy(sets: Sets) -> Sets:
    """Each set's members sorted and distinct."""
    sizes = np.diff(sets.start)
    if len(sizes) and (sizes.min() < 0 or sets.start[0] < 0 or sets.start[-1] > len(sets.members)):
        _damaged("a category set lies outside the list of categories")
    members = np.asarray(sets.members, np.float64)[runs(sets.start[:-1], sizes)] + 0.0  # −0 becomes 0
    if np.isnan(members).any():
        _damaged("a category is not a number")
    owner = np.repeat(np.arange(len(sizes)), sizes)
    members = members[np.lexsort((members, owner))]
    keep = np.ones(len(members), bool)
    keep[1:] = (members[1:] != members[:-1]) | (owner[1:] != owner[:-1])
    return Sets(offsets(np.bincount(owner[keep], minlength=len(sizes))), members[keep])


def _check_outputs(forest: Forest) -> None:
    outputs, first = forest.n_outputs, forest.tree_output
    if forest.width not in (1, outputs):
        _damaged(f"its leaves hold {forest.width} values, for {outputs} outputs")
    if first.shape != (forest.n_trees,) or first.min() < 0 or first.max() > outputs - forest.width:
        _damaged(f"a tree feeds an output outside the model's {outputs}")
    if not np.isfinite(forest.base).all():
        _damaged("its base score is not finite")
    width = outputs
    for step in forest.head.steps:
        if isinstance(step, Mix):
            if max(step.columns) >= width or not np.isfinite(step.scale + step.offset).all():
                _damaged("its transform does not fit its outputs")
            width = len(step.columns)
        elif step is Link.ARGMAX:
            width = 1
    if labels := forest.head.labels:
        needed = outputs if labels.decision is Decision.LARGEST else 2
        if len(labels.classes) != needed or labels.column >= outputs:
            _damaged(f"it names {len(labels.classes)} classes where {needed} are needed")


def end_to_end(forests: Sequence[Forest], value: Floats) -> tuple[Nodes, Ints]:
    """The nodes and roots of all their trees, in order, with other leaf values."""
    first_node = offsets(np.array([forest.n_nodes for forest in forests]))
    first_set = offsets(np.array([len(forest.sets) for forest in forests]))

    def column(field: str, starts: Ints | None = None) -> Array:
        parts = [getattr(forest, field) for forest in forests]
        if starts is not None:
            parts = [np.where(part == NONE, NONE, part + at) for part, at in zip(parts, starts, strict=False)]
        return np.concatenate(parts)

    sizes = np.concatenate([np.diff(forest.sets.start) for forest in forests])
    nodes = Nodes(
        left=column("left", first_node),
        right=column("right", first_node),
        feature=column("feature"),
        threshold=column("threshold"),
        value=value,
        rule=column("rule"),
        missing_left=column("missing_left"),
        zero_missing=column("zero_missing"),
        set_id=column("set_id", first_set),
        sets=Sets(offsets(sizes), np.concatenate([forest.sets.members for forest in forests])),
        source_id=column("source_id"),
        weight=None if any(forest.weight is None for forest in forests) else column("weight"),
    )
    return nodes, column("roots", first_node)
